import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, test } from 'node:test';
import { assertAccessible, hostile, launch, marks, open, pageFile, save, serve, texts } from './harness.js';
/** @import {Page} from 'playwright-core' */

const browser = await launch();
after(() => browser.close());
const quoted = JSON.stringify(hostile);

/** @param {Page} page @param {string} name */
const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

/** @param {Page} page @param {string} selector @param {string | RegExp} hasText */
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

const values = '#records td:nth-child(4)';

test('the live page shows only what is true, through a failover, a reset, a freeze and the end', async (t) => {
  const cluster = await serve(t);
  const page = await open(t, browser, cluster.url);
  await cluster.steps(`topic orders replicas=1,2,3\nproduce orders value=${quoted} count=10\ncommit group=${quoted} orders/0 offset=2\nkill 1`);
  await see(page, '#logs', 'down, still named leader');
  await see(page, '#logs', 'committed 2, lag 8');
  await press(page, 'Topics');
  await see(page, '#records', 'what broker 1, which is offline, has on its disk');
  assert.deepEqual(await texts(page, values), Array(10).fill(hostile));
  assert.deepEqual(await texts(page, '#topic-partitions td'), ['orders/0', '1 (down)', '1,2,3', '1,2,3', '0', 'unknown', '10']);
  await press(page, 'Groups');
  assert.deepEqual(await texts(page, '#groups-view h2, #groups-view td'), [hostile, 'orders/0', '2', '8']);
  assert.equal(await page.locator('img').count(), 0);
  await cluster.steps('start 1\nsettle\nreassign orders/0 replicas=3\nsettle\nkill 3\nsettle');
  await page.locator('#topic-partitions td:nth-child(3)', { hasText: /^3$/ }).waitFor({ state: 'attached' });
  await see(page, '#groups-view', 'lag unknown');
  assert.deepEqual(await texts(page, '#records-broker option'), ['on the leader', 'on broker 3']);

  await press(page, 'Topics');
  for (const value of ['old', 'new']) {
    await cluster.steps(`reset\ntopic orders\nproduce orders value=${value}`);
    await see(page, values, value);
  }

  cluster.signal('SIGSTOP');
  await see(page, '#offline', 'The cluster is not answering');
  cluster.signal('SIGCONT');
  await page.locator('#offline').waitFor({ state: 'hidden' });

  await press(page, 'Timeline');
  await cluster.steps('produce orders value=last\ncommit group=late orders/0 offset=1');
  await see(page, '#logs', 'committed 1, lag 1');
  await cluster.stop();
  await see(page, '#contact', 'unreachable');
  await press(page, 'Groups');
  assert.deepEqual(await texts(page, '#groups-view h2'), ['late']);
  await press(page, 'Topics');
  await see(page, '#records', 'cannot be reached');
  assert.equal((await texts(page, '#topic-partitions td')).at(-1), '2');
});

test('records are paged, searched and opened whole, and a refresh leaves them alone', async (t) => {
  const cluster = await serve(t, '--registry', '0');
  const long = `{"id":12345678901234567890,"note":"${'x'.repeat(3000)} END"}`;
  const schema = JSON.stringify('{"type":"record","name":"R","fields":[{"name":"city","type":"string"}]}');
  await cluster.steps(`topic orders partitions=2\nproduce orders/0 value=v{n} count=60\nschema s text=${schema}
    produce orders/1 key=${quoted} value=${JSON.stringify(long)} header="trace=\\x00\\xff"
    produce orders/1 value=${JSON.stringify('{"city":"Oslo"}')} value-schema=s\nproduce orders/1 value=undone transaction=t abort\nsettle`);
  const page = await open(t, browser, cluster.url);
  await press(page, 'Topics');
  await see(page, values, /^v50$/);
  await press(page, 'Next');
  await see(page, values, /^v51$/);
  assert.deepEqual((await texts(page, values)).slice(-3), ['{"city":"Oslo"}', 'abortedundone', 'abort marker']);
  await assertAccessible(page);

  await page.locator(values).first().selectText();
  await cluster.steps('produce orders/1 value=fresh');
  await see(page, values, 'fresh');
  assert.equal(await page.evaluate(() => String(getSelection()).trim()), 'v51');
  await page.getByRole('button', { name: 'Previous', exact: true }).hover();
  await page.mouse.down();
  await cluster.steps('produce orders/1 value=fresher');
  await see(page, values, 'fresher');
  await page.mouse.up();
  await see(page, values, /^v1$/);

  await page.fill('#records-search', 'x end');
  await see(page, '#records', 'trace=0x00ff');
  await press(page, '1:0');
  await see(page, '#record', 'Header trace');
  const [key, value, header] = await texts(page, '#record pre');
  assert.deepEqual([key, value.replace(/\s/g, '')], [hostile, long.replace(' ', '')]);
  assert.match(header, /^00000000 {2}00 ff /);
  await page.click('#record [data-key="1 Text"]');
  assert.equal((await texts(page, '#record pre'))[1], long);
  await page.keyboard.press('Escape');
  await page.fill('#records-search', 'oslo');
  await press(page, '1:1');
  await see(page, '#record', 'schema 1 (s, version 1)');
  assert.deepEqual(await texts(page, '#record pre'), ['{\n  "city": "Oslo"\n}']);
  await cluster.steps('recreate orders\nproduce orders/1 value=other count=2');
  await see(page, '#record', 'another has taken its offset');
  assert.deepEqual(await texts(page, '#record pre'), ['{\n  "city": "Oslo"\n}']);
});

