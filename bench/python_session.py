"""Times foldc.InferenceSession: a call beside one from C++, a second start, and a change of size.

Usage: PYTHONPATH=python FOLDC_PROGRAM=build/bin/foldc python bench/python_session.py MODEL.onnx
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal

import numpy as np
import onnx

import foldc

ROUNDS = 7
CALLS = 3000
# Three inputs and two outputs, as a text encoder has, and next to no work.
SMALL = """<ir_version: 8, opset_import: ["": 17]>
g (float[1,16] a, float[1,16] b, float[1,16] c) => (float[1,16] y, float[1,16] z) {
  y = Add(a, b)
  z = Mul(y, c)
}"""
# The imports are not timed: the process that wants a session has made them already.
START = """
import sys, time, foldc, numpy, onnxruntime
start = {"foldc": foldc.InferenceSession, "onnxruntime": onnxruntime.InferenceSession}[sys.argv[1]]
options = {"cache_dir": sys.argv[3]} if sys.argv[1] == "foldc" else {}
wall, cpu = time.perf_counter(), time.process_time()
session = start(sys.argv[2], **options)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def python_call_us(session: foldc.InferenceSession) -> float:
    feed = {port.name: np.ones((1, 16), np.float32) for port in session.get_inputs()}
    samples = []
    for _ in range(CALLS):
        start = time.perf_counter()
        session.run(None, feed)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1e6


def cpp_call_us(compiled: Path) -> float:
    flags = ["--host-memory", f"--runs={CALLS}", "--json"]
    report = subprocess.check_output([foldc.program_path(), "bench", compiled, *flags])
    return float(json.loads(report)["median_ms"]) * 1e3


def report_calls(folder: Path) -> None:
    compiled = folder / "small.foldc"
    foldc.compile(onnx.parser.parse_model(SMALL), compiled)
    session = foldc.InferenceSession(compiled)
    rounds = [(cpp_call_us(compiled), python_call_us(session)) for _ in range(ROUNDS)]
    cpp, python = map(statistics.median, zip(*rounds, strict=True))
    print(f"device        {session.device_name}")
    print(f"a call        {cpp:.1f} us from C++, {python:.1f} from Python: {python - cpp:.1f} more")


def start_seconds(engine: str, model: Path, cache: Path) -> tuple[float, float]:
    """By the clock and on the processors, in a new process."""
    output = subprocess.check_output([sys.executable, "-c", START, engine, model, cache])
    wall, cpu = map(float, output.split())
    return wall, cpu


def report_starts(model: Path, cache: Path) -> None:
    print(f"first start   {start_seconds('foldc', model, cache)[0]:.2f} s")
    for engine, label in (("foldc", "second start"), ("onnxruntime", "ONNX Runtime")):
        walls, cpus = zip(
            *(start_seconds(engine, model, cache) for _ in range(ROUNDS)), strict=True
        )
        print(
            f"{label}  {statistics.median(walls):.3f} s (least {min(walls):.3f}); "
            f"{statistics.median(cpus):.3f} s of processor time"
        )


def report_changes(model: Path, shapes: list[str], precision: Literal["fp32", "fp16"]) -> None:
    """The same calls in two orders: each shape many times over, and a new shape every time."""
    repeats = 40
    session = foldc.InferenceSession(model, precision=precision)
    (port,) = session.get_inputs()
    dtype = np.int64 if port.type == "tensor(int64)" else np.float32
    sizes = [[*map(int, shape.split(","))] for shape in shapes]
    # In either order a call brings an array that the last one did not, as in real use. Else the
    # sorted calls would find their input in the processor's cache.
    arrays = [[np.ones(size, dtype) for _ in sizes] for size in sizes]

    def call_ms(order: list[int]) -> float:
        start = time.perf_counter()
        for turn, index in enumerate(order):
            session.run(None, {port.name: arrays[index][turn % len(sizes)]})
        return (time.perf_counter() - start) / len(order) * 1e3

    in_turn = list(range(len(sizes))) * repeats
    call_ms(in_turn)
    rounds = [(call_ms(sorted(in_turn)), call_ms(in_turn)) for _ in range(3 * ROUNDS)]
    steady, changing = map(statistics.median, zip(*rounds, strict=True))
    print(f"new sizes     {changing:.3f} ms a call, {changing / steady:.3f} of {steady:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "model", type=Path, nargs="?", help="whose start is timed, such as resnet50"
    )
    parser.add_argument("--shapes", nargs="+", help="of its one input, to time a change of size")
    parser.add_argument(
        "--precision", choices=["fp32", "fp16"], default="fp32", help="for --shapes"
    )
    options = parser.parse_args()
    model = options.model
    if options.shapes:
        report_changes(model, options.shapes, options.precision)
        return
    with tempfile.TemporaryDirectory() as folder:
        report_calls(Path(folder))
        if model is not None:
            report_starts(model, Path(folder) / "cache")


if __name__ == "__main__":
    main()
