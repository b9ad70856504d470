import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { assertAccessible, cpuWatch, hostile, launch, marks, open, pageOf, scriptFile, texts } from './harness.js';

const browser = await launch();
after(() => browser.close());

test('it opens on the lost record, and the keyboard walks through its life', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', '--example', 'acks-1'));
  assert.deepEqual(await texts(page, '#headline h2'), ['1 acknowledged record lost: orders/0 offset 0']);
  const story = (await texts(page, '#story b')).filter((title) => !title.includes('fenced'));
  assert.deepEqual(story, ['A fault begins: stall 2 3', 'Broker 1 stores it', 'It is acknowledged', 'Broker 1 is killed', 'Broker 2 is elected without it', 'Broker 1 loses its copy']);
  assert.deepEqual(await texts(page, '#logs .cell'), ['ae0', 'missing']);
  assert.deepEqual(await marks(page), [[0, 0, 1], [0, 0, 0], [0, 0, 0]]);
  await assertAccessible(page);

  await page.locator('#story button').nth(1).press('Enter');
  assert.deepEqual(await texts(page, '#logs .who small'), ['leader, epoch 0', 'in sync', 'in sync']);
  assert.match(await page.locator(':focus').innerText(), /Broker 1 stores it/);
  await page.keyboard.press('ArrowLeft');
  assert.deepEqual(await texts(page, '#logs .cell'), []);
  await page.keyboard.press('End');
  assert.deepEqual(await texts(page, '#logs .who small'), ['in sync', 'leader, epoch 1', 'in sync']);
  await page.keyboard.press('n');
  assert.match(await page.innerText('#headline h2'), /^No write with acks=all for/);
  await page.locator('#lanes .glyph.truncation').click({ force: true });
  assert.match(await page.innerText('#moment'), /loses offset 0 on broker 1/);
});

test('every finding of every example has a story, and every loss its moment', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', fileURLToPath(new URL('../../scenarios/examples', import.meta.url))));
  const told = await page.$eval('#runs', (/** @type {HTMLSelectElement} */ runs) => [...runs.options].flatMap((option) => {
    option.selected = true;
    runs.dispatchEvent(new Event('change'));
    return [...document.querySelectorAll('#findings button')].map((row) => {
      /** @type {HTMLElement} */ (row).click();
      return { name: `${option.text}: ${row.textContent}`, chapters: document.querySelectorAll('#story li').length, losses: document.querySelectorAll('#story .loss').length };
    });
  }));
  const losses = told.filter(({ name }) => /: (lost|vanished)\S+ offset/.test(name));
  assert.ok(losses.length >= 5);
  assert.deepEqual([...told.filter((s) => s.chapters === 0), ...losses.filter((s) => s.losses !== 1)], []);
});

test('two records that were lost at one offset keep their own stories', async (t) => {
  const page = await open(t, browser, pageOf(0, 'run', scriptFile(`topic orders replicas=1,2,3
    stall 2 3\nproduce orders acks=1 value=first\nkill 1\nsettle\nproduce orders acks=1 value=second\nkill 2\nheal\nsettle`)));
  const values = [await texts(page, '#logs .subject bdi')];
  await page.keyboard.press('n');
  values.push(await texts(page, '#logs .subject bdi'));
  assert.deepEqual(values.flat().toSorted(), ['first', 'second']);
});

test('the search draws the failure that it found', async (t) => {
  const page = await open(t, browser, pageOf(1, 'explore', '--acks', '1'));
  assert.match(await page.innerText('#failure'), /expect audit lost=0/);
  assert.equal(await page.locator('#story .loss').count(), 1);
});

test('hostile text stays text, and secrets stay out', async (t) => {
  const text = JSON.stringify(hostile);
  const url = pageOf(2, 'run', scriptFile(`cluster ssl.key.password=hunter2\ntopic constructor\nproduce constructor key=${text} value=${text} client=${text}
    commit group=${text} constructor/0 offset=1\nreplicas "<img src=x onerror=alert(1)>"`));
  const page = await open(t, browser, url);
  assert.deepEqual(await texts(page, '#logs .cell bdi'), [hostile, hostile, hostile]);
  assert.deepEqual(await texts(page, '#logs tr[data-group] .who'), [`${hostile}committed 1, lag 0`]);
  await page.fill('#search', 'acknowledges');
  assert.ok((await page.innerText('#events')).includes(hostile));
  assert.ok((await page.innerText('#failure')).includes('<img'));
  assert.equal(await page.locator('img').count(), 0);
  assert.ok(!readFileSync(new URL(url), 'utf8').includes('hunter2'));
});

for (const [name, partitions] of Object.entries({ '1,000 partitions': 1000, 'one partition': 1 })) {
  test(`over 100,000 events on ${name} make a small document`, async (t) => {
    const url = pageOf(0, 'run', scriptFile(`topic orders partitions=${partitions}\nproduce orders count=60000 rate=1000
      stall followers:orders/0\nproduce orders/0 acks=1 value=last\nkill leader:orders/0\nheal\nsettle`));
    let lap = async () => NaN;
    const page = await open(t, browser, url, async (blank) => void (lap = await cpuWatch(blank)));
    const costs = [`${(statSync(new URL(url)).size / 1e6).toFixed(1)} MB, opening ${await lap()} ms`];
    assert.match(await page.innerText('#dropped'), /the first \d+ writes and answers/);
    assert.deepEqual(await texts(page, '#logs .subject bdi'), ['last']);
    assert.equal(await page.locator('#partitions option').count(), partitions);
    await lap();
    for (const key of ['ArrowLeft', 'n', '0', 'ArrowRight', ']', 'Home']) {
      await page.keyboard.press(key);
      const elements = await page.evaluate(() => document.querySelectorAll(':not(option)').length);
      assert.ok(elements < 2500, `${elements} elements after ${key}`);
      costs.push(`${key} ${await lap()} ms`);
    }
    t.diagnostic(costs.join(', '));
  });
}
