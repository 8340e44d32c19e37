"""Operators in the forms that ONNX's node tests leave out, against ONNX Runtime on both devices."""

import json

import numpy as np
import onnx
import pytest
from harness import (
    assert_matches,
    foldc,
    foldc_run,
    parse_model,
    random_inputs,
    reference,
    write_model,
)
from seeded_cases import Cases

pytestmark = pytest.mark.portable

HEADER = '<ir_version: 8, opset_import: ["" : {}, "com.microsoft" : 1]>'
SCALES = (
    "float s = {0.05}, float t = {0.08}, uint8 z = {120}, uint8 w = {131}, "
    "float fine = {0.00390625}, uint8 zero = {0}"
)

# Each is an opset and a graph. Several operators share a graph, since each program takes a while.
EXACT = {
    "gather_and_scatter": (18, """g (float[4,300] x, int64[3,70] i, float[3,70] u, int64[2,1] rows)
        => (float[3,70] a, float[4,300] b, float[4,300] c, float[2,300] d, float[4,300] e)
        <int64[2,1] fixed = {-1, 1}> {
        a = GatherElements<axis = 1>(x, i)
        b = ScatterElements<axis = 1>(x, i, u)
        c = ScatterElements<axis = 1, reduction = "max">(x, i, u)
        d = GatherND(x, rows)
        e = ScatterND(x, fixed, d) }"""),
    "top_k_in_rounds_with_ties": (17, """g (float[2,30000] x, int64[700,2] n)
        => (float[2,7] a, int64[2,7] b, int64[7,2] c, int64[7,2] d) <int64[1] k = {7}> {
        a, b = TopK(x, k)
        c, d = TopK<axis = 0, largest = 0>(n, k) }"""),
    "long_running_sums": (17, """g (int64[2,700] x) => (int64[2,700] a, int64[2,700] b)
        <int64 axis = {1}> {
        a = CumSum(x, axis)
        b = CumSum<exclusive = 1, reverse = 1>(x, axis) }"""),
    "pads_that_crop": (19, """g (float[5,6] x) => (float[6,7] a, float[6,7] b, float[6,7] c)
        <int64[4] pads = {2, -1, -1, 2}, float one = {1}> {
        a = Pad<mode = "reflect">(x, pads)
        b = Pad<mode = "edge">(x, pads)
        c = Pad(x, pads, one) }"""),
    "ngrams": (17, """g (int32[3,40] x, int64[1] short) => (float[3,6] a, float[6] b) {
        a = TfIdfVectorizer<mode = "TFIDF", min_gram_length = 1, max_gram_length = 3,
            max_skip_count = 2, ngram_counts = [0, 2, 6], ngram_indexes = [5, 0, 3, 1, 2, 4],
            pool_int64s = [1, 3, 0, 1, 2, 2, 1, 2, 3, 0, 0, 1],
            weights = [0.5, 2.0, 1.5, 0.25, 3.0, 4.0]>(x)
        b = TfIdfVectorizer<mode = "IDF", min_gram_length = 1, max_gram_length = 2,
            max_skip_count = 0, ngram_counts = [0, 4], ngram_indexes = [0, 1, 2, 3, 5],
            pool_int64s = [0, 1, 2, 3, 1, 1]>(short) }"""),
    "max_pool_indices": (17, """g (float[2,3,7,6] x) => (float[2,3,4,3] y, int64[2,3,4,3] i) {
        y, i = MaxPool<kernel_shape = [3,2], strides = [2,2], pads = [1,0,1,0]>(x) }"""),
    "integer_products": (17, """g (float[1,4,6,6] x, float[6,2,3,3] k)
        => (int32[1,6,6,6] a, int32[1,4,6,6] b) <SCALES> {
        p = QuantizeLinear(x, s, z)  q = QuantizeLinear(k, s, w)
        a = ConvInteger<group = 2, pads = [1,1,1,1]>(p, q, z, w)
        b = MatMulInteger(p, p, z, w) }"""),
}  # fmt: skip

