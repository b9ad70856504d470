import assert from "node:assert/strict";
import { after, before, beforeEach, test } from "node:test";

import { Kafka, logLevel, Partitioners } from "kafkajs";
import { start } from "ksim";

/** @type {import("ksim").Cluster} */
let ksim;
/** @type {import("kafkajs").Producer} */
let producer;

before(async () => {
  ksim = await start({ topics: ["orders"], settings: { "min.insync.replicas": 2 } });
  // The default of 5 retries can run out before an election.
  const retry = { retries: 30, maxRetryTime: 1000 };
  const kafka = new Kafka({ brokers: ksim.brokers, retry, logLevel: logLevel.NOTHING });
  producer = kafka.producer({ retry, createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
});
beforeEach(() => ksim.clear());
after(() => producer.disconnect().finally(() => ksim.stop()));

/**
 * Writes as your application does.
 * @param {string} value
 */
async function write(value) {
  await producer.send({ topic: "orders", messages: [{ value }] });
}

test("skip the outage", async () => {
  await write("a");
  await ksim.run("wipe leader:orders/0", "settle"); // the election, in no real time
  await ksim.assertClean();
  assert.equal((await ksim.audit()).acknowledged, 1);
});

test("live through the outage", async () => {
  await write("a");
  await ksim.run("kill leader:orders/0");
  await write("b"); // the client retries for the 9 s until the election
  const values = (await ksim.records("orders")).map(({ value }) => `${value}`);
  assert.deepEqual(values, ["a", "b"]);
  await ksim.assertClean("lost", "skipped_outages");
});
