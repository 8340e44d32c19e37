"""Shows how foldc's time and memory grow when a model becomes ten times as large.

What an empty model costs is taken off both sizes. Fails if instructions or memory grow more than
twelvefold. CPU time is only shown: it also grows as the graph leaves the processor's caches.
Needs GNU time and Valgrind.
"""

import argparse
import itertools
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

FOLDC = Path(__file__).resolve().parents[2] / "build/bin/foldc"
MOST_GROWTH = 12


def model(lines: list[str], weights: list[str], shape: str = "n,2") -> onnx.ModelProto:
    return onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> '
        f"g (float[{shape}] v0) => (float[k,m] y) "
        f"<{', '.join(weights)}> {{ {' '.join(lines)} }}"
    )


def weight(index: int) -> str:
    return f"float[1,2] w{index} = {{{index}, 0.5}}"


def nodes(count: int) -> onnx.ModelProto:
    ops = ("Tanh", "Identity", "Sin", "Relu")
    lines = [f"v{i + 1} = {ops[i % 4]}(v{i})" for i in range(count)]
    return model([*lines, f"y = Neg(v{count})"], [])


def initializers(count: int) -> onnx.ModelProto:
    lines = [f"v{i + 1} = PRelu(v{i}, w{i})" for i in range(count)]
    return model([*lines, f"y = Neg(v{count})"], [weight(i) for i in range(count)])


def concat_inputs(count: int) -> onnx.ModelProto:
    """Live parts, runs of constants, and parts that become constant."""
    lines = [f"c{i} = Neg(w{i})" for i in range(2, count, 3)]
    parts = [("v0", f"w{i}", f"c{i}")[i % 3] for i in range(count)]
    lines.append(f"y = Concat<axis = 0>({', '.join(parts)})")
    return model(lines, [weight(i) for i in range(count) if i % 3])


def uses(count: int) -> onnx.ModelProto:
    lines = [f"u{i} = Elu<alpha = {i}.5>(t)   v{i + 1} = Add(v{i}, u{i})" for i in range(count)]
    return model(["t = Identity(v0)", *lines, f"y = Neg(v{count})"], [])


def sibling_products(count: int) -> onnx.ModelProto:
    lines = [f"m{i} = MatMul(v0, w{i})" for i in range(count)]
    total = f"y = Sum({', '.join(f'm{i}' for i in range(count))})"
    return model([*lines, total], [f"float[2,8] w{i} = {{{i}{', 1' * 15}}}" for i in range(count)])


def similar_weights(count: int) -> onnx.ModelProto:
    """They differ in one element, far from the start."""
    lines = [f"v{i + 1} = PRelu(v{i}, w{i})" for i in range(count)]
    result = model([*lines, f"y = Neg(v{count})"], [], "n,1024")
    for i in range(count):
        values = np.zeros(1024, np.float32)
        values[500] = i + 1
        result.graph.initializer.append(onnx.numpy_helper.from_array(values, f"w{i}"))
    return result


def constant_append(count: int) -> onnx.ModelProto:
    lines = [f"c{i + 1} = Concat<axis = 0>(c{i}, w{i})" for i in range(count)]
    result = model([*lines, f"y = Concat<axis = 0>(v0, c{count})"], [], "n,64")
    for i, name in enumerate(["c0", *(f"w{i}" for i in range(count))]):
        values = np.full((1, 64), i, np.float32)
        result.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return result


COMMANDS = {"optimize": ["out.onnx"], "compile": ["-o", "out", "--input-shape=v0:4,-1"]}
FAMILIES: dict[str, Callable[[int], onnx.ModelProto]] = {
    "nodes": nodes,
    "initializers": initializers,
    "concat_inputs": concat_inputs,
    "uses": uses,
    "sibling_products": sibling_products,
    "similar_weights": similar_weights,
    "constant_append": constant_append,
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    instructions: float


def run_under(tool: str, flags: list[str], command: str, folder: str) -> str:
    """What `tool` reports."""
    program = shutil.which(tool) or sys.exit(f"{tool} is not installed")
    words = [program, *flags, str(FOLDC), command, "in.onnx", *COMMANDS[command]]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stderr


def measure(command: str, proto: onnx.ModelProto) -> Cost:
    """Time and memory are the least of three runs."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(proto, f"{folder}/in.onnx")
        runs = []
        for _ in range(3):
            start = cpu_seconds()
            kilobytes = int(run_under("time", ["-f%M"], command, folder).split()[-1])
            runs.append((cpu_seconds() - start, kilobytes * 1024 / 1e6))
        report = run_under("valgrind", ["--tool=cachegrind", "--cache-sim=no"], command, folder)
        [count] = re.findall(r"I +refs: +([\d,]+)", report)
        return Cost(*min(runs), int(count.replace(",", "")))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    options = parser.parse_args()
    empty = {command: measure(command, nodes(0)) for command in options.commands}
    is_linear = True
    for command, name in itertools.product(options.commands, options.families):
        small, large = (measure(command, FAMILIES[name](n * options.size)) for n in (1, 10))
        costs = zip(empty[command], small, large, strict=True)
        growth = Cost(*((more - base) / max(less - base, 1e-3) for base, less, more in costs))
        is_linear &= max(growth.instructions, growth.megabytes) <= MOST_GROWTH
        print(
            f"{command:8} {name:16} {growth.instructions:4.1f} times the instructions, "
            f"{small.seconds:6.3f} s to {large.seconds:6.3f} s ({growth.seconds:4.1f} times), "
            f"{small.megabytes:4.0f} MB to {large.megabytes:4.0f} MB "
            f"({growth.megabytes:4.1f} times)",
            flush=True,
        )
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
