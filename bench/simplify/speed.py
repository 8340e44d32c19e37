"""Times `foldc optimize` beside cp, onnxsim, onnxslim and ONNX Runtime's basic level.

Every run is a process of its own, from file to file with default options, and the programs take
turns. A peer has two times: that of the whole process, as from a shell, and that of its work alone,
after Python has started and imported it. foldc's and cp's are always of the whole process. Each
time is the least of the runs. foldc waits until its output is on the disk, and cp does not;
`cp+sync` does. Needs what peers.py needs.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import peers
from corpus import Entry, entries, size_on_disk
from timing import Measurement, measure, seconds_of

FOLDC = Path(__file__).resolve().parents[2] / "build/bin/foldc"
LARGE_MODEL_BYTES = 90e6
COPIES = ("cp", "cp+sync")
LONGEST_S = 2  # A program that has taken this long on a model is not run again.
COPY_AND_SYNC = 'cp "$@" "$0" && sync "$0"/*'

Row = dict[str, Measurement]


def measure_all(entry: Entry, options: argparse.Namespace) -> Row:
    """Leaves out a peer that fails."""
    path = entry.path.resolve()
    files = [file for file in (path, Path(f"{path}.data")) if file.exists()]

    def optimize(folder: Path) -> list[object]:
        return [options.foldc, "optimize", path, "-o", folder / "out.onnx"]

    def timed(command: list[object], megabytes: float) -> Measurement:
        seconds = seconds_of(command)
        return Measurement(seconds, seconds, megabytes)

    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        first = measure(optimize(Path(folder)), Path(folder))  # Also reads the model into memory.
    if first is None:
        sys.exit(f"foldc failed on {entry.name}")
    programs: dict[str, Callable[[Path], Measurement | None]] = {
        "cp": lambda folder: timed(["cp", *files, folder], 0),
        "cp+sync": lambda folder: timed(["sh", "-c", COPY_AND_SYNC, folder, *files], 0),
        "foldc": lambda folder: timed(optimize(folder), first.megabytes),
        **{peer: partial(peers.run, peer, path) for peer in options.peers},
    }
    runs: dict[str, list[Measurement]] = defaultdict(list)
    for turn in range(options.repeats):
        for name, program in programs.items():
            if len(runs[name]) == turn and sum(run.seconds for run in runs[name]) < LONGEST_S:
                with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
                    runs[name] += filter(None, [program(Path(folder))])
    return {
        name: min(each, key=lambda run: run.work_seconds) for name, each in runs.items() if each
    }


def cell(result: Measurement | None) -> str:
    if result is None:
        return f"{'failed':>20}"
    return f"{result.work_seconds * 1e3:8.1f} ms {result.megabytes:5.0f} MB"


def summarize(results: dict[str, Row], large: set[str], names: list[str]) -> None:
    for peer in names:
        rows = {name: row for name, row in results.items() if peer in row}
        for label, time_of in (("process", "seconds"), ("work alone", "work_seconds")):
            ratios = {n: getattr(r[peer], time_of) / r["foldc"].seconds for n, r in rows.items()}
            if ratios:
                least = min(ratios, key=ratios.__getitem__)
                print(
                    f"{peer}, {label}: {statistics.geometric_mean(ratios.values()):.1f} times "
                    f"foldc's time in the geometric mean; from {ratios[least]:.2f} on {least} to "
                    f"{max(ratios.values()):.1f}; foldc is faster on "
                    f"{sum(ratio > 1 for ratio in ratios.values())} of {len(ratios)}"
                )
    for name in sorted(large):
        row = results[name]
        text = f"{name}: " + ", ".join(
            f"{row['foldc'].seconds / row[copy].seconds:.2f} times {copy}'s time" for copy in COPIES
        )
        if others := [row[peer].megabytes for peer in names if peer in row]:
            text += f", {row['foldc'].megabytes / min(others):.2f} of the leanest peer's memory"
        print(text)
    if {"chain_10k", "chain_100k"} <= results.keys():
        ratio = results["chain_100k"]["foldc"].seconds / results["chain_10k"]["foldc"].seconds
        print(f"chain_100k: {ratio:.1f} times chain_10k's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names from the corpus (default: all)")
    parser.add_argument("--peers", nargs="*", default=list(peers.PEERS), choices=list(peers.PEERS))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--foldc", type=Path, default=FOLDC, help="another build to time")
    parser.add_argument("--scratch", type=Path, help="a folder on the models' file system")
    options = parser.parse_args()
    names = (*COPIES, "foldc", *options.peers)
    print(f"{'work alone':22}" + "".join(f"{name:>21}" for name in names))
    results, large = {}, set()
    for entry in entries(options.models):
        row = results[entry.name] = measure_all(entry, options)
        print(f"{entry.name:22}", *(cell(row.get(name)) for name in names), flush=True)
        if size_on_disk(entry.path) > LARGE_MODEL_BYTES:
            large.add(entry.name)
    summarize(results, large, options.peers)


if __name__ == "__main__":
    main()
