"""Takes ONNX's node tests down to each older version of their operators, and up again from there.

A conversion may be refused. One that is made must be valid and give the test's own results.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import foldc, mismatch, read_outputs, reference, write_model

pytestmark = pytest.mark.slow

OLDEST, LATEST = 7, 26
RANDOM = ("bernoulli", "training_dropout")
CASES = [
    folder
    for folder in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
    # An expanded case repeats another with operators that have cases of their own.
    if "_expanded" not in folder.name and not any(word in folder.name for word in RANDOM)
]
VERSIONS = defaultdict(set)
for schema in onnx.defs.get_all_schemas_with_history():
    VERSIONS[schema.name].add(schema.since_version)


def stored(folder, kind, count):
    return [folder / f"test_data_set_0/{kind}_{index}.pb" for index in range(count)]


class Case:
    """All inputs but the first are constants, as the axes and sizes of a real model are."""

    def __init__(self, folder, model):
        graph = model.graph
        self.input_files = stored(folder, "input", len(graph.input))
        self.feed = {}
        for index, port in reversed(list(enumerate(graph.input))):
            tensor = onnx.load_tensor(self.input_files[index])
            tensor.name = port.name
            if index == 0:
                self.feed[port.name] = onnx.numpy_helper.to_array(tensor)
            else:
                graph.initializer.append(tensor)
                del graph.input[index]
        model.ir_version = max(model.ir_version, 4)
        self.model = model
        self.expected = [
            onnx.numpy_helper.to_array(onnx.load_tensor(path))
            for path in stored(folder, "output", len(graph.output))
        ]

    def evaluated(self, path):
        flags = [f"--input={name}={self.input_files[0]}" for name in self.feed]
        foldc("run", path, *flags, "--device=cpu", "-o", path.with_suffix(""))
        return read_outputs(path.with_suffix(""))

    def in_runtime(self, model):
        try:
            return reference(model, self.feed)
        except Exception:  # It lacks a kernel, or its bindings a type.
            return None

    def fault_of(self, path):
        try:
            onnx.checker.check_model(path, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            return str(error)
        got = self.in_runtime(path)
        if got is None or [a.dtype for a in got] != [a.dtype for a in self.expected]:
            return difference(self.evaluated(path), self.expected)
        fault = difference(got, self.expected)
        # Where ONNX Runtime departs from the test, it must do so alike before and after.
        if fault and (before := self.in_runtime(self.model)) is not None:
            return difference(got, before) and fault
        return fault


def difference(got, want):
    for actual, expected in zip(got, want, strict=True):
        tolerance = 1e-3 if expected.dtype in (np.float32, np.float64) else 2e-2
        if fault := mismatch(actual, expected, tolerance):
            return fault
    return None


def convert(source, opset):
    target = source.with_name(f"{source.stem}_{opset}.onnx")
    done = foldc("optimize", source, target, f"--target-opset={opset}", status=None)
    assert done.returncode == 0 or "cannot be converted" in done.stderr, done.stderr
    return target if done.returncode == 0 else None


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_a_node_test_holds_in_every_opset(tmp_path, folder):
    model = onnx.load(folder / "model.onnx")
    opset = next((entry.version for entry in model.opset_import if entry.domain == ""), 0)
    ports = (*model.graph.input, *model.graph.output)
    if opset < OLDEST or not all(port.type.HasField("tensor_type") for port in ports):
        return
    case = Case(folder, model)
    source = write_model(tmp_path / "m.onnx", model)
    changes = {version for node in model.graph.node for version in VERSIONS[node.op_type]}
    results = []
    for version in sorted((v for v in changes if OLDEST < v <= opset), reverse=True):
        if not (older := convert(source, version - 1)):
            break
        results.append(older)
    if newer := convert(results[-1] if results else source, LATEST):
        results.append(newer)
    faults = {path.stem: fault for path in results if (fault := case.fault_of(path))}
    assert not faults
