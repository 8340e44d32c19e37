"""If, Loop and Scan that stay until run time, against ONNX Runtime."""

import json

import numpy as np
import pytest
from harness import (
    REDUCED_PRECISION,
    assert_matches,
    foldc,
    foldc_run,
    random_inputs,
    read_outputs,
    reference,
    write_model,
)
from runners import build_runner, run_runner, with_weights

# `n` limits the first loop, and the data end the second. `u` and `v` swap, `k` never changes, and
# `a` must outlive the body's temporaries.
LOOPS = with_weights(
    """g (float[3,8] x, int64 n, bool go) => (float[3,8] y, float[3,8] p, float[3,8] q, int64 last,
        float[3,8] z) <bool yes = {1}, float most = {1000}, int64 none = {-1}> {
        a = MatMul(x, w)
        r, p, q, same, last = Loop(n, go, x, a, x, a, none) <body = counted (int64 i, bool c,
            float[3,8] h, float[3,8] u, float[3,8] v, float[3,8] k, int64 before)
            => (bool d, float[3,8] next, float[3,8] u2, float[3,8] v2, float[3,8] k2, int64 now) {
            d = Identity(c)  b = Add(h, a)  e = MatMul(b, w)  s = Softmax(e)  f = MatMul(s, w)
            j = Cast<to = 1>(i)  m = Mul(f, j)  next = Add(m, k)
            u2 = Identity(v)  v2 = Identity(u)  k2 = Identity(k)  now = Identity(i) }>
        y = Add(r, same)
        z = Loop("", yes, y) <body = open (int64 i2, bool c2, float[3,8] g)
            => (bool more, float[3,8] twice) {
            twice = Add(g, g)  size = ReduceSumSquare<keepdims = 0>(twice)
            more = Less(size, most) }>
    }""",
    w=(8, 8),
)

# The inner loop would never end on a number that is not positive.
NESTED = """g (float x, int64[1] n) => (float y) <bool yes = {1}, float zero = {0},
    float most = {50}, float drop = {70}> {
    y = Loop(n, yes, x) <body = outer (int64 i, bool c, float v) => (bool d, float w) {
        d = Identity(c)  positive = Greater(v, zero)
        w = If(positive) <then_branch = grow () => (float less) {
            big = Loop("", yes, v) <body = inner (int64 j, bool e, float u)
                => (bool more, float twice) { twice = Add(u, u)  more = Less(twice, most) }>
            less = Sub(big, drop) },
            else_branch = flip () => (float other) { other = Neg(v) }> }>
    }"""

LONG = {
    "recurrences": with_weights(
        """g (float[4000,2,3] x) => (float[4000,2,2,4] y, float[2,2,4] c, float[1,2,4] h)
            <int32[2] lengths = {4000, 2500}> {
            y, unused, c = LSTM<hidden_size = 4, direction = "bidirectional">(x, w, r, "", lengths)
            all, h = GRU<hidden_size = 4>(x, v, q) }""",
        w=(2, 16, 3),
        r=(2, 16, 4),
        v=(1, 12, 3),
        q=(1, 12, 4),
    ),
    "scan_axes": """g (int64[2] s, int64[2,12000] x, int64[12000,2] z)
        => (int64[2] t, int64[2,12000] y, int64[12000,2] before) {
        t, y, before = Scan<num_scan_inputs = 2, scan_input_axes = [1, 0],
            scan_input_directions = [1, 0], scan_output_axes = [-1, 0],
            scan_output_directions = [0, 1], body = b (int64[2] v, int64[2] p, int64[2] q)
            => (int64[2] w, int64[2] o, int64[2] old) {
            w = Add(v, p)  o = Mul(w, q)  old = Identity(v) }>(s, x, z) }""",
    "counted_loop": """g (int64 x) => (int64 y, int64[9000] all) <int64 n = {9000}> {
        y, all = Loop(n, "", x) <body = b (int64 i, bool c, int64 v) => (bool d, int64 w, int64 o) {
            d = Identity(c)  w = Add(v, i)  o = Mul(w, i) }> }""",
}  # fmt: skip


def loop_feed(trips, go=True):
    return random_inputs(LOOPS) | {"n": np.array(trips), "go": np.array(go)}


def step_labels(path, *flags):
    report = foldc("inspect", path, "--format=json", "--target=gpu", *flags).stdout
    return [step["label"] for step in json.loads(report)["plan"]["steps"]]


