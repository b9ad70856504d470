import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, test } from 'node:test';
import { assertAccessible, hostile, launch, marks, open, serve, texts } from './harness.js';

const browser = await launch();
after(() => browser.close());
const quoted = JSON.stringify(hostile);

test('the live page follows the cluster, browses it and takes steps', async (t) => {
  const cluster = await serve(t);
  const page = await open(t, browser, cluster.url);
  await page.getByText('The audit has no finding').waitFor();
  await cluster.steps(`topic orders replicas=1,2,3\nseed orders value=${quoted} value=b value=c\ncommit group=${quoted} orders/0 offset=1`);
  await page.getByText('committed 1, lag 2').waitFor();

  for (const [step, answer] of [['kil 1', 'did you mean "kill"?'], ['kill 1', 'Done.']]) {
    await page.fill('#step', step);
    await page.keyboard.press('Enter');
    await page.locator('#step-output', { hasText: answer }).waitFor();
  }
  await page.locator('#logs').getByText('down, still named leader').waitFor();
  await cluster.steps('settle');

  await page.getByRole('button', { name: 'Topics' }).click();
  await page.getByRole('button', { name: 'orders/0' }).click();
  await page.locator('#records table').waitFor();
  assert.deepEqual(await texts(page, '#records td:nth-child(5)'), [hostile, 'b', 'c']);
  await assertAccessible(page);
  await page.getByRole('button', { name: 'Groups' }).click();
  assert.deepEqual(await texts(page, '#groups-view h2, #groups-view td'), [hostile, 'orders/0', '1', '2']);
  assert.equal(await page.locator('img').count(), 0);

  await cluster.stop();
  await page.getByText('The cluster cannot be read').waitFor();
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
