import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { assertAccessible, launch, open, pageOf, scriptFile, texts } from './harness.js';
/** @import {Page} from 'playwright-core' */

const browser = await launch();
after(() => browser.close());

const examples = fileURLToPath(new URL('../../scenarios/examples/', import.meta.url));
const pageOfExamples = pageOf(0, 'run', examples);

/** What each example's headline must say, and a chapter of its story. @type {Record<string, [RegExp, RegExp]>} */
const lessons = {
  'acks-0': [/1 record lost with acks=0/, /drop=request/],
  'acks-1': [/1 acknowledged record lost/, /elected without it/],
  'acks-all': [/“kill 1”, a write is acknowledged on a retry/, /is killed/],
  'at-least-once': [/2 records written twice: invoices\/0 offsets 6-7/, /"processor" crashes/],
  'auto-commit-preview': [/8 records committed but not handled/, /polls orders\/0 offsets 0-9/],
  'auto-commit-skip': [/5 records committed but not handled/, /discards orders\/0 offsets 0-4/],
  'background-chaos': [/each record of orders is copied once/, /Step chaos.*Step (evict|rebalance|inject|elect)/],
  'clean-election': [/“kill 1”, a write fails in 5\ss/, /has no leader/],
  'clock-skew': [/deletes offset 0 .* clock 8d ahead/, /skew 1 -2h.*INVALID_TIMESTAMP.*skew 1 8d/],
  'controller-down': [/“kill controller” and “kill 1”, a write fails/, /controller is killed/],
  'controller-paused': [/“pause controller” and “stall 3”, a write fails/, /controller is paused/],
  'corrupt-batch': [/CORRUPT_MESSAGE/, /has a corrupt batch/],
  'crash-failover': [/a write fails in 5\ss/, /is killed/],
  'exactly-once': [/2 records aborted/, /begins a transaction.*stores it.*"billing" crashes/],
  'expired-cert': [/“rotate-cert expired” and “rolling-restart”, a write fails/, /certificate, which is expired/],
  'full-disk': [/Broker 1 cannot start: its disk is full/, /halts: its disk is full/],
  'isolated-leader': [/3 acknowledged records lost/, /isolate 1/],
  'lag-window': [/no write is acknowledged in 9\ss/, /stall 3/],
  'load-balancer': [/“readdress all”, a write is acknowledged/, /Broker 3 has a new address/],
  'min-isr-1': [/1 acknowledged record lost/, /loses power/],
  'min-isr-2': [/NOT_ENOUGH_REPLICAS/, /has ISR 1:/],
  'no-commit': [/3 records handled again/, /has no commit/],
  'partial-record': [/1 record committed but not handled/, /2 of the 4 rows/],
  'power-loss': [/1 acknowledged record lost/, /1 loses power.*2 loses power.*3 loses power/],
  'registry-outage': [/registry refuses a schema for orders-value with error 50001$/, /has ISR 1:.*NOT_ENOUGH_REPLICAS/],
  'retry-count': [/more than 50 produce requests/, /2 has stopped.*3 has stopped.*NOT_ENOUGH_REPLICAS/],
  'retry-duplicates': [/1 record duplicated/, /drop=response/],
  'retry-idempotent': [/acknowledged on a retry/, /after-apply/],
  'retry-reorders': [/1 record stored out of order/, /NOT_ENOUGH_REPLICAS/],
  'rolling-restart': [/no write fails/, /rolling-restart/],
  'rolling-upgrade': [/Broker 1 cannot start: .*metadata.version/, /features 4.4.*upgrade 1 3.9 force/],
  'share-latest': [/3 records passed over/, /from offset 3 on its new leader/],
  'share-slow-consumer': [/2 records given up on/, /in delivery 2/],
  'shared-group': [/3 records went to another client id/, /"laptop" commits offset 3/],
  'slow-disk': [/REQUEST_TIMED_OUT/, /slow-disk 1/],
  'slow-restore': [/more than 600 records behind/, /handles changelog\/0 offset 300/],
  'timeout-is-not-failure': [/REQUEST_TIMED_OUT, and then .* gets a, a$/, /stall 3.*REQUEST_TIMED_OUT/],
  'unclean-election': [/1 acknowledged record lost/, /elected without it/],
};

