// The start-up that the kafkajs services share.
import process from "node:process";
import { parseArgs } from "node:util";
import kafkajs from "kafkajs";

export const kafka = new kafkajs.Kafka({ brokers: (process.env.KAFKA_BOOTSTRAP_SERVERS ?? "").split(",") });
export const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;

/** @type {(...mistakes: string[]) => string} */
export function chooseMistake(...mistakes) {
  const { mistake = "none" } = parseArgs({ options: { mistake: { type: "string" } } }).values;
  if (mistake !== "none" && !mistakes.includes(mistake)) throw new Error(`${mistake} is not one of ${mistakes.join(", ")}`);
  return mistake;
}

/**
 * Joins a group. The process ends on SIGTERM, and when the consumer gives up.
 * @type {(groupId: string, topic: string) => Promise<kafkajs.Consumer>}
 */
export async function subscribe(groupId, topic) {
  const consumer = kafka.consumer({ groupId });
  consumer.on(consumer.events.CRASH, ({ payload }) => payload.restart || process.exit(1));
  process.once("SIGTERM", () => consumer.disconnect().finally(() => process.exit(0)));
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  return consumer;
}
