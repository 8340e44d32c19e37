"""The compilers of four families of GPU. None needs its device."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple, Protocol

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tools/device_tools.sh"
DEVICES = ROOT / "build/devices"


class Built(NamedTuple):
    most_items: int  # In a work-group.
    spilled: int  # Bytes of a work-item's values that are not in registers.


class Compiler(Protocol):
    name: str

    def build(self, source: Path, options: list[str]) -> dict[str, Built]:
        """By the kernel's name; empty if the program does not build."""


def install(name: str) -> Path:
    subprocess.run([TOOLS, "install", name], check=True, stdout=sys.stderr)
    return DEVICES / name


class Mesa:
    """Debian builds these drivers for Arm alone, so they run under qemu, on a stand-in kernel."""

    def __init__(self, name: str, **variables: str) -> None:
        self.name = name
        self.variables = variables | {"MESA_SHADER_CACHE_DISABLE": "true"}
        self.process: subprocess.Popen[str] | None = None

    def start(self) -> subprocess.Popen[str]:
        root = install("arm64")
        program = root / f"build_for_{self.variables['RUSTICL_ENABLE']}"
        flags = [f"-idirafter{sys.prefix}/include", "-DCL_TARGET_OPENCL_VERSION=120"]
        loader = root / "usr/lib/aarch64-linux-gnu/libOpenCL.so.1"
        source = Path(__file__).with_name("mesa_build.c")
        flags += [str(source), str(loader), "-rdynamic", "-Wl,--allow-shlib-undefined"]
        subprocess.run(["aarch64-linux-gnu-gcc", *flags, "-o", program], check=True)
        return subprocess.Popen(
            [TOOLS, "run", "arm64", program],
            env=os.environ | self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def build(self, source: Path, options: list[str]) -> dict[str, Built]:
        self.process = self.process or self.start()
        assert self.process.stdin
        assert self.process.stdout
        print(source, " ".join(options), sep="\t", file=self.process.stdin, flush=True)
        built: dict[str, Built] = {}
        for line in self.process.stdout:
            match line.split():
                case ["kernel", name, items, private]:
                    built[name] = Built(int(items), int(private))
                case ["end"]:
                    return built
                case _:
                    print(line, end="", file=sys.stderr)
        self.process = None  # It crashed.
        return {}


class Ocloc:
    name = "ocloc, Tiger Lake"
    most_items = 448  # At the narrowest SIMD width: 56 threads of 8.

    def build(self, source: Path, options: list[str]) -> dict[str, Built]:
        flags = ["-device", "tgllp", "-options", " ".join([*options, "-DHAS_INTEL_SHUFFLES"])]
        command = [f"{install('ocloc')}/usr/bin/ocloc", "compile", "-file", str(source), *flags]
        done = subprocess.run(
            [TOOLS, "run", "ocloc", *command],
            cwd=source.parent,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            print(done.stdout, done.stderr, file=sys.stderr)
            return {}
        # It counts registers, which are 32 bytes.
        spills = dict(re.findall(r"kernel (\w+) .*spilled around (\d+)", done.stdout + done.stderr))
        prefixes = re.findall(r"#define KERNEL\(x\) (\w+)##", source.read_text())
        names = [f"{prefix}entry" for prefix in prefixes]
        return {name: Built(self.most_items, 32 * int(spills.get(name, 0))) for name in names}


class AmdClang:
    name = "clang, gfx1030"

    def build(self, source: Path, options: list[str]) -> dict[str, Built]:
        flags = ["-xcl", "-cl-std=CL1.2", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-O3"]
        flags += [f"--rocm-device-lib-path={install('rocm')}/lib/amdgcn/bitcode", *options]
        flags += ["-cl-fp32-correctly-rounded-divide-sqrt", "-S", "-o-"]
        done = subprocess.run(
            ["clang-22", *flags, source], stdout=subprocess.PIPE, text=True, check=False
        )
        described = re.findall(
            r"\.max_flat_workgroup_size: (\d+)\s+\.name: +(\w+)\s+"
            r"\.private_segment_fixed_size: (\d+)",
            done.stdout,
        )
        return {name: Built(int(items), int(private)) for items, name, private in described}


COMPILERS: dict[str, Compiler] = {
    "amd": AmdClang(),
    "intel": Ocloc(),
    "mali": Mesa("Panfrost, Mali-G57", RUSTICL_ENABLE="panfrost", PAN_GPU_ID="9093"),
    "adreno": Mesa("freedreno, Adreno 660", RUSTICL_ENABLE="freedreno", FD_GPU_ID="660"),
}
