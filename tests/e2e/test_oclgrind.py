"""Every kernel family, as OpenCL 1.2, free of bad accesses and races, on ragged sizes."""

import pytest
from harness import (
    FOLDC,
    FP32,
    REDUCED_PRECISION,
    assert_matches,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    required_program,
    run,
    write_model,
)
from runners import with_weights

MODELS = {
    "map": with_weights(
        """g (float[3,5,7] x, float[7] b, int64[3] i)
            => (float[7,3,5] y, float[3,3,7] z, float[3,7,10] p)
            <int64[6] pads = {0, 1, 2, 0, 1, 1}> {
            a = Add(x, b)
            s = Sigmoid(a)
            y = Transpose<perm=[2,0,1]>(s)
            z = Gather<axis=1>(x, i)
            p = Pad<mode="reflect">(x, pads)
        }"""
    ),
    "concat": with_weights(
        """g (float[3,37] a, float[3,5] b, float[2,37] c, uint8[2,7] d, uint8[2,3] e)
            => (float[3,79] x, float[5,37] y, uint8[2,10] z) {
            x = Concat<axis=1>(a, b, a)
            y = Concat<axis=0>(a, c)
            z = Concat<axis=1>(d, e)
        }"""
    ),
    "concat_by_table": with_weights(
        """g (uint8[3,5] a, int8[3,2] b) => (uint8[3,35] y) <float s = {0.5}, float t = {0.25}> {
            p = DequantizeLinear(a, t)
            q = DequantizeLinear(b, s)
            c = Concat<axis=1>(p, q, p, q, p, q, p, q, p, q)
            y = QuantizeLinear(c, t)
        }"""
    ),
    "loop": with_weights(
        """g (float[3,5] x, float[7] z) => (float[3,5] y, float[7] s)
            <bool yes = {1}, float most = {999}> {
            y, s = Loop("", yes, x, z) <body = b (int64 i, bool c, float[3,5] u, float[7] v)
                => (bool more, float[3,5] twice, float[7] w) {
                twice = Add(u, u)
                w = Neg(v)
                size = ReduceSumSquare<keepdims=0>(twice)
                more = Less(size, most)
            }>
        }"""
    ),
    "scatter": with_weights(
        """g (float[8101] x, int64[131] i, float[131] u) => (float[8101] y) {
            y = ScatterElements<reduction="add">(x, i, u)
        }"""
    ),
    "regions": with_weights(
        """g (float[4,3,5,7] x, float[3,4] boxes, int64[3] batch) => (float[3,3,2,1] y) {
            y = RoiAlign<output_height=2, spatial_scale=4.0,
                coordinate_transformation_mode="output_half_pixel">(x, boxes, batch)
        }"""
    ),
    "reduce": with_weights(
        """g (float[3,301] x) => (float[3,301] s, float[3,301] n, float[1,301] m, int64[3,1] i) {
            s = Softmax(x)
            n = LayerNormalization(x, scale, bias)
            m = ReduceMean<axes=[0]>(x)
            i = ArgMax<axis=1>(x)
        }""",
        scale=(301,),
        bias=(301,),
    ),
    "window": with_weights(
        """g (float[1,6,9,7] x) => (float[1,6,5,4] m, float[1,6,9,7] d, float[1,6,18,14] r)
            <float[4] scales = {1, 1, 2, 2}> {
            m = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(x)
            d = Conv<group=6, pads=[1,1,1,1]>(x, w)
            r = Resize<mode="linear">(x, "", scales)
        }""",
        w=(6, 1, 3, 3),
    ),
    "convolution": with_weights(
        """g (float[2,3,9,7] x) => (float[2,5,18,14] y) {
            a = Conv<pads=[1,1,1,1]>(x, u, bias)
            r = Relu(a)
            b = Conv<pads=[1,1,1,1]>(r, v)
            c = Conv(r, w)
            j = Concat<axis=1>(b, c)
            y = ConvTranspose<strides=[2,2]>(j, t)
        }""",
        u=(16, 3, 3, 3),
        bias=(16,),
        v=(10, 16, 3, 3),
        w=(7, 16, 1, 1),
        t=(17, 5, 2, 2),
    ),
    "product": with_weights(
        """g (float[2,19,21] a, float[2,21,11] b, float[3,530] c)
            => (float[2,19,11] y, float[3,13] z) {
            y = MatMul(a, b)
            z = Gemm<transB=1>(c, w)
        }""",
        w=(13, 530),
    ),
    "attention": with_weights(
        """g (float[1,2,19,16] q, float[1,2,19,16] k, float[1,2,19,16] v) => (float[1,2,19,16] y) {
            t = Transpose<perm=[0,1,3,2]>(k)
            s = MatMul(q, t)
            p = Softmax(s)
            y = MatMul(p, v)
        }"""
    ),
    "bounded": with_weights(
        """g (float[37,5] x, float[37] s) => (float[5,7] y) <float zero = {0}> {
            keep = Greater(s, zero)
            a = Compress<axis=0>(x, keep)
            b = MatMul(a, w)
            c = Softmax<axis=0>(b)
            t = Transpose(a)
            y = MatMul(t, c)
        }""",
        w=(5, 7),
    ),
    "greedy": with_weights(
        """g (float[1,37,4] boxes, float[1,2,37] scores) => (int64[n,3] picks)
            <int64[1] most = {9}, float[1] overlap = {0.1}> {
            picks = NonMaxSuppression(boxes, scores, most, overlap)
        }"""
    ),
}
VARIANTS = [
    ("fp32", "buffer"),
    pytest.param("fp16", "buffer", marks=pytest.mark.slow),
    pytest.param("fp32", "image", marks=pytest.mark.slow),
    pytest.param("fp16", "image", marks=pytest.mark.slow),
]


