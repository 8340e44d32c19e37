"""A network in int8, as ONNX Runtime's quantiser writes it, beside foldc's own fp16."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnxruntime
from foldc_program import Foldc, time_in_turn
from onnxruntime import quantization
from tables import Row

NETWORK = "resnet50"
BATCH = 32
TOLERANCE = 0.1


def quantize(folder: Path) -> Path:
    """Writes the model in Q/DQ form, and ONNX Runtime's result for it."""
    x = np.load(folder / f"{NETWORK}.{BATCH}.x.npy")
    samples = iter([{"x": x[:4]}])

    class Samples(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(samples, None)

    model = folder / f"{NETWORK}_int8.onnx"
    quantization.quantize_static(folder / f"{NETWORK}.onnx", model, Samples(), per_channel=True)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    np.save(folder / f"{NETWORK}_int8.{BATCH}.y.npy", session.run(None, {"x": x})[0])
    return model


def measure(foldc: Foldc) -> Iterator[Row]:
    folder = foldc.folder
    networks.export(NETWORK, [BATCH], folder)
    flags: list[Any] = ["--input", f"x={folder}/{NETWORK}.{BATCH}.x.npy", "--precision", "fp16"]
    runs = [[folder / f"{NETWORK}.onnx", *flags], [quantize(folder), *flags, "-o", folder]]
    with ThreadPoolExecutor(len(runs)) as threads:  # Fills the cache of built kernels.
        list(threads.map(lambda arguments: foldc.bench(*arguments, "--runs", 1), runs))
    halves, row = time_in_turn([(foldc, arguments) for arguments in runs])
    case = networks.Case(f"{NETWORK}_int8", BATCH, "fp16")
    error = networks.relative_error(case, np.load(folder / "output_0.npy"), folder)
    yield row | {
        "network": case.network,
        "batch": BATCH,
        "halves_ms": halves["median_ms"],
        "error": error,
        "correct": error <= TOLERANCE,
    }
