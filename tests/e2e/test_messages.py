"""An error gives the root cause once, and its remedies work when they are followed."""

import re
import shlex

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, parse_model, reference, write_model
from runners import with_weights

HEADER = '<ir_version: 9, opset_import: ["" : 20, "my" : 1]>'
CPU = "foldc run --device cpu"


def refusal(tmp_path, text, *flags):
    path = write_model(
        tmp_path / "m.onnx", parse_model(HEADER + text) if isinstance(text, str) else text
    )
    return path, foldc("compile", path, "-o", tmp_path / "out", *flags, status=1).stderr


def cut_in(error):
    return shlex.split(error[error.rindex(" with --outputs") + len(" with") :])


def test_a_cut_keeps_all_that_the_rest_reads_and_compiles(tmp_path):
    front = """boxes = Exp(x)  scores = Sigmoid(x)  side = Neg(x)  k = Sqrt(four)"""
    model = parse_model(
        f"""{HEADER} g (float[2,4] x) => (float[?] y, float[2,4] side) <float four = {{4}}> {{
        {front}  picked = my.Pick(scores, k)  rows = Gather(boxes, picked)
        s = Cast<to = 8>(side)  y = my.Finish(rows, s) }}"""
    )
    model.graph.node[0].output[0] = model.graph.node[5].input[0] = "-it's $odd.onnx"
    path, error = refusal(tmp_path, model)
    assert CPU not in error
    flags = cut_in(error)
    assert flags == ["--outputs", "side", "scores", "--outputs=-it's $odd.onnx"]
    foldc("compile", path, "-o", tmp_path / "out", *flags)
    feed = {"x": np.arange(8, dtype="f4").reshape(2, 4)}
    whole = f"""g (float[2,4] x) => (float[] side, float[] scores, float[] boxes) <float four =
    {{4}}> {{ {front} }}"""
    assert_matches(foldc_run(path, feed, tmp_path, *flags), reference(parse_model(whole), feed))


def test_a_cut_names_the_files_own_values(tmp_path):
    path, error = refusal(
        tmp_path,
        """g (float[4] x, bool c) => (float[4] y) { a = Exp(x)  b = Identity(a)  t = my.F(b)
           y = If<then_branch = p () => (float[4] u) { u = my.Other(a) },
                  else_branch = q () => (float[4] v) { v = Neg(t) }>(c) }
        <domain: "my", opset_import: ["" : 20, "my" : 1]> F(i) => (o) { n = Sin(i)
        o = my.Odd(n) }""",
    )
    assert cut_in(error) == ["--outputs", "b", "a"]
    foldc("compile", path, "-o", tmp_path / "out", *cut_in(error))


def test_the_root_cause_stands_once(tmp_path):
    ops = ["Relu", "Tanh", "Softmax", "Transpose", "Shape", "Size", "Mish", "ReduceSum", "Neg"]
    tail = " ".join(f"t{i} = {op}(v)  u{i} = my.Odd(t{i})" for i, op in enumerate(ops))
    results = ", ".join(f"float[?] u{i}" for i in range(len(ops)))
    _, error = refusal(
        tmp_path, f"g (float[4] x) => ({results}) {{ a = Exp(x)  v = my.Odd(a)  {tail} }}"
    )
    assert re.findall(r"\((\S+), opset", error) == ["my.Odd"]
    assert len(error.splitlines()) == 3


def test_the_cpu_is_advised_where_it_runs_the_model(tmp_path):
    path, error = refusal(
        tmp_path, "g (string[2] s) => (bool[2] y) { t = StringConcat(s, s)  y = Equal(t, s) }"
    )
    assert CPU in error
    words = np.array(["", "a"], object)
    onnx.save_tensor(onnx.numpy_helper.from_array(words), tmp_path / "s.pb")
    foldc("run", path, "--input", tmp_path / "s.pb", "-o", tmp_path, "--device=cpu")
    assert np.load(tmp_path / "output_0.npy").tolist() == [True, False]


