"""Times one process, and finds its peak memory. Needs GNU time and prlimit."""

import contextlib
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

CPU_LIMIT_S = 40
MEMORY_LIMIT = 8 << 30


@dataclass(frozen=True)
class Measurement:
    seconds: float
    work_seconds: float  # What the program wrote to the file "work", or else all its time.
    megabytes: float


def seconds_of(command: list[object]) -> float:
    """Nothing stands between this and the program, since a wrapper takes a millisecond or two."""
    words = [str(word) for word in command]
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    start = time.perf_counter()
    status = os.waitpid(os.posix_spawnp(words[0], words, os.environ, file_actions=silence), 0)[1]
    seconds = time.perf_counter() - start
    if status != 0:
        raise SystemExit(f"failed: {' '.join(words)}")
    return seconds


def measure(command: list[object], folder: Path) -> Measurement | None:
    """One run in `folder`; nothing if the program fails or passes the limits."""
    limits = ["prlimit", f"--cpu={CPU_LIMIT_S}", f"--data={MEMORY_LIMIT}", "--core=0"]
    words = [*limits, "time", "-f%M", "-opeak", *map(str, command)]
    start = time.perf_counter()
    done = subprocess.run(words, cwd=folder, capture_output=True, check=False)
    seconds = work = time.perf_counter() - start
    if done.returncode != 0:
        return None
    with contextlib.suppress(FileNotFoundError):
        work = float((folder / "work").read_text())
    return Measurement(seconds, work, int((folder / "peak").read_text()) * 1024 / 1e6)
