"""If and Loop as exporters write them, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, input_flags, reference, write_model

ONES = np.float32([1, 1, 1])

# A branch, and a body, that read outside `table`.
GUARDED = {
    "branch": """y = If(go) <then_branch = t () => (float[3] p) {
        e = Gather(table, five)  p = Add(x, e) },
        else_branch = f () => (float[3] q) { q = Neg(x) }>""",
    "body": """y = Loop(five, go, x) <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] w)
        { d = Identity(c)  e = Gather(table, five)  w = Add(v, e) }>""",
}  # fmt: skip


def guarded(name):
    return f"""g (float[3] x, bool go) => (float[3] y)
        <float[2] table = {{1, 2}}, int64 five = {{5}}> {{ {GUARDED[name]} }}"""


@pytest.mark.parametrize(
    ("start", "step", "condition"),
    [
        (0, 1, "d = Less(next, four)"),
        (1, 2, "d = LessOrEqual(k, four)"),
        (9, -2, "d = Greater(next, four)"),
        (7, 1, "d = Less(next, four)"),
        (0, 1, "same = Equal(next, four)  d = Not(same)"),
        (0, 1, "j = Cast<to = 6>(i)  early = GreaterOrEqual(four, j)  d = And(c, early)"),
    ],
)
def test_a_counter_against_a_constant_is_unrolled(tmp_path, start, step, condition):
    text = f"""g (float[3] x) => (float[?,3] all) <bool yes = {{1}}, int32 start = {{{start}}},
        int32 step = {{{step}}}, int32 four = {{4}}> {{
        last, y, all = Loop("", yes, start, x) <body = b (int64 i, bool c, int32 k, float[3] v)
            => (bool d, int32 next, float[3] w, float[3] o) {{
            next = Add(k, step)  {condition}  w = Add(v, x)  o = Neg(w) }}> }}"""
    path, result = write_model(tmp_path / "m.onnx", text), tmp_path / "out.onnx"
    foldc("optimize", path, "-o", result)
    assert "Loop" not in [node.op_type for node in onnx.load(result).graph.node]
    assert_matches(reference(result, {"x": ONES}), reference(path, {"x": ONES}), 0)


def test_a_loop_stops_before_its_index_leaves_the_tensor(tmp_path):
    text = """g (float[3] x) => (float s) <int64 n = {10}, bool yes = {1}, float zero = {0},
        float most = {2.5}> {
        s = Loop(n, yes, zero) <body = b (int64 i, bool c, float v) => (bool d, float w) {
            e = Gather(x, i)  w = Add(v, e)  d = Less(w, most) }> }"""
    assert foldc_run(write_model(tmp_path / "m.onnx", text), {"x": ONES}, tmp_path) == [3]


@pytest.mark.parametrize("name", GUARDED)
def test_invalid_code_fails_only_when_it_is_reached(tmp_path, name):
    path = write_model(tmp_path / "m.onnx", guarded(name))
    feed = {"x": ONES, "go": np.array(False)}
    assert_matches(foldc_run(path, feed, tmp_path), reference(path, feed), 0)
    flags = input_flags(feed | {"go": np.array(True)}, tmp_path)
    error = foldc("run", path, *flags, "-o", tmp_path, status=1).stderr
    assert "Gather" in error
    assert "index 5 is outside" in error


@pytest.mark.parametrize("depth", [4, 12])
def test_loops_nest_deeply(tmp_path, depth):
    nodes = f"b{depth} = Sin(a{depth})"
    for level in range(depth, 0, -1):
        nodes = f"""b{level - 1} = Loop({"n" if level <= 4 else "m"}, "", a{level - 1})
            <body = g{level} (int64 i{level}, bool c{level}, float[3] a{level})
            => (bool d{level}, float[3] b{level}) {{ d{level} = Identity(c{level})  {nodes} }}>"""
    text = f"g (float[3] a0, int64 n, int64 m) => (float[3] b0) {{ {nodes} }}"
    path = write_model(tmp_path / "m.onnx", text)
    feed = {"a0": ONES, "n": np.array(2), "m": np.array(1)}
    assert_matches(foldc_run(path, feed, tmp_path), reference(path, feed))


def test_a_body_that_declares_its_counter_a_vector_gets_one(tmp_path):
    text = """g (int64 n) => (int64[?,1] all) <bool yes = {1}> { all = Loop(n, yes)
        <body = b (int64[1] i, bool c) => (bool d, int64[1] o) { d = Identity(c)  o = Neg(i) }> }"""
    path, feed = write_model(tmp_path / "m.onnx", text), {"n": np.array(3)}
    assert_matches(foldc_run(path, feed, tmp_path, "--device=cpu"), reference(path, feed))
