// kafkajs in the client matrix. conformance/README.md has the protocol.
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import process from "node:process";
import { createInterface } from "node:readline";
import kafkajs from "kafkajs";

/**
 * @typedef {object} Job
 * @property {Record<string, string>} settings
 * @property {kafkajs.Kafka} kafka
 * @property {AsyncIterableIterator<string>} lines
 * @property {(partition: number, offset: number, value: string) => void} report
 */

/** @type {Record<string, kafkajs.CompressionTypes>} */
const codecs = { none: kafkajs.CompressionTypes.None, gzip: kafkajs.CompressionTypes.GZIP };
const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;

/** @type {(job: Job, sender: kafkajs.Transaction | kafkajs.Producer, topic: string, partition: number, values: string[]) => Promise<void>} */
async function send({ settings, report }, sender, topic, partition, values) {
  const [stored] = await sender.send({
    topic,
    acks: Number(settings.acks),
    compression: codecs[settings.codec],
    messages: values.map((value) => ({ partition, value })),
  });
  values.forEach((value, i) => report(stored.partition, Number(stored.baseOffset) + i, value));
}

/** @param {Job} job */
async function produce(job) {
  const producer = job.kafka.producer({ createPartitioner });
  await producer.connect();
  for await (const line of job.lines) {
    const [partition, ...values] = line.split(" ");
    await send(job, producer, job.settings.topic, Number(partition), values);
  }
  await producer.disconnect();
}

/**
 * Joins the group. The positions follow the messages that are handled.
 * @param {Job} job
 * @param {(partition: number, offset: number, value: string) => void} handle
 */
async function join({ kafka, settings }, handle) {
  const consumer = kafka.consumer({
    groupId: settings.group,
    readUncommitted: settings.isolation === "read_uncommitted",
    maxWaitTimeInMs: 100, // leaving waits for the fetch in flight, 5 s by default
  });
  await consumer.connect();
  await consumer.subscribe({ topic: settings.topic, fromBeginning: true });
  /** @type {Map<number, kafkajs.TopicPartitionOffset>} */
  const positions = new Map();
  await consumer.run({
    autoCommit: false,
    eachMessage: async ({ topic, partition, message }) => {
      positions.set(partition, { topic, partition, offset: String(Number(message.offset) + 1) });
      handle(partition, Number(message.offset), String(message.value));
    },
  });
  return { consumer, positions };
}

/** @param {Job} job */
async function consume(job) {
  const { consumer, positions } = await join(job, job.report);
  await job.lines.next();
  await consumer.commitOffsets([...positions.values()]);
  await consumer.disconnect();
}

/** @param {Job} job */
async function transact(job) {
  /** @type {{partition: number, value: string}[]} */
  const unread = [];
  const arrivals = new EventEmitter();
  const { consumer, positions } = await join(job, (partition, _, value) => {
    unread.push({ partition, value });
    arrivals.emit("record");
  });
  const producer = job.kafka.producer({ createPartitioner, transactionalId: "billing", maxInFlightRequests: 1 });
  await producer.connect();
  for await (const line of job.lines) {
    while (unread.length < Number(line.split(" ")[1])) {
      await once(arrivals, "record");
    }
    const taken = unread.splice(0);
    const partitions = [...positions.values()];
    const transaction = await producer.transaction();
    await transaction.sendOffsets({
      consumerGroupId: job.settings.group,
      topics: [{ topic: job.settings.topic, partitions }],
    });
    for (const { partition } of partitions) {
      const values = taken.filter((r) => r.partition === partition).map((r) => r.value);
      await send(job, transaction, "invoices", partition, values);
    }
    const ending = await job.lines.next();
    await (ending.value === "commit" ? transaction.commit() : transaction.abort());
  }
  await Promise.all([producer.disconnect(), consumer.disconnect()]);
}

/** @type {(settings: Record<string, string>) => kafkajs.Kafka} */
function connect({ bootstrap, mechanism, secret, ca }) {
  const user = { username: "alice", password: secret };
  /** @type {Record<string, kafkajs.SASLOptions>} */
  const logins = {
    PLAIN: { mechanism: "plain", ...user },
    "SCRAM-SHA-256": { mechanism: "scram-sha-256", ...user },
    "SCRAM-SHA-512": { mechanism: "scram-sha-512", ...user },
    OAUTHBEARER: { mechanism: "oauthbearer", oauthBearerProvider: async () => ({ value: secret }) },
  };
  return new kafkajs.Kafka({
    brokers: bootstrap.split(","),
    sasl: logins[mechanism],
    ssl: ca !== "" && { ca: readFileSync(ca) },
    connectionTimeout: 10_000, // 1 s by default, which a TLS handshake can miss on a busy machine
    logLevel: kafkajs.logLevel.WARN,
    logCreator: () => (entry) => process.stderr.write(`${JSON.stringify(entry.log)}\n`),
  });
}

/** @type {Record<string, (job: Job) => Promise<void>>} */
const roles = { produce, consume, transact };

const server = createServer({ allowHalfOpen: true }, async (socket) => {
  const lines = createInterface({ input: socket })[Symbol.asyncIterator]();
  socket.on("error", () => socket.destroy());
  /** @type {string} */
  const first = (await lines.next()).value;
  const settings = Object.fromEntries(first.split("\t").map((setting) => setting.split(/=(.*)/, 2)));
  try {
    await roles[settings.role]({
      settings,
      lines,
      kafka: connect(settings),
      report: (partition, offset, value) => void socket.write(`${partition} ${offset} ${value}\n`),
    });
    socket.end("done\n");
  } catch (error) {
    socket.end(`failed: ${error}\n`);
  }
});
await once(server.listen(0, "127.0.0.1"), "listening");
console.log(String(/** @type {import("node:net").AddressInfo} */ (server.address()).port));
await once(process.stdin.resume(), "end");
process.exit();
