"""Which values stay fp32 among halves: by the graph, by samples and by hand."""

import json
import re

import numpy as np
import onnx
import pytest
from harness import (
    REDUCED_PRECISION,
    assert_matches,
    foldc,
    foldc_run,
    mismatch,
    parse_model,
    reference,
    write_model,
)

RANDOM = np.random.default_rng(0)
FLOAT, HALF = onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16


def normal(*shape, scale=1.0):
    return (scale * RANDOM.standard_normal(shape)).astype(np.float32)


def model_with(text, **weights):
    model = parse_model(text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    return model


def tail(*values):
    """A matrix that starts with `values`."""
    x = normal(64, 64)
    x.flat[: len(values)] = values
    return x


WAVES = np.cos(np.outer(np.arange(33), np.arange(64)) * np.pi / 32).astype(np.float32)[:, None]
HAZARDS = {
    "equal_to_its_maximum": (
        """g (float[2048,3] x) => (bool[2048,3] y) {
        m = ReduceMax <axes = [1]> (x)  y = Equal(x, m) }""",
        {"x": normal(2048, 3)},
        {},
    ),
    "equal_to_its_maximum_in_a_half_model": (
        """g (float16[2048,3] x) => (bool[2048,3] y) {
        s = Mul(x, c)  t = Transpose(s)  m = ReduceMax <axes = [0]> (t)  u = Transpose(m)
        y = Equal(s, u) }""",
        {"x": (RANDOM.permuted(np.tile([1, 2, 4], (2048, 1)), axis=1) / 3).astype(np.float16)},
        {"c": np.float16(0.8242)},
    ),
    "pooling_indices": (
        """g (float[1,1,96,96] x) => (float[1,1,48,48] y, int64[1,1,48,48] i) {
        p, i = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)  y = Relu(p) }""",
        {"x": normal(1, 1, 96, 96)},
        {},
    ),
    "infinities": (
        """g (float[1,1,64,64] x) => (float[1,1,64,64] y) {
        p = MaxPool <kernel_shape = [9, 9], pads = [4, 4, 4, 4]> (x)
        y = MaxPool <kernel_shape = [9, 9], pads = [4, 4, 4, 4]> (p) }""",
        {"x": tail(np.inf)[None, None]},
        {},
    ),
    "rotary_positions": (
        """g (float[64,32] x, int64[64,1] positions) => (float[64,32] y) {
        p = Cast <to = 1> (positions)  a = MatMul(p, rates)  c = Cos(a)  q = MatMul(x, w)
        r = Mul(q, c)  y = MatMul(r, w) }""",
        {"x": normal(64, 32), "positions": np.arange(3001, 3065)[:, None]},
        {"rates": 0.75 ** np.arange(32, dtype=np.float32)[None], "w": normal(32, 32, scale=0.2)},
    ),
    "loud_and_quiet_log_mel": (
        """g (float[2,1,4096] x) => (float[2,127,8] y) <float floor = {1e-10}> {
        s = Conv <strides = [32]> (x, waves)  p = Mul(s, s)  t = Transpose <perm = [0, 2, 1]> (p)
        m = MatMul(t, bands)  c = Clip(m, floor)  y = Log(c) }""",
        {"x": normal(2, 1, 4096) * np.float32([[[2e4]], [[1e-5]]])},
        {"waves": WAVES, "bands": np.abs(normal(33, 8))},
    ),
    "sampling_grid": (
        """g (float[1,2,2,1920] x) => (float[1,2,2,1920] y) {
        f = Conv(x, w)  g = Add(f, grid)  t = Transpose <perm = [0, 2, 3, 1]> (g)
        y = GridSample <align_corners = 1> (x, t) }""",
        {"x": normal(1, 2, 2, 1920)},
        {
            "w": normal(2, 2, 1, 1, scale=1e-3),
            "grid": np.float32(np.meshgrid(np.linspace(-1, 1, 1920), [-1, 1]))[None],
        },
    ),
    "scale_of_a_16_bit_picture": (
        """g (float[1,3,32,32] x) => (float[1,16,2,2] y) <float most = {65535}> {
        s = Div(x, most)  y = Conv <strides = [16, 16]> (s, w) }""",
        {"x": RANDOM.uniform(0, 65535, (1, 3, 32, 32)).astype(np.float32)},
        {"w": normal(16, 3, 16, 16, scale=0.02)},
    ),
    "scale_folded_in_the_file": (
        "g (float[64,64] x) => (float[64,64] y) { y = MatMul(x, w) }",
        {"x": normal(64, 64, scale=1e6)},
        {"w": normal(64, 64, scale=1e-7)},
    ),
    "sum_then_division": (
        """g (float[1,1100,200] x) => (float[1,1100,1] y) <int64[1] last = {2}, float n = {200}> {
        s = ReduceSum(x, last)  m = Div(s, n)  y = Conv(m, w) }""",
        {"x": np.abs(normal(1, 1100, 200, scale=900))},
        {"w": normal(1100, 1100, 1, scale=0.03)},
    ),
    "squares_of_lrn": (
        "g (float[1,8,16,16] x) => (float[1,8,16,16] y) { y = LRN <size = 3> (x) }",
        {"x": normal(1, 8, 16, 16, scale=500)},
        {},
    ),
    "rows_masked_throughout": (
        """g (float[48,48] x, bool[48,48] seen) => (float[48,48] y)
        <float zero = {0}, float never = {-inf}> {
        s = MatMul(x, w)  m = Where(seen, zero, never)  a = Add(s, m)  p = Softmax(a)
        n = IsNaN(p)  q = Where(n, zero, p)  y = MatMul(q, x) }""",
        {"x": normal(48, 48), "seen": np.tri(48, k=-4, dtype=bool)},
        {"w": normal(48, 48, scale=0.15)},
    ),
}


def hazard(name, folder):
    text, feed, weights = HAZARDS[name]
    return write_model(folder / "m.onnx", model_with(text, **weights)), feed


@pytest.mark.parametrize(
    "target", ["gpu", *(pytest.param(t, marks=pytest.mark.slow) for t in ("cpu", "nvidia"))]
)
@pytest.mark.parametrize("name", HAZARDS)
def test_kernels_keep_what_halves_would_spoil(name, target, tmp_path):
    path, feed = hazard(name, tmp_path)
    got = foldc_run(path, feed, tmp_path, "--precision=fp16", "--target", target)
    assert_matches(got, reference(path, feed), 3e-3)


@pytest.mark.parametrize("name", HAZARDS)
def test_converted_models_keep_it_too(name, tmp_path):
    path, feed = hazard(name, tmp_path)
    foldc("optimize", path, "-o", tmp_path / "half.onnx", "--dtype=fp16")
    onnx.checker.check_model(tmp_path / "half.onnx", full_check=True)
    got = foldc_run(tmp_path / "half.onnx", feed, tmp_path, "--device=cpu")
    assert_matches(got, reference(path, feed), 3e-3)


def test_images_are_rounded_before_they_are_written(tmp_path):
    """PoCL rounds a texel to nearest, as other drivers do not, so only the text can show it."""
    path = layers(tmp_path)
    flags = ["--precision=fp16", "--storage=image", "--target=gpu", "--input-shape=x:64,64"]
    foldc("compile", path, "-o", tmp_path / "out", *flags)
    writes = re.findall(r"^  (?:if \(\w+\) )?TEXEL_p.*", (tmp_path / "out/m.cc").read_text(), re.M)
    assert writes
    assert all("narrow_texel(" in line for line in writes)


def layers(folder, **changed):
    text = """g (float[rows,64] x) => (float[rows,64] y) {
        [one] a = MatMul(x, u)  b = Relu(a)  [two] c = MatMul(b, v)  d = Relu(c)
        [three] e = MatMul(d, w)  f = Relu(e)  [four] y = MatMul(f, z) }"""
    weights = {name: normal(64, 64, scale=0.2) for name in "uvwz"} | changed
    return write_model(folder / "m.onnx", model_with(text, **weights))


def cancelling(folder):
    """Layer two adds a large common part, and layer three takes differences."""
    differences = np.eye(64, dtype=np.float32) - np.roll(np.eye(64, dtype=np.float32), 1, 0)
    return layers(folder, v=normal(64, 64, scale=0.2) + 40, w=differences)


def sample_flag(folder, x, name="x"):
    path = folder / f"sample_{len(x)}.npy"
    np.save(path, x)
    return f"--sample={name}={path}"


def account(path, folder, *flags):
    """The names of the nodes that keep something in fp32, and what the terminal says."""
    report = folder / "report.json"
    flags = ["--precision=fp16", "--target=gpu", "--input-shape=x:64,64", *flags]
    done = foldc("compile", path, "-o", folder / "out", "--report", report, *flags)
    content = json.loads(report.read_text())
    kept = content["precision"].get("kept", [])
    return {content["before"]["nodes"][n]["name"] for k in kept for n in k["nodes"]}, done.stdout


def test_plain_layers_are_all_halves_with_and_without_samples(tmp_path):
    path = layers(tmp_path)
    for flags in ([], [sample_flag(tmp_path, normal(9, 64))]):
        nodes, text = account(path, tmp_path, *flags)
        assert not nodes
        assert "0 of 7 float values stay fp32" in text


def test_samples_find_the_layers_that_cancel(tmp_path):
    path, x = cancelling(tmp_path), normal(64, 64)
    expected, flags = reference(path, {"x": x}), ["--precision=fp16", "--target=gpu"]
    [plain] = foldc_run(path, {"x": x}, tmp_path, *flags)
    assert mismatch(plain, expected[0], REDUCED_PRECISION)
    sample = sample_flag(tmp_path, x)
    assert_matches(foldc_run(path, {"x": x}, tmp_path, *flags, sample), expected, REDUCED_PRECISION)
    nodes, text = account(path, tmp_path, sample)
    assert {"two", "three"} <= nodes
    assert not {"one", "four"} & nodes
    assert "in the samples" in text


def test_any_sample_shows_an_overflow(tmp_path):
    path, loud = layers(tmp_path), normal(5, 64, scale=1e5)
    samples = [sample_flag(tmp_path, x) for x in (normal(3, 64), loud)]
    foldc("optimize", path, "-o", tmp_path / "half.onnx", "--dtype=fp16", *samples)
    got = foldc_run(tmp_path / "half.onnx", {"x": loud}, tmp_path, "--device=cpu")
    assert_matches(got, reference(path, {"x": loud}), REDUCED_PRECISION)


def test_a_tighter_tolerance_is_met(tmp_path):
    path, x = layers(tmp_path), normal(64, 64)
    flags = ["--precision=fp16", "--target=gpu", sample_flag(tmp_path, x), "--tolerance=4e-4"]
    assert_matches(foldc_run(path, {"x": x}, tmp_path, *flags), reference(path, {"x": x}), 4e-4)


def test_nodes_are_kept_by_hand(tmp_path):
    path, x = cancelling(tmp_path), normal(64, 64)
    flags = ["--precision=fp16", "--target=gpu", "--keep-fp32=t[w]*"]
    got = foldc_run(path, {"x": x}, tmp_path, *flags)
    assert_matches(got, reference(path, {"x": x}), REDUCED_PRECISION)
    assert account(path, tmp_path, "--keep-fp32=e")[0] == {"three"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--keep-fp32=nobody*"], "matches no node"),
        (["--sample=z=x.npy"], '"z=x.npy"'),
    ],
)
def test_a_mistaken_request_is_refused(flags, words, tmp_path):
    done = foldc("optimize", layers(tmp_path), "--dtype=fp16", *flags, status=2)
    assert words in done.stderr


