"""Each fusion, on every kind of schedule: how many kernels are left, and that they are right."""

import json
import re

import numpy as np
import onnx
import pytest
from harness import (
    FP32,
    REDUCED_PRECISION,
    assert_matches,
    foldc,
    foldc_run,
    input_flags,
    parse_model,
    random_inputs,
    read_outputs,
    reference,
    write_model,
)
from networks import write_network

pytestmark = pytest.mark.portable

# A name: how many launches are left, and a graph. Inputs that start with w become weights.
GRAPHS = {
    "residual": (
        2,
        """g (float[2,8,9,7] x, float[24,8,3,3] w1, float[24] wb, float[8,24,1,1] w2)
           => (float[2,8,9,7] y) {
             a = Conv<pads=[1,1,1,1]>(x, w1, wb)  s = Sigmoid(a)  b = Mul(a, s)
             c = Conv(b, w2)  d = Add(c, x)  y = Relu(d) }""",
    ),
    "growing_concats": (
        4,
        """g (float[1,3,12,12] x, float[16,3,3,3] w0, float[8,16,1,1] w1, float[8,24,1,1] w2,
              float[24,1,1] wf) => (float[1,32,1,1] y) {
             a = Conv<strides=[2,2]>(x, w0)  b = Conv(a, w1)  ab = Concat<axis=1>(a, b)
             m = Mul(ab, wf)  r = Relu(m)  c = Conv(r, w2)  abc = Concat<axis=1>(a, b, c)
             y = GlobalAveragePool(abc) }""",
    ),
    "siblings": (
        2,
        """g (float[1,8,6,6] x, float[8,8,1,1] w1, float[16,8,1,1] w2, float[16,1,3,3] w3)
           => (float[1,24,6,6] y) {
             a = Conv(x, w1)  b = Conv(x, w2)  ra = Relu(a)  rb = Tanh(b)
             c = Conv<group=16, pads=[1,1,1,1]>(rb, w3)  y = Concat<axis=1>(ra, c) }""",
    ),
    "upsampling": (
        2,
        """g (float[1,6,5,4] x, float[6,6,3,3] w1, float[12,3,2,2] w2) => (float[1,3,20,16] y) {
             a = ConvTranspose<group=2, strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>(x, w1)
             y = ConvTranspose<strides=[2,2]>(a, w2) }""",
    ),
    "attention": (
        3,
        """g (float[1,70,48] x, float[1,1,1,70] mask, float[48,48] wq, float[48,48] wk,
              float[48,48] wv, float[48] wg) => (float[1,70,48] y)
           <int64[4] heads = {1,70,2,24}, int64[3] flat = {1,70,48}, float scale = {0.2}> {
             q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)
             q4 = Reshape(q, heads)  k4 = Reshape(k, heads)  v4 = Reshape(v, heads)
             qt = Transpose<perm=[0,2,1,3]>(q4)  kt = Transpose<perm=[0,2,3,1]>(k4)
             vt = Transpose<perm=[0,2,1,3]>(v4)
             p = MatMul(qt, kt)  s = Mul(p, scale)  m = Add(s, mask)  a = Softmax(m)
             o = MatMul(a, vt)  ot = Transpose<perm=[0,2,1,3]>(o)  r = Reshape(ot, flat)
             sum = Add(r, x)  y = LayerNormalization(sum, wg) }""",
    ),
}
IMAGE_NETWORKS = ["squeezenet", "googlenet", "shufflenet", "unet"]
SCHEDULES = [
    ("cpu", "fp32", "buffer"),
    ("gpu", "fp32", "buffer"),
    ("gpu", "fp16", "image"),
    ("nvidia", "tf32", "buffer"),
    pytest.param("nvidia", "fp16", "image", marks=pytest.mark.slow),
    ("nvidia", "fp16", "buffer"),
    ("hopper", "fp16", "buffer"),
    pytest.param("hopper", "tf32", "buffer", marks=pytest.mark.slow),
]