/** @param {Page} page @param {string} name */
async function choose(page, name) {
  const index = (await texts(page, '#runs option')).findIndex((text) => text.startsWith(`${name}.ksim`));
  await page.selectOption('#runs', { index });
}

/** @param {Page} page */
const laneNames = (page) => texts(page, '#lanes .lane-name title');

/** @param {Page} page */
const bands = (page) => texts(page, '#lanes .band title');

test('every example opens on its own lesson', async (t) => {
  const page = await open(t, browser, pageOfExamples);
  const openings = await page.$eval('#runs', (/** @type {HTMLSelectElement} */ runs) => [...runs.options].map((option) => {
    option.selected = true;
    runs.dispatchEvent(new Event('change'));
    const [lesson, headline, story] = ['#lesson b', '#headline h2', '#story'].map((part) => document.querySelector(part)?.textContent ?? '');
    return { name: option.text.split('.')[0], lesson, headline, story, chosen: document.querySelectorAll('#story [aria-current=true]').length };
  }));
  assert.deepEqual(Object.keys(lessons).filter((name) => !openings.some((o) => o.name === name)), []);
  for (const { name, lesson, headline, story, chosen } of openings) {
    assert.equal(`# ${lesson}`, readFileSync(`${examples}${name}.ksim`, 'utf8').split('\n')[0]);
    const [title, chapter] = lessons[name] ?? [/^(?!The audit)/, /./]; // an example without a row needs some story
    assert.match(headline, title, name);
    assert.doesNotMatch(headline, /\b(expect|wait|holds:|undefined|NaN)\b|[{}]/, name);
    assert.match(story, chapter, name);
    assert.equal(chosen, 1, name);
  }
});

test('members, transactions, share groups, the controller and faults are drawn', async (t) => {
  const page = await open(t, browser, pageOfExamples);
  await choose(page, 'exactly-once');
  assert.deepEqual((await laneNames(page)).slice(0, 2), ['billing, transaction', 'billing, in billing']);
  const story = await page.innerText('#story');
  assert.match(story, /replicated, and its transaction is still open.*crashes.*is aborted.*abort marker hides it/s);
  assert.doesNotMatch(story, /is committed|appends/);
  assert.deepEqual(await texts(page, '#logs [data-broker="2"] .subject small'), ['aborted', 'aborted']);
  await assertAccessible(page);

  await choose(page, 'auto-commit-skip');
  assert.equal((await texts(page, '#logs [data-group=query] .treatment'))[0], 'discarded');
  await page.fill('#search', 'group "query" has committed offset 10');
  await page.locator('#events button').first().click();
  assert.match(await page.innerText('#moment'), /group "query" has committed offset 10$/);
  await page.fill('#search', '');

  await choose(page, 'share-slow-consumer');
  assert.deepEqual((await texts(page, '#logs [data-group=workers] .treatment')).filter(Boolean).slice(-3), ['accepted', 'archived', 'archived']);
  await choose(page, 'controller-paused');
  assert.ok((await laneNames(page)).includes('Controller'));
  await choose(page, 'corrupt-batch');
  assert.deepEqual(await texts(page, '#logs .corrupt bdi'), ['b']);
  const faults = {
    'controller-paused': 'paused', 'expired-cert': 'expired certificate', 'full-disk': 'fill-disk 1', 'slow-disk': 'slow-disk 1 40s',
    'clock-skew': 'skew 1 -2h', 'rolling-upgrade': '3.9: down', 'exactly-once': 'crashed',
  };
  for (const [name, band] of Object.entries(faults)) {
    await choose(page, name);
    await page.locator('#zoom-all').click();
    assert.ok((await bands(page)).includes(band), `${name}: ${await bands(page)}`);
  }
});

