/**
 * What each test runner does with the package, however it has loaded it.
 * @param {typeof import("ksim")} ksim
 * @param {(actual: unknown, expected: unknown) => void} same The runner's strictest comparison.
 */
module.exports = async function failover({ start, Unmet }, same) {
  const cluster = await start({ topics: ["orders replicas=1,2,3"] });
  try {
    const timestamp = new Date();
    const record = { key: "k", value: new Uint8Array([0, 255]), headers: { h: "v" }, timestamp };
    await cluster.seedRecords("orders", [record]);
    await cluster.run("kill 1", "settle", "produce orders value=b");
    const [first, second] = await cluster.waitRecords("orders", 2);
    same(first, {
      topic: "orders",
      partition: 0,
      offset: 0,
      timestamp: timestamp.getTime(),
      key: Buffer.from("k"),
      value: Buffer.from([0, 255]),
      headers: [{ key: "h", value: Buffer.from("v") }],
    });
    same(`${second.value}`, "b");
    same((await cluster.status()).partitions.find(({ topic }) => topic === "orders")?.isr, [2, 3]);
    await cluster.assertClean();
    same(await cluster.run("expect audit lost=1").catch((error) => error instanceof Unmet), true);
  } finally {
    await cluster.stop();
  }
};
