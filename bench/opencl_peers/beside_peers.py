"""Times foldc beside other engines on the same OpenCL device, in fp32, and prints the ratios.

Whole models run in tinygrad, OpenCV's DNN module and, for a CPU device, ONNX Runtime. Single
convolutions run in CLBlast (libclblast.so.1). Every result is checked against ONNX Runtime. A peer
that is missing, fails or takes too long is listed as such.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from engines import ENGINES

Row = dict[str, Any]
TOLERANCE = 1e-4
HOST_MEMORY_PEERS = ("opencv", "onnxruntime")  # For these, foldc's calls also copy.
# From ResNet: the image's side, channels in and out, and the kernel's side.
LAYERS = [
    (56, 64, 64, 3),
    (28, 128, 128, 3),
    (14, 256, 256, 3),
    (14, 1024, 256, 1),
    (56, 64, 256, 1),
]


@dataclass(frozen=True)
class Case:
    model: Path
    shape: tuple[int, ...]
    peers: list[str]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", type=Path, help="with one float input, whose batch may be open")
    add("--foldc", type=Path, default=Path("build/bin/foldc"))
    add("--peers", nargs="+", choices=list(ENGINES), default=["tinygrad", "opencv", "clblast"])
    add("--batches", nargs="+", type=int, default=[1, 32])
    add("--seconds", type=float, default=0.5, help="how long each side is timed")
    add("--limit", type=float, default=120, help="the seconds after which a peer is stopped")
    add("--json", type=Path, help="write every figure here")
    return parser.parse_args()


def write_layer(folder: Path, side: int, channels: int, filters: int, kernel: int) -> Path:
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]>
        g (float[n,{channels},{side},{side}] x) => (float[n,{filters},{side},{side}] y) {{
            y = Conv<pads={[kernel // 2] * 4}>(x, w)
        }}"""
    )
    weights = np.random.default_rng(1).standard_normal((filters, channels, kernel, kernel), "f4")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    path = folder / f"conv{kernel}x{kernel}_{side}x{side}_{channels}_to_{filters}.onnx"
    onnx.save(model, path)
    return path


def cases(options: argparse.Namespace, folder: Path) -> Iterator[Case]:
    whole = [peer for peer in options.peers if peer != "clblast"]
    models = [(model, whole) for model in options.models if whole]
    if "clblast" in options.peers:
        models = [(write_layer(folder, *layer), ["clblast"]) for layer in LAYERS] + models
    for batch in options.batches:
        for model, peers in models:
            dims = onnx.load(model).graph.input[0].type.tensor_type.shape.dim
            yield Case(model, (batch, *(dim.dim_value for dim in dims[1:])), peers)


def time_program(command: list[object], output: Path, expected: np.ndarray, limit: float) -> Row:
    """The device and time that the command prints as JSON, or its fault."""
    try:
        done = subprocess.run(
            [*map(str, command)], capture_output=True, text=True, timeout=limit, check=False
        )
    except subprocess.TimeoutExpired:
        return {"fault": f"not done in {limit:.0f} s"}
    if done.returncode != 0:
        return {"fault": (done.stderr.strip("> \n") or "it crashed").splitlines()[-1][-160:]}
    if "switching to CPU" in done.stdout + done.stderr:
        return {"fault": "it leaves OpenCL for the CPU"}
    difference = np.load(output).reshape(expected.shape).astype("f8") - expected
    error = np.linalg.norm(difference) / np.linalg.norm(expected)
    if not error <= TOLERANCE:
        return {"fault": f"wrong result: relative error {error:.1e}"}
    figures: Row = json.loads(done.stdout[done.stdout.rindex("{") :])  # Peers may log first.
    return figures


def measure(case: Case, options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    x = np.random.default_rng(0).standard_normal(case.shape, "f4")
    source, output = folder / "x.npy", folder / "output_0.npy"
    np.save(source, x)
    session = onnxruntime.InferenceSession(case.model, providers=["CPUExecutionProvider"])
    expected = session.run(None, {session.get_inputs()[0].name: x})[0]
    del session
    for peer in case.peers:
        command = [options.foldc, "bench", case.model, "--input", source, "--json", "-o", folder]
        command += ["--seconds", options.seconds, *["--host-memory"] * (peer in HOST_MEMORY_PEERS)]
        ours = time_program(command, output, expected, 600)
        if "fault" in ours:
            raise SystemExit(f"foldc on {case.model}: {ours['fault']}")
        script = Path(__file__).with_name("engines.py")
        command = [sys.executable, script, peer, case.model, source, output, options.seconds]
        theirs = time_program(command, output, expected, options.limit)
        row = {"model": case.model.stem, "batch": case.shape[0], "peer": peer}
        row |= {"device": ours["device"], "foldc_ms": ours["median_ms"]}
        if "fault" in theirs:
            yield row | theirs
        elif theirs["device"] not in (ours["device"], "CPU"):
            yield row | {"fault": f"it ran on {theirs['device'] or 'no OpenCL device'}"}
        else:
            yield row | {
                "peer_ms": theirs["median_ms"],
                "ratio": theirs["median_ms"] / ours["median_ms"],
            }


def main() -> None:
    options = parse_arguments()
    rows: list[Row] = []
    print("| Model | Batch | Peer | foldc ms | Peer ms | Ratio |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases(options, Path(scratch)):
            for row in measure(case, options, Path(scratch)):
                rows.append(row)
                peer = (
                    f"{row['fault']} |"
                    if "fault" in row
                    else "{peer_ms:.3f} | {ratio:.2f}".format(**row)
                )
                print(
                    "| {model} | {batch} | {peer} | {foldc_ms:.3f} |".format(**row),
                    peer,
                    "|",
                    flush=True,
                )
                if options.json:
                    options.json.write_text(json.dumps(rows))
    print(
        f"\nOn {rows[0]['device']}. The peer's time over foldc's, as a geometric mean:"
        if rows
        else ""
    )
    for peer in options.peers:
        for batch in options.batches:
            ratios = [
                r["ratio"]
                for r in rows
                if "ratio" in r and (r["peer"], r["batch"]) == (peer, batch)
            ]
            if ratios:
                mean = statistics.geometric_mean(ratios)
                print(f"  {peer}, batch {batch}: {mean:.2f} over {len(ratios)} models")


if __name__ == "__main__":
    main()
