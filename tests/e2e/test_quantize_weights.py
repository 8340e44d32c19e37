"""--quantize-weights."""

import json
import resource

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, random_inputs, reference, write_model
from networks import minilm, minilm_inputs
from runners import with_weights

WEIGHTS = {"table": (50, 67), "m": (67, 48), "g": (40, 48), "k": (6, 40, 3), "t": (6, 10, 5)}
MODEL = """g (int64[9] ids) => (float[1,10,?] y, float[9,50] tied) <int64[3] s = {1, 40, 9}> {
    rows = Gather(table, ids)  a = MatMul(rows, m)  r = Relu(a)  b = Gemm<transB = 1>(r, g)
    line = Reshape(b, s)  c = Conv(line, k)  y = ConvTranspose(c, t)
    tied = Gemm<transB = 1>(rows, table) }"""
# Of normal numbers, rounded to that many codes.
ERRORS = {"int8": 0.01, "int4": 0.14}


def restored_weights(model):
    """What ONNX Runtime makes of each DequantizeLinear."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    names = [node.output[0] for node in model.graph.node if node.op_type == "DequantizeLinear"]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return dict(zip(names, reference(model, random_inputs(model)), strict=True))


@pytest.mark.parametrize(
    ("flags", "opset"),
    [
        ("int8", 21),
        ("int8 --target-opset=17", 17),
        ("int8 --block-size=0", 13),
        ("int4", 21),
        ("int8 --block-size=16", 21),
        ("int4 --block-size=0", 21),
    ],
)
def test_weights_become_codes_with_the_error_that_the_report_gives(tmp_path, flags, opset):
    model = with_weights(MODEL, 12, **WEIGHTS)
    path, target = write_model(tmp_path / "m.onnx", model), tmp_path / "q.onnx"
    report = tmp_path / "r.json"
    foldc("optimize", path, target, "--report", report, "--quantize-weights", *flags.split())
    onnx.checker.check_model(target, full_check=True)
    result = onnx.load(target)
    assert result.opset_import[0].version == opset
    assert target.stat().st_size < (0.4 if "int8" in flags else 0.3) * path.stat().st_size

    restored = restored_weights(result)
    rows = {row["name"]: row for row in json.loads(report.read_text())["quantized_weights"]}
    assert set(rows) == set(restored) == set(WEIGHTS)
    for tensor in model.graph.initializer[1:]:
        weight = onnx.numpy_helper.to_array(tensor)
        error = np.linalg.norm(restored[tensor.name] - weight) / np.linalg.norm(weight)
        assert error == pytest.approx(rows[tensor.name]["relative_error"], rel=1e-3)
        assert error < ERRORS["int8" if tensor.name == "table" else flags[:4]]
    feed = random_inputs(path)
    assert_matches(foldc_run(target, feed, tmp_path), reference(target, feed))


@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_zeros_stay_and_so_do_weights_that_are_not_finite_or_skipped(tmp_path, dtype):
    text = """g (float16[1,32] x) => (float16[1,32] a, float16[1,32] b, float16[1,32] c) {
        a = MatMul(x, w0)  b = MatMul(x, w1)  [keep] c = MatMul(x, w2) }"""
    model = with_weights(text)
    weights = np.random.default_rng(0).normal(0, 1, (3, 32, 32)).astype("f2")
    weights[0, :, :4], weights[0, :, 4], weights[1, 0, 0] = 0, 1e-7, np.inf
    for index, weight in enumerate(weights):
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, f"w{index}"))
    path = write_model(tmp_path / "m.onnx", model)
    foldc("optimize", path, path, "--quantize-weights", dtype, "--skip-node=keep")
    onnx.checker.check_model(path, full_check=True)
    restored = restored_weights(onnx.load(path))
    assert list(restored) == ["w0"]
    assert np.array_equal(restored["w0"][:, :5], weights[0, :, :5])


def test_a_weight_is_never_in_memory_as_a_whole(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (24 << 20, 24 << 20))

    text = "g (float[1,4096] x) => (float[1,8192] y) { y = MatMul(x, w) }"
    model = with_weights(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((4096, 8192), "f4"), "w"))
    path = write_model(tmp_path / "m.onnx", model)
    foldc("optimize", path, path, "--quantize-weights=int8", preexec_fn=cap)
    assert_matches(
        reference(path, {"x": np.ones((1, 4096), "f4")}), [np.full((1, 8192), 4096, "f4")]
    )


@pytest.mark.slow
def test_sentence_embeddings_keep_their_direction(tmp_path):
    foldc("optimize", minilm(), tmp_path / "q.onnx", "--quantize-weights=int8")
    feed = minilm_inputs(8)
    got, want = (
        (reference(path, feed)[0] * feed["attention_mask"][..., None]).sum(1)
        for path in (tmp_path / "q.onnx", minilm())
    )
    cosines = (got * want).sum(1) / np.linalg.norm(got, axis=1) / np.linalg.norm(want, axis=1)
    assert cosines.min() > 0.999
