"""Other OpenCL implementations, processors and systems. ./dev test --devices runs them all."""

import math

import numpy as np
import pytest
from harness import (
    FOLDC,
    ROOT,
    assert_matches,
    foldc,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    required_program,
    run,
    write_model,
)
from runners import OPENCL_HEADERS, STRICT, small_network, with_weights

DEVICES = ROOT / "build/devices"
TOOLS = ROOT / "tools/device_tools.sh"
INTEL = DEVICES / "intel"
ON_INTEL = {"OCL_ICD_VENDORS": INTEL / "etc/OpenCL/vendors"}
# Sub-groups sum its rows, and where the device has them, dot products multiply its bytes.
# The last product is a GEMV.
NETWORK = """g (float[n,8,12,12] x) => (float[n,16,12,12] y, int32[n,16,12,12] z, float[n,96] t)
    <float scale = {0.05}, uint8 zero = {99}> {
    c = Conv<pads=[1,1,1,1]>(x, w)  i = InstanceNormalization(c, gain, gain)  y = Conv(i, v)
    q = QuantizeLinear(x, scale, zero)  k = QuantizeLinear(w, scale, zero)
    z = ConvInteger<pads=[1,1,1,1]>(q, k, zero, zero)
    f = Flatten(y)  t = MatMul(f, u) }"""


def on(name, *command):
    if not (DEVICES / name / "foldc").exists():
        pytest.skip(f"{TOOLS} install {name} has not run")
    return run(TOOLS, "run", name, *command)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("intel", "--target=intel --precision=fp16 --half-arithmetic"),
        ("rusticl", "--target=mali --precision=fp16"),
        *(
            pytest.param(name, flags, marks=pytest.mark.devices)
            for name in ("intel", "rusticl")
            for target in ("cpu", "gpu", "adreno", "mali", "intel", "amd")
            for flags in (f"--target={target}", f"--target={target} --dim=n=1:2:4")
        ),
    ],
)
def test_another_opencl_matches_onnx_runtime(tmp_path, name, flags):
    assert name in on(name, FOLDC, "devices").stdout.lower()
    network = with_weights(NETWORK, w=(16, 8, 3, 3), gain=(16,), v=(16, 16, 1, 1), u=(2304, 96))
    model = write_model(tmp_path / "net.onnx", network)
    feed = random_inputs(model, {"x": [3, 8, 12, 12]})
    done = on(
        name, FOLDC, "run", model, *input_flags(feed, tmp_path), *flags.split(), "-o", tmp_path
    )
    assert "failed" not in done.stderr
    assert_matches(
        read_outputs(tmp_path), reference(model, feed), 2e-2 if "fp16" in flags else 1e-4
    )


@pytest.mark.devices
def test_a_runner_for_arm_runs_and_tunes_itself_under_qemu(tmp_path):
    model = write_model(tmp_path / "net.onnx", small_network())
    flags = ["--target=mali", "--input-shape=2,8,12,12", "--tuner", "--tuner-rounds=1"]
    foldc("compile", model, "-o", tmp_path, *flags)
    flags = ["-std=c++17", *STRICT, *OPENCL_HEADERS, "-DFOLDC_LOAD_OPENCL", "-fno-exceptions"]
    compiler = required_program("aarch64-linux-gnu-g++")
    run(compiler, *flags, "net.cc", "main.cc", "-o", "net", cwd=tmp_path)
    feed = random_inputs(model, {"x": [2, 8, 12, 12]})
    on("arm64", tmp_path / "net", *input_flags(feed, tmp_path), "-o", tmp_path)
    assert_matches(read_outputs(tmp_path), reference(model, feed))
    tuning = tmp_path / "tuning.json"
    assert "matches its reference" in on("arm64", tmp_path / "net", "--tune", tuning).stdout
    assert "mali" in tuning.read_text()


@pytest.mark.devices
def test_a_windows_runner_with_included_weights_runs_under_wine(tmp_path):
    text = "g (float[n,1500] x) => (float[n,1500] y) { y = MatMul(x, w) }"
    model = write_model(tmp_path / "wide.onnx", with_weights(text, w=(1500, 1500)))
    foldc("compile", model, "-o", tmp_path, "--weights=embed", "--target=cpu")
    compiler = required_program("x86_64-w64-mingw32-g++-posix")
    flags = ["-std=c++17", *STRICT, *OPENCL_HEADERS, "-DFOLDC_LOAD_OPENCL", "-static"]
    run(compiler, *flags, "wide.cc", "main.cc", "-o", "wide.exe", cwd=tmp_path)
    (tmp_path / "wide.cc.weights").unlink()
    env = ON_INTEL | {"LD_LIBRARY_PATH": INTEL / "lib", "WINEPREFIX": ROOT / "build/wine"}
    feed = random_inputs(model, {"x": [5, 1500]})
    inputs = input_flags(feed, tmp_path)
    run(required_program("wine"), "wide.exe", *inputs, "-o", ".", env=env, cwd=tmp_path)
    assert_matches(read_outputs(tmp_path), reference(model, feed))


def test_gelu_keeps_its_accuracy_away_from_pocl(tmp_path):
    text = "g (float[n] x) => (float[n] y) { y = Gelu(x) }"
    model = write_model(tmp_path / "gelu.onnx", text, 20)
    x = np.append(np.linspace(-12, 12, 4001), [1e-30, 1e30, -1e30, np.inf, np.nan]).astype("f4")
    on("intel", FOLDC, "run", model, *input_flags({"x": x}, tmp_path), "-o", tmp_path)
    exact = x * np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in x.tolist()])
    np.testing.assert_allclose(read_outputs(tmp_path)[0], exact, rtol=2e-6, atol=1e-6)
