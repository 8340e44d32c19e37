"""Compares what foldc makes of a case with what ONNX Runtime computes for the original."""

import harness
import numpy as np
import onnx
import onnxruntime
from builder import ROUNDED
from subject import FaultError

onnxruntime.set_default_logger_severity(4)
OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1
OPTIONS.log_severity_level = 4


class NoReferenceError(Exception):
    """ONNX Runtime cannot run the original, or rounding alone decides its results."""


def run_reference(proto, feeds):
    session = onnxruntime.InferenceSession(proto, OPTIONS, providers=["CPUExecutionProvider"])
    return [session.run(None, feed) for feed in feeds]


def expected_results(case):
    try:
        onnx.checker.check_model(case.model, full_check=True)
        return run_reference(case.model.SerializeToString(), case.feeds)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise NoReferenceError(str(error)) from None


def is_rounding_noise(case, run, index, got, want):
    """Whether the reference itself moves as far when its inputs move by a few rounding steps."""
    generator = np.random.default_rng(0)
    step = case.tolerances[case.model.graph.output[index].name] / 100

    def shaken(array):
        if array.dtype.kind != "f":
            return array
        return np.asarray(array * (1 + step * generator.standard_normal(array.shape)), array.dtype)

    spread = 0
    for _ in range(4):
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        for tensor in model.graph.initializer:
            array = shaken(onnx.numpy_helper.to_array(tensor))
            tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))
        feed = {name: shaken(array) for name, array in case.feeds[run].items()}
        try:
            moved = run_reference(model.SerializeToString(), [feed])[0][index]
            spread = max(spread, np.linalg.norm(moved.astype(float) - want))
        except Exception:  # A shaken scale may no longer fit its Resize.
            continue
    return np.linalg.norm(got.astype(float) - want) <= 2 * spread


def compare(stage, case, run, results, expected):
    if len(results) != len(expected):
        raise FaultError(f"{stage}: {len(results)} outputs, not {len(expected)}")
    for index, (port, got, want) in enumerate(
        zip(case.model.graph.output, results, expected, strict=True)
    ):
        tolerance = case.tolerances[port.name]
        if fault := harness.mismatch(got, want, tolerance):
            comparable = (got.shape, got.dtype) == (
                want.shape,
                want.dtype,
            ) and got.dtype.kind == "f"
            if (
                tolerance >= ROUNDED
                and comparable
                and is_rounding_noise(case, run, index, got, want)
            ):
                raise NoReferenceError("ill-conditioned")
            raise FaultError(f"{stage}: in run {run}, {port.name} {fault}")


def check_optimizer(case, expected, subject):
    optimized = subject.optimize(case.model.SerializeToString())
    try:
        onnx.checker.check_model(optimized, full_check=True)
        results = run_reference(optimized, case.feeds)
    except Exception as error:
        raise FaultError(f"optimizer: its model does not run: {error}") from None
    for run, wanted in enumerate(expected):
        compare("optimizer", case, run, results[run], wanted)
    if subject.optimize(optimized) != optimized:
        raise FaultError("optimizer: a second run changes the model")


def check_on_cpu(case, subject):
    expected = expected_results(case)
    for run, feed in enumerate(case.feeds):
        compare("evaluator", case, run, subject.evaluate(case.model, feed), expected[run])
    check_optimizer(case, expected, subject)
    compare("lowering", case, 0, subject.evaluate_lowered(case.model, case.feeds[0]), expected[0])


def check_on_opencl(case, subject):
    expected = expected_results(case)[0]
    compare("OpenCL", case, 0, subject.run_on_opencl(case.model, case.feeds[0]), expected)
