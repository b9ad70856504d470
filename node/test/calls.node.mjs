import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { KsimError, start, Unmet } from "ksim";

const folder = mkdtempSync(join(tmpdir(), "ksim test "));
after(() => rmSync(folder, { recursive: true }));

/**
 * @param {import("node:test").TestContext} t
 * @param {import("ksim").Options} options
 * @returns {Promise<import("ksim").Cluster>}
 */
async function startFor(t, options = { topics: ["orders replicas=1,2,3"] }) {
  const cluster = await start(options);
  t.after(() => cluster.stop());
  return cluster;
}

/** @type {(records: import("ksim").StoredRecord[]) => (string | undefined)[]} */
const values = (records) => records.map(({ value }) => value?.toString());

test("records come back as they were seeded", async (t) => {
  const ksim = await startFor(t, { topics: ["orders:2", "copy:2"] });
  const texts = ["", ' "a" \\ # $HOME\r\nkill all', "\uFEFFé\u2028😀", "null", '{ "a": 1 }', "é".repeat(50_000)];
  const data = [null, Buffer.from(Array.from({ length: 256 }, (_, i) => i)), ...texts.map((text) => Buffer.from(text))];
  const records = data.map((value, offset) => {
    const headers = [null, value].map((content) => ({ key: 'a "b"\n', value: content }));
    return { topic: "orders", partition: 1, offset, timestamp: Date.now(), key: value, value, headers };
  });
  await ksim.seedRecords("orders", records);
  assert.deepEqual(await ksim.records("orders"), records);

  await ksim.seedRecords("copy", [...texts, { value: "v", headers: new Map([["h", "x"]]) }], "partition=0");
  const copy = await ksim.records("copy");
  assert.deepEqual(values(copy), [...texts, "v"]);
  assert.deepEqual(copy.at(-1)?.headers, [{ key: "h", value: Buffer.from("x") }]);
});

test("a record that was read ages from when it is seeded again", async (t) => {
  const ksim = await startFor(t, { topics: ["archive retention.ms=-1", "orders"] });
  await ksim.seedRecords("archive", [{ value: "old", timestamp: 1_700_000_000_000 }]);
  await ksim.seedRecords("orders", await ksim.records("archive"));
  await ksim.run("advance 1h");
  assert.equal((await ksim.records("orders")).at(0)?.timestamp, 1_700_000_000_000);
});

test("an early Date is not taken for seconds", async (t) => {
  const ksim = await startFor(t, { topics: ["orders retention.ms=-1"] });
  const timestamp = new Date("1970-02-01");
  await ksim.seedRecords("orders", [{ value: "a", timestamp }]);
  assert.equal((await ksim.records("orders")).at(0)?.timestamp, timestamp.getTime());
});

test("a bad record is refused, and none is stored", async (t) => {
  const ksim = await startFor(t);
  /** @type {[unknown, RegExp][]} */
  const cases = [
    [{ item: "tea" }, /an object with a value/],
    [null, /an object with a value/],
    [{ value: { item: "tea" } }, /JSON.stringify/],
    [{ value: "a", header: {} }, /no field "header"/],
    [{ value: "a", timestamp: new Date("never") }, /timestamp/],
    [{ value: "a", partition: 7 }, /partition/],
  ];
  // @ts-expect-error
  await Promise.all(cases.map(([record, reason]) => assert.rejects(ksim.seedRecords("orders", ["a", record]), reason)));
  await assert.rejects(ksim.seedRecords("orders\nkill all", ["a"]), KsimError);
  assert.deepEqual(await ksim.records("orders"), []);
  await assert.rejects(ksim.records("order"), KsimError);
});

test("a wait sees committed records, old and new", async (t) => {
  const ksim = await startFor(t);
  await ksim.run("produce orders value=a", "produce orders value=x transaction=t abort");
  const found = await ksim.waitRecord("orders", async ({ value }) => {
    if (`${value}` === "a") await ksim.run("produce orders value=b");
    return `${value}` !== "a";
  });
  assert.equal(`${found.value}`, "b");
  assert.deepEqual(values(await ksim.waitRecords("orders", 1)), ["a"]);
  await assert.rejects(ksim.waitRecords("orders", 3, { timeout: 1 }), { name: "Unmet", message: /only 2 of 3/ });
  await assert.rejects(
    ksim.waitRecord("orders", () => false, { timeout: 1 }),
    { name: "Unmet", message: /none of the 2 records/ },
  );
  await assert.rejects(
    ksim.waitRecord("orders", () => assert.fail("mine")),
    { name: "AssertionError", message: "mine" },
  );
});