CLOSE = {
    "bidirectional_lstm": (17, """g (float[4,3,5] x, float[2,8,5] w, float[2,8,2] r, float[2,16] b,
        float[2,3,2] h, float[2,3,2] c, float[2,6] p)
        => (float[4,2,3,2] y, float[2,3,2] yh, float[2,3,2] yc) <int32[3] n = {4, 1, 3}> {
        y, yh, yc = LSTM<hidden_size = 2, direction = "bidirectional">(x, w, r, b, n, h, c, p)
        }"""),
    "gru_and_rnn": (17, """g (float[3,2,5] x, float[1,9,5] w, float[1,9,3] r, float[1,18] b,
        float[1,3,5] v, float[1,3,3] q) => (float[3,1,2,3] y, float[1,2,3] z, float[3,1,2,3] u) {
        y = GRU<hidden_size = 3, linear_before_reset = 1, direction = "reverse">(x, w, r, b)
        unused, z = GRU<hidden_size = 3, clip = 0.7>(x, w, r, b)
        u = RNN<hidden_size = 3, activations = ["LeakyRelu"], activation_alpha = [0.3]>(x, v, q)
        }"""),
    "einsum": (17, """g (float[2,3,4] x, float[4,5] y, float[5,5] z, float[2,1,4] b)
        => (float[5,2] p, float[2,3] q, float[5,4] r) {
        p = Einsum<equation = "abc,cd,dd->da">(x, y, z)
        q = Einsum<equation = "...c,...c->...">(x, b)
        r = Einsum<equation = "ji,ki,kk->ij">(y, z, z) }"""),
    "windows_in_one_and_three_axes": (19, """g (float[1,4,9] a, float[4,3,3] k, float[1,2,5,4,6] v,
        float[3,2,2,3,2] f) => (float[1,6,20] p, float[1,3,3,2,3] q, float[1,2,3,2,3] r) {
        p = ConvTranspose<group = 2, strides = [2], dilations = [2], pads = [2,0],
                          output_padding = [1]>(a, k)
        q = Conv<strides = [2,2,2], auto_pad = "SAME_LOWER">(v, f)
        r = AveragePool<kernel_shape = [3,3,3], strides = [2,2,2], pads = [1,0,0,0,0,0],
                        ceil_mode = 1, count_include_pad = 1>(v) }"""),
    "resize_by_odd_scales": (18, """g (float[1,2,7,9] x)
        => (float[1,2,4,15] a, float[1,2,4,15] b, float[1,2,4,15] c, float[1,2,4,15] d)
        <float[4] s = {1, 1, 0.6, 1.7}> {
        a = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , s)
        b = Resize<mode = "cubic", coordinate_transformation_mode = "pytorch_half_pixel">(x, , s)
        c = Resize<nearest_mode = "floor", coordinate_transformation_mode = "asymmetric">(x, , s)
        d = Resize<mode = "linear", antialias = 1>(x, , s) }"""),
    "grid_sample_far_outside": (17, """g (float[2,2,4,5] x, float[2,3,6,2] grid)
        => (float[2,2,3,6] a, float[2,2,3,6] b, float[2,2,3,6] c) {
        a = GridSample<padding_mode = "reflection">(x, grid)
        b = GridSample<padding_mode = "border", align_corners = 1>(x, grid)
        c = GridSample<mode = "bicubic">(x, grid) }"""),
    "determinants": (17, """g (float[2,3,4,4] x, float[9,9] y, float[5,1,1] z)
        => (float[2,3] a, float b, float[5] c, float[2,3] singular) <int64[4] twice = {0,1,2,1}> {
        a = Det(x)  b = Det(y)  c = Det(z)
        rows = Gather<axis = 2>(x, twice)  singular = Det(rows) }"""),
    "old_opset": (9, """g (float[2,3,4,5] x) => (float[2,3,4,5] a, float[2,3,8,10] b,
        float[2,3,1,2] c, float[2,3,1,1] d) <float[4] s = {1, 1, 2, 2}> {
        a = Softmax(x)
        b = Upsample<mode = "linear">(x, s)
        c = Crop<border = [1, 2, 2, 1]>(x)
        d = GlobalLpPool<p = 3>(x) }"""),
    "branch_and_early_exit": (17, """g (float[3] x) => (float[3] a, float[3] b, float[3] y)
        <float zero = {0}, float limit = {40}, int64 most = {9}, bool yes = {1}> {
        total = ReduceSum<keepdims = 0>(x)  up = Greater(total, zero)  down = Not(up)
        a = If(up) <then_branch = p () => (float[3] e) { e = Exp(x) },
                    else_branch = q () => (float[3] n) { n = Neg(x) }>
        b = If(down) <then_branch = r () => (float[3] f) { f = Exp(x) },
                      else_branch = s () => (float[3] m) { m = Neg(x) }>
        y = Loop(most, yes, x) <body = t (int64 i, bool c, float[3] v) => (bool more, float[3] w) {
            w = Add(v, v)  size = ReduceSumSquare<keepdims = 0>(w)  more = Less(size, limit) }>
        }"""),
}  # fmt: skip

