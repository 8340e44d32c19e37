"""Checks `foldc optimize` on real models, and compares its node counts with the peers'.

For each model the default result must be valid, match in ONNX Runtime at two sizes, not grow, stay
the same in a second run, keep what ONNX Runtime fuses, and have no more nodes than onnxsim or
onnxslim leave by default, where their result is right and in standard operators.
Needs what peers.py needs, and huggingface_hub.
"""

import argparse
import filecmp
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
    all_nodes,
    count_operators,
    entries,
    load_structure,
    make_feed,
    second_shapes,
    size_on_disk,
)

FOLDC = Path(__file__).resolve().parents[2] / "build/bin/foldc"
RIVALS = ("onnxsim", "onnxslim")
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
        self.domains = domains_of(model)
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

    def default_faults(self, timed: bool, cells: list[str]) -> Iterator[str]:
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
        if self.uses_runtime and timed:
            ratio = self.time_ratio(result)
            cells.append(f"time {ratio:.3f}")
            if ratio > SLOWDOWN:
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

        def seconds_of(runtime: ort.InferenceSession) -> float:
            start = time.thread_time()
            runtime.run(None, self.feeds[0])
            return time.thread_time() - start

        # A ratio that looks bad gets a longer look.
        for limit in (0.5, 4):
            deadline = time.thread_time() + limit
            while len(ratios) < 3 or time.thread_time() < deadline:
                before, after = map(seconds_of, runtimes)
                ratios.append(after / before)
            if statistics.median(ratios) <= 1.01:
                break
        return statistics.median(ratios)

    def count_faults(self, pinned: bool, cache: Path, cells: list[str]) -> Iterator[str]:
        """Only a peer that would win is checked. One that drops inputs is met on those terms."""
        result = self.scratch / "counted.onnx"
        pins = [
            f"--input-shape={name}:{','.join(map(str, shape))}"
            for name, shape in self.entry.shapes.items()
            if pinned and shape
        ]

        def count(*flags: str) -> int:
            foldc("optimize", self.entry.path, "-o", result, *pins, *flags)
            return count_operators(load_structure(result)).total()

        ours, inputs = count(), len(load_structure(result).graph.input)
        if pinned:
            yield from self.soundness_faults(result, pinned)
        cells.append(f"{'pinned' if pinned else 'default'} {ours:5}")
        for peer in RIVALS:
            found = peers.result_of(peer, self.entry, cache, pinned)
            cells.append(f"/ {found.operators.total() if found else '-':>5}")
            if not found or found.operators.total() >= ours:
                continue
            theirs = load_structure(found.path)
            if (
                domains_of(theirs) - self.domains
                or self.error_of(found.path, pinned) > self.tolerance
            ):
                cells.append("(wrong, or not standard)")
                continue
            fair = ours
            if len(theirs.graph.input) < inputs:
                fair = count("--freeze-initializers")
                cells.append(f"(it freezes initializers; so does foldc in {fair})")
            if fair > found.operators.total():
                yield f"{peer} leaves {fair - found.operators.total()} fewer nodes"


def domains_of(model: onnx.ModelProto) -> set[str]:
    return {"", *(node.domain for node in all_nodes(model.graph.node))}


def check_model(entry: Entry, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(entry, Path(scratch))
        cells = [f"{entry.name:20} {check.operators.total():6} nodes"]
        faults: list[str] = []
        try:
            faults += check.default_faults(options.time, cells)
            for pinned in (False, True) if options.pinned else (False,):
                faults += check.count_faults(pinned, options.cache, cells)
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
    parser.add_argument("--pinned", action="store_true", help="also count with the shapes pinned")
    options = parser.parse_args()
    print(
        f"Node counts are of foldc / {' / '.join(RIVALS)}. Time is the result's over the model's."
    )
    held = [check_model(entry, options) for entry in entries(options.models)]
    print(f"{sum(held)} of {len(held)} models hold")
    return 0 if held and all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