test("a loss fails assertClean, until the cluster is cleared", async (t) => {
  const ksim = await startFor(t, { topics: ["orders replicas=1,2,3", "prices"] });
  await ksim.seedRecords("prices", ["1"]);
  await ksim.run("produce orders", "stall 2,3", "produce orders acks=1", "kill 1", "settle");
  await assert.rejects(ksim.assertClean(), { name: "Unmet", message: /acks=all/ });
  await assert.rejects(ksim.assertClean("lost"), Unmet);
  await ksim.assertClean("duplicated", "lost_commits");
  const audit = await ksim.audit();
  assert.deepEqual([audit.lost, audit.findings.filter(({ kind }) => kind === "lost").length], [1, 1]);
  assert.match(readFileSync(await ksim.timeline(join(folder, "run.html")), "utf8"), /kill 1/);

  await ksim.clear({ keep: ["prices"] });
  await ksim.assertClean();
  assert.deepEqual([values(await ksim.records("orders")), values(await ksim.records("prices"))], [[], ["1"]]);
  await ksim.clear();
  assert.deepEqual(await ksim.records("prices"), []);
});

test("run gives a step's output, and tells a wrong step from an unmet check", async (t) => {
  const ksim = await startFor(t);
  assert.match(await ksim.run("produce orders count=2", "audit"), /acknowledged=2/);
  await assert.rejects(ksim.run("kil 1"), KsimError);
  await assert.rejects(ksim.run("expect audit acknowledged=1"), Unmet);
});

test("the declarations have every field of the audit and the status", async (t) => {
  const ksim = await startFor(t);
  await ksim.run("produce orders", "consume orders group=g", "kill 1", "stall 2");
  const declared = readFileSync(new URL("node_modules/ksim/src/views.d.ts", import.meta.url), "utf8");
  JSON.stringify([await ksim.audit(), await ksim.status()], (key, value) => {
    if (/^[a-z]/.test(key)) assert.ok(new RegExp(`\\b${key}(\\??:|")`).test(declared), `${key} is not declared`);
    return key === "features" || key === "assigned" ? undefined : value;
  });
});

test("options shape the cluster", async (t) => {
  const settings = { "num.partitions": 2, "auto.create.topics.enable": false };
  const flags = ["--tls", "--control-secret=s3cret"];
  const ksim = await startFor(t, { topics: ["orders"], brokers: 2, settings, loadBalancer: true, flags });
  const { brokers, partitions } = await ksim.status();
  assert.deepEqual([brokers.length, partitions.filter(({ topic }) => topic === "orders").length], [2, 2]);
  assert.deepEqual(ksim.brokers, [ksim.bootstrap]);
  assert.match(readFileSync(ksim.tls?.ca ?? "", "utf8"), /BEGIN CERTIFICATE/);
  assert.equal(ksim.registry, "");
});

test("the registry serves schemas, and encodes seeded records", async (t) => {
  const empty = await startFor(t, { registry: true });
  assert.deepEqual(await (await fetch(`${empty.registry}/subjects`)).json(), []);

  const file = join(folder, "count.avsc");
  writeFileSync(file, '{"type": "record", "name": "Count", "fields": [{"name": "n", "type": "int"}]}');
  const ksim = await startFor(t, { topics: ["orders"], schemas: { "orders-value": file } });
  await ksim.seedRecords("orders", ['{"n": 3}'], "value-schema=orders-value");
  assert.deepEqual((await ksim.records("orders"))[0].value, Buffer.from([0, 0, 0, 0, 1, 6]));
});

test("a snapshot and a data folder carry records to another cluster", async (t) => {
  const dataDir = join(folder, "data");
  const first = await startFor(t, { topics: ["orders"], dataDir });
  await first.seedRecords("orders", ["a"]);
  const snapshot = await first.save(join(folder, "saved"));
  await first.stop();
  assert.deepEqual(values(await (await startFor(t, { dataDir })).records("orders")), ["a"]);
  assert.deepEqual(values(await (await startFor(t, { snapshot })).records("orders")), ["a"]);
});
