// index.d.ts describes these calls.
const { writeFile } = require("node:fs/promises");
const { resolve } = require("node:path");

const { Control } = require("./control.js");
const { Unmet, refuseUnknown } = require("./errors.js");
const { decodeRecord, encodeRecord } = require("./records.js");
const { Server } = require("./server.js");

/** @import * as api from "./index" */

const WAIT_MS = 30_000;

/**
 * @param {api.Options} options
 * @returns {string[]}
 */
function flagsOf(options) {
  const { topics = [], brokers, settings = {}, loadBalancer, snapshot, dataDir, ...others } = options;
  const { registry, schemas = {}, flags = [], ...rest } = others;
  refuseUnknown(rest, "the argument of start");
  const single = Object.entries({ brokers, from: snapshot, "data-dir": dataDir });
  return [
    ...[topics].flat().map((topic) => `--topic=${topic}`),
    ...single.flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`)),
    ...Object.entries(settings).map(([name, value]) => `--set=${name}=${value}`),
    ...(loadBalancer ? ["--load-balancer"] : []),
    ...(registry ? ["--registry=0"] : []),
    ...Object.entries(schemas).map(([subject, path]) => `--schema=${subject}=${path}`),
    ...[flags].flat(),
  ];
}

/**
 * Makes text one word of a step.
 * @param {string} text
 * @returns {string}
 */
function word(text) {
  return /^[\w.,@-]+$/.test(text) ? text : JSON.stringify(text);
}

/** @implements {api.Cluster} */
class Cluster {
  #server;
  #control;

  /**
   * @param {Server} server
   * @param {import("./server.js").Addresses} addresses
   */
  constructor(server, addresses) {
    this.#server = server;
    this.#control = new Control(server, addresses.control);
    this.bootstrap = addresses.bootstrap;
    this.brokers = addresses.bootstrap.split(",");
    this.control = addresses.control;
    this.registry = addresses.registry ?? "";
    this.tls = addresses.tls;
  }

  /** @type {api.Cluster["run"]} */
  async run(...steps) {
    return (await this.#control.call("/steps", steps.flat().join("\n"))).toString();
  }

  /** @type {api.Cluster["seedRecords"]} */
  async seedRecords(topic, records, ...options) {
    if (!Array.isArray(records)) throw new TypeError("seedRecords takes an array of records");
    if (records.length === 0) return;
    const words = records.map((record) => `record=${word(encodeRecord(record))}`);
    await this.run(["seed", word(topic), ...options, ...words].join(" "));
  }

  /** @type {api.Cluster["records"]} */
  async records(topic) {
    const records = [];
    for await (const record of this.#dump({ topic })) records.push(record);
    return records;
  }

  /** @type {api.Cluster["waitRecords"]} */
  async waitRecords(topic, count, options) {
    if (!Number.isInteger(count) || count < 1) throw new TypeError(`waitRecords needs a count from 1, not ${count}`);
    const records = [];
    const wait = waitOf(options);
    for await (const record of this.#dump({ topic, wait })) {
      if (records.push(record) === count) return records;
    }
    throw new Unmet(`${topic} had only ${records.length} of ${count} records within ${wait}`);
  }

  /** @type {api.Cluster["waitRecord"]} */
  async waitRecord(topic, matches, options) {
    let seen = 0;
    const wait = waitOf(options);
    for await (const record of this.#dump({ topic, wait })) {
      if (await matches(record)) return record;
      seen++;
    }
    throw new Unmet(`none of the ${seen} records of ${topic} matched within ${wait}`);
  }

  /**
   * @param {Record<string, string>} query
   * @returns {AsyncGenerator<api.StoredRecord>}
   */
  async *#dump(query) {
    for await (const line of this.#control.lines(`/dump?${new URLSearchParams(query)}`)) yield decodeRecord(line);
  }

  /** @type {api.Cluster["assertClean"]} */
  async assertClean(...kinds) {
    const counts = (kinds.length > 0 ? kinds : ["harm"]).map((kind) => `${kind.replaceAll("_", "-")}=0`);
    await this.run(`expect audit ${counts.join(" ")}`);
  }

  /** @type {api.Cluster["clear"]} */
  async clear({ keep = [], ...rest } = {}) {
    refuseUnknown(rest, "the argument of clear");
    await this.run(keep.length > 0 ? `clear keep=${word([keep].flat().join(","))}` : "clear");
  }

  /** @type {api.Cluster["audit"]} */
  audit() {
    return this.#view("/audit");
  }

  /** @type {api.Cluster["status"]} */
  status() {
    return this.#view("/status");
  }

  /**
   * @template View
   * @param {string} path
   * @returns {Promise<View>}
   */
  async #view(path) {
    // Go writes an empty list or map as null.
    const text = (await this.#control.call(path)).toString();
    return JSON.parse(text, (key, value) => value ?? (key === "assigned" || key === "features" ? {} : []));
  }

  /** @type {api.Cluster["timeline"]} */
  timeline(path) {
    return this.#download("/timeline.html", path);
  }

  /** @type {api.Cluster["save"]} */
  save(path) {
    return this.#download("/snapshot", path);
  }

  /**
   * @param {string} route
   * @param {string} path
   * @returns {Promise<string>}
   */
  async #download(route, path) {
    const file = resolve(path);
    await writeFile(file, await this.#control.call(route));
    return file;
  }

  /** @type {api.Cluster["log"]} */
  log() {
    return this.#server.log();
  }

  /** @type {api.Cluster["stop"]} */
  stop() {
    return this.#server.stop();
  }

  /** @type {api.Cluster["stop"]} */
  [Symbol.asyncDispose]() {
    return this.stop();
  }
}

/**
 * @param {api.WaitOptions} [options]
 * @returns {string} A duration for the control endpoint.
 */
function waitOf(options = {}) {
  if (typeof options !== "object") throw new TypeError("a wait's last argument is such as { timeout: 5000 }");
  const { timeout = WAIT_MS, ...rest } = options;
  refuseUnknown(rest, "a wait's last argument");
  if (timeout === Infinity) return "forever";
  return `${timeout === 0 ? 1 : timeout}ms`; // only a dump that waits allows for a topic that is not there yet
}

/** @type {typeof api.start} */
async function start(options = {}) {
  const { server, addresses } = await Server.start(flagsOf(options));
  return new Cluster(server, addresses);
}

exports.start = start;