test('the step box explains, completes and runs a step once', async (t) => {
  const cluster = await serve(t);
  await cluster.steps('topic orders');
  const page = await open(t, browser, cluster.url);
  await press(page, 'Help');
  await page.locator('#step-help').getByRole('button', { name: 'kill', exact: true }).click();
  await see(page, '#step-help', 'kill B|controller');
  await page.keyboard.type('le');
  await page.keyboard.press('Tab');
  assert.equal(await page.inputValue('#step'), 'kill leader:orders/0 ');

  let sent = 0;
  page.on('request', (request) => (sent += Number(request.method() === 'POST')));
  for (const [step, answer] of [['kil 1', 'did you mean "kill"?'], ['produce orders', '1 of 1']]) {
    await page.fill('#step', step);
    await page.dblclick('#step-run');
    await see(page, '#step-output', answer);
  }
  assert.equal(sent, 2);
  await page.press('#step', 'ArrowUp');
  assert.equal(await page.inputValue('#step'), 'produce orders');
});

test('a new finding comes forward, and every copy of the page reopens on it', async (t) => {
  const cluster = await serve(t);
  const page = await open(t, browser, cluster.url);
  await see(page, '#contact', 'running');
  await press(page, 'Groups');
  await cluster.steps(`topic orders replicas=1,2,3\nstall 2 3\nproduce orders acks=1 value=${quoted}\nkill 1\nheal\nsettle`);
  await see(page, '#news', '1 acknowledged record lost');
  const copies = [pageFile(await page.content()), pageFile(await (await fetch(cluster.url)).text())];
  await press(page, 'Show');
  await see(page, '#headline h2', '1 acknowledged record lost');

  await page.locator('#headline h2').selectText();
  await cluster.steps('topic more');
  await see(page, '#contact', 'held');
  assert.match(await page.evaluate(() => String(getSelection())), /record lost/);

  await cluster.stop();
  for (const url of [await save(page), ...copies]) {
    const copy = await open(t, browser, url);
    await see(copy, '#headline h2', '1 acknowledged record lost');
    await see(copy, '#logs .cell', hostile);
    assert.equal(await copy.locator('[data-live]:visible').count(), 0);
    await copy.keyboard.press('Home');
    assert.deepEqual(await texts(copy, '#logs .cell'), []);
  }
});

test('log cells stay readable on a narrow screen, and beside the side panel', async (t) => {
  const cluster = await serve(t);
  await cluster.steps('topic orders\nproduce orders count=30\nproduce orders transaction=t abort\nsettle');
  const page = await open(t, browser, cluster.url);
  await page.locator('#findings').waitFor();
  for (const [width, least] of [[1100, 6], [1000, 5], [760, 6], [560, 4], [480, 4], [320, 2]]) {
    await page.setViewportSize({ width, height: 800 });
    await page.waitForFunction((columns) => {
      const cells = [...document.querySelectorAll('#logs .cell')];
      const slots = document.querySelectorAll('#logs [data-broker="1"] .slot').length;
      return slots >= columns && cells.length > 0 && cells.every((cell) => cell.clientWidth >= 48) && document.documentElement.scrollWidth <= innerWidth;
    }, least);
  }
});

test('past moments show the logs as the status did then', async (t) => {
  const cluster = await serve(t);
  await cluster.steps('topic orders replicas=1,2,3 unclean.leader.election.enable=true\nproduce orders background acks=1 rate=5');
  const seen = [];
  const faults = ['stall 2', 'isolate 1', 'kill 1', 'heal', 'powerloss 2 3', 'start all', 'wipe 3', 'start 3'];
  for (const [i, fault] of faults.entries()) {
    await cluster.steps(`${fault}\nadvance 12s\nadvance ${i + 1}ns`);
    /** @type {{partitions: {logs: {log_start: number, high_watermark: number, log_end: number}[]}[]}} */
    const status = await (await fetch(`${cluster.url}/status`)).json();
    seen.push(status.partitions[0].logs.map((log) => [log.log_start, log.high_watermark, log.log_end]));
  }
  const page = await open(t, browser, `${cluster.url}/timeline.html`);
  for (const [i, logs] of seen.entries()) {
    await page.fill('#search', `advance ${i + 1}ns`);
    await page.click('#events button');
    assert.deepEqual(await marks(page), logs);
  }
});

const parseMetrics = `
import json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
print(json.dumps([[s.name, s.labels, s.value] for family in parse(sys.stdin.read()) for s in family.samples]))`;

test("Prometheus' own parser reads the metrics", async (t) => {
  const cluster = await serve(t);
  const group = 'a"b\\c\nd} 1';
  await cluster.steps(`topic orders replicas=1,2,3 min.insync.replicas=3\ntopic lonely replicas=3\nseed orders value=a value=b value=c
    commit group=${JSON.stringify(group)} orders/0 offset=1\nkill 3\nsettle`);
  const input = await (await fetch(`${cluster.url}/metrics`)).text();
  /** @type {[string, Record<string, string>, number][]} */
  const samples = JSON.parse(execFileSync('/usr/bin/python3', ['-c', parseMetrics], { input, encoding: 'utf8' }));
  const named = (/** @type {string} */ name) => samples.filter((s) => s[0] === name).map((s) => s.slice(1));
  assert.deepEqual(named('kafka_consumergroup_lag'), [[{ consumergroup: group, partition: '0', topic: 'orders' }, 2]]);
  assert.deepEqual(named('kafka_server_replicamanager_underminisrpartitioncount'), [[{ broker: '1' }, 1], [{ broker: '2' }, 0]]);
  assert.deepEqual(named('kafka_controller_kafkacontroller_offlinepartitionscount'), [[{}, 1]]);
  assert.equal(new Set(samples.map((s) => JSON.stringify(s.slice(0, 2)))).size, samples.length);
});
