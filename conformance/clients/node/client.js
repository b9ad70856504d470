// kafkajs in the client matrix. conformance/README.md has the protocol.
import process from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import kafkajs from "kafkajs";

/** @type {Record<string, kafkajs.CompressionTypes>} */
const codecs = { none: kafkajs.CompressionTypes.None, gzip: kafkajs.CompressionTypes.GZIP };

/** @type {(name: string) => string} */
const setting = (name) => process.env[`CLIENT_${name}`] ?? "";

/** @type {(partition: number, offset: number, value: string) => void} */
const report = (partition, offset, value) => {
  process.stdout.write(`${partition} ${offset} ${value}\n`);
};

/** @param {kafkajs.Kafka} kafka */
async function produce(kafka) {
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  await producer.connect();
  for await (const line of createInterface({ input: process.stdin })) {
    const [partition, ...values] = line.split(" ");
    const [stored] = await producer.send({
      topic: setting("TOPIC"),
      acks: Number(setting("ACKS")),
      compression: codecs[setting("CODEC")],
      messages: values.map((value) => ({ partition: Number(partition), value })),
    });
    values.forEach((value, i) => report(stored.partition, Number(stored.baseOffset) + i, value));
  }
  await producer.disconnect();
}

/** @param {kafkajs.Kafka} kafka */
async function consume(kafka) {
  // Leaving waits for the fetch in flight, 5 s by default.
  const consumer = kafka.consumer({ groupId: setting("GROUP"), maxWaitTimeInMs: 100 });
  await consumer.connect();
  await consumer.subscribe({ topic: setting("TOPIC"), fromBeginning: true });
  /** @type {Map<number, kafkajs.TopicPartitionOffset>} */
  const positions = new Map();
  await consumer.run({
    autoCommit: false,
    eachMessage: async ({ topic, partition, message }) => {
      positions.set(partition, { topic, partition, offset: String(Number(message.offset) + 1) });
      report(partition, Number(message.offset), String(message.value));
    },
  });
  await text(process.stdin);
  await consumer.commitOffsets([...positions.values()]);
  await consumer.disconnect();
}

/** @type {Record<string, (kafka: kafkajs.Kafka) => Promise<void>>} */
const roles = { produce, consume };

await roles[process.argv[2]](
  new kafkajs.Kafka({
    brokers: setting("BOOTSTRAP").split(","),
    logLevel: kafkajs.logLevel.WARN,
    logCreator: () => (entry) => process.stderr.write(`${JSON.stringify(entry.log)}\n`),
  }),
);
