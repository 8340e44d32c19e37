"""`foldc optimize`: its results, its flags and the peers' spellings of them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import (
    assert_matches,
    foldc,
    parse_model,
    random_inputs,
    reference,
    write_model,
)

NETWORK = """
g (float[n,2,3] x, float[n] unused) => (float[n,6] y, float[n,2,3] side)
    <int64[1] first = {0}, int64[1] rest = {-1}, float four = {4}> {
  [root] scale = Sqrt(four)
  side = Mul(x, scale)
  same = Identity(side)
  shape = Shape(same)
  batch = Gather(shape, first)
  target = Concat<axis = 0>(batch, rest)
  flat = Reshape(same, target)
  y = Tanh(flat)
}"""


def optimize(tmp_path, model, *flags):
    source, target = write_model(tmp_path / "in.onnx", model), tmp_path / "out.onnx"
    foldc("optimize", source, target, *flags)
    onnx.checker.check_model(target, full_check=True)
    return onnx.load(target)


def ops(model):
    return [node.op_type for node in model.graph.node]


def dims(port):
    return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]


def test_result_matches_and_a_second_run_changes_nothing(tmp_path):
    result = optimize(tmp_path, NETWORK)
    assert ops(result) == ["Mul", "Reshape", "Tanh"]
    for batch in (1, 3):
        feed = random_inputs(result, {"x": [batch, 2, 3], "unused": [batch]})
        assert_matches(reference(result, feed), reference(parse_model(NETWORK), feed))
    foldc("optimize", tmp_path / "out.onnx", "-o", tmp_path / "again.onnx")
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "out.onnx").read_bytes()


@pytest.mark.parametrize(
    "model",
    [
        """empty_slices (float[n,k] x) => (float[?,?] y)
            <int64[1] two = {2}, int64[2] starts = {1, 1}, int64[2] ends = {4, 4}> {
          none = Slice(x, two, two)   still_none = Slice(none, starts, ends)
          y = Transpose(still_none) }""",
        """twin_sizes (float[n] x) => (int64[1] y, int64[1] z) <int64[2] sizes = {0, 1}> {
          shape = Shape(x)   a, y = Split(shape, sizes)   b, z = Split(shape, sizes) }""",
        """twin_constants () => (int32[2,2] y, int32[2,2] z) <bool go = {1}> {
          y, z = If<then_branch = a () => (int32[2,2] t, int32[2,2] t)
                        <int32[2,2] t = {1, 2, 3, 4}> {},
                    else_branch = b () => (int32[2,2] v, int32[2,2] v)
                        <int32[2,2] v = {0, 0, 0, 0}> {}>(go) }""",
    ],
    ids=lambda text: text.split()[0],
)
def test_a_second_run_knows_what_the_first_knew(tmp_path, model):
    first = optimize(tmp_path, model)
    assert optimize(tmp_path, first) == first


@pytest.mark.parametrize("others", ["", ", float[?,?] row"])
def test_no_stated_size_misleads_the_runtime_about_a_slice_of_opset_10(tmp_path, others):
    model = parse_model(
        f"""g (float[n,m] x, float[k] flat) => (float[?,?] y{others})
            <int64[1] one = {{1}}, int64[1] two = {{2}}> {{
          shape = Shape(x)   like = Reshape(flat, shape)   row = Slice(like, one, two)
          y = Neg(row) }}""",
        opset=10,
    )
    result = optimize(tmp_path, model)
    assert dims(onnx.shape_inference.infer_shapes(result).graph.output[0])[0] != "n"
    assert optimize(tmp_path, result) == result


def test_table_counts_operators_and_nothing_is_written_without_an_output(tmp_path):
    done = foldc("optimize", write_model(tmp_path / "in.onnx", NETWORK))
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["Sqrt", "1", "0", "-1"] in rows
    assert ["all", "nodes", "8", "3", "-5"] in rows
    assert [path.name for path in tmp_path.iterdir()] == ["in.onnx"]


@pytest.mark.parametrize("flag", ["--input-shape", "--overwrite-input-shape", "--input-shapes"])
def test_a_pinned_name_is_pinned_everywhere(tmp_path, flag):
    graph = optimize(tmp_path, NETWORK, flag, "x:5,2,3").graph
    assert [dims(port) for port in graph.input] == [[5, 2, 3], [5]]
    assert dims(graph.output[0]) == [5, 6]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("--skip-pass remove_identity", "Identity"),
        ("--skip-optimization", "Identity"),
        ("--skip-optimization eliminate_identity fuse_qkv", "Identity"),
        ("--skip-constant-folding", "Sqrt"),
        ("--skip-optimizations constant_folding weight_tying", "Sqrt"),
        ("--skip-op Sqrt", "Sqrt"),
        ("--skip-node root", "Sqrt"),
        ("--no-shape-infer", "Shape"),
    ],
)
def test_skipping(tmp_path, flags, kept):
    assert kept in ops(optimize(tmp_path, NETWORK, *flags.split()))


@pytest.mark.parametrize(
    "flags",
    [
        "3 --test-input-shape x:2,2,3 unused:2 --input-fill arange --check-atol 1e-5",
        "--model-check --model-check-inputs x:4,2,3 --skip-fusion-patterns FusionGemm",
        "--check --no-large-tensor --mutable-initializer --skip-fuse-bn --include-subgraph",
    ],
)
def test_peers_command_lines_check(tmp_path, flags):
    source = write_model(tmp_path / "in.onnx", NETWORK)
    done = foldc("optimize", source, tmp_path / "out.onnx", *flags.split())
    assert "check passed" in done.stdout


def test_a_failed_check_writes_nothing(tmp_path):
    # Merging the two factors rounds once instead of twice.
    source = write_model(
        tmp_path / "in.onnx",
        """g (float[999] x) => (float[999] y) <float a = {1111.1}, float b = {3333.3}>
           { t = Mul(x, a)   y = Mul(t, b) }""",
    )
    done = foldc("optimize", source, tmp_path / "o.onnx", "--check", "--check-rtol=1e-12", status=1)
    assert 'output "y" differs' in done.stderr
    assert not (tmp_path / "o.onnx").exists()


def test_cutting(tmp_path):
    assert ops(optimize(tmp_path, NETWORK, "--unused-output", "y")) == ["Mul"]
    cut = optimize(tmp_path, NETWORK, "--inputs", "side:fp32", "--outputs", "flat")
    assert ops(cut) == ["Reshape"]
    assert [(port.name, dims(port)) for port in (*cut.graph.input, *cut.graph.output)] == [
        ("side", ["n", 2, 3]),
        ("flat", ["n", 6]),
    ]


@pytest.mark.parametrize(
    "node",
    [
        "MaxPool<kernel_shape = [2], strides = [2], pads = [0, 1], ceil_mode = 1>(x)",
        'Resize(x, "", scales)',
    ],
)
def test_the_result_is_valid_where_onnx_infers_another_size_than_runtimes(tmp_path, node):
    model = f"""g (float[1,1,10] x) => (float[1,1,?] y) <float[3] scales = {{1, 1, 0.7}}>
        {{ t = {node}   y = Tanh(t) }}"""
    feed = random_inputs(parse_model(model))
    assert_matches(reference(optimize(tmp_path, model), feed), reference(parse_model(model), feed))


def test_size_threshold(tmp_path):
    model = """g () => (float[100000] y) <int64[1] s = {100000}> { y = ConstantOfShape(s) }"""
    assert ops(optimize(tmp_path, model)) == ["ConstantOfShape"]
    assert ops(optimize(tmp_path, model, "--no-large-tensor", "390KB")) == ["ConstantOfShape"]
    assert ops(optimize(tmp_path, model, "--size-threshold", "400000")) == []


def test_overridable_initializers_are_reported_and_can_be_frozen(tmp_path):
    model = "g (float[2] x, float[2] w = {1, 4}) => (float[2] y) { r = Sqrt(w)   y = Add(x, r) }"
    done = foldc("optimize", write_model(tmp_path / "in.onnx", model))
    assert "keeps 1 node(s) from folding" in done.stderr
    assert "--freeze-initializers" in done.stderr
    frozen = optimize(tmp_path, model, "--freeze-initializers")
    assert (ops(frozen), [port.name for port in frozen.graph.input]) == (["Add"], ["x"])


def test_what_foldc_does_not_read_survives(tmp_path):
    model = parse_model(NETWORK)
    model.graph.input[0].type.denotation = "IMAGE"
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    model.graph.node[-1].doc_string = "squashes"
    model.graph.node[-1].metadata_props.add(key="scope", value="head")
    result = optimize(tmp_path, model)
    assert result.graph.input[0] == model.graph.input[0]
    assert result.graph.node[-1].doc_string == "squashes"
    assert result.graph.node[-1].metadata_props == model.graph.node[-1].metadata_props


@pytest.mark.parametrize("dtype", sorted(onnx.helper.get_all_tensor_dtypes()))
def test_weights_in_typed_fields_keep_their_values(tmp_path, dtype):
    values = [b"a", b"", b"c"] * 33 if dtype == onnx.TensorProto.STRING else [1, 0, 1] * 33
    weight = onnx.helper.make_tensor("y", dtype, [99], values)
    port = onnx.helper.make_tensor_value_info("y", dtype, [99])
    model = onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [port], [weight]))
    (kept,) = optimize(tmp_path, model).graph.initializer
    want, got = (onnx.numpy_helper.to_array(tensor) for tensor in (weight, kept))
    assert np.array_equal(got, want)


@pytest.mark.parametrize(
    "flags", ["--skip-pass nonsense", "--size-threshold lots", "--dtype int3", "--skip-node nobody"]
)
def test_bad_usage(tmp_path, flags):
    source = write_model(tmp_path / "in.onnx", NETWORK)
    done = foldc("optimize", source, tmp_path / "out.onnx", *flags.split(), status=2)
    assert "remedy" in done.stderr


@pytest.mark.parametrize(
    ("names", "fuses"), [("", False), ("bs", True), ("uv", False), ("sb", False)]
)
def test_onnx_runtime_fuses_a_residual_norm_only_where_it_did_before(tmp_path, names, fuses):
    model = parse_model(
        """g (float[b,s,4] x, float[4] gain) => (float[b,s,4] y) <int64[1] rest = {-1}> {
            rows = Shape<end=2>(x)  shape = Concat<axis=0>(rows, rest)  all = Flatten<axis=2>(x)
            e = Softmax<axis=0>(all)  r = Reshape(e, shape)  sum = Add(r, x)
            n = LayerNormalization(sum, gain, gain)  y = Neg(n) }"""
    )
    if names:
        model.graph.value_info.append(onnx.helper.make_tensor_value_info("r", 1, [*names, 4]))

    def is_fused(model):
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(tmp_path / "fused.onnx")
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        nodes = onnx.load(tmp_path / "fused.onnx").graph.node
        return any(node.op_type == "SkipLayerNormalization" for node in nodes)

    assert is_fused(model) == is_fused(optimize(tmp_path, model)) == fuses