def complaints(*command):
    """What Oclgrind reports. It exits with 0 whatever it finds."""
    checks = ["--check-api", "--data-races", "--max-errors", "3"]
    done = run(required_program("oclgrind"), *checks, *command)
    assert "ran on Oclgrind" in done.stdout
    return done.stderr


@pytest.mark.parametrize(("precision", "storage"), VARIANTS)
@pytest.mark.parametrize("target", ["gpu", "cpu"])
@pytest.mark.parametrize("family", MODELS)
def test_kernels_run_clean(tmp_path, family, target, precision, storage):
    model = write_model(tmp_path / "m.onnx", MODELS[family])
    feed = random_inputs(model)
    flags = ["--target", target, "--precision", precision, "--storage", storage, "--no-cache"]
    # Else one work-group would run all of so small a model.
    flags.append("--skip-pass=merge_tiny_launches")
    assert (
        complaints(FOLDC, "run", model, *input_flags(feed, tmp_path), "-o", tmp_path, *flags) == ""
    )
    tolerance = FP32 if precision == "fp32" else REDUCED_PRECISION
    assert_matches(read_outputs(tmp_path), reference(model, feed), tolerance)


def test_one_work_group_runs_loops_and_series_clean(tmp_path):
    text = """g (float[6,2,37] x) => (float[6,2,2,7] y) {
        h = GRU<hidden_size=9, direction="bidirectional">(x, w, r)
        a = MatMul(h, u)  s = Softmax(a)  y = MatMul(s, v) }"""
    weights = with_weights(text, w=(2, 27, 37), r=(2, 27, 9), u=(9, 41), v=(41, 7))
    model = write_model(tmp_path / "m.onnx", weights)
    feed = random_inputs(model)
    flags = [*input_flags(feed, tmp_path), "-o", tmp_path, "--target=gpu", "--no-cache"]
    assert complaints(FOLDC, "run", model, *flags) == ""
    assert_matches(read_outputs(tmp_path), reference(model, feed))


def test_comparisons_give_zero_or_one(tmp_path):
    """Unoptimised: Oclgrind 21.10 widens a vector of comparisons to 255, as if it were signed."""
    text = """g (int64[3,37] x, int64[3,37] y) => (bool[3,37] same, float[3,37] number) {
        same = Equal(x, y)
        number = Cast<to=1>(same)
    }"""
    model = write_model(tmp_path / "m.onnx", text)
    feed = random_inputs(model)
    command = [FOLDC, "run", model, *input_flags(feed, tmp_path), "-o", tmp_path, "--no-cache"]
    assert complaints("--build-options", "-cl-opt-disable", *command) == ""
    for got, want in zip(read_outputs(tmp_path), reference(model, feed), strict=True):
        assert got.tobytes() == want.tobytes()


def test_attention_with_its_sums_in_local_memory_runs_clean(tmp_path):
    model = write_model(tmp_path / "m.onnx", MODELS["attention"])
    feed = random_inputs(model)
    flags = [*input_flags(feed, tmp_path), "-o", tmp_path, "--target=mali", "--storage=buffer"]
    assert complaints(FOLDC, "run", model, *flags, "--no-cache") == ""
    assert_matches(read_outputs(tmp_path), reference(model, feed))
