"""Shows how `foldc optimize`'s time and memory grow when a model becomes ten times as large.

Times are CPU times. What an empty model costs is taken off both. Needs GNU time.
"""

import argparse
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx

FOLDC = Path(__file__).resolve().parents[2] / "build/bin/foldc"


def model(lines: list[str], weights: list[str]) -> onnx.ModelProto:
    return onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[n,2] v0) => (float[n,m] y) '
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


FAMILIES: dict[str, Callable[[int], onnx.ModelProto]] = {
    "nodes": nodes,
    "initializers": initializers,
    "inputs of one concat": concat_inputs,
    "uses of one value": uses,
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(proto: onnx.ModelProto) -> tuple[float, float]:
    """The least seconds and megabytes of five runs."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(proto, f"{folder}/in.onnx")
        command = [str(shutil.which("time")), "-f%M", str(FOLDC), "optimize", "in.onnx", "out.onnx"]
        runs = []
        for _ in range(5):
            start = cpu_seconds()
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
            runs.append((cpu_seconds() - start, int(done.stderr.split()[-1]) * 1024 / 1e6))
        return min(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    size = parser.parse_args().size
    base_seconds, base_megabytes = measure(nodes(0))
    for name, make in FAMILIES.items():
        (seconds, megabytes), (more_seconds, more) = measure(make(size)), measure(make(10 * size))
        print(
            f"{name:21} {seconds:6.3f} s to {more_seconds:6.3f} s "
            f"({(more_seconds - base_seconds) / (seconds - base_seconds):4.1f} times), "
            f"{megabytes:4.0f} MB to {more:4.0f} MB "
            f"({(more - base_megabytes) / (megabytes - base_megabytes):4.1f} times)",
            flush=True,
        )


if __name__ == "__main__":
    main()
