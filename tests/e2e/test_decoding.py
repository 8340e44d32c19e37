"""The kernels of one decoded token, on a Llama-shaped model as the GenAI builder writes it."""

import json
import sys

import numpy as np
import onnx
import pytest
from harness import (
    REDUCED_PRECISION,
    ROOT,
    assert_matches,
    foldc,
    foldc_run,
    parse_model,
    reference,
    write_model,
)

sys.path.append(str(ROOT / "bench/decode"))
import llama

pytestmark = pytest.mark.portable


def shape(layers):
    return llama.Shape(layers, hidden=192, inner=320, heads=4, kv_heads=2, words=100)


def token_after(past, layers):
    random = np.random.default_rng(0)
    caches = {
        f"past_key_values.{layer}.{kind}": random.standard_normal((1, 2, past, llama.HEAD), "f4")
        for layer in range(layers)
        for kind in ("key", "value")
    }
    return caches | {"input_ids": np.array([[7]]), "attention_mask": np.ones((1, past + 1), "q")}


def written(folder, layers, form):
    """ONNX Runtime is told not to round the inputs of 4-bit products."""
    model = onnx.load(llama.write(shape(layers), form, folder / str(layers)))
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    return write_model(folder / f"{layers}.onnx", model)


@pytest.mark.parametrize(
    ("target", "form", "past"),
    [
        ("cpu", "int4", 5),
        ("gpu", "fp32", 70),
        ("gpu", "int4", 1300),
        pytest.param("cpu", "fp32", 1300, marks=pytest.mark.slow),
        pytest.param("mali", "int4", 70, marks=pytest.mark.slow),
    ],
)
def test_a_token_matches(tmp_path, target, form, past):
    path, feed = written(tmp_path, 1, form), token_after(past, 1)
    assert_matches(foldc_run(path, feed, tmp_path, f"--target={target}"), reference(path, feed))


@pytest.mark.parametrize("target", ["cpu", "gpu", "nvidia"])
@pytest.mark.parametrize("form", ["fp32", "int4"])
def test_a_layer_takes_at_most_six_launches(tmp_path, target, form):
    def launches(layers):
        sizes = ["batch_size=1:1:4", "sequence_length=1:1:64", "past_sequence_length=0:100:500"]
        flags = [f"--target={target}", "--state=auto", *(f"--dim={size}" for size in sizes)]
        report = tmp_path / "report.json"
        path = written(tmp_path, layers, form)
        foldc("compile", path, *flags, "-o", tmp_path / "m.foldc", "--report", report)
        steps = json.loads(report.read_text())["plan"]["steps"]
        return sum(int(step["global_size"][0]) > 0 for step in steps if step.get("kernel"))

    assert 0 < launches(4) - launches(2) <= 2 * 6


@pytest.mark.parametrize("dtype", [onnx.TensorProto.INT4, onnx.TensorProto.UINT4])
def test_tensor_cores_expand_a_prompts_weights_from_their_codes(tmp_path, dtype):
    model = parse_model(
        """g (float[19,96] x) => (float[19,21] y) {
            w = DequantizeLinear<axis=1, block_size=32>(codes, scales, zeros)
            y = Gemm<transB=1>(x, w) }""",
        21,
    )
    random = np.random.default_rng(0)
    least = -8 if dtype == onnx.TensorProto.INT4 else 0
    for name, shape in (("codes", (21, 96)), ("zeros", (21, 3))):
        values = random.integers(least, least + 16, shape).ravel()
        model.graph.initializer.append(onnx.helper.make_tensor(name, dtype, shape, values))
    scales = random.uniform(0.01, 1, (21, 3)).astype("f4")
    model.graph.initializer.append(onnx.numpy_helper.from_array(scales, "scales"))
    path = write_model(tmp_path / "m.onnx", model)
    feed = {"x": random.standard_normal((19, 96), "f4")}
    flags = ["--target=nvidia", "--precision=fp16", f"--dump-kernels={tmp_path}/kernels"]
    foldc("compile", path, *flags, "--skip-pass=merge_tiny_launches", "-o", tmp_path / "m.foldc")
    assert any("B_IS_CODES 1" in file.read_text() for file in tmp_path.glob("kernels/*/*.cl"))
    got = foldc_run(tmp_path / "m.foldc", feed, tmp_path)
    assert_matches(got, reference(path, feed), REDUCED_PRECISION)
