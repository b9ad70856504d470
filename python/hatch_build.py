"""Compiles the ksim command into the wheel. GOOS and GOARCH choose another platform.

KSIM_BINARIES names a folder of prebuilt binaries, as OS-ARCH/ksim[.exe], to take it from instead.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Without cgo the binary needs no C library, so one wheel serves both glibc and musl.
PLATFORMS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}
LICENCES = ("LICENSE", "THIRD_PARTY_LICENSES.txt")


class GoBuildHook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        checkout = Path(self.root).parent
        if not (checkout / "go.mod").exists():
            raise RuntimeError("the wheel is built inside a clone of ksim, as it needs the Go source: use `pip wheel`")
        if shutil.which("go") is None:
            raise RuntimeError("building the wheel needs Go on the PATH; installing a built wheel does not")
        platform = "/".join(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split())
        if platform not in PLATFORMS:
            raise RuntimeError(f"there is no wheel for {platform}, only for {', '.join(PLATFORMS)}")

        self.scratch = tempfile.TemporaryDirectory()
        binary = Path(self.scratch.name, "ksim.exe" if platform.startswith("windows") else "ksim")
        if prebuilt := os.environ.get("KSIM_BINARIES"):
            shutil.copy(Path(prebuilt, platform.replace("/", "-"), binary.name), binary)
        else:
            flags = f"-s -w -X main.version={self.metadata.version}"
            subprocess.run(
                ["go", "build", "-ldflags", flags, "-o", binary, "./cmd/ksim"],
                cwd=checkout,
                env={**os.environ, "CGO_ENABLED": "0"},
                check=True,
            )
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORMS[platform]}"
        build_data["shared_scripts"] = {str(binary): binary.name}
        build_data["force_include"] = {str(checkout / name): f"ksim/{name}" for name in LICENCES}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
