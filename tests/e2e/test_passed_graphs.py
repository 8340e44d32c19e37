"""Functions that take a graph as an attribute."""

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, parse_model, reference, write_model

HEADER = '<ir_version: 10, opset_import: ["" : 18, "f" : 1]>'
FUNCTION = '<domain: "f", opset_import: ["" : 18, "f" : 1]>'
CHOOSE = f"""{FUNCTION} choose <yes, no> (c) => (r) {{
    r = If<then_branch: graph = @yes, else_branch: graph = @no>(c) }}"""


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_a_passed_graph_reads_what_is_around_the_call(tmp_path, device):
    text = f"""{HEADER} g (float[3] x, bool c) => (float[3] y) {{
        e = Exp(x)
        y = f.unless<body = a () => (float[3] p) <float two = {{2}}> {{ p = Mul(e, two) }}>(c, x) }}
    {FUNCTION} unless <body> (flag, v) => (r) {{
        e = Neg(v)
        r = f.choose<yes = b () => (float[3] q) {{ q = Abs(e) }}, no: graph = @body>(flag) }}
    {CHOOSE}"""
    path = write_model(tmp_path / "m.onnx", text)
    foldc("optimize", path, tmp_path / "o.onnx", env={"FOLDC_VERIFY_IR": 1})
    onnx.checker.check_model(tmp_path / "o.onnx", full_check=True)
    x = np.array([1, -2, 3], "f4")
    for flag, wanted in ((True, np.abs(x)), (False, 2 * np.exp(x))):
        feed = {"x": x, "c": np.array(flag)}
        assert_matches(foldc_run(path, feed, tmp_path, f"--device={device}"), [wanted])
        assert_matches(reference(tmp_path / "o.onnx", feed), [wanted])


def test_a_passed_graph_is_a_loops_body(tmp_path):
    text = f"""{HEADER} g (float[3] x) => (float[3] y) <int64 n = {{3}}> {{
        y = f.repeat<body = a (int64 i, bool go, float[3] v) => (bool on, float[3] w) {{
            on = Identity(go)  w = Mul(v, x) }}>(n, x) }}
    {FUNCTION} repeat <body> (n, v) => (r) {{ r = Loop<body: graph = @body>(n, "", v) }}"""
    x = np.array([1, -2, 3], "f4")
    got = foldc_run(write_model(tmp_path / "m.onnx", text), {"x": x}, tmp_path, "--device=cpu")
    assert_matches(got, [x**4])


def test_graphs_that_double_at_each_call_are_refused(tmp_path):
    call = "r = Neg(x)"
    for _ in range(12):
        call = f"r = f.four<body = a () => (float r) {{ {call} }}>(c)"
    text = f"""{HEADER} g (float x, bool c) => (float r) {{ {call} }}
    {FUNCTION} four <body> (c) => (r) {{
        a = If<then_branch: graph = @body, else_branch: graph = @body>(c)
        b = If<then_branch: graph = @body, else_branch: graph = @body>(c)
        r = Add(a, b) }}"""
    path = write_model(tmp_path / "m.onnx", parse_model(text))
    assert "functions expand to more than" in foldc("optimize", path, status=1, timeout=20).stderr
