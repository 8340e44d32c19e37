"""Rewrites that would hold only for ordinary values, against ONNX Runtime on the original."""

import math

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, parse_model, reference, write_model
from onnx import numpy_helper

INFINITIES = {"x": np.float32([np.inf, -np.inf, 2])}
MOST = np.iinfo(np.int32).max


def optimized(model, folder):
    foldc("optimize", write_model(folder / "in.onnx", model), "-o", folder / "out.onnx")
    return onnx.load(folder / "out.onnx")


def assert_optimizes_right(model, feed, folder, tolerance=1e-4):
    assert_matches(reference(optimized(model, folder), feed), reference(model, feed), tolerance)


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (18, "r = Relu(x)  y = Clip(r, one)"),
        (18, 'r = Clip(x, "", one)  y = Clip(r)'),
        (18, "y = Clip(x, one)"),
        (10, "r = Clip<min = 1.0>(x)  y = Relu(r)"),
        (10, "r = Clip<max = inf>(x)  y = Relu(r)"),
    ],
)
def test_a_clip_without_a_bound_makes_an_infinity_finite(tmp_path, opset, nodes):
    model = parse_model(f"g (float[3] x) => (float[3] y) <float one = {{1}}> {{ {nodes} }}", opset)
    assert_optimizes_right(model, INFINITIES, tmp_path, 0)
    for device in ("cpu", "opencl"):
        got = foldc_run(tmp_path / "in.onnx", INFINITIES, tmp_path, "--device", device)
        assert_matches(got, reference(model, INFINITIES), 0)


def test_a_computed_reshape_still_takes_an_empty_batch(tmp_path):
    model = parse_model("""g (float[N,M,2] x) => (float[?,?] y) <int64[1] rest = {-1}> {
        m = Shape<start = 1, end = 2>(x)  d = Add(m, m)  t = Concat<axis = 0>(rest, d)
        y = Reshape(x, t) }""")
    assert_optimizes_right(model, {"x": np.zeros((0, 3, 2), "f4")}, tmp_path)


@pytest.mark.parametrize(
    ("pads", "fill", "pool", "x"),
    [
        ("0,0,0,0,0,0,1,1", 0, "AveragePool<kernel_shape = [2, 2]>", np.ones((1, 1, 3, 3))),
        ("0,0,0,0,0,0,0,0,1,0", 0, "AveragePool<kernel_shape = [2, 2, 2]>",
         np.ones((1, 1, 2, 2, 2))),
        ("0,0,1,0,0,1", 0, "AveragePool<kernel_shape = [2]>", np.ones((1, 1, 0))),
        ("0,0,0,1,0,0,0,1", "-inf", "MaxPool<kernel_shape = [1, 2]>",
         np.full((1, 1, 2, 2), -np.inf)),
    ],
)  # fmt: skip
def test_padding_stays_out_of_a_pool_that_would_run_wrongly(tmp_path, pads, fill, pool, x):
    sizes = ",".join("HWD"[: x.ndim - 2])
    model = parse_model(
        f"""g (float[1,1,{sizes}] x) => (float[1,1{",?" * (x.ndim - 2)}] y)
        <int64[{2 * x.ndim}] p = {{{pads}}}, float v = {{{fill}}}>
        {{ a = Pad(x, p, v)  y = {pool}(a) }}""",
        19,
    )
    assert_optimizes_right(model, {"x": x.astype("f4")}, tmp_path)


@pytest.mark.parametrize(
    ("dtype", "inputs", "weights", "factor", "nodes"),
    [
        ("float16", 4e3, 0.05, 1e-5, "c = Conv(x, w)  y = Mul(c, s)"),
        ("float16", 4e3, 0.002, 6e4, "c = Conv(x, w)  y = Div(c, s)"),
        ("float16", 4e3, 0.05, 1e-5,
         "c = Conv(x, w)  y = BatchNormalization(c, s, zero, zero, one)"),
        ("float32", 1e33, 1e-13, 1e-30, "c = Conv(x, w)  y = Mul(c, s)"),
        ("float32", 1e37, 1e-8, 1e-35, "a = Mul(x, s)  c = Conv(a, w)  y = Div(c, tiny)"),
    ],
)  # fmt: skip
def test_a_scale_stays_out_of_weights_that_it_would_make_subnormal(
    tmp_path, dtype, inputs, weights, factor, nodes
):
    name = dtype.removesuffix("32")
    model = parse_model(f"g ({name}[1,8,4,4] x) => ({name}[1,1,4,4] z) {{ {nodes} z = Abs(y) }}")
    numbers = np.random.default_rng(0)
    constants = {"w": numbers.normal(0, weights, (1, 8, 1, 1)), "s": [factor], "tiny": [1e-6]}
    for key, content in (constants | {"zero": [0], "one": [1]}).items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(content, dtype), key))
    feed = {"x": numbers.normal(0, inputs, (1, 8, 4, 4)).astype(dtype)}
    [got], [want] = reference(optimized(model, tmp_path), feed), reference(model, feed)
    assert np.linalg.norm(np.float64(got) - want) <= 2e-3 * np.linalg.norm(np.float64(want))


@pytest.mark.parametrize(
    "draw",
    [
        "r = RandomUniform<shape = [2], seed = 7.0>()",
        """r = If(c) <then_branch = t () => (float[2] p) { p = RandomNormalLike<seed = 1.0>(x) },
            else_branch = e () => (float[2] q) { q = Neg(x) }>""",
        "r = Dropout<seed = 3>(x, half, yes)",
    ],
)
def test_each_turn_draws_on_from_a_seed(tmp_path, draw):
    model = parse_model(f"""g (float[2] x) => (float[6,2] all)
        <int64 n = {{6}}, bool yes = {{1}}, float half = {{0.5}}> {{
        all = Loop(n, yes) <body = b (int64 i, bool c) => (bool d, float[2] y) {{
            d = Identity(c)  {draw}  y = Add(x, r) }}> }}""")
    assert_optimizes_right(model, {"x": np.float32([1, 2])}, tmp_path, 0)


def test_the_mean_of_integers_wraps_as_their_sum_does(tmp_path):
    path = write_model(tmp_path / "m.onnx", "g (int32[3] x) => (int32[1] y) { y = ReduceMean(x) }")
    feed = {"x": np.int32([MOST, MOST - 2, 50])}
    assert_matches(foldc_run(path, feed, tmp_path, "--device=cpu"), reference(path, feed))


def test_erf_is_close_over_its_whole_range(tmp_path):
    ends = [0, 1e-30, 3.89, 3.9, 1e10, 1e30, np.inf, np.nan]
    x = np.concatenate([np.linspace(-6, 6, 4080), ends, np.negative(ends)]).astype("f")
    path = write_model(tmp_path / "m.onnx", "g (float[4096] x) => (float[4096] y) { y = Erf(x) }")
    (y,) = foldc_run(path, {"x": x}, tmp_path)
    np.testing.assert_allclose(y, [math.erf(value) for value in x], rtol=1e-6)
