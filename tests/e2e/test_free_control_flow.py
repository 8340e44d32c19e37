"""Control flow that decides sizes, or that sizes decide: one plan against ONNX Runtime."""

import json

import numpy as np
import pytest
from harness import assert_matches, foldc, foldc_run, input_flags, reference, write_model
from runners import with_weights

# A recurrence as Keras writes it: a limit, and a counter against the same length.
COUNTED = with_weights(
    """g (float[T,N,4] x, float[N,4] h) => (float[T,N,4] all) <int64 zero = {0}, int64 one = {1}> {
    shape = Shape(x)  length = Gather(shape, zero)  any = Less(zero, length)
    last, state, all = Loop(length, any, zero, h) <body = b (int64 i, bool c, int64 t, float[N,4] v)
        => (bool d, int64 u, float[N,4] next, float[N,4] o) {
        row = Gather(x, t)  p = MatMul(v, w)  s = Add(row, p)  next = Tanh(s)  o = Identity(next)
        u = Add(t, one)  d = Less(u, length) }> }""",
    w=(4, 4),
)

# The state doubles until the data says to stop, and each turn leaves its sum.
GROWING = """g (float[N,2] x, float most) => (float[?,2] y, float[?] sums) <bool yes = {1}> {
    y, sums = Loop("", yes, x) <body = b (int64 i, bool c, float[?,2] v)
        => (bool d, float[?,2] w, float s) {
        n = Neg(v)  w = Concat<axis = 0>(v, n)
        s = ReduceL1<keepdims = 0>(w)  d = Less(s, most) }> }"""

# As a merged decoder has it: one branch appends to a cache, and the other starts one.
CACHED = """g (float[N,2] x, float[P,2] past, bool cached) => (float[?,2] present, float[2] total)
    <int64[1] rows = {0}> {
    present = If(cached) <then_branch = t () => (float[?,2] a) { a = Concat<axis = 0>(past, x) },
        else_branch = e () => (float[?,2] b) { b = Neg(x) }>
    total = ReduceSum<keepdims = 0>(present, rows) }"""

# PyTorch's squeeze of an axis that may be 1, and a reader of either rank.
SQUEEZED = """g (float[N,M] x) => (float[?,?] y) <int64[1] one = {1}> {
    size = Shape<start = 1>(x)  single = Equal(size, one)
    s = If(single) <then_branch = t () => (float[?] a) { a = Squeeze(x, one) },
        else_branch = e () => (float[?,?] b) { b = Identity(x) }>
    p = Softmax(s)  y = Flatten(p) }"""

# The same of all axes at once.
ALL_SQUEEZED = """g (float[N,1,M] x) => (float[?] y) <int64[1] flat = {-1}> {
    s = Squeeze(x)  p = Sigmoid(s)  rank = Shape(p)  n = Size(rank)  f = Cast<to = 1>(n)
    q = Add(p, f)  y = Reshape(q, flat) }"""

LISTED = """g (float[N,2] x, int64 n) => (float[?,?] y) <bool yes = {1}> {
    none = SequenceEmpty()  rows = SplitToSequence<keepdims = 0>(x)
    list = Loop(n, yes, none) <body = b (int64 i, bool c, seq(float[]) s)
        => (bool d, seq(float[]) t) {
        d = Identity(c)  row = SequenceAt(rows, i)  p = Mul(x, row)  t = SequenceInsert(s, p) }>
    y = ConcatFromSequence<axis = 1>(list) }"""

SCANNED = """g (float[N] s, float[N,T] x) => (float[N] t, float[N,T] y) {
    t, y = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [1],
        scan_input_directions = [1], body = b (float[N] v, float[N] p) => (float[N] w, float[N] o) {
        w = Add(v, p)  o = Mul(w, p) }>(s, x) }"""


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype("f4")


CASES = {
    "counted": (COUNTED, [{"x": floats(t, n, 4), "h": floats(n, 4)} for t, n in [(5, 2), (1, 3)]]),
    "growing": (GROWING, [{"x": floats(n, 2), "most": np.float32(m)}
                          for n, m in [(1, 900), (3, 0)]]),
    "cached": (CACHED, [{"x": floats(n, 2), "past": floats(p, 2), "cached": np.array(c)}
                        for n, p, c in [(3, 0, False), (1, 70, True), (0, 0, True)]]),
    "squeezed": (SQUEEZED, [{"x": floats(3, 1)}, {"x": floats(2, 5)}]),
    "all_squeezed": (ALL_SQUEEZED, [{"x": floats(n, 1, m)} for n in (1, 2) for m in (1, 3)]),
    "listed": (LISTED, [{"x": floats(4, 2), "n": np.array(n)} for n in (1, 3)]),
    "scanned": (SCANNED, [{"s": floats(n), "x": floats(n, t)} for n, t in [(2, 9), (3, 1)]]),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_one_plan_follows_the_sizes(tmp_path, name):
    text, feeds = CASES[name]
    path = write_model(tmp_path / "m.onnx", text)
    compiled = tmp_path / "m.foldc"
    foldc("compile", path, "-o", compiled, "--target=cpu")
    for feed in feeds:
        feed = {key: np.asarray(value) for key, value in feed.items()}
        assert_matches(foldc_run(compiled, feed, tmp_path), reference(path, feed))


@pytest.mark.parametrize("name", ["counted", "squeezed", "scanned"])
def test_the_host_reads_nothing_where_sizes_decide(tmp_path, name):
    path = write_model(tmp_path / "m.onnx", CASES[name][0])
    steps = json.loads(foldc("inspect", path, "--format=json").stdout)["plan"]["steps"]
    jumps = [step["label"] for step in steps if step["label"].startswith(("jump if", "read"))]
    assert jumps == ["jump if a size is 0"]


def test_slices_of_different_sizes_do_not_stack(tmp_path):
    text = """g (float[2] x, int64 n) => (float[?,?] all) <bool yes = {1}> {
        y, all = Loop(n, yes, x) <body = b (int64 i, bool c, float[?] v)
            => (bool d, float[?] w, float[?] o) {
            d = Identity(c)  w = Concat<axis = 0>(v, v)  o = Neg(v) }> }"""
    flags = input_flags({"x": floats(2), "n": np.array(2)}, tmp_path)
    error = foldc("run", write_model(tmp_path / "m.onnx", text), *flags, "-o", tmp_path, status=1)
    assert "it stacks slices of sizes 2 and 4" in error.stderr


def test_an_output_of_two_ranks_is_refused_with_a_remedy(tmp_path):
    text = "g (float[N,M] x) => (float[] y) { s = Squeeze(x)  y = Neg(s) }"
    flags = [write_model(tmp_path / "m.onnx", text), "-o", tmp_path / "m.foldc", "--target=cpu"]
    error = foldc("compile", *flags, status=1).stderr
    assert 'output "y" has rank 0 for some inputs and 2 for others' in error
    assert "--input-shape" in error
    foldc("compile", *flags, "--input-shape=x:1,3")
