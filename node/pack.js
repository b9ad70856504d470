// Puts the binary and the licences into the package before npm packs it, and takes them out afterwards.
// KSIM_BINARIES names a folder of prebuilt binaries, as OS-ARCH/ksim[.exe]. Without it, Go builds one.
const { execFileSync } = require("node:child_process");
const { cpSync, existsSync, readdirSync, rmSync } = require("node:fs");
const { join, resolve } = require("node:path");

const { version } = require("./package.json");

const checkout = join(__dirname, "..");
const bin = join(__dirname, "bin");
const licences = ["LICENSE", "THIRD_PARTY_LICENSES.txt"];

function compile() {
  if (!existsSync(join(checkout, "go.mod"))) throw new Error("pack ksim inside its clone, as that has the Go source");
  const [os, arch] = execFileSync("go", ["env", "GOOS", "GOARCH"], { encoding: "utf8" }).split(/\s+/);
  const folder = `${join(bin, `${os}-${arch}`)}/`; // Go names the file
  execFileSync("go", ["build", "-ldflags", `-s -w -X main.version=${version}`, "-o", folder, "./cmd/ksim"], {
    cwd: checkout,
    env: { ...process.env, CGO_ENABLED: "0" },
    stdio: ["ignore", "ignore", "inherit"],
  });
}

/** @param {string} folder */
function copy(folder) {
  const platforms = readdirSync(folder).filter((name) => /^[a-z]+-[a-z0-9]+$/.test(name));
  if (platforms.length === 0) throw new Error(`${folder} has no folder such as linux-amd64`);
  for (const platform of platforms) {
    const file = join(platform, platform.startsWith("windows") ? "ksim.exe" : "ksim");
    cpSync(join(folder, file), join(bin, file), { dereference: true });
  }
}

for (const name of ["bin", ...licences]) rmSync(join(__dirname, name), { recursive: true, force: true });
if (process.argv[2] !== "clean") {
  const { KSIM_BINARIES, INIT_CWD = "." } = process.env;
  if (KSIM_BINARIES) copy(resolve(INIT_CWD, KSIM_BINARIES));
  else compile();
  for (const name of licences) cpSync(join(checkout, name), join(__dirname, name));
}