test('careful consumers, and producers that repeat themselves, give nothing to observe', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', scriptFile(`topic orders\ntopic invoices\nproduce orders count=6 value=same
    process orders invoices transaction=copier records=2\nconsume invoices group=audit auto-commit=on poll=500
    topic plain\nprocess orders plain group=plain records=2
    consume orders group=app poll=500 max=3\ncommit handled\nconsume orders group=app auto-commit=on`)));
  assert.deepEqual(await texts(page, '#tales li'), []);
});

test('a topic that is created again has no part in the transactions of the old one', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', scriptFile(`topic orders replicas=1\ntopic invoices replicas=1\nproduce orders
    process orders invoices transaction=copier\nexpect partition invoices/0 records=1\nrecreate invoices\nproduce invoices`)));
  assert.deepEqual(await texts(page, '#logs .cell small'), ['committed', 'marker']);
  await page.keyboard.press('End');
  assert.deepEqual(await texts(page, '#logs .cell small'), ['e0']);
});

test('a finding keeps its own record and story when its topic is created again', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', scriptFile(`topic orders replicas=1\nproduce orders value=old transaction=t abort\nsettle
    recreate orders\nproduce orders value=new`)));
  assert.doesNotMatch(await page.innerText('#headline'), /new/);
  assert.match(await page.innerText('#story'), /begins a transaction.*stores it.*abort marker/s);
  assert.equal(await page.locator('#story li', { hasText: 'stores it' }).count(), 1);
});

test('only a write that left nothing in the log is called refused', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', scriptFile(`topic orders replicas=1,2 min.insync.replicas=2
    inject produce error=NOT_ENOUGH_REPLICAS_AFTER_APPEND after-apply count=1\nproduce orders client=misled retries=0
    stall 2\nproduce orders client=late retries=0 request-timeout=1m\nproduce orders client=barred retries=0`)));
  const stories = [];
  for (const row of await page.locator('#findings button', { hasText: 'attempt' }).all()) {
    await row.click();
    stories.push([await page.innerText('#headline h2'), (await page.innerText('#story')).includes('gets offset')]);
  }
  assert.deepEqual(Object.fromEntries(stories), {
    '1 write attempt refused: orders/0': false, '1 write attempt unanswered: orders/0': true, '1 write attempt failed: orders/0': true,
  });
  assert.ok((await texts(page, '#counts .chip')).includes('refused 1'));
});

test('a follower has the gaps that it has copied from its leader', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', scriptFile(`topic orders replicas=1,2 cleanup.policy=compact
    stop 2\nproduce orders key=a count=2\nproduce orders key=b\ncompact orders\nstart 2\nsettle`)));
  await page.keyboard.press('End');
  assert.deepEqual(await texts(page, '#logs [data-broker="2"] .cell'), ['gap', '2e0', '3e0']);
});

test('the logs count lag as the status does', async (t) => {
  /** @type {Record<string, number>} */
  const cases = {
    'produce orders count=10\ntrim orders/0 7': 3,
    'produce orders count=2\nproduce orders count=3 transaction=t abort\nsettle': 0,
    'produce orders count=2\nproduce orders count=3 transaction=t abort\nproduce orders\nsettle': 5,
  };
  cases[`produce orders count=2\n${'produce orders transaction=t abort\n'.repeat(150)}settle`] = 0; // of which the page holds only the last records
  for (const [steps, lag] of Object.entries(cases)) {
    const script = `topic orders\n${steps}\ncommit group=app orders/0 offset=2\nexpect offset app orders/0 lag=${lag}`;
    const page = await open(t, browser, pageOf(0, 'run', scriptFile(script)));
    await page.keyboard.press('End');
    assert.equal(await page.innerText('#logs [data-group=app] .who small'), `committed 2, lag ${lag}`, steps);
  }
});

test('a failure of a service names the input, the request at which the fault struck, and its log lines', async (t) => {
  const page = await open(t, browser, pageOf(1, 'run', scriptFile(`topic orders
    service patience=2m -- sh -c "echo the till is open; exec ${process.env.BILLING} drops-errors"
    input orders value=o-100\ninput orders value=o-101\ninput orders value=o-102
    want invoices value="invoice for o-100" after=1\nwant invoices value="invoice for o-101" after=2\nwant invoices value="invoice for o-102"
    start-service\nrun-until ready\nfeed 1\nrun-until committed
    catch Produce topic=invoices\nfeed 1\nrun-until caught\nrefuse TOPIC_AUTHORIZATION_FAILED\nrun-until committed\ncheck-service`)));
  assert.match(await page.innerText('#headline'), /loses data.*orders\/0 offset 1: o-101.*a Produce of 1 record to invoices.*the till is open/s);
  assert.match(await page.innerText('#story'), /fetches orders\/0 offset 1.*struck by the fault at a Produce.*refuse TOPIC_AUTH.*commits offset 2/s);
  assert.equal((await laneNames(page))[0], 'instance 1, service');
  assert.deepEqual(await texts(page, '#logs [data-broker="1"] .subject bdi'), ['o-101']);
  await page.fill('#search', 'logs: the till');
  await page.click('#events button');
  assert.ok((await texts(page, '#lanes .glyph.log title')).includes('instance 1 logs: the till is open'));
});

test('compaction leaves gaps, from its moment on, and the keyboard opens the record of a finding', async (t) => {
  const value = `${'long '.repeat(30)}end`;
  const page = await open(t, browser, pageOf(0, 'run', scriptFile(`topic orders replicas=1,2 cleanup.policy=compact
    produce orders key=a count=2\nproduce orders key=b\ncompact orders\nstall 2\nproduce orders acks=1 key=c value="${value}"\nkill 1\nsettle`)));
  assert.deepEqual(await texts(page, '#logs [data-broker="1"] .cell:not(.subject)'), ['gap', '2e0', '3e0']);
  assert.match(await page.innerText('#findings li'), /key "c", value "long long.*…"/);
  assert.ok(!(await page.innerText('#headline')).includes(value));
  await page.keyboard.press('o');
  assert.ok((await page.innerText('#headline')).includes(value));
  await page.locator('#script button', { hasText: 'key=b' }).click();
  assert.equal(await page.locator('#logs .compacted').count(), 0);
});

test('a page of several scripts shows each under its own name, and each failure where it was', async (t) => {
  const failing = scriptFile('topic orders\ntopic payments partitions=3\nproduce orders count=9\nexpect partition payments/2 records=1');
  const unreadable = scriptFile('# Unreadable\ntopik orders');
  const page = await open(t, browser, pageOf(2, 'run', scriptFile('# Fine\n# cluster ssl.key.password=hunter2\ntopic orders'), failing, unreadable));
  const shown = async () => [await page.inputValue('#runs'), await page.innerText('#headline h2'), await page.getAttribute('#headline', 'class')];
  const failure = ['1', 'Line 4 failed: expect partition payments/2 records=1', 'card grave'];
  assert.deepEqual(await shown(), failure);
  assert.equal(await page.innerText('#partitions :checked'), 'payments/2');
  assert.match((await texts(page, '#runs option'))[2], /^\d+\.ksim \(failed\)/);
  assert.ok(!(await page.content()).includes('hunter2'));

  await page.selectOption('#runs', '2');
  assert.match(await page.innerText('#failure'), /unknown step "topik"/);
  await page.goto('about:blank');
  await page.goBack();
  assert.deepEqual(await shown(), ['2', 'The run has failed', 'card grave']);
  await page.goBack();
  await page.locator('#headline', { hasText: 'Line 4' }).waitFor();
  assert.deepEqual(await shown(), failure);
});
