import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, random_inputs, reference, write_model

NEEDS_FOUR_COLUMNS = """
g (float[2,N] x, bool c) => (float[2,?] y) <float[4,1] w = {1, 2, 3, 4}> {
  y = If<then_branch = t () => (float[2,?] p) { p = MatMul(x, w) },
         else_branch = e () => (float[2,?] q) { q = Neg(x) }>(c)
}"""


def optimized(folder, shape):
    source = write_model(folder / "model.onnx", NEEDS_FOUR_COLUMNS)
    foldc("optimize", source, "-o", folder / "out.onnx", f"--input-shape=x:{shape}")
    onnx.checker.check_model(folder / "out.onnx", full_check=True)
    return folder / "out.onnx"


def test_a_branch_that_the_pinned_shape_breaks_fails_only_when_taken(tmp_path):
    model, x = optimized(tmp_path, "2,3"), np.ones((2, 3), np.float32)
    assert_matches(reference(model, {"x": x, "c": np.array(False)}), [-x])
    with pytest.raises(Exception, match="branch_is_invalid_for_these_shapes"):
        reference(model, {"x": x, "c": np.array(True)})


def test_a_branch_that_fits_the_pinned_shape_stays(tmp_path):
    feed = {"x": np.ones((2, 4), np.float32), "c": np.array(True)}
    assert_matches(reference(optimized(tmp_path, "2,4"), feed), [np.full((2, 1), 10, np.float32)])


@pytest.mark.parametrize(
    ("target", "nodes"),
    [("1, 64, 1, 80, 96, 1", 2), ("64, 80, 96", 2), ("80, 64, 96", 3), ("64, 7680", 3)],
)
def test_the_expand_of_a_constant_adds_axes_of_size_1_itself(tmp_path, target, nodes):
    rank = target.count(",") + 1
    text = f"""g (float x) => (float[{target}] y) <float[80,1] c = {{{str([*range(80)])[1:-1]}}},
        int64[4] s = {{64, 1, 1, 96}}, int64[{rank}] t = {{{target}}}> {{
        e = Expand(c, s)  r = Reshape(e, t)  y = Add(x, r) }}"""
    path = write_model(tmp_path / "m.onnx", text)
    foldc("optimize", path, tmp_path / "o.onnx")
    assert len(onnx.load(tmp_path / "o.onnx").graph.node) == nodes
    feed = random_inputs(path)
    assert_matches(reference(tmp_path / "o.onnx", feed), reference(path, feed), 0)
