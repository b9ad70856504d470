// Awards loyalty points for each order exactly once, in kafkajs's transactions.
//
// kafkajs sends a transaction's offsets without the group's generation, so the group fences nobody. Each input
// partition therefore has a transactional id of its own, and whoever takes that over reads the commit again.
import { randomUUID } from "node:crypto";
import process from "node:process";
import { chooseMistake, createPartitioner, kafka, subscribe } from "./service.mjs";

const mistake = chooseMistake("random-transactional-id", "offsets-outside");
const groupId = "points";
const admin = kafka.admin();
await admin.connect();
const consumer = await subscribe(groupId, "orders");

/** @typedef {{ producer: import("kafkajs").Producer, next: number }} Claim */
/** @type {Map<number, Claim>} */
const claims = new Map();
consumer.on(consumer.events.GROUP_JOIN, () => {
  for (const { producer } of claims.values()) void producer.disconnect();
  claims.clear();
});

/** @type {(topic: string, partition: number) => Promise<Claim>} */
async function takeOver(topic, partition) {
  const transactionalId = mistake === "random-transactional-id" ? randomUUID() : `points-${topic}-${partition}`;
  const producer = kafka.producer({ transactionalId, idempotent: true, maxInFlightRequests: 1, createPartitioner });
  await producer.connect();
  await (await producer.transaction()).abort(); // the first transaction fences the last owner, and ends what it left open
  const [{ partitions }] = await admin.fetchOffsets({ groupId, topics: [topic] });
  const claim = { producer, next: Number(partitions.find((p) => p.partition === partition)?.offset) };
  claims.set(partition, claim);
  return claim;
}

/** @type {(batch: import("kafkajs").Batch) => Promise<void>} */
async function award({ topic, partition, messages }) {
  const claim = claims.get(partition) ?? (await takeOver(topic, partition));
  const fresh = messages.filter(({ offset }) => Number(offset) >= claim.next);
  if (fresh.length === 0) return;
  const next = Number(fresh[fresh.length - 1].offset) + 1;
  const offset = String(next);

  const transaction = await claim.producer.transaction();
  await transaction.send({
    topic: "points",
    // One partition for each send: when a send to several brokers fails in part, kafkajs can repeat the rest.
    messages: fresh.map(({ key, value }) => {
      const order = JSON.parse(String(value));
      return { partition, key, value: `${order.id} earns ${Math.floor(order.cents / 100)} points` };
    }),
  });
  if (mistake === "offsets-outside") {
    await transaction.commit();
    await consumer.commitOffsets([{ topic, partition, offset }]);
  } else {
    await transaction.sendOffsets({ consumerGroupId: groupId, topics: [{ topic, partitions: [{ partition, offset }] }] });
    await transaction.commit();
  }
  claim.next = next;
  console.log(`${topic}/${partition} is done up to ${next}`);
}

await consumer.run({
  autoCommit: false,
  // After an error the transaction's outcome is unknown. The next process finds it out.
  eachBatch: ({ batch }) =>
    award(batch).catch((error) => {
      console.error(error);
      process.exit(1);
    }),
});
