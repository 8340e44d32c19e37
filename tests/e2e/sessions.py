"""What the tests of foldc.InferenceSession and of the provider share."""

import functools
import sys

import onnx
import onnxruntime
import pytest
from harness import FOLDC, ROOT, run

import foldc

AFFINE = """
g (float[2,3] x, int64[2] shift) => (float[2,2] y, int64[2] moved)
  <float[3,2] w = {1, 2, 3, 4, 5, 6}>
{
  product = MatMul(x, w)
  y = Relu(product)
  moved = Add(shift, shift)
}"""
ANY_SIZE = """
g (float[batch,length,2] x) => (float[batch,length,2] y) <float[2] bias = {1, -1}>
{
  moved = Add(x, bias)
  y = Softmax(moved)
}"""


@pytest.fixture(autouse=True)
def built_program(monkeypatch):
    monkeypatch.setenv("FOLDC_PROGRAM", str(FOLDC))


def python(code, *arguments, env=None, **options):
    """Runs `code` in a new interpreter that has the built foldc."""
    variables = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/e2e", "FOLDC_PROGRAM": FOLDC}
    return run(sys.executable, "-c", code, *arguments, env=variables | (env or {}), **options)


@functools.cache
def provider_devices():
    onnxruntime.register_execution_provider_library(foldc.get_ep_name(), foldc.get_library_path())
    return [each for each in onnxruntime.get_ep_devices() if each.ep_name == foldc.get_ep_name()]


def through_provider(model, *, alone=True, **provider_options):
    """ONNX Runtime's session with foldc's provider; `alone` forbids its own operators."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 2  # Other tests silence the default logger.
    options.add_provider_for_devices(provider_devices(), provider_options)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(alone)))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, enable_fallback=False)
