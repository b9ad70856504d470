import ksim = require("ksim");

export async function leader(): Promise<number> {
  const cluster: ksim.Cluster = await ksim.start();
  const status: ksim.Status = await cluster.status();
  return status.partitions[0].leader;
}
