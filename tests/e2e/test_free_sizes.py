"""Each family of kernels, generated once for free sizes and run at several, 0 and 1 included."""

import numpy as np
import onnx
import pytest
from harness import (
    FOLDC,
    FP32,
    REDUCED_PRECISION,
    assert_matches,
    foldc,
    foldc_run,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    write_model,
)
from runners import with_weights
from test_oclgrind import complaints

# A name: a graph, the shapes of its weights, and the sizes to run it at.
MODELS = {
    "convolutions": (
        """g (float[b,3,h,w] x) => (float[b,?,?,?] y, float[b,8,1,1] pooled) {
             a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w1)  r = Relu(a)
             d = Conv<pads=[1,1,1,1], group=8>(r, w2)  s = Add(d, r)
             m = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(s)
             v = AveragePool<kernel_shape=[3,2], pads=[1,1,1,0]>(s)
             c = Concat<axis=1>(m, v)  e = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(c, w3)
             y = ConvTranspose<strides=[2,2], pads=[1,0,0,1]>(e, w4)
             pooled = GlobalAveragePool(e) }""",
        {"w1": (8, 3, 3, 3), "w2": (8, 1, 3, 3), "w3": (8, 16, 3, 3), "w4": (8, 5, 3, 3)},
        [{"b": 1, "h": 1, "w": 1}, {"b": 3, "h": 13, "w": 22}, {"b": 0, "h": 4, "w": 4}],
    ),
    "attention": (
        """g (float[b,s,32] x, float[b,2,p,16] past) => (float[b,s,32] y)
           <int64[4] heads = {0,0,2,16}, int64[3] joined = {0,0,32}, float tenth = {0.1}> {
             a = MatMul(x, w1)  r = Reshape(a, heads)  q = Transpose<perm=[0,2,1,3]>(r)
             v = Concat<axis=2>(past, q)  k = Transpose<perm=[0,1,3,2]>(v)
             qk = MatMul(q, k)  t = Mul(qk, tenth)  weights = Softmax(t)  o = MatMul(weights, v)
             u = Transpose<perm=[0,2,1,3]>(o)  j = Reshape(u, joined)  z = Add(j, x)
             y = LayerNormalization(z, w2) }""",
        {"w1": (32, 32), "w2": (32,)},
        [{"b": 1, "s": 1, "p": 0}, {"b": 2, "s": 37, "p": 70}, {"b": 1, "s": 9, "p": 1}],
    ),
    "products": (
        """g (float[m,k] p, float[k,n] q) => (float[m,n] y, float[n] sums, float[m] greatest)
           <int64[1] rows = {0}> {
             y = MatMul(p, q)  sums = ReduceSum<keepdims=0>(q, rows)
             greatest = ReduceMax<axes=[1], keepdims=0>(y) }""",
        {},
        [{"m": 1, "k": 1, "n": 1}, {"m": 70, "k": 35, "n": 9}, {"m": 5, "k": 0, "n": 3}],
    ),
    "movement": (
        """g (float[n,m] x, float[j] z)
           => (float[?,?] a, float[?,?] b, float[?,?] c, float[?] d, float[?,?] e, float[n,?] f,
               int64[?] g, float[m] h)
           <int64[4] pads = {1,0,0,1}, int64[2] twice = {2,3}, int64[1] flat = {-1},
            int64[2] starts = {-1,1}, int64[2] ends = {-1000,100}, int64[2] axes = {0,1},
            int64[2] steps = {-2,1}, int64 last = {-1}, int64 zero = {0}, int64 one = {1}> {
             a = Pad<mode="edge">(x, pads)  b = Tile(x, twice)  t = Transpose(x)
             c = Slice(x, starts, ends, axes, steps)  r = Reshape(t, flat)
             d = Concat<axis=0>(z, r, z)  p = Pad(x, pads)  e = Trilu(p)
             f = CumSum(x, one)  size = Size(x)  g = Range(zero, size, one)
             h = Gather(x, last) }""",
        {},
        [{"n": 1, "m": 1, "j": 0}, {"n": 5, "m": 300, "j": 3}],
    ),
    "broadcasts": (
        "g (float[n,3] p, float[m,3] q) => (float[?,3] y) { e = Exp(p)  y = Sub(e, q) }",
        {},
        [{"n": 4, "m": 4}, {"n": 1, "m": 5}, {"n": 5, "m": 1}, {"n": 1, "m": 0}],
    ),
    "resizes": (
        """g (float[1,2,h,w] x, float[1,2,i,j] like)
           => (float[?,?,?,?] a, float[?,?,?,?] b, float[?,?,?,?] c, float[?,?,?,?] d,
               float[?,?,?,?] e, float[?,?,?,?] f)
           <float[4] twice = {1,1,2,2}, float[4] odd = {1,1,1.5,0.75},
            int64[8] pads = {0,0,1,2,0,0,2,1}> {
             s = Shape(like)  a = Resize(x, "", twice)  b = Resize<mode="linear">(x, "", odd)
             c = Resize<nearest_mode="floor",
                        coordinate_transformation_mode="asymmetric">(x, "", "", s)
             d = Resize<mode="cubic", exclude_outside=1>(x, "", "", s)
             e = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, "", "", s)
             f = Pad<mode="reflect">(x, pads) }""",
        {},
        [{"h": 3, "w": 4, "i": 1, "j": 9}, {"h": 14, "w": 9, "i": 21, "j": 5}],
    ),
    "orders": (
        """g (float[n,m] x, int64[n,j] places, float[n,j] updates)
           => (float[n,2] best, int64[n,2] at, int64[n] top, float[n,m] put, float[n,m] added)
           <int64[1] two = {2}> {
             best, at = TopK(x, two)  top = ArgMax<axis=1, keepdims=0>(x)
             put = ScatterElements<axis=1>(x, places, updates)
             added = ScatterElements<axis=1, reduction="add">(x, places, updates) }""",
        {},
        [{"n": 1, "m": 4, "j": 1}, {"n": 2, "m": 150, "j": 70}],
    ),
}
SCHEDULES = {
    "cpu": (["--target=cpu"], FP32),
    "gpu": (["--target=gpu"], FP32),
    "tensor cores": (["--target=nvidia", "--precision=fp16"], REDUCED_PRECISION),
    "images": (["--target=adreno"], FP32),
    "few registers": (["--target=mali"], FP32),
}
QUICK = [(name, "gpu") for name in MODELS] + [("attention", "cpu"), ("products", "tensor cores")]
QUICK += [("attention", "few registers")]