def test_verify_doubts_made_up_inputs(tmp_path):
    path = layers(tmp_path)
    assert "made-up inputs" in foldc("verify", path, "--precision=fp16").stderr
    sample = sample_flag(tmp_path, normal(1, 64))
    assert "made-up inputs" not in foldc("verify", path, "--precision=fp16", sample).stderr


def port_types(model):
    return {port.type.tensor_type.elem_type for port in [*model.graph.input, *model.graph.output]}


@pytest.mark.parametrize(("flags", "ports"), [([], FLOAT), (["--convert-io"], HALF)])
def test_conversion_there_and_back(flags, ports, tmp_path):
    path, x = layers(tmp_path), normal(4, 64)
    half, back = tmp_path / "half.onnx", tmp_path / "back.onnx"
    foldc("optimize", path, "-o", half, "--dtype=fp16", "--check", *flags)
    foldc("optimize", half, "-o", back, "--dtype=fp32", "--check", *flags)
    for file, weights, expected_ports in ((half, HALF, ports), (back, FLOAT, FLOAT)):
        model = onnx.load(file)
        onnx.checker.check_model(model, full_check=True)
        assert {tensor.data_type for tensor in model.graph.initializer} == {weights}
        assert port_types(model) == {expected_ports}
    assert "Cast" not in {node.op_type for node in onnx.load(back).graph.node}
    assert_matches(reference(back, {"x": x}), reference(path, {"x": x}), 3e-3)


