"""Runs clang-tidy cheaply: with a precompiled header, and never twice on the same content."""

import fcntl
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]', re.MULTILINE)
PRECOMPILED_STANDARD = "-std=c++20"
# The packages whose versions can change a verdict.
TOOLCHAIN = re.compile(r"(clang-tools|gxx|libabseil|libprotobuf|libonnx|gtest|cli11|eigen)-\d")


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


class Tidy:
    """Checks the sources of the project at `root`, which is configured in root/build."""

    def __init__(self, root: Path, prefix: Path, passed_folder: Path) -> None:
        self.root = root
        self.prefix = prefix
        self.passed_folder = passed_folder
        packages = (path.name for path in (prefix / "conda-meta").glob("*.json"))
        self.toolchain = sorted(filter(TOOLCHAIN.match, packages))
        commands = json.loads((root / "build/compile_commands.json").read_text())
        self.commands: dict[Path, str] = {Path(e["file"]): e["command"] for e in commands}
        self.read = cache(Path.read_text)

    def flags(self, source: Path) -> list[str]:
        """What clang needs of GCC's command line. A header borrows a neighbour's."""
        command = self.commands.get(source)
        if command is None:
            nearest = max(self.commands, key=lambda other: len(os.path.commonpath([other, source])))
            command = self.commands[nearest]
        words = shlex.split(command.replace("-isystem ", "-isystem"))
        kept = [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))]
        return ["-xc++", *kept, f"-isystem{self.prefix}/include"]

    def included_files(self, source: Path, flags: list[str]) -> list[Path]:
        """`source` and the project's own files that it reads, directly or not."""
        folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
        found = [source]
        for file in found:
            for _, name in INCLUDE.findall(self.read(file)):
                candidates = (folder / name for folder in [file.parent, *folders])
                header = next(filter(Path.is_file, candidates), None)
                if header and header not in found:
                    found.append(header)
        return found

    def receipt(self, source: Path) -> Path:
        """The file whose presence says that this content passed, in whichever checkout."""
        flags = self.flags(source)
        portable = " ".join([str(source), *flags])
        portable = portable.replace(str(self.prefix), "").replace(str(self.root), "")
        files = [self.root / ".clang-tidy", *self.included_files(source, flags)]
        return self.passed_folder / digest([*self.toolchain, portable, *map(self.read, files)])

    def precompiled_header(self) -> Path:
        """Clang's twin of the build's precompiled headers. It lives with the headers it reads."""
        headers = self.included_files(self.root / "tests/precompiled.h", [f"-I{self.root}"])
        names = [name for header in headers for _, name in INCLUDE.findall(self.read(header))]
        text = "".join(f"#include <{name}>\n" for name in names if not (self.root / name).exists())
        folder = self.prefix / "var/foldc-lint" / digest([*self.toolchain, text])[:16]
        folder.mkdir(parents=True, exist_ok=True)
        output = folder / "common.pch"
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not output.exists():
                (folder / "common.h").write_text(text)
                compiler = ["clang++-22", "-xc++-header", PRECOMPILED_STANDARD, "-DNDEBUG"]
                options = [f"-isystem{self.prefix}/include", "-fpch-instantiate-templates"]
                subprocess.run([*compiler, *options, folder / "common.h", "-o", output], check=True)
        return output

    def check_one(self, source: Path, precompiled: Path) -> bool:
        receipt = self.receipt(source)
        flags = self.flags(source)
        if PRECOMPILED_STANDARD in flags:
            flags += ["-include-pch", str(precompiled)]
        command = ["clang-tidy", "--quiet", str(source), "--", *flags, "-w"]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        if done.returncode == 0:
            receipt.touch()
        else:
            print(done.stdout + done.stderr, file=sys.stderr, flush=True)
        return done.returncode == 0

    def check(self, sources: list[Path], jobs: int) -> bool:
        pending = [source for source in sources if not self.receipt(source).exists()]
        print(f"clang-tidy: {len(pending)} to check, {len(sources) - len(pending)} passed before")
        if not pending:
            return True
        self.passed_folder.mkdir(parents=True, exist_ok=True)
        precompiled = self.precompiled_header()
        with ThreadPoolExecutor(jobs) as pool:
            verdicts = list(pool.map(lambda source: self.check_one(source, precompiled), pending))
        return all(verdicts)
