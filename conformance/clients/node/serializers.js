// Writes and reads records with @kafkajs/confluent-schema-registry. serializers_test.go has the protocol.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { SchemaRegistry } from "@kafkajs/confluent-schema-registry";

/**
 * @typedef {object} Job
 * @property {string} do
 * @property {string} registry
 * @property {string} topic
 * @property {import("@kafkajs/confluent-schema-registry").SchemaType.AVRO} format or one of the other two
 * @property {string} file
 * @property {string} moneyFile
 * @property {string} moneyName
 * @property {string} data
 */

// confluent-kafka-go writes draft 2020-12, whose meta-schema this client's validator lacks.
const options = { JSON: { validateSchema: false } };

/**
 * @param {Job} job
 * @returns {Promise<string>}
 */
async function run(job) {
  const registry = new SchemaRegistry({ host: job.registry }, options);
  if (job.do === "read") {
    return JSON.stringify(await registry.decode(Buffer.from(job.data, "hex")));
  }
  await registry.register({ type: job.format, schema: readFileSync(job.moneyFile, "utf8") }, { subject: job.moneyName });
  const references = [{ name: job.moneyName, subject: job.moneyName, version: 1 }];
  const order = { type: job.format, schema: readFileSync(job.file, "utf8"), references };
  const { id } = await registry.register(order, { subject: `${job.topic}-value` });
  // A new client encodes with the text that the registry gives back.
  return (await new SchemaRegistry({ host: job.registry }).encode(id, JSON.parse(job.data))).toString("hex");
}

for await (const line of createInterface({ input: process.stdin })) {
  process.stdout.write(`${await run(JSON.parse(line)).catch((error) => `error: ${error}`)}\0`);
}
