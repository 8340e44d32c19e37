"""Checks `foldc optimize` on real models, and compares its node counts with the peers'.

For each model the default result must be valid, match in ONNX Runtime at two sizes, not grow, stay
the same in a second run, and keep what ONNX Runtime fuses. With the budget lifted and initializers
frozen it must also have no more nodes than any correct peer, as declared and with shapes pinned.
Needs onnxsim, onnxslim, onnxruntime and huggingface_hub.
"""

import argparse
import filecmp
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import peers
from corpus import (
    Entry,
    Feed,
    count_operators,
    entries,
    load_structure,
    make_feed,
    second_shapes,
    size_on_disk,
)

FOLDC = Path(__file__).resolve().parents[2] / "build/bin/foldc"
LIFTED = ["--freeze-initializers", "--size-threshold", str(2**40)]
LEVELS = ort.GraphOptimizationLevel
QUANTISED = {"QuantizeLinear", "DynamicQuantizeLinear"}
# ONNX Runtime differs from itself by 5e-4 on this one.
TOLERANCES = {"basic_pitch": 2e-3}
MOST_NODES_FOR_RUNTIME = 50_000  # Past this, foldc's evaluator is the reference.
SLOWDOWN = 1.05  # What counts as noise.

Outputs = list[np.ndarray]


def foldc(*arguments: object) -> None:
    subprocess.run([FOLDC, *map(str, arguments)], check=True, capture_output=True, text=True)


def session(
    path: Path, level: object = LEVELS.ORT_DISABLE_ALL, save_as: Path | None = None
) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if save_as:
        options.optimized_model_filepath = str(save_as)
        key = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(key, f"{save_as.name}.data")
    return ort.InferenceSession(path, options, ["CPUExecutionProvider"])


def is_valid(path: Path) -> bool:
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return np.inf
    if want.dtype.kind != "f":
        return 0 if np.array_equal(got, want) else np.inf
    error = np.abs(got.astype(float) - want)
    if error.max(initial=0) <= 1e-6:
        return 0
    return float(np.nan_to_num(np.linalg.norm(error) / np.linalg.norm(want.astype(float)), nan=1e9))