def test_one_runner_takes_any_number_of_trips(tmp_path):
    path = write_model(tmp_path / "loops.onnx", LOOPS)
    program = build_runner(path, tmp_path / "runner")
    for feed in [loop_feed(0), loop_feed(-3), loop_feed(1), loop_feed(4), loop_feed(4, go=False)]:
        assert_matches(run_runner(program, feed, tmp_path)[1], reference(path, feed))


def test_loops_run_on_half_images(tmp_path):
    path, feed = write_model(tmp_path / "loops.onnx", LOOPS), loop_feed(5)
    got = foldc_run(path, feed, tmp_path, "--target=gpu", "--precision=fp16", "--storage=image")
    assert_matches(got, reference(path, feed), REDUCED_PRECISION)


@pytest.mark.parametrize("start", [3, -3])
def test_a_loop_runs_only_in_the_branch_that_is_taken(tmp_path, start):
    path = write_model(tmp_path / "nested.onnx", NESTED)
    feed = {"x": np.array(start, "f4"), "n": np.int64([7])}
    assert_matches(foldc_run(path, feed, tmp_path, timeout=120), reference(path, feed), 0)


@pytest.mark.parametrize("name", LONG)
def test_the_host_counts_a_long_loop_without_reading_the_device(tmp_path, name):
    path = write_model(tmp_path / "long.onnx", LONG[name])
    labels = step_labels(path, "--skip-pass=loop_in_kernels")
    assert any(label.startswith("repeat") for label in labels)
    assert "jump if false" not in labels
    feed = random_inputs(path)
    assert_matches(foldc_run(path, feed, tmp_path), reference(path, feed))


def test_loops_that_unrolling_decides_need_no_jump(tmp_path):
    text = """g (float x) => (float y) <int64 n = {4}, bool yes = {1}, float most = {9}> {
        y = Loop(n, yes, x) <body = outer (int64 i, bool c, float v) => (bool d, float w) {
            m = Add(i, i)  d = Less(v, most)
            w = Loop(m, yes, v) <body = inner (int64 j, bool e, float u) => (bool f, float twice) {
                f = Identity(e)  twice = Add(u, u) }> }> }"""
    path, feed = write_model(tmp_path / "m.onnx", text), {"x": np.array(3, "f4")}
    assert not [label for label in step_labels(path) if label.startswith(("jump", "repeat"))]
    assert_matches(foldc_run(path, feed, tmp_path), reference(path, feed), 0)


def test_made_up_inputs_run_a_loop(tmp_path):
    text = """g (int64 n, bool go) => (int64 y) <int64 zero = {0}, int64 one = {1}> {
        y = Loop(n, go, zero) <body = b (int64 i, bool c, int64 v) => (bool d, int64 w) {
            d = Identity(c)  w = Add(v, one) }> }"""
    foldc("bench", write_model(tmp_path / "m.onnx", text), "--runs=1", "-o", tmp_path)
    assert read_outputs(tmp_path) == [3]


def test_a_loop_with_a_huge_limit_stops_early(tmp_path):
    text = """g (float x) => (float y) <int64 n = {9223372036854775807}, bool yes = {1},
        float most = {99}> { y = Loop(n, yes, x) <body = b (int64 i, bool c, float v)
        => (bool d, float w) { w = Add(v, v)  d = Less(w, most) }> }"""
    path = write_model(tmp_path / "m.onnx", text)
    assert foldc_run(path, {"x": np.float32(3)}, tmp_path) == [192]


@pytest.mark.parametrize(
    ("limit", "body", "cause"),
    [
        ("n", "w = Unsqueeze(v, first)", '"x" is not known to be a tensor of one rank'),
        ('""', "w = Neg(v)", "its body never says to stop"),
    ],
)
def test_a_loop_that_jumps_cannot_express_is_refused_by_name(tmp_path, limit, body, cause):
    text = f"""g (float[2] x, int64 n) => (float[] y) <bool yes = {{1}}, int64[1] first = {{0}}> {{
        [steps] y = Loop({limit}, yes, x) <body = b (int64 i, bool c, float[] v)
            => (bool d, float[] w) {{ d = Identity(c)  {body} }}> }}"""
    path = write_model(tmp_path / "m.onnx", text)
    error = foldc("compile", path, "-o", tmp_path / "out", status=1).stderr
    assert 'node "steps" (Loop' in error
    assert cause in error
    if limit == "n":
        assert "--input-value" in error
        foldc("compile", path, "-o", tmp_path / "out", "--input-value", "n=3")
