"""Runs the foldc program on the GPU."""

import json
import os
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Foldc:
    program: Path
    folder: Path
    processes: int = 1

    def run(self, *arguments: object) -> str:
        # Where only PoCL is registered, NVIDIA's driver is installed all the same.
        vendors = self.folder / "icd"
        vendors.mkdir(exist_ok=True)
        if not (vendors / "nvidia.icd").exists():
            (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            env={"OCL_ICD_VENDORS": f"{vendors}/"} | dict(os.environ),
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr[-3000:])
        return done.stdout

    def bench(self, model: Path, *flags: object) -> dict[str, Any]:
        result: dict[str, Any] = json.loads(self.run("bench", model, "--json", *flags))
        if "NVIDIA" not in result["device"]:
            raise RuntimeError(f"foldc ran on {result['device']}, not on PyTorch's card")
        return result

    def time(self, model: Path, *flags: object) -> dict[str, Any]:
        return time_in_turn([(self, [model, *flags])])[0]


def time_in_turn(commands: list[tuple[Foldc, list[Any]]]) -> list[dict[str, Any]]:
    """Medians of several processes: a launch's cost varies between them, and drifts with time."""
    rounds = [
        [foldc.bench(*arguments, "--seconds", 0.15) for foldc, arguments in commands]
        for _ in range(commands[0][0].processes)
    ]
    return [
        results[-1] | {"median_ms": statistics.median(r["median_ms"] for r in results)}
        for results in zip(*rounds, strict=True)
    ]
