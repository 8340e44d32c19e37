"""Formulas that become operators of the model's opset, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, random_inputs, reference, write_model
from runners import with_weights

SHAPE = [2, 4, 6, 8]
GRAPH = """g (float[n,4,t,8] x, float[n,4,t,8] z, float[n,1,t,4] f, float[n,1,t,t] mask,
        float[n,1,1,t] row) => (float[] y)
    <int64[1] i0 = {{0}}, int64[1] i1 = {{1}}, int64[1] i2 = {{2}}, int64[1] last = {{-1}},
     int64[1] i4 = {{4}}, int64[1] i8 = {{8}}, int64[3] groups = {{0, 2, -1}}, float two = {{2}},
     float small = {{1e-5}}, float tiny = {{1e-12}}, float[2] ones = {{1, 1}}, float[2] zeros =
     {{0, 0}}>
    {{ {} }}"""
RMS = """p = Pow(x, two)  m = ReduceMean(p, {})  e = Add(m, small)  r = Sqrt(e)  i = Reciprocal(r)
    d = Mul(x, i)  y = Mul(w, d)"""
ROTARY = """a = Concat<axis = -1>(f, {})  c = Cos(a)  s = Sin(a)  l = Slice(x, i0, i4, last)
    h = Slice(x, i4, i8, last)  g = Neg({})  r = Concat<axis = -1>(g, {})  p = Mul(x, c)
    q = Mul(r, s)
    y = Add(p, q)"""
ATTENTION = """k = Transpose<perm = [0, 1, 3, 2]>(z)  p = MatMul(x, k)  d = Div(p, two)
    m = Add(d, {})
    s = Softmax<axis = {}>(m)  y = MatMul(s, z)"""
GROUPS = """g = Reshape(x, groups)  i = InstanceNormalization<epsilon = 0.01>(g, {}, zeros)
    s = Shape(x)
    b = Reshape(i, s)  m = Mul(b, gain)  y = Add(m, gain)"""
L2 = "r = ReduceL2(x, i1)  c = Clip(r, {})  s = Shape(x)  e = Expand(c, s)  y = Div(x, e)"
# The operator, the first opset that has it, the formula, and near misses.
FUSIONS = [
    ("RMSNormalization", 23, RMS.format("last"), [RMS.format("i1")]),
    (
        "RotaryEmbedding",
        23,
        ROTARY.format("f", "h", "l"),
        [ROTARY.format("f", "l", "h"), "o = Neg(f)  " + ROTARY.format("o", "h", "l")],
    ),
    (
        "Attention",
        23,
        ATTENTION.format("mask", 3),
        [ATTENTION.format("mask", 2)],
    ),
    ("Attention", 23, ATTENTION.format("row", -1), []),
    ("GroupNormalization", 21, GROUPS.format("ones"), ["o = Exp(ones)  " + GROUPS.format("o")]),
    ("LpNormalization", 18, L2.format("tiny"), [L2.format("two")]),
    (
        "LpNormalization",
        18,
        "r = ReduceL1(x, last)  y = Div(x, r)",
        ["r = ReduceL1(z, last)  y = Div(x, r)"],
    ),
    ("LogSoftmax", 18, "s = Softmax<axis = 1>(x)  y = Log(s)", []),
]


def operators(tmp_path, body, opset):
    model = with_weights(GRAPH.format(body), opset, w=(8,), gain=(4, 1, 1))
    model.graph.output[0].ClearField("type")
    path = write_model(tmp_path / "m.onnx", model)
    foldc("optimize", path, tmp_path / "o.onnx", env={"FOLDC_VERIFY_IR": 1})
    onnx.checker.check_model(tmp_path / "o.onnx", full_check=True)
    shapes = {"x": SHAPE, "z": SHAPE, "f": [2, 1, 6, 4], "mask": [2, 1, 6, 6], "row": [2, 1, 1, 6]}
    feed = random_inputs(model, shapes)
    feed["mask"][0, 0, :2, 3:] = feed["mask"][1, 0, 0] = np.finfo("f4").min
    assert_matches(reference(tmp_path / "o.onnx", feed), reference(path, feed))
    return [node.op_type for node in onnx.load(tmp_path / "o.onnx").graph.node]


@pytest.mark.parametrize(
    ("op", "opset", "formula", "misses"), FUSIONS, ids=[row[0] for row in FUSIONS]
)
def test_a_formula_becomes_its_operator(tmp_path, op, opset, formula, misses):
    assert operators(tmp_path, formula, opset)[-1] == op
    if opset > 18:
        assert op not in operators(tmp_path, formula, opset - 1)
    for miss in misses:
        assert op not in operators(tmp_path, miss, opset)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("a = ReduceSum(x, i1)  y = ReduceSum(a, last)", "ReduceSum"),
        ("a = ReduceMean<keepdims = 0>(x, i1)  y = ReduceMean<keepdims = 0>(a, i1)", "ReduceMean"),
        ("a = ReduceMax<keepdims = 0>(x, i1)  y = ReduceMax(a, i1)", "ReduceMax ReduceMax"),
        ("a = ReduceMax(x, i1)  y = ReduceMin(a, i2)", "ReduceMax ReduceMin"),
        ("a = ReduceMax(f, i1)  y = Neg(a)", "Neg"),
        ("a = ReduceL2(f, i1)  y = Neg(a)", "ReduceL2 Neg"),
        ("s = Softmax<axis = 1>(x)  y = ArgMax<axis = 1>(s)", "ArgMax"),
        ("s = Softmax<axis = 2>(x)  y = ArgMax<axis = 1>(s)", "Softmax ArgMax"),
    ],
)
def test_reductions(tmp_path, body, left):
    assert operators(tmp_path, body, 18) == left.split()
