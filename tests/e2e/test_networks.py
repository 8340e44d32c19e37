"""Whole networks against ONNX Runtime: on the CPU evaluator, on OpenCL and through their runner."""

import pytest
from harness import (
    FP32,
    QUANTISED,
    REDUCED_PRECISION,
    assert_matches,
    foldc_run,
    random_inputs,
    reference,
    shape_flags,
)
from networks import NETWORKS, minilm, minilm_inputs, write_network
from runners import build_runner, run_runner

slow = pytest.mark.slow


def pins(feed):
    return shape_flags({name: value.shape for name, value in feed.items()})


def assert_matches_on_every_path(path, feed, folder, tolerance=FP32):
    expected = reference(path, feed)
    assert_matches(foldc_run(path, feed, folder, "--device=cpu"), expected, tolerance)
    assert_matches(foldc_run(path, feed, folder), expected, tolerance)
    program = build_runner(path, folder / "runner", "--weights=file", *pins(feed))
    assert_matches(run_runner(program, feed, folder)[1], expected, tolerance)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in ("shufflenet", "unet") else slow) for n in NETWORKS]
)
def test_a_convolutional_network_matches(tmp_path, name):
    path = write_network(name, tmp_path)
    assert_matches_on_every_path(path, random_inputs(path), tmp_path)


@pytest.mark.parametrize(
    ("file", "tolerance"),
    [("model.onnx", FP32), pytest.param("model_quantized.onnx", QUANTISED, marks=slow)],
)
def test_a_published_sentence_encoder_matches(tmp_path, file, tolerance):
    assert_matches_on_every_path(minilm(file), minilm_inputs(), tmp_path, tolerance)


@slow
def test_a_published_sentence_encoder_matches_in_half_precision(tmp_path):
    outputs = foldc_run(minilm(), minilm_inputs(), tmp_path, "--precision=fp16")
    assert_matches(outputs, reference(minilm(), minilm_inputs()), REDUCED_PRECISION)


@slow
def test_a_second_start_builds_no_kernel(tmp_path):
    feed = minilm_inputs()
    program = build_runner(minilm(), tmp_path / "runner", *pins(feed))
    cache = {"FOLDC_CACHE_DIR": tmp_path / "cache"}
    first, _ = run_runner(program, feed, tmp_path, env=cache)
    assert " 0 programs built" not in first.stdout + first.stderr
    # Without a cache of its own PoCL would generate machine code again, and say so.
    pocl = {"POCL_CACHE_DIR": tmp_path / "pocl", "POCL_DEBUG": "llvm"}
    second, outputs = run_runner(program, feed, tmp_path, env=cache | pocl)
    assert " 0 programs built" in second.stdout + second.stderr
    assert "llvm_codegen" not in second.stderr
    assert_matches(outputs, reference(minilm(), feed))


@slow
def test_a_statically_quantised_network_matches_and_keeps_its_weights_narrow(tmp_path):
    from onnxruntime import quantization  # Slow to import.

    original = write_network("googlenet", tmp_path)

    class Calibration(quantization.CalibrationDataReader):
        feeds = (random_inputs(original, seed=seed) for seed in (1, 2))

        def get_next(self):
            return next(self.feeds, None)

    path = tmp_path / "quantised.onnx"
    quantization.quantize_static(original, path, Calibration(), per_channel=True)
    assert_matches_on_every_path(path, random_inputs(original), tmp_path, QUANTISED)
    assert (tmp_path / "runner/quantised.weights").stat().st_size < 1.1 * path.stat().st_size