class Check:
    """One model, with its reference results."""

    def __init__(self, entry: Entry, scratch: Path) -> None:
        self.entry, self.scratch = entry, scratch
        model = load_structure(entry.path)
        self.operators = count_operators(model)
        self.tolerance = TOLERANCES.get(entry.name, 1e-4)
        if any(v.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16 for v in model.graph.input):
            self.tolerance = 2e-2
        if QUANTISED & set(self.operators):
            self.tolerance = 0.1
        self.uses_runtime = self.operators.total() <= MOST_NODES_FOR_RUNTIME
        self.was_valid = is_valid(entry.path)
        self.worst_error = 0.0
        self.feeds = [make_feed(entry, model, entry.shapes)]
        for shapes in second_shapes(entry, model):
            feeds = [self.feeds[0], make_feed(entry, model, shapes)]
            try:
                self.expected, self.feeds = self.run(entry.path, feeds), feeds
                return
            except Exception:  # ONNX Runtime's errors share no narrower base class.
                continue
        self.expected = self.run(entry.path, self.feeds)

    def run(self, path: Path, feeds: list[Feed]) -> list[Outputs]:
        if self.uses_runtime:
            runtime = session(path)
            return [runtime.run(None, feed) for feed in feeds]
        return [self.evaluate(path, feed) for feed in feeds]

    def evaluate(self, path: Path, feed: Feed) -> Outputs:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            flags = []
            for index, (name, array) in enumerate(feed.items()):
                np.save(f"{folder}/{index}.npy", array)
                flags.append(f"--input={name}={folder}/{index}.npy")
            foldc("run", path, *flags, "--device=cpu", "-o", folder)
            return [np.load(file) for file in sorted(Path(folder).glob("output_*.npy"))]

    def error_of(self, path: Path, pinned: bool) -> float:
        try:
            runs = self.run(path, self.feeds[:1] if pinned else self.feeds)
        except Exception:
            return np.inf
        return max(
            relative_error(got, want)
            for outputs, wanted in zip(runs, self.expected, strict=False)
            for got, want in zip(outputs, wanted, strict=True)
        )

    def soundness_faults(self, path: Path, pinned: bool) -> Iterator[str]:
        if self.was_valid and not is_valid(path):
            yield f"{path.stem} is invalid"
        error = self.error_of(path, pinned)
        self.worst_error = max(self.worst_error, error)
        if error > self.tolerance:
            yield f"{path.stem} is off by {error:.2g}"

    def default_faults(self, timed: bool) -> Iterator[str]:
        result, again = self.scratch / "default.onnx", self.scratch / "again" / "default.onnx"
        again.parent.mkdir()
        foldc("optimize", self.entry.path, "-o", result)
        yield from self.soundness_faults(result, pinned=False)
        if size_on_disk(result) > 1.01 * size_on_disk(self.entry.path) + 65536:
            yield f"grew from {size_on_disk(self.entry.path)} to {size_on_disk(result)} bytes"
        foldc("optimize", result, "-o", again)
        if not filecmp.cmp(result, again, shallow=False):
            yield "a second run changes it"
        if self.uses_runtime:
            yield from self.fusion_faults(result)
            if timed and (ratio := self.time_ratio(result)) > SLOWDOWN:
                yield f"takes {ratio:.2f} times as long in ONNX Runtime"

    def as_fused(self, path: Path) -> Counter[str]:
        fused = self.scratch / "fused.onnx"
        session(path, LEVELS.ORT_ENABLE_EXTENDED, fused)
        return count_operators(load_structure(fused))

    def fusion_faults(self, result: Path) -> Iterator[str]:
        before, after = self.as_fused(self.entry.path), self.as_fused(result)
        if lost := {op: n for op, n in (before - after).items() if op not in self.operators}:
            # A fused node that is gone, or became part of a larger one, is no loss.
            unfused = count_operators(load_structure(result))
            if left := {op: n for op, n in (after - before).items() if op in unfused}:
                yield f"ONNX Runtime leaves {left} where it made {lost}"
        if after.total() > before.total():
            yield f"ONNX Runtime is left with {dict(after - before)} more"

    def time_ratio(self, result: Path) -> float:
        runtimes = [session(path, LEVELS.ORT_ENABLE_ALL) for path in (self.entry.path, result)]
        ratios: list[float] = []
        deadline = time.monotonic() + 2
        while len(ratios) < 5 or time.monotonic() < deadline:
            seconds = []
            for runtime in runtimes:
                start = time.thread_time()
                runtime.run(None, self.feeds[0])
                seconds.append(time.thread_time() - start)
            ratios.append(seconds[1] / seconds[0])
        return statistics.median(ratios)

    def best_peer(self, mode: str, cache: Path, ours: int) -> tuple[int, str]:
        """Only a peer that would win is checked, and left out if it is wrong."""
        counts = [(self.operators.total(), "original")]
        if mode == "pinned" and (recorded := self.entry.path.with_name("peer_nodes.json")).exists():
            row = json.loads(recorded.read_text()).get(self.entry.path.name, {})
            counts += [(count, f"recorded {peer}") for peer, count in row.items()]
        for peer in peers.PEERS if self.uses_runtime else ():
            if found := peers.result_of(peer, self.entry, mode, cache):
                count = sum(found[1].values())
                if count >= ours or self.error_of(found[0], mode == "pinned") <= self.tolerance:
                    counts.append((count, peer))
        return min(counts)

    def count_faults(self, mode: str, cache: Path, cells: list[str]) -> Iterator[str]:
        result = self.scratch / f"{mode}.onnx"
        pins = [
            f"--input-shape={name}:{','.join(map(str, shape))}"
            for name, shape in self.entry.shapes.items()
            if mode == "pinned" and shape
        ]
        foldc("optimize", self.entry.path, "-o", result, *LIFTED, *pins)
        yield from self.soundness_faults(result, mode == "pinned")
        ours = count_operators(load_structure(result)).total()
        best, peer = self.best_peer(mode, cache, ours)
        cells.append(f"{mode} {ours:5} / {best:5}")
        if ours > best:
            yield f"{peer} leaves {ours - best} fewer nodes {mode}"


def check_model(entry: Entry, cache: Path, timed: bool) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(entry, Path(scratch))
        cells = [f"{entry.name:20} {check.operators.total():6} nodes"]
        faults: list[str] = []
        try:
            faults += check.default_faults(timed)
            for mode in peers.MODES:
                faults += check.count_faults(mode, cache, cells)
        except subprocess.CalledProcessError as error:
            faults.append(f"foldc failed: {error.stderr}")
    cells.append(f"error {check.worst_error:.0e} at {len(check.feeds)} sizes")
    print("  ".join(cells), *(f"\n    FAILS: {fault}" for fault in faults), flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder that keeps the peers' results")
    parser.add_argument("models", nargs="*", help="by name; all by default")
    parser.add_argument("--time", action="store_true", help="also time both in ONNX Runtime")
    options = parser.parse_args()
    print("Node counts are foldc's / the best correct peer's.")
    held = [check_model(entry, options.cache, options.time) for entry in entries(options.models)]
    print(f"{sum(held)} of {len(held)} models hold")
    return 0 if held and all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
