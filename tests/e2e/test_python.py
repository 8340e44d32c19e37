"""The Python API, in a process that has onnx and onnxruntime loaded."""

import json

import numpy as np
import onnx
import pytest
from harness import FOLDC, assert_matches, parse_model, random_inputs, reference, write_model

import foldc

MODEL = """
g (float[n,2,4,4] x, float[2] gain) => (float[n,2,4,4] y, float[2] extra)
  <float[2,2,1,1] w = {1, 2, 3, 4}, float[2] gain = {1, 2}, float[2] one = {1, 1}>
{
  mean = Neg(one)
  conv = Conv(x, w)
  y = BatchNormalization(conv, gain, one, mean, one)
  extra = Exp(gain)
}"""
SHAPES = {"x": [3, 2, 4, 4]}


@pytest.fixture(autouse=True)
def _program(monkeypatch):
    monkeypatch.setenv("FOLDC_PROGRAM", str(FOLDC))


@pytest.fixture
def model():
    return parse_model(MODEL)


def operators(model):
    return [node.op_type for node in model.graph.node if node.op_type != "Constant"]


def first_input_dims(model):
    return [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]


def test_simplify_returns_a_matching_model_and_leaves_its_argument(model):
    simplified, ok = foldc.simplify(model, 2, test_input_shapes=SHAPES)
    assert ok is True
    assert operators(simplified) == ["Conv"]
    assert model == parse_model(MODEL)
    feed = random_inputs(model, SHAPES)
    assert_matches(reference(simplified, feed), reference(model, feed))


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ({"skip_fuse_bn": True}, "BatchNormalization"),
        ({"skipped_optimizers": ["fuse_bn_into_conv"]}, "BatchNormalization"),
        ({"perform_optimization": False}, "BatchNormalization"),
        ({"skip_constant_folding": True}, "Neg"),
        ({"mutable_initializer": True}, "Exp"),
    ],
)
def test_simplify_skips_what_onnxsim_would(model, arguments, kept):
    assert kept in operators(foldc.simplify(model, **arguments)[0])


@pytest.mark.parametrize("name", ["x", "", None])
def test_simplify_pins_shapes_and_drops_outputs(model, name):
    simplified, ok = foldc.simplify(
        model,
        1,
        overwrite_input_shapes={name: SHAPES["x"]},
        input_data=random_inputs(model, SHAPES),
        unused_output=["extra"],
        tensor_size_threshold="1KB",
    )
    assert ok
    assert first_input_dims(simplified) == SHAPES["x"]
    assert [output.name for output in simplified.graph.output] == ["y"]


def test_simplify_says_when_it_could_not_check():
    model = parse_model(
        '<ir_version: 8, opset_import: ["" : 17, "own" : 1]>'
        "g (float[2] x) => (float[2] y) { y = own.Unknown(x) }"
    )
    with pytest.warns(UserWarning, match="Unknown"):
        simplified, ok = foldc.simplify(model, 1)
    assert (operators(simplified), ok) == (["Unknown"], False)


def test_slim_in_memory_and_in_place(model, tmp_path):
    assert operators(foldc.slim(model)) == ["Conv"]
    path = write_model(tmp_path / "a model.onnx", model)
    assert foldc.slim(str(path), path, input_shapes=["x:3,2,4,4"], model_check=True) is None
    assert first_input_dims(onnx.load(path)) == SHAPES["x"]


def test_slim_converts_to_halves(model):
    halved = foldc.slim(model, dtype="fp16")
    assert operators(halved) == ["Cast", "Conv", "Cast"]
    types = {tensor.name: tensor.data_type for tensor in halved.graph.initializer}
    [conv] = [node for node in halved.graph.node if node.op_type == "Conv"]
    assert types[conv.input[1]] == onnx.TensorProto.FLOAT16


def test_slim_cuts_and_skips(model):
    assert operators(foldc.slim(model, inputs=["conv"], outputs=["y"])) == ["BatchNormalization"]
    assert "BatchNormalization" in operators(
        foldc.slim(model, skip_fusion_patterns=["FusionConvBN"])
    )
    assert "Neg" in operators(foldc.slim(model, skip_optimizations=["constant_folding"]))


def test_optimize_takes_values_and_writes_a_report(model, tmp_path):
    feed = random_inputs(model, SHAPES) | {"gain": np.float32([3, 4])}
    report = tmp_path / "report.json"
    result = foldc.optimize(model, input_values={"gain": [3, 4]}, report=report)
    assert_matches(reference(result, {"x": feed["x"]}), reference(model, feed))
    assert json.loads(report.read_text())["after"]["operators"] == {"Conv": 1}


def test_compile_takes_several_shape_sets(model, tmp_path):
    foldc.compile(model, tmp_path, name="net", input_shapes=[SHAPES, {"x": [1, 2, 4, 4]}])
    assert "kShapeSetCount = 2" in (tmp_path / "net.h").read_text()


def test_errors_carry_the_cause(model, tmp_path):
    with pytest.raises(foldc.FoldcError, match='no input "typo"'):
        foldc.optimize(model, input_shapes={"typo": [1]})
    with pytest.raises(foldc.FoldcError, match=r"missing\.onnx"):
        foldc.simplify(tmp_path / "missing.onnx", 1)
    with pytest.raises(TypeError, match="ModelProto"):
        foldc.slim(b"bytes")


def test_simplify_takes_onnxsims_newer_arguments(model, tmp_path):
    simplified, ok = foldc.simplify(
        model,
        1,
        target_opset_version=13,
        check_rtol=1e-3,
        check_atol=1e-5,
        input_fill="ones",
        output_path=tmp_path / "o.onnx",
        inline_functions=True,
        initializers_as_constants=True,
        profile=None,
    )
    assert (ok, simplified.opset_import[0].version) == (True, 13)
    assert onnx.load(tmp_path / "o.onnx") == simplified
    with pytest.raises(foldc.FoldcError, match="does not take extra_optimizers"):
        foldc.simplify(model, extra_optimizers=["split_init"])
    with pytest.raises(TypeError, match="skip_all"):
        foldc.simplify(model, skip_all=True)


def test_slim_compares_a_list_and_takes_shapes_by_name(model, capsys):
    pinned = foldc.slim(model, input_shapes=SHAPES, inspect=False, dump_to_disk=False)
    assert first_input_dims(pinned) == SHAPES["x"]
    assert foldc.slim([model, pinned], inspect=True) is None
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["BatchNormalization", "1", "0"] in rows
