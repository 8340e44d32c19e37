"""Extreme integers, whose results OpenCL C leaves undefined, and long sums of floats."""

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc_run, write_model

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


def extremes(dtype):
    info = np.iinfo(dtype)
    return [info.min, info.min + 1, max(info.min, -1), 0, 1, 7, info.max // 2 + 1, info.max]


def wrapped(numbers, dtype):
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap(tmp_path, dtype):
    """Each result is widened and compared, which is where a compiler uses undefined overflow."""
    signed = dtype.startswith("i")
    bits = np.iinfo(dtype).bits
    operators = {
        "Add(a, b)": lambda a, b: a + b,
        "Sub(a, b)": lambda a, b: a - b,
        "Mul(a, b)": lambda a, b: a * b,
        "Mul(a, a)": lambda a, _: a * a,
        "Div(a, b)": lambda a, b: truncated(a, b) if b else 0,
        "Mod(a, b)": lambda a, b: a % b if b else 0,
        "Mod<fmod=1>(a, b)": lambda a, b: a - truncated(a, b) * b if b else 0,
        "Abs(a)": lambda a, _: abs(a),
    }
    if signed:
        operators["Neg(a)"] = lambda a, _: -a
    else:
        operators['BitShift<direction="LEFT">(a, b)'] = lambda a, b: a << b if b < bits else 0
        operators['BitShift<direction="RIGHT">(a, b)'] = lambda a, b: a >> b if b < bits else 0
    pairs = [(a, b) for a in extremes(dtype) for b in extremes(dtype)]
    outputs = ", ".join(f"int64[64] w{i}, bool[64] n{i}" for i in range(len(operators)))
    nodes = " ".join(
        f"r{i} = {operator}  w{i} = Cast<to=7>(r{i})  n{i} = Less(r{i}, a)"
        for i, operator in enumerate(operators)
    )
    text = f"g ({dtype}[64] a, {dtype}[64] b) => ({outputs}) {{ {nodes} }}"
    a, b = (wrapped(side, dtype) for side in zip(*pairs, strict=True))
    got = foldc_run(write_model(tmp_path / "m.onnx", text), {"a": a, "b": b}, tmp_path)
    for i, (operator, function) in enumerate(operators.items()):
        want = wrapped([function(*pair) for pair in pairs], dtype)
        assert got[2 * i].tolist() == want.astype(np.int64).tolist(), operator
        assert got[2 * i + 1].tolist() == (want < a).tolist(), operator


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_integer_sums_and_products_wrap(tmp_path, target):
    text = """g (int32[9,40] a, int32[40,8] b) => (int64[9,8] p, int64[1,1] s, int64[9,1] r) {
        m = MatMul(a, b)  p = Cast<to=7>(m)  t = ReduceSum(a)  s = Cast<to=7>(t)
        u = ReduceProd<axes=[1]>(a)  r = Cast<to=7>(u) }"""
    random = np.random.default_rng(0)
    a, b = (random.integers(2**30, 2**31, shape, np.int32) | 1 for shape in [(9, 40), (40, 8)])
    path = write_model(tmp_path / "m.onnx", text)
    got = foldc_run(path, {"a": a, "b": b}, tmp_path, f"--target={target}")
    want = [a @ b, a.sum(dtype=np.int32, keepdims=True), a.prod(1, np.int32, keepdims=True)]
    assert [each.tolist() for each in got] == [each.tolist() for each in want]


def test_floats_beyond_an_integer_type_convert_as_in_the_evaluator(tmp_path):
    """ONNX leaves them undefined, but a model must not mean two things."""
    numbers = [onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)) for dtype in INTEGERS]
    outputs = ", ".join(f"{dtype}[12] y{dtype}" for dtype in INTEGERS)
    nodes = " ".join(f"y{t} = Cast<to={n}>(x)" for t, n in zip(INTEGERS, numbers, strict=True))
    path = write_model(tmp_path / "m.onnx", f"g (float[12] x) => ({outputs}) {{ {nodes} }}")
    x = [-1.5, 300.7, 7e4, 3e9, -3e9, 1e19, -1e19, 3e19, np.inf, -np.inf, np.nan, -(2.0**31)]
    feed = {"x": np.array(x, np.float32)}
    got = foldc_run(path, feed, tmp_path)
    want = foldc_run(path, feed, tmp_path, "--device=cpu")
    assert [each.tolist() for each in got] == [each.tolist() for each in want]


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_long_sums_of_equal_terms_keep_their_accuracy(tmp_path, target):
    text = """g (float[9,150528] x, float[150528,8] w, float[2,8] q, float[8,150528] k)
        => (float[9,8] y, float[1,8] row, float[1,1] sum, float[2,8] attended)
        <int64[1] zero = {0}, int64[1] one = {1}> {
          y = MatMul(x, w)  first = Slice(x, zero, one)  row = MatMul(first, w)  sum = ReduceSum(x)
          a = MatMul(q, k)  p = Softmax(a)  attended = MatMul(p, w) }"""
    shapes = {"x": (9, 150528), "w": (150528, 8), "q": (2, 8), "k": (8, 150528)}
    feed = {name: np.full(shape, 0.1, np.float32) for name, shape in shapes.items()}
    got = foldc_run(write_model(tmp_path / "m.onnx", text), feed, tmp_path, f"--target={target}")
    want = [((9, 8), 1505.28), ((1, 8), 1505.28), ((1, 1), 9 * 15052.8), ((2, 8), 0.1)]
    assert_matches(got, [np.full(shape, value, np.float32) for shape, value in want])