WITHIN_ONE_STEP = {
    "onnx_runtime_operators": """g (float[1,4,6,6] x, float[1,4,6,6] y) => (uint8[1,4,6,6] a,
        uint8[1,4,6,6] b, uint8[1,4,6,6] c, uint8[1,4,3,3] d, uint8[1,1,1,6] e, uint8[1,8,6,6] f,
        uint8[1,4,6,6] h, uint8[1,4,6,6] i) <SCALES> {
        p = QuantizeLinear(x, s, z)  q = QuantizeLinear(y, t, w)
        a = com.microsoft.QLinearAdd(p, s, z, q, t, w, t, z)
        b = com.microsoft.QLinearMul(p, s, z, q, t, w, t, z)
        c = com.microsoft.QLinearSigmoid(p, s, z, fine, zero)
        d = com.microsoft.QLinearAveragePool<kernel_shape = [2,2], strides = [2,2]>(p, s, z, t, w)
        e = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(p, s, z, fine, w)
        f = com.microsoft.QLinearConcat<axis = 1>(s, z, p, s, z, q, t, w)
        h = com.microsoft.QLinearLeakyRelu<alpha = 0.2>(p, s, z, t, w)
        i = com.microsoft.QLinearSoftmax<axis = 1, opset = 13>(p, s, z, fine, zero) }""",
    "products": """g (float[3,5] x, float[4,5] y) => (uint8[3,4] a, uint8[3,4] b)
        <SCALES, int32[4] bias = {100, -200, 0, 50}> {
        p = QuantizeLinear(x, s, z)  q = QuantizeLinear(y, t, w)  r = Transpose(q)
        a = com.microsoft.QGemm<transB = 1, alpha = 0.5>(p, s, z, q, t, w, bias, t, z)
        b = QLinearMatMul(p, s, z, r, t, w, t, z) }""",
    "concat_between_pairs": """g (float[2,3,5] x, float[2,2,5] y) => (uint8[2,5,5] r) <SCALES> {
        p = QuantizeLinear(x, s, z)  q = QuantizeLinear(y, t, w)
        a = DequantizeLinear(p, s, z)  b = DequantizeLinear(q, t, w)
        c = Concat<axis = 1>(a, b)  r = QuantizeLinear(c, s, z) }""",
}  # fmt: skip

on_both_devices = pytest.mark.parametrize("device", ["cpu", "opencl"])


def both_results(folder, device, opset, graph):
    model = parse_model(HEADER.format(opset) + graph.replace("SCALES", SCALES))
    feed = random_inputs(model)
    path = write_model(folder / "model.onnx", model)
    return foldc_run(path, feed, folder, "--device", device), reference(model, feed)


@on_both_devices
@pytest.mark.parametrize("name", EXACT)
def test_is_exact(tmp_path, device, name):
    assert_matches(*both_results(tmp_path, device, *EXACT[name]), tolerance=0)


@on_both_devices
@pytest.mark.parametrize("name", CLOSE)
def test_is_close(tmp_path, device, name):
    assert_matches(*both_results(tmp_path, device, *CLOSE[name]))


@on_both_devices
@pytest.mark.parametrize("name", WITHIN_ONE_STEP)
def test_is_within_one_step(tmp_path, device, name):
    results = both_results(tmp_path, device, 17, WITHIN_ONE_STEP[name])
    for got, want in zip(*results, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert np.abs(got.astype(int) - want).max() <= 1


def test_the_flag_in_a_refusal_cuts_before_the_node(tmp_path):
    text = """g (float[1,5,4] x) => (float[] y) {
        a = Exp(x)  r = ArgMax<axis = 0, keepdims = 0>(x)
        t = ReduceMax<axes = [0, 1], keepdims = 0>(r)
        y = CumSum(a, t)
    }"""
    cut = ["a", "t"]
    path = write_model(tmp_path / "model.onnx", text)
    error = foldc("compile", path, "-o", tmp_path / "out", status=1).stderr
    assert f"({onnx.load(path).graph.node[-1].op_type}," in error
    flag = error[error.index("--outputs") :].split()
    assert flag[1:] == cut
    feed, model = random_inputs(path), onnx.load(path)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in cut)
    assert_matches(foldc_run(path, feed, tmp_path, *flag), reference(model, feed)[1:])


def launches_and_kernels(path, folder, *flags):
    summary = foldc("compile", path, "-o", folder / "out", "--target=gpu", *flags).stdout
    (row,) = [line.split() for line in summary.splitlines() if line.startswith("gpu")]
    return int(row[1]), int(row[2])


CONCATS = {
    "pairs": """a = DequantizeLinear(p, s, z)  b = DequantizeLinear(q, {})
        c = Concat<axis = 1>(a, b)  r = QuantizeLinear(c, s, z)""",
    "qlinear": "r = com.microsoft.QLinearConcat<axis = 1>(s, z, p, s, z, q, {})",
}


def quantised_concat(form, inputs, constants="", second="t, w"):
    body = CONCATS[form].format(second)
    return f"{HEADER.format(17)} g ({inputs}) => (uint8[2,3] r) <{SCALES}{constants}> {{ {body} }}"


