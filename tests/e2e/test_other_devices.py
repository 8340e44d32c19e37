"""Runners on a second OpenCL implementation and on Windows' libraries: ./dev test --devices."""

import pytest
from harness import (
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

pytestmark = pytest.mark.devices

INTEL = ROOT / "build/intel-opencl"
ON_INTEL = {"OCL_ICD_VENDORS": INTEL / "etc/OpenCL/vendors"}


@pytest.mark.parametrize(
    "flags",
    [["--target=cpu"], ["--target=gpu"], ["--target=gpu", "--storage=image", "--precision=fp16"]],
    ids=" ".join,
)
def test_intel_matches_onnx_runtime(tmp_path, flags):
    assert "Intel(R) OpenCL" in foldc("devices", env=ON_INTEL).stdout
    model = write_model(tmp_path / "net.onnx", small_network())
    feed = random_inputs(model, {"x": [3, 8, 12, 12]})
    for sizes in [[], ["--dim=n=1:2:4"]]:
        inputs = input_flags(feed, tmp_path)
        foldc("run", model, *inputs, *flags, *sizes, "-o", tmp_path, env=ON_INTEL)
        tolerance = 2e-2 if "--precision=fp16" in flags else 1e-4
        assert_matches(read_outputs(tmp_path), reference(model, feed), tolerance=tolerance)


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
