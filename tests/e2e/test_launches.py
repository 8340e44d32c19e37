"""Tasks that share a launch, series and loops in one work-group, and the kernels for few rows."""

import json

import numpy as np
import pytest
from harness import (
    FP32,
    REDUCED_PRECISION,
    assert_matches,
    foldc,
    foldc_run,
    random_inputs,
    reference,
    write_model,
)
from runners import with_weights

pytestmark = pytest.mark.portable

SCHEDULES = [
    ("cpu", "fp32"),
    ("gpu", "fp32"),
    pytest.param("nvidia", "fp16", marks=pytest.mark.slow),
    pytest.param("mali", "fp32", marks=pytest.mark.slow),
]


def steps_of(model, *flags):
    return json.loads(foldc("inspect", model, "--format=json", *flags).stdout)["plan"]["steps"]


def labels_if_right(folder, model, target, precision="fp32", feed=None):
    path = write_model(folder / "model.onnx", model)
    flags = [f"--target={target}", f"--precision={precision}", "--storage=buffer"]
    feed = feed or random_inputs(path)
    tolerance = FP32 if precision == "fp32" else REDUCED_PRECISION
    assert_matches(foldc_run(path, feed, folder, *flags), reference(path, feed), tolerance)
    return [step["label"] for step in steps_of(path, *flags)]


def recurrence(op, gates, length):
    text = f"""g (float[{length},2,6] x) => (float[{length},2,2,10] y, float[2,2,10] h)
        {{ y, h = {op}<hidden_size=10, direction="bidirectional">(x, w, r, b) }}"""
    return with_weights(text, w=(2, gates * 10, 6), r=(2, gates * 10, 10), b=(2, gates * 20))


@pytest.mark.parametrize(("target", "precision"), SCHEDULES)
@pytest.mark.parametrize(
    ("op", "gates"), [("LSTM", 4), pytest.param("GRU", 3, marks=pytest.mark.slow)]
)
def test_both_directions_of_a_recurrence_are_one_launch(tmp_path, op, gates, target, precision):
    labels = labels_if_right(tmp_path, recurrence(op, gates, 23), target, precision)
    assert [label.count("loop of 23 trips") for label in labels if "loop" in label] == [2]
    assert not [label for label in labels if label.startswith("repeat")]
    longer = write_model(tmp_path / "longer.onnx", recurrence(op, gates, 230))
    assert len(steps_of(longer, f"--target={target}")) <= 6


@pytest.mark.parametrize(("target", "precision"), SCHEDULES)
def test_a_series_of_tiny_tasks_is_one_launch(tmp_path, target, precision):
    text = """g (float[7,40] x) => (float[7,9] y, float[7,33] s) {
        a = MatMul(x, u)  s = Softmax(a)  b = MatMul(s, v)  n = LayerNormalization(b, g)
        y = MatMul(n, w) }"""
    model = with_weights(text, u=(40, 33), v=(33, 70), g=(70,), w=(70, 9))
    (label,) = labels_if_right(tmp_path, model, target, precision)
    assert label.startswith("series of 5")


@pytest.mark.parametrize(("target", "precision"), SCHEDULES)
def test_branches_share_their_launches(tmp_path, target, precision):
    text = """g (float[1,24,20,20] x, float[1,24,20,20] z) => (float[1,64,20,20] y) {
        a = Conv<pads=[1,1,1,1]>(x, wa)  a2 = Conv<pads=[1,1,1,1]>(a, wc)
        b = Conv<pads=[1,1,1,1]>(z, wb)  b2 = Conv<pads=[1,1,1,1]>(b, wd)
        j = Concat<axis=1>(a2, b2)  y = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(j) }"""
    first, second = (32, 24, 3, 3), (32, 32, 3, 3)
    model = with_weights(text, wa=first, wb=first, wc=second, wd=second)
    labels = labels_if_right(tmp_path, model, target, precision)
    assert [label.count("Conv") for label in labels] == [2, 2, 0]