def model_of(name, folder):
    text, weights, sizes = MODELS[name]
    path = write_model(folder / "model.onnx", with_weights(text, **weights))
    return path, [f"--dim={dim}=0:8:1000" for dim in sizes[0]]


def feed_at(path, sizes):
    shapes = {
        port.name: [
            sizes.get(dim.dim_param, dim.dim_value) for dim in port.type.tensor_type.shape.dim
        ]
        for port in onnx.load(path).graph.input
    }
    return random_inputs(path, shapes)


@pytest.mark.parametrize(
    ("name", "schedule"),
    [
        pytest.param(name, schedule, marks=[] if (name, schedule) in QUICK else pytest.mark.slow)
        for name in MODELS
        for schedule in SCHEDULES
    ],
)
def test_one_set_of_kernels_matches_at_every_size(tmp_path, name, schedule):
    path, free = model_of(name, tmp_path)
    flags, tolerance = SCHEDULES[schedule]
    for sizes in MODELS[name][2]:
        feed = feed_at(path, sizes)
        got = foldc_run(path, feed, tmp_path, *free, *flags)
        assert_matches(got, reference(path, feed), tolerance)


def test_winograd_serves_sizes_far_from_the_typical(tmp_path):
    text = """g (float[b,4,h,w] x) => (float[b,4,h,w] y)
        { a = Conv(x, widen)  c = Conv<pads=[1,1,1,1]>(a, w)  y = Conv(c, narrow) }"""
    model = with_weights(text, widen=(64, 4, 1, 1), w=(64, 64, 3, 3), narrow=(4, 64, 1, 1))
    path = write_model(tmp_path / "model.onnx", model)
    compiled = tmp_path / "model.foldc"
    flags = ["--dim=b=1:8:64", "--target=nvidia", "--dump-after=winograd", "-o", compiled]
    assert "gemm Conv+Winograd" in foldc("compile", path, *flags).stderr
    for sizes in [{"b": 1, "h": 1, "w": 2}, {"b": 2, "h": 9, "w": 14}]:
        feed = feed_at(path, sizes)
        assert_matches(foldc_run(compiled, feed, tmp_path), reference(path, feed))


@pytest.mark.parametrize("target", ["gpu", pytest.param("cpu", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("products", "movement") else pytest.mark.slow)
        for name in MODELS
    ],
)
def test_no_size_takes_a_kernel_outside_its_buffers(tmp_path, name, target):
    path, free = model_of(name, tmp_path)
    for sizes in MODELS[name][2]:
        feed = feed_at(path, sizes)
        flags = [*input_flags(feed, tmp_path), *free, f"--target={target}", "--no-cache"]
        assert complaints(FOLDC, "run", path, *flags, "-o", tmp_path) == ""
        assert_matches(read_outputs(tmp_path), reference(path, feed))


@pytest.mark.parametrize(
    ("nodes", "sizes", "message"),
    [
        ("y = Add(p, q)", {"n": 3, "m": 4}, "sizes 3 and 4 do not broadcast"),
        ("y = MatMul(p, q)", {"n": 3, "m": 4}, "rows of 3 with columns of 4"),
        (
            "s = Shape(q)  t = Concat<axis=0>(s, s)  r = Reshape(p, t)  y = MatMul(r, q)",
            {"n": 3, "m": 4},
            "reshapes 3 elements to 16",
        ),
        ("i = Cast<to=7>(q)  y = Gather(p, i)", {"n": 0, "m": 4}, "from an empty axis"),
    ],
)
def test_sizes_that_contradict_each_other_are_refused_by_name(tmp_path, nodes, sizes, message):
    rank = "" if nodes.startswith("y = MatMul") else "[?]"
    text = f"g (float[n] p, float[m] q) => (float{rank} y) {{ {nodes} }}"
    path = write_model(tmp_path / "model.onnx", text)
    feed = {"p": np.zeros(sizes["n"], np.float32), "q": np.zeros(sizes["m"], np.float32)}
    compiled = tmp_path / "model.foldc"
    foldc("compile", path, "--target=cpu", "-o", compiled)
    error = foldc("run", compiled, *input_flags(feed, tmp_path), "-o", tmp_path, status=1).stderr
    assert message in error
    assert '"p"' in error
    assert '"q"' in error


@pytest.mark.parametrize(
    "text",
    [
        """g (float[1,1,16000000] x) => (float[1,1,32000000] y) <float[3] s={1,1,2}>
           { y = Resize<mode="linear">(x, "", s) }""",
        """g (float[1000000000] x) => (float[1000000002] y) <int64[2] p={1,1}>
           { y = Pad<mode="edge">(x, p) }""",
    ],
)
def test_long_axes_need_no_table(tmp_path, text):
    foldc("compile", write_model(tmp_path / "m.onnx", text), "--target=cpu", "-o", tmp_path / "out")
    assert sum(file.stat().st_size for file in (tmp_path / "out").iterdir()) < 1_000_000
