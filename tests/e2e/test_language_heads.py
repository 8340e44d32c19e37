"""A language model's two ends: tied embeddings, and logits for the last token only."""

import harness
import numpy as np
import pytest
from harness import FP32, REDUCED_PRECISION, assert_matches, parse_model, reference, write_model
from onnx import numpy_helper
from runners import with_weights
from sessions import built_program  # noqa: F401

import foldc

WORDS, WIDTH = 4099, 96  # No panel divides the first.
RANDOM = np.random.default_rng(0)
TABLE = RANDOM.standard_normal((WORDS, WIDTH), "f4")
BLOCKS = f"K={WIDTH}, N={WORDS}, block_size=32"

# The nodes, and the weights, of which those that a file needs come first.
TIED = {
    "table": (
        "x = Gather(table, ids)  t = Transpose(table)  y = MatMul(x, t)",
        {"table": TABLE},
        {},
    ),
    "matrix": ("t = Transpose(w)  x = Gather(t, ids)  y = MatMul(x, w)", {"w": TABLE.T}, {}),
    "both": ("x = Gather(table, ids)  y = MatMul(x, w)", {"table": TABLE}, {"w": TABLE.T}),
    "int4": (
        f"""rows = Reshape(codes, flat)
        x = com.microsoft.GatherBlockQuantized<block_size=32>(rows, ids, scales)
        y = com.microsoft.MatMulNBits<{BLOCKS}>(x, codes, scales)""",
        {
            "codes": RANDOM.integers(0, 256, (WORDS, WIDTH // 32, 16), np.uint8),
            "scales": RANDOM.uniform(0.01, 0.05, (WORDS, WIDTH // 32)).astype("f4"),
        },
        {"flat": np.array([WORDS, -1])},
    ),
}


def head(path, nodes, weights):
    model = parse_model(f"""<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
        g (int64[1,tokens] ids) => (float[1,tokens,{WORDS}] y) {{ {nodes} }}""")
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return write_model(path, model)


def assert_answers(session, path, tolerance=FP32):
    for ids in ([[WORDS - 1]], [[0, 17, WORDS - 2, WORDS - 4, 4000, 33]]):
        feed = {"ids": np.array(ids)}
        assert_matches(session.run(None, feed), reference(path, feed), tolerance)


@pytest.mark.parametrize("target", ["cpu", "gpu"])
@pytest.mark.parametrize("form", TIED)
def test_tied_embeddings_are_stored_once(tmp_path, form, target):
    nodes, needed, others = TIED[form]
    path = head(tmp_path / "m.onnx", nodes, needed | others)
    harness.foldc("compile", path, "-o", tmp_path / "m.foldc", "--target", target)
    session = foldc.InferenceSession(tmp_path / "m.foldc")
    once = sum(weight.nbytes for weight in needed.values())
    assert once <= session.device_memory()["weights"] < 1.1 * once
    assert (tmp_path / "m.foldc").stat().st_size < 1.1 * once + 100_000
    assert_answers(session, path)


def test_a_table_that_differs_in_one_element_is_not_tied(tmp_path):
    matrix = TABLE.T.copy()
    matrix[-1, -1] += 100
    path = head(tmp_path / "m.onnx", TIED["both"][0], {"table": TABLE, "w": matrix})
    assert_answers(foldc.InferenceSession(path), path)


def test_tied_embeddings_in_half_precision(tmp_path):
    path = head(tmp_path / "m.onnx", *TIED["table"][:2])
    session = foldc.InferenceSession(path, precision="fp16", extra_args=["--target=gpu"])
    assert session.device_memory()["weights"] < 0.55 * TABLE.nbytes
    assert_answers(session, path, REDUCED_PRECISION)


HEAD = "p{0} = MatMul({1}, w)  b{0} = Add(bias, p{0})  {0} = Tanh(b{0})"
LAST = {
    "plain": HEAD.format("y", "x") + "  z = Neg(x)",
    "shared": HEAD.format("y", "x") + "  z = MatMul(py, back)",  # That needs every position.
    "branches": f"""z = Neg(x)  y = If(later) <
        then_branch = a () => (float[batch,tokens,300] u) {{ {HEAD.format("u", "x")} }},
        else_branch = b () => (float[batch,tokens,300] v) {{ {HEAD.format("v", "z")} }}>""",
}


@pytest.mark.parametrize("form", LAST)
def test_an_output_for_the_last_position_only(tmp_path, form):
    text = f"""g (float[batch,tokens,8] x, bool later)
        => (float[batch,tokens,300] y, float[batch,tokens,8] z) {{ {LAST[form]} }}"""
    model = with_weights(text, w=(8, 300), bias=(300,), back=(300, 8))
    path = write_model(tmp_path / "m.onnx", model)
    session = foldc.InferenceSession(path, last_position="y")
    assert session.get_outputs()[0].shape == ["batch", 1, 300]
    for shape, later in [((2, 5, 8), True), ((3, 1, 8), True), ((1, 2000, 8), False)]:
        feed = {"x": RANDOM.standard_normal(shape, "f4"), "later": np.array(later)}
        y, z = reference(path, feed)
        assert_matches(session.run(None, feed), [y[:, -1:], z])
    assert (session.device_memory()["working"] < y.nbytes / 2) == (form != "shared")


def test_the_last_position_of_what_has_none_is_refused(tmp_path):
    path = write_model(tmp_path / "m.onnx", "g (float[n] x) => (float[n] y) { y = Neg(x) }")
    for name in ["y", "logits"]:
        done = harness.foldc("compile", path, "-o", tmp_path, "--last-position", name, status=2)
        assert f'"{name}" names no output of rank 2' in done.stderr
