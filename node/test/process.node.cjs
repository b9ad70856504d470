const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const { mkdtempSync, readdirSync, rmSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { test } = require("node:test");

const ksim = require("ksim");

const failover = require("./scenario.cjs");

test("a failover", () => failover(ksim, assert.deepEqual));

test("the binary can be run", () => {
  assert.match(execFileSync(ksim.binaryPath(), ["version"], { encoding: "utf8" }), /^ksim /);
});

for (const ending of ["has nothing left to do", "is killed"]) {
  test(`the cluster ends and leaves no file when Node ${ending}`, { timeout: 120_000 }, async (t) => {
    const folder = mkdtempSync(join(tmpdir(), "ksim-test-"));
    t.after(() => rmSync(folder, { recursive: true }));
    const program = `require("ksim").start().then((c) => { console.log(c.control); process.stdin.resume(); })`;
    const node = spawn(process.execPath, ["-e", program], {
      cwd: __dirname,
      env: { ...process.env, TMPDIR: folder },
      stdio: ["pipe", "pipe", "inherit"],
    });
    const control = `${await once(node.stdout, "data")}`.trim();
    const endless = await fetch(`${control}/dump?topic=none&wait=forever`);
    assert.equal(endless.status, 200);

    if (ending === "is killed") node.kill("SIGKILL");
    else node.stdin.end();
    await Promise.allSettled([once(node, "exit"), endless.text()]); // only the cluster's end ends the answer
    assert.deepEqual(readdirSync(folder), []);
  });
}

test("a cluster that cannot start says why", async () => {
  await assert.rejects(ksim.start({ settings: { "min.insync.replicas": "two" } }), {
    name: "KsimError",
    message: /did not start.*min\.insync\.replicas/s,
  });
  await assert.rejects(ksim.start({ flags: ["--help"] }), /did not start/);
  // @ts-expect-error
  await assert.rejects(ksim.start({ topic: "orders" }), /no field "topic"/);
});

test("stopping fails the calls that wait and those that follow, and keeps the log", async () => {
  const cluster = await ksim.start({ topics: ["orders"], flags: ["--log-level=info"] });
  await cluster.seedRecords("orders", ["a"]);
  const stopTwice = () => Promise.all([cluster.stop(), cluster.stop()]).then(() => false);
  await assert.rejects(cluster.waitRecord("orders", stopTwice, { timeout: Infinity }), ksim.KsimError);
  await assert.rejects(cluster.run("settle"), /has ended with status 0/);
  assert.match(cluster.log(), /the cluster is closing/);
  await cluster[Symbol.asyncDispose]();
});
