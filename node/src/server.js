// The process `ksim serve`.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
// A test runner's fake timers replace the global ones.
const { clearTimeout, setTimeout } = require("node:timers");

const { KsimError } = require("./errors.js");

const EXIT_MS = 10_000;

/** @typedef {{bootstrap: string, control: string, registry?: string, tls?: import("./index").TlsFiles}} Addresses */

/** @returns {string} */
function binaryPath() {
  const windows = process.platform === "win32";
  const platform = `${windows ? "windows" : process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const path = join(__dirname, "..", "bin", platform, windows ? "ksim.exe" : "ksim");
  if (!fs.existsSync(path)) {
    throw new KsimError(`this copy of ksim has no binary for ${platform}; install what \`npm pack ./node\` makes here`);
  }
  return path;
}

class Server {
  #child;
  #logFile;
  /** Settles once the process is gone. */
  #ended;
  /** @type {string | undefined} */
  #lastLog;
  /** How the process has ended, or "" while it runs. */
  end = "";

  /**
   * @param {string[]} flags
   * @returns {Promise<{server: Server, addresses: Addresses}>}
   */
  static async start(flags) {
    // The folder goes as soon as the cluster is ready, so that a killed Node leaves nothing. The log stays open.
    const folder = fs.mkdtempSync(join(tmpdir(), "ksim-"));
    try {
      const readyFile = join(folder, "ready.json");
      const server = new Server([...flags, `--ready-file=${readyFile}`], join(folder, "log"));
      await server.#firstOutput();
      if (!fs.existsSync(readyFile)) {
        await server.stop();
        throw new KsimError(`the cluster did not start: ${server.log().trim() || server.end}`);
      }
      server.#child.unref(); // a cluster that nobody stops must not keep Node running
      return { server, addresses: JSON.parse(fs.readFileSync(readyFile, "utf8")) };
    } finally {
      fs.rmSync(folder, { recursive: true, force: true });
    }
  }

  /**
   * @param {string[]} flags
   * @param {string} logPath A file, since a pipe would hold the cluster up whenever Node is too busy to read it.
   */
  constructor(flags, logPath) {
    const binary = binaryPath();
    this.#logFile = fs.openSync(logPath, "a+");
    this.#child = spawn(binary, ["serve", "--port=0", "--exit-with-parent", ...flags], {
      stdio: ["ignore", "pipe", this.#logFile],
      detached: true, // it outlasts a Ctrl-C for as long as the tests take to clean up
      windowsHide: true,
    });
    this.#ended = new Promise((resolve) => {
      this.#child.on("error", (error) => resolve(error.message));
      this.#child.on("exit", (status, signal) => resolve(signal ?? `status ${status}`));
    }).then((end) => {
      this.end = end;
      this.#lastLog = this.log();
      fs.closeSync(this.#logFile);
    });
  }

  /** It prints its addresses once the ready file is there. */
  async #firstOutput() {
    const output = /** @type {import("node:net").Socket | null} */ (this.#child.stdout);
    await Promise.race([this.#ended, new Promise((resolve) => output?.once("data", resolve))]);
    output?.unref();
  }

  /** @returns {string} */
  log() {
    if (this.#lastLog !== undefined) return this.#lastLog;
    const content = Buffer.alloc(fs.fstatSync(this.#logFile).size);
    return content.toString("utf8", 0, fs.readSync(this.#logFile, content, 0, content.length, 0));
  }

  async stop() {
    this.#child.ref();
    if (!this.#child.killed) this.#child.kill(); // a second signal would cut its cleaning up short
    const deadline = setTimeout(() => this.#child.kill("SIGKILL"), EXIT_MS);
    await this.#ended;
    clearTimeout(deadline);
  }
}

exports.Server = Server;
exports.binaryPath = binaryPath;