def test_embeddings_are_halved_before_an_exact_norm(tmp_path):
    text = """g (int64[4] ids) => (float[4,256] y) {
        e = Gather(table, ids)  y = LpNormalization(e) }"""
    path = write_model(tmp_path / "m.onnx", model_with(text, table=normal(4096, 256)))
    half, feed = tmp_path / "half.onnx", {"ids": np.array([0, 7, 4095, 7])}
    foldc("optimize", path, "-o", half, "--dtype=fp16")
    assert half.stat().st_size < 0.51 * path.stat().st_size
    assert_matches(reference(half, feed), reference(path, feed), 1e-3)


def test_subgraphs_are_converted(tmp_path):
    text = """g (float[4,64] x, int64 n, bool c) => (float[4,64] y) {
        a = MatMul(x, u)
        y = Loop(n, c, a) <body = b (int64 i, bool go, float[4,64] h)
            => (bool more, float[4,64] r) {
            more = Identity(go)  m = MatMul(h, u)  s = Add(m, a)  r = Tanh(s) }> }"""
    path = write_model(tmp_path / "m.onnx", model_with(text, u=normal(64, 64, scale=0.1)))
    feed = {"x": normal(4, 64), "n": np.array(3), "c": np.array(True)}
    for dtype, source, result in (("fp16", "m", "half"), ("fp32", "half", "back")):
        output = tmp_path / f"{result}.onnx"
        foldc("optimize", tmp_path / f"{source}.onnx", "-o", output, "--dtype", dtype)
        onnx.checker.check_model(output, full_check=True)
        assert_matches(reference(output, feed), reference(path, feed), 3e-3)
    assert (tmp_path / "half.onnx").stat().st_size < 0.6 * path.stat().st_size
