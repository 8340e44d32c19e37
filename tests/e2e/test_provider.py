"""foldc as a plugin of ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import (
    REDUCED_PRECISION,
    assert_matches,
    mismatch,
    parse_model,
    random_inputs,
    reference,
)
from sessions import AFFINE, ANY_SIZE, built_program, through_provider  # noqa: F401

HEADER = '<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 3]>'
ONLY_CAPTURED = """
g (float[2,3] x, bool flag) => (float[2,3] y) <float[3] w = {1, 2, 3}, int64 turns = {3}>
{
  y = If(flag) <
    then_branch = a () => (float[2,3] looped) {
      looped = Loop(turns, flag, x) <
        body = b (int64 i, bool go, float[2,3] v) => (bool on, float[2,3] next) {
        on = Identity(go)
        next = Mul(v, w)
      }>
    },
    else_branch = c () => (float[2,3] moved) <float[3] own = {4, 5, 6}> { moved = Add(x, own) }>
}"""
CONTROL_FLOW = ONLY_CAPTURED.replace("y = If", "z = If")[:-1] + "y = Sub(z, x) }"
# `late` needs `early` both directly and through a node that foldc leaves.
AROUND_A_LEFT_NODE = """
g (float[2,3] x) => (float[2,3] late, string[2] label) <float[2,3] scaled>
{
  early = Tanh(x)
  scaled = ai.onnx.ml.Scaler<offset = [1.0], scale = [2.0]>(early)
  late = Mul(scaled, early)
  best = ArgMax<axis = 1, keepdims = 0>(late)
  label = ai.onnx.ml.LabelEncoder<keys_int64s = [0, 1, 2], values_strings = ["a", "b", "c"]>(best)
}"""


def check(model, session, feed):
    assert_matches(session.run(None, feed), reference(model, feed))


def test_runs_a_whole_model_of_any_size_from_several_threads():
    model = parse_model(ANY_SIZE)
    session = through_provider(model)
    assert session.get_providers()[0] == "FoldcExecutionProvider"
    feeds = [random_inputs(model, {"x": [1 + seed % 2, seed % 5, 2]}, seed) for seed in range(20)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda feed: check(model, session, feed), feeds))


@pytest.mark.parametrize("is_only_captured", [False, True])
def test_takes_control_flow_whole(is_only_captured, capfd):
    model = parse_model(ONLY_CAPTURED if is_only_captured else CONTROL_FLOW)
    is_too_old = is_only_captured and int(onnxruntime.__version__.split(".")[1]) < 27
    session = through_provider(model, alone=not is_too_old)
    assert ("from version 1.27" in capfd.readouterr().err) == is_too_old
    for flag in (True, False):
        check(model, session, random_inputs(model) | {"flag": np.array(flag)})


def test_passes_on_large_weights_and_each_kind_of_attribute():
    model = parse_model("""
      g (float[1,2,4,4] x, int64[1] size) => (float[1,300,4,4] y, float[3] filled) {
        conv = Conv<pads = [1, 1, 1, 1], auto_pad = "NOTSET">(x, w)
        y = LeakyRelu<alpha = 0.3>(conv)
        filled = ConstantOfShape<value = float[1] {2.5}>(size)
      }""")
    weights = np.random.default_rng(0).standard_normal((300, 2, 3, 3), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    check(model, through_provider(model), random_inputs(model) | {"size": np.array([3])})


def test_inputs_with_initializers_are_constants_until_they_are_overridden():
    model = parse_model("""
      g (float[4] x, float[2] w, int64[1] start, int64[1] end, int64[1] axis) => (float[2] y)
        <float[2] w = {2, 3}, int64[1] start = {1}, int64[1] end = {3}, int64[1] axis = {0}>
      {
        part = Slice(x, start, end, axis)
        y = Mul(part, w)
      }""")
    session = through_provider(model)
    feed = random_inputs(model)
    w = np.float32([2, 3])
    for value in (2, 5, 6):
        w[0] = value
        check(model, session, feed | {"w": w})
        check(model, session, feed)


def test_leaves_what_it_cannot_run_and_says_why(capfd):
    model = parse_model(HEADER + AROUND_A_LEFT_NODE)
    check(model, through_provider(model, alone=False), random_inputs(model))
    left = [line for line in capfd.readouterr().err.splitlines() if "foldc leaves" in line]
    assert len(left) == 2
    assert '"scaled" (ai.onnx.ml.Scaler) to ONNX Runtime: foldc has no OpenCL kernel' in left[0]
    assert '"label" (ai.onnx.ml.LabelEncoder)' in left[1]
    assert "strings" in left[1]
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        through_provider(model)


def test_leaves_a_branch_that_holds_what_it_cannot_run(capfd):
    model = parse_model(HEADER + CONTROL_FLOW.replace("Add(x, own)", "ai.onnx.ml.Normalizer(x)"))
    session = through_provider(model, alone=False)
    check(model, session, random_inputs(model) | {"flag": np.array(False)})
    assert "(If) to ONNX Runtime: its inner ai.onnx.ml.Normalizer" in capfd.readouterr().err


def test_takes_precision_and_device():
    model = parse_model("""
      g (float[8,64] x) => (float[8,8] y) {
        a = Softmax(x)   t = Transpose(a)   b = MatMul(a, t)   y = Softmax(b)
      }""")
    feed = random_inputs(model)
    (halves,) = through_provider(model, precision="fp16", device="opencl:0").run(None, feed)
    (floats,) = through_provider(model).run(None, feed)
    assert_matches([halves], reference(model, feed), REDUCED_PRECISION)
    assert mismatch(halves, floats, 0) is not None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"precision": "fp8"}, "precision"),
        ({"device": "cuda"}, 'not "cuda"'),
        ({"device": "99"}, "no OpenCL device 99"),
        ({"speed": "high"}, 'no option "speed"'),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(Exception, match=message):
        through_provider(parse_model(AFFINE), **options)
