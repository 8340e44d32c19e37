"""Transformers, recurrent, quantised and half models against ONNX Runtime, on every path."""

import numpy as np
import pytest
from harness import (
    FP32,
    QUANTISED,
    REDUCED_PRECISION,
    assert_matches,
    corpus_model,
    foldc,
    foldc_run,
    reference,
)
from runners import build_runner, run_runner

TOLERANCES = {
    "antispoof_dynquant": QUANTISED,
    "basic_pitch": 2e-3,  # ONNX Runtime differs from itself by 5e-4 here.
    "classifier_qlinear": QUANTISED,
    "squeezenet_fp16": REDUCED_PRECISION,
}
QUICK = ["dtln_stage1"]
SLOW = [
    *TOLERANCES,
    "bert_base",
    "bert_base_dynamo",
    "efficientnet_b0",
    "fns_candy",
    "gpt2",
    "gpt2_dynamo",
    "gtcrn_stream",
    "magika_v3_3",
    "mobilenet_v3_small",
    "resnet18_dynamo",
    "silero_vad",
    "swin_t",
    "swin_t_dynamo",
    "vit_b_16",
    "vittrack",
]


@pytest.mark.parametrize("name", QUICK + [pytest.param(n, marks=pytest.mark.slow) for n in SLOW])
@pytest.mark.parametrize("path", ["cpu", "opencl", "runner"])
def test_a_model_matches(name, path, tmp_path):
    model = corpus_model(name)
    feed = model.inputs()
    if name == "magika_v3_3":
        # On bytes that hardly vary, ONNX Runtime is itself 1e-4 from the result in double.
        feed["bytes"] = np.random.default_rng(0).integers(32, 127, (1, 2048), np.int32)
    expected = reference(model.path, feed)
    free = {port: value for port, value in feed.items() if port not in model.input_values}
    if path == "runner":
        program = build_runner(model.path, tmp_path / "runner", *model.pin_flags())
        outputs = run_runner(program, free, tmp_path)[1]
    else:
        outputs = foldc_run(model.path, free, tmp_path, "--device", path, *model.pin_flags())
    assert_matches(outputs, expected, TOLERANCES.get(name, FP32))


@pytest.mark.slow
def test_a_statically_quantised_network_matches_and_keeps_its_weights_narrow(tmp_path):
    # ONNX Runtime's quantiser needs SymPy, which the environment does not bring.
    quantization = pytest.importorskip("onnxruntime.quantization", exc_type=ImportError)
    model = corpus_model("googlenet")

    class Calibration(quantization.CalibrationDataReader):
        feeds = (model.inputs(seed) for seed in (1, 2))

        def get_next(self):
            return next(self.feeds, None)

    path = tmp_path / "quantised.onnx"
    quantization.quantize_static(model.path, path, Calibration(), per_channel=True)
    feed = model.inputs()
    expected = reference(path, feed)
    for device in ("cpu", "opencl"):
        assert_matches(foldc_run(path, feed, tmp_path, "--device", device), expected, QUANTISED)
    foldc("compile", path, "-o", tmp_path / "out", "--weights=file", *model.pin_flags())
    assert (tmp_path / "out/quantised.weights").stat().st_size < 1.1 * path.stat().st_size
