// Playwright needs a Firefox of its own making, so Puppeteer drives Debian's.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { launch } from 'puppeteer-core';
import { hostile, pageOf, serve } from './harness.js';
/** @import {Page} from 'puppeteer-core' */
/** @import {TestContext} from 'node:test' */

const timeout = 120_000; // for a busy machine
const browser = await launch({ browser: 'firefox', executablePath: '/usr/bin/firefox-esr', timeout, defaultViewport: { width: 1280, height: 800 } });
after(() => browser.close());

/** Fails the test if the page throws. @param {TestContext} t @param {string} url */
async function open(t, url) {
  const page = await browser.newPage();
  /** @type {unknown[]} */
  const problems = [];
  page.on('pageerror', (error) => problems.push(error));
  t.after(() => assert.deepEqual(problems, []));
  page.setDefaultTimeout(timeout);
  await page.goto(url);
  return page;
}

/** Waits for the first element that matches. @param {Page} page @param {string} selector */
async function textOf(page, selector) {
  await page.waitForSelector(selector);
  return page.evaluate((wanted) => document.querySelector(wanted)?.textContent ?? '', selector);
}

test('Firefox shows a saved page, and follows its keys', async (t) => {
  const page = await open(t, pageOf(0, 'run', '--example', 'acks-1'));
  assert.match(await textOf(page, '#headline'), /1 acknowledged record lost/);
  assert.equal(await textOf(page, '#logs .cell.missing'), 'missing');
  await page.keyboard.press('Home');
  await page.waitForSelector('#logs .cell', { hidden: true });
});

test('Firefox runs a step on the live page, and opens the record', async (t) => {
  const cluster = await serve(t);
  const page = await open(t, cluster.url);
  await page.locator('#step').fill(`produce orders value=${JSON.stringify(hostile)}`);
  await page.keyboard.press('Enter');
  await page.waitForSelector('#logs .cell');
  await page.locator('#tabs [data-key=topics]').click();
  await page.locator('#records button').click();
  assert.equal(await textOf(page, '#record pre'), hostile);
});
