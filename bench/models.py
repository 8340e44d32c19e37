"""Compares real models with ONNX Runtime on each way of running them, and exits with 1 on a miss.

The models are those of bench/simplify/corpus.py.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "bench/simplify"), str(ROOT / "tests/e2e")]
corpus, harness, runners = map(importlib.import_module, ("corpus", "harness", "runners"))

WAYS = {
    "cpu": ["--device=cpu"],
    "opencl": [],
    "runner": [],
    "fp16": ["--precision=fp16"],
    "images": ["--precision=fp16", "--storage=image"],
}


def tolerance_of(model: Any, way: str) -> float:
    if any("Quantize" in op or "QLinear" in op for op in corpus.count_operators(model)):
        return float(harness.QUANTISED)
    has_halves = any(tensor.data_type == tensor.FLOAT16 for tensor in model.graph.initializer)
    return float(
        harness.REDUCED_PRECISION if has_halves or "--precision=fp16" in WAYS[way] else harness.FP32
    )


def compare(entry: Any, way: str, tolerance: float | None, folder: Path) -> None:
    model = corpus.load_structure(entry.path)
    feed = corpus.make_feed(entry, model, entry.shapes)
    settings = {name: value for name, value in entry.values.items() if isinstance(value, int)}
    free = {name: value for name, value in feed.items() if name not in settings}
    flags = [f"--input-value={name}={value}" for name, value in settings.items()]
    if way == "runner":
        shapes = harness.shape_flags({name: value.shape for name, value in free.items()})
        program = runners.build_runner(entry.path, folder / "runner", *flags, *shapes)
        outputs = runners.run_runner(program, free, folder)[1]
    else:
        outputs = harness.foldc_run(entry.path, free, folder, *flags, *WAYS[way])
    expected = harness.reference(entry.path, feed)
    harness.assert_matches(outputs, expected, tolerance or tolerance_of(model, way))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names from the corpus (default: all)")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["cpu", "opencl", "runner"])
    parser.add_argument("--tolerance", type=float, help="default: the one of docs/limits.md")
    options = parser.parse_args()
    misses = 0
    for entry in corpus.entries(options.models):
        for way in options.ways:
            verdict = "matches"
            with tempfile.TemporaryDirectory() as folder:
                try:
                    compare(entry, way, options.tolerance, Path(folder))
                except AssertionError as error:
                    verdict = str(error).strip()
                    misses += 1
            print(f"{entry.name:24} {way:7} {verdict}", flush=True)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
