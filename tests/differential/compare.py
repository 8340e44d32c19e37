"""Compares what foldc makes of a case with what ONNX Runtime computes for the original."""

from dataclasses import replace

import harness
import numpy as np
import onnx
from builder import ROUNDED
from reference import NoReferenceError, expected_results, run_reference, shaken_results
from shrink import inner_values, rebuilt
from subject import FaultError


def is_on_the_way(case, run, index, holds):
    """Whether `holds` is true of an element that the reference computes an output from."""
    way = rebuilt(case, case.model.graph.node, [case.model.graph.output[index]])
    inner = [results[run] for results in inner_values(way).values()]
    arrays = [
        array for array in [*inner, *way.feeds[run].values()] if isinstance(array, np.ndarray)
    ]
    return any(holds(array.astype(float)).any() for array in arrays)


def hides_a_nan(case, run, index):
    """What an extremum or an Erf makes of a NaN differs between implementations."""
    return is_on_the_way(case, run, index, np.isnan)


def may_overflow(case, run, index):
    return is_on_the_way(case, run, index, lambda x: np.isfinite(x) & (np.abs(x) > 1e18))


def excuse_for(case, run, index, got, want):
    """Why ONNX Runtime's own result says nothing about `got`, or None."""
    tolerance = case.tolerances[case.model.graph.output[index].name]
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return None
    if case.is_infinite and hides_a_nan(case, run, index):
        return "not a number"
    if tolerance < ROUNDED or got.dtype.kind != "f":
        return None
    got, want = got.astype(float), want.astype(float)
    shaken = [results[index] for results in shaken_results(case, run)]
    # Of finite inputs, whether a result stays so depends on the order of operations.
    finite = np.asarray(np.all(np.isfinite([want, *shaken]), axis=0))
    loses_infinity = case.is_infinite and not np.array_equal(got[~finite], want[~finite])
    if loses_infinity and not may_overflow(case, run, index):
        return None
    if np.isnan(got[finite]).any() and hides_a_nan(case, run, index):
        finite &= ~np.isnan(got)
    if not harness.mismatch(got[finite], want[finite], tolerance):
        return "overflowing"
    spread = max((np.linalg.norm(moved[finite] - want[finite]) for moved in shaken), default=0)
    return "ill-conditioned" if np.linalg.norm(got[finite] - want[finite]) <= 2 * spread else None


def compare(stage, case, run, results, expected):
    """Yields the excuse for each output that differs, and raises at one that has none."""
    if len(results) != len(expected):
        raise FaultError(f"{stage}: {len(results)} outputs, not {len(expected)}")
    for index, (port, got, want) in enumerate(
        zip(case.model.graph.output, results, expected, strict=True)
    ):
        if fault := harness.mismatch(got, want, case.tolerances[port.name]):
            if not (excuse := excuse_for(case, run, index, got, want)):
                raise FaultError(f"{stage}: in run {run}, {port.name} {fault}")
            yield excuse


def check_optimizer(case, expected, subject):
    optimized = subject.optimize(case.model.SerializeToString())
    try:
        onnx.checker.check_model(optimized, full_check=True)
        results = run_reference(optimized, case.feeds)
    except Exception as error:
        raise FaultError(f"optimizer: its model does not run: {error}") from None
    for run, wanted in enumerate(expected):
        yield from compare("optimizer", case, run, results[run], wanted)
    if subject.optimize(optimized) != optimized:
        raise FaultError("optimizer: a second run changes the model")


def with_defaults(case):
    """For a device, an initializer is a constant even if it is an input too."""
    fixed = {tensor.name for tensor in case.model.graph.initializer}
    feeds = [{name: feed[name] for name in feed if name not in fixed} for feed in case.feeds]
    return replace(case, feeds=feeds)


def check_runs(stage, case, run_all):
    expected = expected_results(case)
    for run, results in enumerate(run_all(case.model, case.feeds)):
        yield from compare(stage, case, run, results, expected[run])


def one_by_one(evaluate):
    return lambda model, feeds: [evaluate(model, feed) for feed in feeds]


def check_on_cpu(case, subject):
    yield from check_optimizer(case, expected_results(case), subject)
    if not case.is_seeded:
        yield from check_runs("evaluator", case, one_by_one(subject.evaluate))
        yield from check_runs("lowering", with_defaults(case), one_by_one(subject.evaluate_lowered))


def check_on_opencl(case, subject):
    if case.is_seeded:
        raise NoReferenceError("ONNX Runtime draws other numbers")
    yield from check_runs("OpenCL", with_defaults(case), subject.run_on_opencl)
