"""ONNX models as they are, in fp32 on the GPU, beside ONNX Runtime on four CPU cores.

A folder's models.json lists them: [{"file": ..., "input_shapes": {NAME: [...]}}, ...]. An entry
may also hold "input_values", {NAME: number}. Models of ai.onnx.ml are left out.
"""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from foldc_program import Foldc
from tables import Row
from torch_peer import median_ms

# On some models ONNX Runtime differs from itself by 5e-4.
TOLERANCE = 2e-3
QUANTISED_TOLERANCE = 0.1
HALF_TOLERANCE = 2e-2
NEGLIGIBLE = 1e-6  # ONNX Runtime's sigmoid is inexact near zero.


def error_of(result: np.ndarray, expected: np.ndarray) -> float:
    difference = result - expected.astype(np.float64)
    if np.abs(difference).max() <= NEGLIGIBLE:
        return 0
    return float(np.linalg.norm(difference) / np.linalg.norm(expected.astype(np.float64)))


class Model:
    def __init__(self, folder: Path, entry: dict[str, Any], work: Path) -> None:
        self.path = folder / entry["file"]
        self.graph = onnx.load(self.path).graph
        self.arguments: list[Any] = [self.path]
        self.feed = {}
        generator = np.random.default_rng(0)
        for number, port in enumerate(self.graph.input):
            if port.name not in entry["input_shapes"]:
                continue
            dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            scale = 100 if np.issubdtype(dtype, np.integer) else 1
            value = entry.get("input_values", {}).get(port.name)
            random = scale * generator.random(entry["input_shapes"][port.name])
            self.feed[port.name] = np.array(random if value is None else value, dtype)
            file = work / f"{self.path.stem}.{number}.npy"
            np.save(file, self.feed[port.name])
            self.arguments += [
                "--input" if value is None else "--input-value",
                f"{port.name}={file}",
            ]

    def tolerance(self) -> float:
        if any("Quant" in node.op_type for node in self.graph.node):
            return QUANTISED_TOLERANCE
        has_halves = any(w.data_type == onnx.TensorProto.FLOAT16 for w in self.graph.initializer)
        return HALF_TOLERANCE if has_halves else TOLERANCE

    def beside_onnxruntime(self, outputs: Path) -> Row:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 4
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(self.path, options, ["CPUExecutionProvider"])
        errors = [
            error_of(np.load(outputs / f"output_{i}.npy"), expected)
            for i, expected in enumerate(session.run(None, self.feed))
        ]
        return {
            "onnxruntime_ms": median_ms(partial(session.run, None, self.feed)),
            "error": float(max(errors)),
            "correct": bool(max(errors) <= self.tolerance()),
        }


def measure(foldc: Foldc, baseline: Foldc | None, folder: Path) -> Iterator[Row]:
    entries = json.loads((folder / "models.json").read_text())
    models = [Model(folder, entry, foldc.folder) for entry in entries]
    models = [
        model for model in models if all(node.domain != "ai.onnx.ml" for node in model.graph.node)
    ]
    # ONNX Runtime takes host memory, so foldc's calls copy too.
    flags = ["--host-memory", "-o", foldc.folder]

    def first_starts(program: Foldc) -> list[float]:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            runs = threads.map(lambda model: program.bench(*model.arguments, "--runs", 1), models)
            return [run["start_seconds"] for run in runs]

    starts = first_starts(foldc)
    baseline_starts = first_starts(baseline) if baseline else []
    for number, model in enumerate(models):
        row: Row = {"network": model.path.stem, "batch": 1, "first_start_seconds": starts[number]}
        if baseline:
            row["baseline_ms"] = baseline.time(*model.arguments, *flags)["median_ms"]
            row["baseline_first_start_seconds"] = baseline_starts[number]
        yield row | foldc.time(*model.arguments, *flags) | model.beside_onnxruntime(foldc.folder)
