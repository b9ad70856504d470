// Records as the step `seed` takes them, and as GET /dump gives them.
// A test runner's sandbox has classes of its own, for which instanceof fails.
const { isDate, isUint8Array } = require("node:util").types;

const { KsimError, refuseUnknown } = require("./errors.js");

/** @typedef {{key: string | null, value: string | null, key_encoding?: "base64", value_encoding?: "base64"}} Pair */

/**
 * @param {"key" | "value"} field
 * @param {unknown} data
 * @returns {object}
 */
function spell(field, data) {
  if (data === null || data === undefined) return { [field]: null };
  if (typeof data !== "string" && !isUint8Array(data)) {
    throw new TypeError(`a ${field} is a string, bytes or null, not of the type ${typeof data}; use JSON.stringify`);
  }
  return { [field]: Buffer.from(data).toString("base64"), [`${field}_encoding`]: "base64" };
}

/**
 * @param {NonNullable<import("./index").NewRecord["headers"]>} headers
 * @returns {object[]}
 */
function spellHeaders(headers) {
  const entries = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  return entries.map((entry) => {
    const [key, value] = Array.isArray(entry) ? entry : [entry.key, entry.value];
    if (typeof key !== "string") throw new TypeError("a header needs a string as its key");
    return { ...spell("key", key), ...spell("value", value) };
  });
}

/**
 * @param {string | Uint8Array | import("./index").NewRecord} record
 * @returns {string}
 */
function encodeRecord(record) {
  if (typeof record === "string" || isUint8Array(record)) return encodeRecord({ value: record });
  if (record?.value === undefined) {
    throw new TypeError("a record is a string, bytes, or an object with a value, which is null for a tombstone");
  }
  // A record that was read can be seeded again. It gets the topic and offset of where it goes, and ages from now on.
  const { topic: _topic, offset, ...fields } = /** @type {import("./index").StoredRecord} */ (record);
  const { key, value, headers, partition, timestamp, ...rest } = fields;
  refuseUnknown(rest, "a record");
  const numbers = { partition, timestamp: isDate(timestamp) ? timestamp.getTime() : timestamp };
  for (const [name, number] of Object.entries(numbers)) {
    if (number !== undefined && !Number.isInteger(number)) throw new TypeError(`a record's ${name} is a whole number`);
  }
  const pair = { ...spell("key", key), ...spell("value", value) };
  const dumped = offset !== undefined || undefined;
  // A Date goes as a date, since an early one in milliseconds looks like seconds.
  return JSON.stringify({ ...pair, headers: spellHeaders(headers ?? []), partition, timestamp, dumped });
}

/**
 * @param {Pair} pair
 * @param {"key" | "value"} field
 * @returns {Buffer | null}
 */
function bytesOf(pair, field) {
  const text = pair[field] ?? null;
  return text === null ? null : Buffer.from(text, pair[`${field}_encoding`] ?? "utf8");
}

/**
 * @param {string} text A line of a dump.
 * @returns {import("./index").StoredRecord}
 */
function decodeRecord(text) {
  const line = JSON.parse(text);
  if (line.error !== undefined) throw new KsimError(line.error);
  /** @type {Pair[]} */
  const headers = line.headers ?? [];
  return {
    topic: line.topic,
    partition: line.partition,
    offset: line.offset,
    timestamp: line.timestamp,
    key: bytesOf(line, "key"),
    value: bytesOf(line, "value"),
    headers: headers.map((header) => ({ key: `${bytesOf(header, "key") ?? ""}`, value: bytesOf(header, "value") })),
  };
}

exports.encodeRecord = encodeRecord;
exports.decodeRecord = decodeRecord;