def test_slices_of_one_tensor_share_their_kernels(tmp_path):
    turns = 200
    nodes = " ".join(
        f"g{i} = Slice(x, i{i}, i{i + 1})  m{i} = MatMul(v{i}, w)  v{i + 1} = Add(m{i}, g{i})"
        for i in range(turns)
    )
    bounds = ", ".join(f"int64[1] i{i} = {{{i}}}" for i in range(turns + 1))
    text = f"""g (float[1,4] v0, float[{turns},4] x) => (float[1,4] v{turns})
        <{bounds}> {{ {nodes} }}"""
    labels_if_right(tmp_path, with_weights(text, w=(4, 4)), "cpu")
    assert len({step["kernel"] for step in steps_of(tmp_path / "model.onnx", "--target=cpu")}) <= 3


@pytest.mark.parametrize(("target", "precision"), [*SCHEDULES[1:], ("nvidia", "tf32")])
@pytest.mark.parametrize("rows", [pytest.param(1, marks=pytest.mark.slow), 3])
def test_few_rows_read_their_weights_once(tmp_path, rows, target, precision):
    text = f"""g (float[{rows},1003] x, float[2,700,37] v) => (float[2,{rows},37] y)
        {{ a = Gemm<transB=1>(x, w, b)  r = Relu(a)  c = MatMul(r, u)  y = MatMul(c, v) }}"""
    model = with_weights(text, w=(1001, 1003), b=(1001,), u=(1001, 700))
    assert [label.split()[0] for label in labels_if_right(tmp_path, model, target, precision)] == [
        "gemv"
    ] * 3


def test_integer_products_are_tiled_and_exact(tmp_path):
    text = """g (uint8[70,300] a, uint8[300,45] b) => (int32[70,45] y)
        <uint8 za = {3}, uint8 zb = {250}> { y = MatMulInteger(a, b, za, zb) }"""
    random = np.random.default_rng(0)
    feed = {"a": random.integers(256, size=(70, 300)), "b": random.integers(256, size=(300, 45))}
    feed = {name: value.astype(np.uint8) for name, value in feed.items()}
    assert "gemm_int32" in labels_if_right(tmp_path, text, "gpu", feed=feed)[-1]


LONG_ROWS = {
    "instance_norm": "c = Conv(x, w)  n = InstanceNormalization(c, s, b)  y = Conv(n, w)",
    "group_norm": """c = Conv(x, w)  groups = Constant<value=int64[3] {1,2,-1}>()
        r = Reshape(c, groups)  n = InstanceNormalization(r, s2, b2)
        same = Shape(x)  m = Reshape(n, same)  y = Conv(m, w)""",
    "softmax": """flat = Constant<value=int64[2] {2,-1}>()  r = Reshape(x, flat)  p = Softmax(r)
        same = Shape(x)  y = Reshape(p, same)""",
    "argmax": """flat = Constant<value=int64[4] {1,2,1,-1}>()  r = Reshape(x, flat)
        i = ArgMax<axis=3>(r)  y = Cast<to=1>(i)""",
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name == "group_norm" else pytest.mark.slow)
        for name in LONG_ROWS
    ],
)
def test_long_rows_are_split(tmp_path, name):
    text = f"g (float[1,8,201,203] x) => (float[1,c,h,v] y) {{ {LONG_ROWS[name]} }}"
    model = with_weights(text, w=(8, 8, 1, 1), s=(8,), b=(8,), s2=(2,), b2=(2,))
    labels = labels_if_right(tmp_path, model, "gpu")
    assert sum(label.count("reduce") for label in labels) == 4


@pytest.mark.parametrize("precision", ["fp16", pytest.param("tf32", marks=pytest.mark.slow)])
def test_narrow_groups_join_for_tensor_cores(tmp_path, precision):
    text = """g (float[1,3,46,46] x) => (float[1,36,46,46] y)
        { a = Conv(x, u)  c = Conv<group=12, pads=[1,0,1,0]>(a, w, b)  y = Relu(c) }"""
    model = with_weights(text, u=(48, 3, 1, 1), w=(36, 4, 3, 1), b=(36,))
    assert " b2 m2116 n18 k3x24 " in labels_if_right(tmp_path, model, "nvidia", precision)[-1]
