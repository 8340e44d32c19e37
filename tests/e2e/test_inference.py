"""Inferred shapes against the expected outputs of ONNX's node tests."""

from pathlib import Path

import onnx
import pytest
from harness import foldc

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"


def tensor_tests():
    for folder in sorted(NODE_TESTS.iterdir()):
        if "expanded" in folder.name:
            continue
        model = onnx.load(folder / "model.onnx")
        ports = [*model.graph.input, *model.graph.output]
        if model.graph.input and all(port.type.HasField("tensor_type") for port in ports):
            yield folder, model


def inferred_shapes(folder, model, tmp_path):
    """With the first input live and its sizes named, and the other inputs constant."""
    data = folder / "test_data_set_0"
    for index, port in enumerate(model.graph.input[1:], 1):
        model.graph.initializer.append(onnx.load_tensor(data / f"input_{index}.pb"))
        model.graph.initializer[-1].name = port.name
    del model.graph.input[1:]
    for port in model.graph.output:
        port.type.tensor_type.ClearField("shape")
    sizes = list(onnx.load_tensor(data / "input_0.pb").dims)
    for named in (False, True):
        for axis, dim in enumerate(
            model.graph.input[0].type.tensor_type.shape.dim if named else ()
        ):
            dim.dim_param = f"d{axis}"
        onnx.save(model, tmp_path / "in.onnx")
        done = foldc("optimize", tmp_path / "in.onnx", tmp_path / "out.onnx", status=None)
        if "foldc knows opsets" in done.stderr:
            return
        if done.returncode != 0:
            yield done.stderr, None
            return
        for index, port in enumerate(onnx.load(tmp_path / "out.onnx").graph.output):
            if port.type.tensor_type.HasField("shape"):
                yield (
                    index,
                    [
                        sizes[int(dim.dim_param[1:])] if dim.dim_param else dim.dim_value or None
                        for dim in port.type.tensor_type.shape.dim
                    ],
                )


@pytest.mark.slow
def test_no_inferred_size_is_wrong(tmp_path):
    faults, known = [], 0
    for folder, model in tensor_tests():
        for index, shape in inferred_shapes(folder, model, tmp_path):
            if shape is None:
                faults.append(f"{folder.name}: {index}")
                continue
            want = onnx.load_tensor(folder / f"test_data_set_0/output_{index}.pb").dims
            known += None not in shape
            if len(shape) != len(want) or any(
                a not in (None, b) for a, b in zip(shape, want, strict=True)
            ):
                faults.append(f"{folder.name}: {shape}, not {want}")
    assert not faults, "\n".join(faults)
    assert known > 2000