@pytest.mark.parametrize("body", ["y = my.Odd(x)", "s = Cast<to = 8>(x)  y = Cast<to = 1>(s)"])
def test_the_cpu_is_not_advised_where_it_declines(tmp_path, body):
    path, error = refusal(tmp_path, f"g (float[2] x) => (float[2] y) {{ {body} }}")
    foldc("verify", path, "--device=cpu", status=1)
    assert CPU not in error


@pytest.mark.parametrize(
    ("command", "flag"), [("optimize --check", "--check-input"), ("verify", "--input")]
)
def test_an_endless_loop_ends_a_check(tmp_path, command, flag):
    write_model(
        tmp_path / "m.onnx",
        """g (float x) => (float y) <bool go = {1}, float far = {50}> { y = Loop<body =
        b (int64 i, bool c, float v) => (bool d, float w) { w = Abs(v)
        d = Less(w, far) }>("", go, x) }""",
    )
    name, *flags = command.split()
    error = foldc(name, "m.onnx", *flags, status=1, cwd=tmp_path).stderr
    assert "(Loop, opset 17)\n  cause:  the loop has not ended" in error
    assert flag in error
    np.save(tmp_path / "x.npy", np.array(60, "f4"))
    foldc(name, "m.onnx", *flags, flag, "x=x.npy", cwd=tmp_path)


def decoder(total):
    model = with_weights(
        """g (float[b,new,8] x, float[b,past,8] cache, float[b,total] mask) => (float[b,new,?] y)
            <int64[1] one = {1}> { k = Concat<axis = 1>(cache, x)  t = Transpose<perm = [0,2,1]>(k)
        s = MatMul(x, t)  m = Unsqueeze(mask, one)  y = Add(s, m) }"""
    )
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = total
    return model


def named_sum(total):
    """Only the name says how long the mask is."""
    model = parse_model("""g (float[n] x, float[past_n] cache, float[total] mask) => (float[?] y) {
        k = Concat<axis = 0>(cache, x)  s = Shape(k)  y = Reshape(mask, s) }""")
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = total
    return model


DECIDED = {
    "channels": with_weights(
        "g (float[n,c,h,w] x) => (float[] y) { y = Conv(x, k) }", k=(4, 3, 3, 3)
    ),
    "unnamed": with_weights(
        "g (float[?,?,?,?] x) => (float[] y) { r = Relu(x)  y = Conv<group = 2>(r, k) }",
        k=(4, 7, 1, 1),
    ),
    "features": with_weights("g (float[n,t,d] x) => (float[] y) { y = MatMul(x, k) }", k=(11, 2)),
    "positions": with_weights("g (float[n,t,4] x) => (float[] y) { y = Add(x, k) }", k=(77, 4)),
    "picture": with_weights(
        """g (float[n,1,h,w] x) => (float[] y) { p = MaxPool<kernel_shape = [2,2],
        strides = [2,2]>(x)
        f = Flatten(p)  y = Gemm(f, k) }""",
        k=(196, 2),
    ),
    "sum": decoder("past + new"),
    "unexplained": decoder("keys"),
    "formula": named_sum("2 * (past_n + n) // 2"),
    "total": named_sum("total_n"),
}


@pytest.mark.parametrize("name", DECIDED)
def test_made_up_inputs_suit_the_model(tmp_path, name):
    path = write_model(tmp_path / "m.onnx", DECIDED[name])
    assert "check passed" in foldc("optimize", path, "--check").stdout
    assert "matches" in foldc("verify", path, "--device=cpu").stdout


def test_a_shape_that_is_refused_says_why(tmp_path):
    _, error = refusal(
        tmp_path,
        """g (float[1,1,4,4] x, float[4] s) => (float[?,?,?,?] y) {
            y = Resize<coordinate_transformation_mode="align_corners">(x, "", s) }""",
    )
    assert "disagree on align_corners" in error
    assert "sizes instead of scales" in error
