"""--target-opset, and files older than opset 7."""

from pathlib import Path

import onnx
import pytest
from harness import (
    assert_matches,
    foldc,
    foldc_run,
    parse_model,
    random_inputs,
    reference,
    write_model,
)
from networks import minilm, minilm_inputs

DATA = Path(onnx.__file__).parent / "backend/test/data"
OLD = sorted(folder for folder in DATA.glob("pytorch-*/*") if folder.is_dir())
X = "g (float[2,3,4,4] x) => (float[?,?,?,?] y)"


def stored(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


@pytest.mark.parametrize("folder", OLD, ids=lambda folder: folder.name)
def test_an_export_of_opset_6_gives_pytorchs_results(tmp_path, folder):
    foldc("optimize", folder / "model.onnx", tmp_path / "o.onnx")
    onnx.checker.check_model(tmp_path / "o.onnx", full_check=True)
    names = [port.name for port in onnx.load(tmp_path / "o.onnx").graph.input]
    feed = dict(zip(names, stored(folder, "input"), strict=True))
    outputs = foldc_run(folder / "model.onnx", feed, tmp_path, "--device=cpu")
    assert_matches(outputs, stored(folder, "output"))


def test_the_first_opset_runs_on_opencl(tmp_path):
    old = """<ir_version: 3, opset_import: ["" : 1]>
        g (float[1,3,2,2] x, float[3] b = {1, 2, 3}) => (float[?,?] y) {
        a = Add<broadcast = 1, axis = 1, consumed_inputs = [0, 0]>(x, b)  c = Concat(a, x)
        p = Pad<paddings = [0, 0, 1, 0, 0, 0, 0, 1]>(c)  i = Cast<to = "INT32">(p)
        u = Cast<to = "FLOAT">(i)  y = Reshape<shape = [6, -1]>(u) }"""
    new = """g (float[1,3,2,2] x) => (float[?,?] y) <float[3,1,1] b = {1, 2, 3},
        int64[8] pads = {0, 0, 1, 0, 0, 0, 0, 1}, int64[2] s = {6, -1}> {
        a = Add(x, b)  c = Concat<axis = 1>(a, x)  p = Pad(c, pads)  i = Cast<to = 6>(p)
        u = Cast<to = 1>(i)  y = Reshape(u, s) }"""
    feed = random_inputs(parse_model(new))
    got = foldc_run(write_model(tmp_path / "m.onnx", old), feed, tmp_path)
    assert_matches(got, reference(parse_model(new), feed))


def converted(tmp_path, path, opset):
    foldc(
        "optimize", path, tmp_path / "o.onnx", f"--target-opset={opset}", env={"FOLDC_VERIFY_IR": 1}
    )
    onnx.checker.check_model(tmp_path / "o.onnx", full_check=True)
    result = onnx.load(tmp_path / "o.onnx")
    assert result.opset_import[0].version == (26 if opset == "latest" else opset)
    return result


# The opset of a graph, the oldest that it can go to, and the graph.
GRAPHS = {
    "softmax": (9, 7, X + "{ a = Softmax(x)  b = Hardmax<axis = 2>(x)  y = Add(a, b) }"),
    "softmax_13": (13, 7, X + "{ y = LogSoftmax<axis = 1>(x) }"),
    "clip_pad": (7, 7, X + "{ c = Clip<max = 0.5>(x)"
                 "y = Pad<pads = [0,0,1,0,0,0,0,2], value = 3.0>(c) }"),
    "slice": (9, 7, X + "{ y = Slice<starts = [1], ends = [3], axes = [2]>(x) }"),
    "top_k": (9, 7, X + "{ y, i = TopK<k = 2>(x) }"),
    "nearest": (7, 7, X + "{ y = Upsample<scales = [1.0, 1.0, 1.5, 3.0]>(x) }"),
    "linear": (9, 7, X + '<float[4] s = {1, 1, 2, 3}> { y = Upsample<mode = "linear">(x, s) }'),
    "shrink": (10, 10, X + "<float[4] s = {1, 1, 0.75, 0.75}> { y = Resize(x, s) }"),
    "axes": (18, 7, X + "<int64[1] a = {-2}> { r = ReduceMean<keepdims = 0>(x, a)  e = Exp(r)"
             "u = Unsqueeze(e, a)  y = Concat<axis = -2>(u, x) }"),
    "split": (18, 7, X + "{ a, y = Split<axis = 1, num_outputs = 2>(x) }"),
    "functions": (20, 9, X + "<float[4] s = {1, 2, 3, 4}> { n = LayerNormalization(x, s, s)"
                  "g = Gelu(n)  y = HardSwish(g) }"),
    "branches": (11, 11, X + "<float z = {0}> { m = ReduceSum<keepdims = 0>(x)"
                 "c = Less(m, z)  y = If<then_branch ="
                 "a () => (float[?,?,?,?] p) { p = Softmax(x) }, else_branch ="
                 "b () => (float[?,?,?,?] q) { q = Softmax<axis = 2>(x) }>(c) }"),
}  # fmt: skip


@pytest.mark.parametrize("name", GRAPHS)
def test_a_converted_model_gives_the_same(tmp_path, name):
    opset, oldest, text = GRAPHS[name]
    path = write_model(tmp_path / "m.onnx", text, opset)
    feed = random_inputs(path)
    for target in (oldest, 12, 17, "latest"):
        assert_matches(reference(converted(tmp_path, path, target), feed), reference(path, feed))
    newest = write_model(tmp_path / "newest.onnx", converted(tmp_path, path, 21))
    assert_matches(reference(converted(tmp_path, newest, oldest), feed), reference(path, feed))


@pytest.mark.parametrize(
    ("text", "target", "reason"),
    [
        ('<int64[8] p = {0,0,1,0,0,0,0,0}> { [it] y = Pad<mode = "wrap">(x, p) }', 18, "wrap"),
        ("{ [it] y = AveragePool<kernel_shape = [2,2], dilations = [2,2]>(x) }", 18, "dilations"),
        ("{ i = Cast<to = 3>(x)  [it] j = Add(i, i)  y = Cast<to = 1>(j) }", 13, "int8"),
        ("<float a = {2}, float b = {1}> { [it] y = Clip(x, a, b) }", 10, "above its maximum"),
        ("{ [it] y = Round(x) }", 10, "no such operator"),
    ],
)
def test_a_node_that_cannot_be_converted_is_named(tmp_path, text, target, reason):
    path = write_model(tmp_path / "m.onnx", X + text, 19)
    error = foldc("optimize", path, tmp_path / "o.onnx", "--target-opset", target, status=1).stderr
    assert 'node "it"' in error
    assert reason in error
    assert not (tmp_path / "o.onnx").exists()


def test_a_pool_that_older_opsets_infer_otherwise_stays_valid(tmp_path):
    text = """g (float[1,1,2] x) => (float[1,1,1] y) {
        y = MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(x) }"""
    path = write_model(tmp_path / "m.onnx", text, 22)
    feed = random_inputs(path)
    assert_matches(reference(converted(tmp_path, path, 13), feed), reference(path, feed))


@pytest.mark.slow
@pytest.mark.parametrize("opset", [10, 17, "latest"])
def test_a_published_model_converts(tmp_path, opset):
    foldc("optimize", minilm(), tmp_path / "o.onnx", f"--target-opset={opset}")
    onnx.checker.check_model(tmp_path / "o.onnx", full_check=True)
    feed = minilm_inputs()
    assert_matches(reference(tmp_path / "o.onnx", feed), reference(minilm(), feed))
