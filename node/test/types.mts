import { start, type StoredRecord } from "ksim";

await using cluster = await start({ topics: ["orders"] });
const records: StoredRecord[] = await cluster.records("orders");
await cluster.seedRecords("orders", records);
// @ts-expect-error: the audit has no such kind
await cluster.assertClean("lots");
// @ts-expect-error: the option is topics
await start({ topic: "orders" });
