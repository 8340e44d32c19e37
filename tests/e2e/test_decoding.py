"""The kernels of one decoded token, on a Llama-shaped model as the GenAI builder writes it."""

import json
import sys

import numpy as np
import pytest
from harness import ROOT, assert_matches, foldc, foldc_run, reference, write_model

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
    model = llama.onnx.load(llama.write(shape(layers), form, folder / str(layers)))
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
