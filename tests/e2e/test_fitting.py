"""A schedule gives up only what the device lacks, a kernel at a time, and says so."""

import json

import numpy as np
import pytest
from harness import (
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
from runners import build_faulty_opencl, with_weights
from sessions import python

NETWORK = """g (float[1,16,40,40] x) => (float[1,48,20,20] y) {
    a = Conv<pads=[1,1,1,1]>(x, u)  r = Relu(a)
    b = Conv<pads=[1,1,1,1], strides=[2,2]>(r, v)  c = Conv(b, w)  s = Add(b, c)
    d = Conv(s, w)  y = Softmax<axis=1>(d) }"""
WEIGHTS = {"u": (64, 16, 3, 3), "v": (48, 64, 3, 3), "w": (48, 48, 1, 1)}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    return build_faulty_opencl(tmp_path_factory.mktemp("faulty"))


@pytest.fixture
def bench(faulty, tmp_path):
    """Runs a model on a device with faults, checks the result, and returns report and notes."""

    def run(model, faults, *flags, feed=None, tolerance=1e-4, compiled_for=None, **env):
        path = write_model(tmp_path / "m.onnx", model)
        feed = feed or random_inputs(path)
        env |= {"LD_PRELOAD": faulty, "OPENCL_FAULTS": faults}
        flags = [*input_flags(feed, tmp_path), *flags, "--runs=1", "--json", "-o", tmp_path]
        stored = tmp_path / "m.foldc"
        if compiled_for:  # Without a look at the device.
            foldc("compile", path, f"--target={compiled_for}", "-o", stored)
        done = foldc("bench", stored if compiled_for else path, *flags, env=env)
        assert_matches(read_outputs(tmp_path), reference(path, feed), tolerance)
        return json.loads(done.stdout), done.stderr

    return run


def test_a_refused_work_group_changes_only_its_kernel(bench):
    report, notes = bench(with_weights(NETWORK, **WEIGHTS), "is_gpu mali_kernels", "--target=gpu")
    assert report["target"] == "gpu"
    assert "runs as a smaller kernel" in notes
    assert "allows 64" in notes
    assert "falling back" not in notes


@pytest.mark.parametrize(
    ("fault", "cause", "storage"),
    [
        ("no_images", "the device has no images", "buffer"),
        ("one_image", "images in one kernel", "image"),
        pytest.param("narrow_images", "300 texels", "image", marks=pytest.mark.slow),
    ],
)
def test_a_buffer_takes_the_place_of_an_image(bench, fault, cause, storage):
    report, notes = bench(with_weights(NETWORK, **WEIGHTS), fault, compiled_for="mali")
    assert (report["target"], report["storage"]) == ("mali", storage)
    assert "takes a buffer for an image" in notes
    assert cause in notes


def test_floats_stand_in_for_doubles_that_only_kernels_see(bench):
    text = """g (int32[6] n, float[6] e) => (int32[6] p, int32[1] r) {
        p = Pow(n, e)  r = ReduceL2(n) }"""
    feed = {"n": np.array([2, 3, 7, 10, 9, 5], "i4"), "e": np.array([10, 15, 2, 9, 1, 0], "f4")}
    assert "lacks cl_khr_fp64" in bench(text, "no_extensions", feed=feed)[1]


@pytest.mark.parametrize(
    ("kind", "fault", "cause"),
    [("double", "no_extensions", "cl_khr_fp64"), ("int64", "embedded", "cles_khr_int64")],
)
def test_a_port_of_a_type_that_the_device_lacks_is_refused(faulty, tmp_path, kind, fault, cause):
    text = f"g ({kind}[5] x) => ({kind}[5] y) {{ y = Mul(x, x) }}"
    env = {"LD_PRELOAD": faulty, "OPENCL_FAULTS": fault}
    done = foldc("bench", write_model(tmp_path / "m.onnx", text), env=env, status=1)
    assert cause in done.stderr


def test_the_embedded_profile_runs_floats(bench):
    bench(with_weights(NETWORK, **WEIGHTS), "embedded no_extensions")


def test_a_long_launch_comes_in_parts_on_a_gpu(bench):
    text = "g (float[6000,512] x) => (float[6000,384] y) { y = MatMul(x, w) }"
    bench(with_weights(text, w=(512, 384)), "is_gpu short_launches", "--target=cpu")


@pytest.mark.parametrize("target", ["mali", pytest.param("amd", marks=pytest.mark.slow)])
@pytest.mark.portable
def test_half_arithmetic_keeps_the_promise(tmp_path, target):
    path = write_model(tmp_path / "m.onnx", with_weights(NETWORK, **WEIGHTS))
    feed = random_inputs(path)
    flags = [f"--target={target}", "--precision=fp16", "--half-arithmetic"]
    assert_matches(
        foldc_run(path, feed, tmp_path, *flags), reference(path, feed), REDUCED_PRECISION
    )


@pytest.mark.parametrize("fault", ["", "refuses_recordings"])
def test_an_adreno_replays_repeated_calls(faulty, tmp_path, fault):
    layers = " ".join(f"t{i + 1} = MatMul(t{i}, w{i})" for i in range(5))
    text = f"g (float[n,200] t0) => (float[n,240] t5) {{ {layers} }}"
    weights = {f"w{i}": (200 + 8 * i, 208 + 8 * i) for i in range(5)}
    path = write_model(tmp_path / "m.onnx", with_weights(text, **weights))
    code = """if True:
        import sys, foldc, harness
        session = foldc.InferenceSession(sys.argv[1], cache_dir="")
        for seed, rows in enumerate([9, 9, 9, 20, 9, 20, 20, 70, 9, 9, 9]):
            feed = harness.random_inputs(sys.argv[1], {"t0": [rows, 200]}, seed)
            harness.assert_matches(session.run(None, feed), harness.reference(sys.argv[1], feed))
        """
    log = tmp_path / "calls"
    env = {"LD_PRELOAD": faulty, "OPENCL_FAULTS": f"is_gpu adreno {fault}", "OPENCL_LOG": log}
    python(code, path, env=env)
    assert ("clEnqueueRecordingQCOM" in log.read_text()) == (not fault)
