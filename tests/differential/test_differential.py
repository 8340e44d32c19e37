from contextlib import closing

import onnx
import pytest
from differential import run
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


@pytest.mark.parametrize(
    ("count", "opencl"),
    [
        (800, False),
        (12, True),
        pytest.param(100_000, False, marks=pytest.mark.slow),
        pytest.param(3000, True, marks=pytest.mark.slow),
    ],
)
def test_random_graphs_match_onnx_runtime(count, opencl):
    with closing(Subject()) as subject:
        counts, reports = run(range(count), subject, opencl)
    assert not reports
    assert counts["matched"] >= (0.6 if opencl else 0.95) * count


@pytest.mark.parametrize(
    ("faulty", "op"), [(FaultyRewrite, "AveragePool"), (FaultyKernel, "Floor")]
)
def test_a_planted_fault_is_found_and_shrunk(faulty, op):
    with closing(faulty()) as subject:
        _, [report] = run(range(2000), subject, most_failures=1)
    nodes = [line for line in report.splitlines() if line.startswith("   v")]
    assert op in report
    assert len([line for line in nodes if "Constant" not in line]) <= 2