def with_weights(text):
    model = parse_model(text)
    values = random_inputs(model, seed=1)
    for port in [port for port in model.graph.input if port.name.startswith("w")]:
        weight = onnx.numpy_helper.from_array(values[port.name] * np.float32(0.2), port.name)
        model.graph.initializer.append(weight)
        model.graph.input.remove(port)
    return model


@pytest.mark.parametrize(("target", "precision", "storage"), SCHEDULES)
@pytest.mark.parametrize("name", GRAPHS)
def test_fused_kernels_match(tmp_path, name, target, precision, storage):
    launches, text = GRAPHS[name]
    model = write_model(tmp_path / "model.onnx", with_weights(text))
    feed = random_inputs(model)
    if "mask" in feed:  # As exporters write it: far beyond a half's range.
        feed["mask"] = np.where(feed["mask"] > 0, 0, np.finfo(np.float32).min).astype(np.float32)
    flags = ["--target", target, "--precision", precision, "--storage", storage, "--no-cache"]
    # Else one work-group would run all of so small a graph, and none of the GEMM kernels.
    flags += ["--skip-pass=share_launches", "--skip-pass=merge_tiny_launches"]
    inputs = input_flags(feed, tmp_path)
    done = foldc("bench", model, *inputs, *flags, "--runs=1", "--json", "-o", tmp_path)
    tolerance = FP32 if precision == "fp32" else REDUCED_PRECISION
    assert_matches(read_outputs(tmp_path), reference(model, feed), tolerance)
    if storage == "buffer":
        assert json.loads(done.stdout)["launches"] == launches


@pytest.mark.slow
@pytest.mark.parametrize("name", IMAGE_NETWORKS)
def test_networks_run_on_half_images(tmp_path, name):
    model = write_network(name, tmp_path)
    feed = random_inputs(model)
    flags = ["--storage=image", "--precision=fp16", "--no-cache"]
    got = foldc_run(model, feed, tmp_path, *flags)
    assert_matches(got, reference(model, feed), REDUCED_PRECISION)


def plan_of(name, folder, *flags):
    report = foldc("inspect", write_network(name, folder), "--format=json", *flags).stdout
    return json.loads(report)["plan"]


@pytest.mark.parametrize("name", ["squeezenet", "googlenet", "densenet121", "unet"])
def test_producers_write_their_concats(tmp_path, name):
    labels = [step["label"] for step in plan_of(name, tmp_path, "--target=gpu")["steps"]]
    assert labels
    assert not [label for label in labels if "Concat" in label]


@pytest.mark.parametrize(("name", "most"), [("resnet50", 60), ("densenet121", 135)])
def test_networks_launch_few_kernels(tmp_path, name, most):
    assert 0 < len(plan_of(name, tmp_path, "--target=cpu")["steps"]) <= most


@pytest.mark.parametrize("name", ["resnet50", "googlenet", "densenet121", "unet", "shufflenet"])
def test_activation_memory_is_near_what_is_live(tmp_path, name):
    plan = plan_of(name, tmp_path, "--target=gpu")
    live = max(int(step["live_bytes"]) for step in plan["steps"])
    assert live <= int(plan["scratch_bytes"]) <= 1.1 * live


@pytest.mark.parametrize("name", IMAGE_NETWORKS)
def test_no_buffer_lies_between_image_layers(tmp_path, name):
    plan = plan_of(name, tmp_path, "--target=gpu", "--storage=image", "--precision=fp16")
    # A temporary in a buffer would be written through a pointer with an offset.
    parameters = re.findall(r"define TASK_PARAMS .*", "".join(plan["sources"]))
    assert any("WRITE_ONLY" in line for line in parameters)
    assert any(re.search(r"global const uchar\* \w+, uint offset", line) for line in parameters)
    assert not [line for line in parameters if re.search(r"global uchar\* \w+, uint offset", line)]
