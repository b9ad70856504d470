// Runs the ksim that $KSIM names, and opens its pages in Chromium.

import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
/** @import {Browser, Page} from 'playwright-core' */
/** @import {TestContext} from 'node:test' */

const ksim = process.env.KSIM ?? 'ksim';
const folder = mkdtempSync(join(tmpdir(), 'ksim-browser-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
let files = 0;

/** Text that would run or load something, if it were taken for markup. */
export const hostile = '</script><img src=x onerror=alert(1)><!--{{script}}';

export const launch = () => chromium.launch({ executablePath: '/usr/bin/chromium' });

/** @param {string} text */
export function scriptFile(text) {
  const path = join(folder, `${++files}.ksim`);
  writeFileSync(path, text);
  return path;
}

/** Runs a command with --html, and returns the page's URL. @param {number} status @param {string} command @param {string[]} args */
export function pageOf(status, command, ...args) {
  const path = join(folder, `${++files}.html`);
  const result = spawnSync(ksim, [command, '--html', path, ...args], { encoding: 'utf8' });
  assert.equal(result.status, status, result.stdout + result.stderr);
  return pathToFileURL(path).href;
}

/** Clicks on Save, and returns the URL of the file. @param {Page} page */
export async function save(page) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('#save')]);
  const path = join(folder, `${++files}.html`);
  await download.saveAs(path);
  return pathToFileURL(path).href;
}

/** Returns the URL of a file that holds a page. @param {string} source */
export function pageFile(source) {
  const path = join(folder, `${++files}.html`);
  writeFileSync(path, source);
  return pathToFileURL(path).href;
}

/** Starts a cluster on a frozen clock, which ends with the test. @param {TestContext} t @param {string[]} flags */
export async function serve(t, ...flags) {
  const server = spawn(ksim, ['serve', '--port', '0', '--control-secret', 's3cret', '--manual-clock', '--exit-with-parent', ...flags], { stdio: ['ignore', 'pipe', 'ignore'] });
  const exited = once(server, 'exit');
  const signal = (/** @type {NodeJS.Signals} */ name) => server.kill(name);
  const stop = () => (signal('SIGCONT'), signal('SIGTERM'), exited);
  t.after(stop);
  for await (const line of createInterface(server.stdout)) {
    const [, url] = line.split('KSIM_CONTROL=');
    if (!url) continue;
    const steps = async (/** @type {string} */ body) => {
      const response = await fetch(`${url}/steps`, { method: 'POST', body });
      assert.ok(response.ok, await response.text());
    };
    return { url, steps, stop, signal };
  }
  throw new Error('ksim serve has ended');
}

/** Fails the test if the page throws, breaks its policy, opens a dialog or asks for anything from elsewhere.
 * @param {TestContext} t @param {Browser} browser @param {string} url @param {(page: Page) => Promise<void>} [prepare] */
export async function open(t, browser, url, prepare) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  /** @type {string[]} */
  const problems = [];
  page.on('pageerror', (error) => problems.push(String(error.stack)));
  page.on('dialog', (dialog) => problems.push(`dialog: ${dialog.message()}`));
  page.on('console', (message) => message.text().startsWith('Failed to load resource') || problems.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url) || problems.push(`request: ${request.url()}`));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  page.setDefaultTimeout(120_000); // for a busy machine
  await prepare?.(page);
  await page.goto(url);
  return page;
}

/** Returns a stopwatch of the page's main thread, in milliseconds of CPU, which other work on the machine does not add to. @param {Page} page */
export async function cpuWatch(page) {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  let before = 0;
  return async () => {
    const { metrics } = await session.send('Performance.getMetrics');
    const lap = 1000 * (metrics.find((m) => m.name === 'TaskDuration')?.value ?? NaN) - before;
    before += lap;
    return Math.round(lap);
  };
}

/** @param {Page} page @param {string} selector */
export const texts = (page, selector) => page.locator(selector).allTextContents();

/** Each broker's start, high watermark and end. @param {Page} page */
export const marks = (page) => page.$$eval('#logs tr[data-broker]', (rows) => rows.map((row) => [...row.querySelectorAll('.figure')].map((cell) => Number(cell.textContent))));

/** @param {Page} page */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of /** @type {const} */ (['light', 'dark'])) {
    await page.emulateMedia({ colorScheme });
    const found = await page.evaluate('axe.run({preload: false}).then((r) => r.violations.map((v) => `${v.id}: ${v.nodes.map((n) => n.target)}`))');
    assert.deepEqual(found, [], colorScheme);
  }
}
