import assert from "node:assert/strict";
import { test } from "node:test";

import { Kafka, logLevel, Partitioners } from "kafkajs";

import { startKsim } from "./ksim.js";

/**
 * Returns a cluster, and a function that writes as your application does.
 * @param {import("node:test").TestContext} t
 * @returns {Promise<{ksim: import("./ksim.js").Cluster, write: (value: string) => Promise<unknown>}>}
 */
async function start(t) {
  const ksim = await startKsim("--topic", "orders", "--set", "min.insync.replicas=2");
  // The default of 5 retries can run out before an election.
  const retry = { retries: 30, maxRetryTime: 1000 };
  const kafka = new Kafka({ brokers: ksim.brokers, retry, logLevel: logLevel.NOTHING });
  const producer = kafka.producer({ retry, createPartitioner: Partitioners.DefaultPartitioner });
  t.after(() => producer.disconnect().finally(ksim.close));
  await producer.connect();
  return { ksim, write: (value) => producer.send({ topic: "orders", messages: [{ value }] }) };
}

test("skip the outage", async (t) => {
  const { ksim, write } = await start(t);
  await write("a");
  await ksim.run("wipe leader:orders/0", "settle"); // the election, in no real time
  await ksim.run("expect audit acknowledged=1 lost=0");
});

test("live through the outage", async (t) => {
  const { ksim, write } = await start(t);
  await write("a");
  await ksim.run("kill leader:orders/0");
  await write("b"); // the client retries for the 9 s until the election
  await ksim.run("expect partition orders/0 values=a,b", "expect audit skipped-outages=0");
});

test("an unmet check fails the test", async (t) => {
  const { ksim } = await start(t);
  await assert.rejects(ksim.run("expect audit acknowledged=1"), /acknowledged=0/);
});
