"""Chains on a CPU, through their stand-ins: they give the plain steps' results, bit for bit."""

import json

import pytest
from harness import (
    assert_matches,
    foldc,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    write_model,
)
from runners import build_faulty_opencl, with_weights

LAYERS = with_weights(
    """g (float[n,256] x) => (float[n,256] y) {
        a = MatMul(x, u)  r = Relu(a)  b = MatMul(r, v)  s = Add(b, x)
        m = LayerNormalization(s, gain)  c = MatMul(m, w)  y = Softmax(c) }""",
    u=(256, 384),
    v=(384, 256),
    gain=(256,),
    w=(256, 256),
)
RECURRENCE = with_weights(
    """g (float[n,1,32] x) => (float[n,2,1,256] y) {
        y = LSTM<hidden_size=256, direction="bidirectional">(x, w, r) }""",
    w=(2, 1024, 32),
    r=(2, 1024, 256),
)


def bench(path, feed, *flags, **env):
    folder = path.parent
    flags = [*input_flags(feed, folder), *flags, "--target=nvidia", "--runs=2", "--json"]
    env["POCL_WORK_GROUP_METHOD"] = "cbs"  # The default miscompiles barriers in a switch.
    done = foldc("bench", path, *flags, "-o", folder, env=env)
    return json.loads(done.stdout)["launches"], read_outputs(folder), done.stderr


@pytest.mark.parametrize(
    ("model", "shape", "flags"),
    [
        (LAYERS, [40, 256], []),
        (LAYERS, [1, 256], ["--dim=n=1:40:90"]),
        pytest.param(LAYERS, [53, 256], ["--dim=n=1:40:90"], marks=pytest.mark.slow),
        (RECURRENCE, [5, 1, 32], []),
        pytest.param(RECURRENCE, [7, 1, 32], ["--dim=n=1:50:90"], marks=pytest.mark.slow),
    ],
    ids=["layers", "one row", "free rows", "recurrence", "free length"],
)
def test_a_chain_gives_what_its_steps_give(tmp_path, model, shape, flags):
    path = write_model(tmp_path / "m.onnx", model)
    feed = random_inputs(path, {"x": shape})
    steps, plain, _ = bench(path, feed, *flags)
    launches, chained, notes = bench(path, feed, *flags, FOLDC_CHAIN_ANYWHERE=1)
    assert launches < steps
    assert "launch of its own" not in notes
    assert_matches(chained, plain, tolerance=0)
    assert_matches(chained, reference(path, feed))


def test_the_steps_run_where_a_chain_fails(tmp_path):
    path = write_model(tmp_path / "m.onnx", LAYERS)
    feed = random_inputs(path, {"x": [40, 256]})
    env = {"LD_PRELOAD": build_faulty_opencl(tmp_path), "OPENCL_FAULTS": "first_launch"}
    _, outputs, notes = bench(path, feed, FOLDC_CHAIN_ANYWHERE=1, **env)
    assert "each step is a launch of its own" in notes
    assert_matches(outputs, reference(path, feed))