@pytest.mark.parametrize(("second", "rounds"), [("t, w", True), ("s, w", True), ("s, z", False)])
@pytest.mark.parametrize("form", CONCATS)
def test_a_concat_requantises_in_its_one_launch_or_only_copies(tmp_path, form, second, rounds):
    text = quantised_concat(form, "uint8[2,1] p, uint8[2,2] q", second=second)
    path = write_model(tmp_path / "model.onnx", text)
    plan = json.loads(foldc("inspect", path, "--format=json").stdout)["plan"]
    (step,) = plan["steps"]
    assert any("steps_of(t" in plan["sources"][piece] for piece in step["sources"]) == rounds


@pytest.mark.parametrize("storage", ["buffer", "image"])
def test_a_concat_of_many_parts_requantises_in_its_one_launch(tmp_path, storage):
    cases = Cases(0)
    parts = []
    for index in range(40):
        dtype = cases.pick("uint8", "int8")
        parameters = [np.float32(0.05 + index % 7 / 100), np.array(index % 3, dtype)]
        x = cases.input(dtype, [3, 4 * cases.draw(1, 3)])
        parts.append(cases.node("DequantizeLinear", x, *map(cases.constant, parameters)))
    parameters = map(cases.constant, [np.float32(0.05), np.uint8(0)])
    cases.output(cases.node("QuantizeLinear", cases.node("Concat", *parts, axis=1), *parameters))
    (got,), (want,) = cases.results(tmp_path, "--storage", storage)
    assert np.abs(got.astype(int) - want).max() <= 1
    assert launches_and_kernels(tmp_path / "model.onnx", tmp_path, "--storage", storage) == (1, 1)


@pytest.mark.parametrize("form", CONCATS)
def test_a_requantising_concat_of_constants_folds(tmp_path, form):
    constants = ", uint8[2,1] p = {3, 250}, uint8[2,2] q = {0, 131, 140, 255}"
    path = write_model(tmp_path / "model.onnx", quantised_concat(form, "", constants))
    foldc("optimize", path, "-o", tmp_path / "folded.onnx")
    folded = onnx.load(tmp_path / "folded.onnx")
    assert {node.op_type for node in folded.graph.node} <= {"Constant", "Identity"}
    assert_matches(reference(folded, {}), reference(path, {}), tolerance=0)


@on_both_devices
def test_weights_of_four_bits_in_blocks(tmp_path, device):
    model = parse_model(
        """g (float[2,4] x) => (float[2,2] y) <float[2,2] s = {0.5, 0.25, 2, 1}> {
        d = DequantizeLinear<axis = 0, block_size = 2>(w, s)  y = MatMul(x, d) }""",
        opset=21,
    )
    values = [-8, 7, 0, 1, -1, 3, 5, -4]
    model.graph.initializer.append(
        onnx.helper.make_tensor("w", onnx.TensorProto.INT4, [4, 2], values)
    )
    path, feed = write_model(tmp_path / "model.onnx", model), random_inputs(model)
    assert_matches(foldc_run(path, feed, tmp_path, "--device", device), reference(model, feed))


@pytest.mark.parametrize("form", ["pairs", "linear", "dynamic"])
def test_weights_of_eight_bits_stay_that_size_on_the_device(tmp_path, form):
    body = {
        "pairs": "d = DequantizeLinear(k, t, w)  y = MatMul(x, d)",
        "linear": "p = QuantizeLinear(x, s, z)  y = QLinearMatMul(p, s, z, k, t, w, t, z)",
        "dynamic": "p, step, middle = DynamicQuantizeLinear(x)  y = MatMulInteger(p, k, middle, w)",
    }[form]
    model = parse_model(f"g (float[4,256] x) => (y) <{SCALES}> {{ {body} }}")
    weight = np.random.default_rng(0).integers(0, 256, (256, 512), np.uint8)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "k"))
    path = write_model(tmp_path / "model.onnx", model)
    for target in ["cpu", "gpu", "nvidia"]:
        report = foldc("inspect", path, "--format=json", "--target", target).stdout
        plan = json.loads(report)["plan"]
        held = int(plan["weight_bytes"]) + int(plan.get("scratch_bytes", 0))
        assert weight.nbytes <= held < 1.2 * weight.nbytes


def test_the_steps_of_a_long_recurrence_share_their_kernels(tmp_path):
    model = parse_model(
        """g (float[60,1,4] x, float[1,8,4] w, float[1,8,2] r) => (float[60,1,1,2] y) {
        y = LSTM<hidden_size = 2>(x, w, r) }"""
    )
    path, feed = write_model(tmp_path / "model.onnx", model), random_inputs(model)
    assert launches_and_kernels(path, tmp_path)[1] < 20
    assert_matches(foldc_run(path, feed, tmp_path), reference(model, feed))
