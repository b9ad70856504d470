import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * @typedef {object} Cluster
 * @property {string[]} brokers Each broker's host and port.
 * @property {(...steps: string[]) => Promise<string>} run Does steps, and rejects if one fails.
 * @property {() => Promise<void>} close Ends the cluster.
 */

/**
 * Starts a cluster on free ports. The command ksim must be on the PATH.
 * @param {string[]} flags Further arguments of ksim serve.
 * @returns {Promise<Cluster>}
 */
export async function startKsim(...flags) {
  const readyFile = join(tmpdir(), `ksim-${randomUUID()}.json`);
  const ksim = spawn("ksim", ["serve", "--port=0", "--exit-with-parent", `--ready-file=${readyFile}`, ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(ksim, "exit");
  // It prints its addresses once the ready file is there.
  if (!(await Promise.race([once(ksim.stdout, "data"), exited.then(() => false)]))) {
    throw new Error("ksim did not start; its standard error says why");
  }
  /** @type {{bootstrap: string, control: string}} */
  const ready = JSON.parse(await readFile(readyFile, "utf8"));

  return {
    brokers: ready.bootstrap.split(","),
    async run(...steps) {
      const response = await fetch(`${ready.control}/steps`, { method: "POST", body: steps.join("\n") });
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      return text;
    },
    async close() {
      ksim.kill();
      await exited;
    },
  };
}
