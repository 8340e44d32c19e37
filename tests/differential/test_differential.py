from contextlib import closing

import harness
import numpy as np
import onnx
import pytest
from builder import ROUNDED, RUNS, Case
from compare import excuse_for
from differential import run
from misfits import crashes
from subject import Subject


def planted(model, change):
    faulty = onnx.ModelProto.FromString(model.SerializeToString())
    for node in faulty.graph.node:
        change(node)
    return faulty


class FaultyRewrite(Subject):
    """Forgets that padding which moves into an average must be counted."""

    def optimize(self, proto):
        def change(node):
            for attribute in node.attribute:
                if attribute.name == "count_include_pad":
                    attribute.i = 0

        optimized = onnx.ModelProto.FromString(super().optimize(proto))
        return planted(optimized, change).SerializeToString()


class FaultyKernel(Subject):
    """Rounds up where it should round down."""

    def evaluate(self, model, feed, command=b"evaluate"):
        def change(node):
            if node.op_type == "Floor":
                node.op_type = "Ceil"

        return super().evaluate(planted(model, change), feed, command)


class InexactKernel(Subject):
    """Has a slope that is 1% too steep."""

    def evaluate(self, model, feed, command=b"evaluate"):
        def change(node):
            if node.op_type == "LeakyRelu":
                node.attribute.append(onnx.helper.make_attribute("alpha", 0.0101))

        return super().evaluate(planted(model, change), feed, command)


@pytest.mark.parametrize(
    ("count", "opencl"),
    [
        (800, False),
        (40, True),
        pytest.param(100_000, False, marks=pytest.mark.slow),
        pytest.param(3000, True, marks=pytest.mark.slow),
    ],
)
def test_random_graphs_match_onnx_runtime(count, opencl):
    with closing(Subject()) as subject:
        counts, reports = run(range(count), subject, opencl)
    assert not reports
    assert counts["matched"] >= 0.95 * count


@pytest.mark.parametrize(
    ("faulty", "op"),
    [(FaultyRewrite, "AveragePool"), (FaultyKernel, "Floor"), (InexactKernel, "LeakyRelu")],
)
def test_a_planted_fault_is_found_and_shrunk(faulty, op):
    with closing(faulty()) as subject:
        _, [report] = run(range(2000), subject, most_failures=1)
    nodes = [line for line in report.splitlines() if line.startswith("   v")]
    assert op in report
    assert len([line for line in nodes if "Constant" not in line]) <= 2


@pytest.mark.parametrize("count", [3000, pytest.param(300_000, marks=pytest.mark.slow)])
def test_no_misfit_crashes_the_optimiser(count):
    assert not list(crashes(range(count)))


LOWEST = np.finfo(np.float32).min


@pytest.mark.parametrize(
    ("x", "got", "excuse"),
    [
        ([1000, -1000], 1e-4, "ill-conditioned"),
        ([1000, -1000], 0.1, None),
        ([1, 1], 1.001, None),
        ([1, 1], np.nan, None),
        ([LOWEST, LOWEST], LOWEST, "overflowing"),
        ([LOWEST / 4, LOWEST / 4], -np.inf, None),
    ],
)
def test_only_what_rounding_explains_is_excused(x, got, excuse):
    model = harness.parse_model("g (float[1,1,2] x) => (float[1,1,1] y) {y = GlobalAveragePool(x)}")
    case = Case(model, [{"x": np.float32([[x]])}] * len(RUNS), {"y": ROUNDED})
    [want] = harness.reference(model, case.feeds[0])
    assert excuse_for(case, 0, 0, np.float32([[[got]]]), want) == excuse
