"""Real networks against ONNX Runtime: on the CPU evaluator, on OpenCL and through their runner."""

import pytest
from harness import assert_matches, corpus_model, foldc_run, reference
from runners import build_runner, run_runner

QUICK = ["subpixel_superres", "ultraface_rfb320"]
SLOW = [
    "densenet121",
    "fastestdet",
    "googlenet",
    "mobilenet_v2",
    "nanodet_m_320",
    "ppocr_v2_cls",
    "ppocr_v3_det",
    "resnet18",
    "resnet50",
    "shufflenet_v2_x1_0",
    "squeezenet1_1",
    "ssd_mobilenet_v1",
    "unet",
    "unfold",
    "yunet_n_dynamic",
]


@pytest.mark.parametrize("name", QUICK + [pytest.param(n, marks=pytest.mark.slow) for n in SLOW])
def test_a_model_matches_on_every_path(name, tmp_path):
    model = corpus_model(name)
    feed = model.inputs()
    expected = reference(model.path, feed)
    assert_matches(foldc_run(model.path, feed, tmp_path, "--device=cpu"), expected)
    assert_matches(foldc_run(model.path, feed, tmp_path), expected)
    program = build_runner(model.path, tmp_path / "runner", *model.pin_flags())
    assert_matches(run_runner(program, feed, tmp_path)[1], expected)
