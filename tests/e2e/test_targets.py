"""Every family of GPU's schedule, on a device with the least that such GPUs offer."""

import json

import pytest
from harness import (
    assert_matches,
    foldc,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    run,
    write_model,
)
from runners import with_weights

SMALL_DEVICE = {"POCL_MAX_WORK_GROUP_SIZE": 64, "POCL_CPU_LOCAL_MEM_SIZE": 16384}
NETWORK = """g (float[1,16,40,40] x) => (float[1,10] y) <int64[3] tokens = {1,48,400}> {
    a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w)  r = Relu(a)
    d = Conv<group=48, pads=[1,1,1,1]>(r, depthwise)  f = Reshape(d, tokens)
    t = Transpose<perm=[0,2,1]>(f)  n = LayerNormalization(t, gain)
    s = MatMul(n, f)  p = Softmax(s)  o = MatMul(p, n)
    m = ReduceMean<axes=[1], keepdims=0>(o)  y = MatMul(m, head) }"""


@pytest.fixture
def network(tmp_path):
    weights = {"w": (48, 16, 3, 3), "depthwise": (48, 1, 3, 3), "gain": (48,), "head": (48, 10)}
    return write_model(tmp_path / "net.onnx", with_weights(NETWORK, **weights))


@pytest.mark.parametrize(
    "target",
    [
        "mali",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("gpu", "adreno", "intel", "amd")),
    ],
)
def test_a_family_runs_its_own_schedule(network, tmp_path, target):
    feed = random_inputs(network)
    flags = [*input_flags(feed, tmp_path), f"--target={target}", "--runs=1", "-o", tmp_path]
    env = {} if target in ("intel", "amd") else SMALL_DEVICE
    report = json.loads(foldc("bench", network, *flags, "--json", env=env).stdout)
    assert report["target"] == target
    assert report["storage"] == ("image" if target in ("adreno", "mali") else "buffer")
    assert_matches(read_outputs(tmp_path), reference(network, feed))


@pytest.mark.slow
def test_a_gpu_runner_stays_a_gpu_runner_on_a_small_device(network, tmp_path):
    foldc("compile", network, "--target=gpu", "-o", tmp_path / "runner", "--build")
    feed = random_inputs(network)
    flags = [*input_flags(feed, tmp_path), "-o", tmp_path]
    assert "gpu schedule" in run(tmp_path / "runner/net_runner", *flags, env=SMALL_DEVICE).stdout
    assert_matches(read_outputs(tmp_path), reference(network, feed))


def test_a_choice_for_any_gpu_holds_for_a_family(tmp_path):
    text = "g (float[90,200] a, float[200,24] b) => (float[90,24] y) { y = MatMul(a, b) }"
    model = write_model(tmp_path / "m.onnx", text)
    choice = {"key": "gpu gemm b1 m90 n24 k200 run8 out4", "variant": "128x16x8 each 4x4 slices 1"}
    (tmp_path / "t.json").write_text(json.dumps({"version": 1, "choices": [choice]}))
    for target in ("gpu", "amd"):
        flags = [f"--target={target}", "--tuning", tmp_path / "t.json", "--format=json"]
        (step,) = json.loads(foldc("inspect", model, *flags).stdout)["plan"]["steps"]
        assert choice["variant"] in step["label"]
