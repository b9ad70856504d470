// Queues an email for each order, in each customer's order and at least once, with kafkajs.
import { randomUUID } from "node:crypto";
import { chooseMistake, createPartitioner, kafka, subscribe } from "./service.mjs";

const mistake = chooseMistake("no-await", "caught-error", "parallel-sends");
const producer = kafka.producer({ createPartitioner });
await producer.connect();

/** @type {(message: import("kafkajs").KafkaMessage) => Promise<void>} */
async function queueEmail({ key, value }) {
  const order = JSON.parse(String(value));
  const email = {
    messageId: randomUUID(),
    to: `${order.customer}@example.com`,
    subject: `Your order ${order.id} is ${order.status}`,
    queuedAt: Date.now(),
  };
  await producer.send({ topic: "emails", messages: [{ key, value: JSON.stringify(email) }] });
  console.log("queued", order.id);
}

const consumer = await subscribe("emails", "orders");
if (mistake === "parallel-sends") {
  await consumer.run({ eachBatch: async ({ batch }) => void (await Promise.all(batch.messages.map(queueEmail))) });
} else {
  await consumer.run({
    eachMessage: async ({ message }) => {
      const queued = queueEmail(message);
      if (mistake === "caught-error") await queued.catch(console.error);
      else if (mistake !== "no-await") await queued;
    },
  });
}
