"""Small models of the kinds that optimisers have got wrong in public."""

import collections
import copy
import itertools
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, parse_model, random_inputs, reference
from runners import with_weights


@dataclass
class Case:
    model: str | onnx.ModelProto
    gone: str = ""  # Operators of which none is left.
    kept: str = ""  # Operators that are left, each as often as it is named.
    most_nodes: int = 1000
    most_bytes: int = 1 << 20
    runs: bool = True


PIECES = [f"p{i}" for i in range(600)]
NEARLY_IN_ORDER = [*PIECES[:300], PIECES[301], PIECES[300], *PIECES[302:]]
CASES = {
    "a_tile_stays_and_its_counts_fold": Case(
        with_weights(
            """g (float[1,1024,1024] x) => (float[1,1024,1024] y)
            <int64[1] one = {1}, int64[1] side = {1024}, int64[1] four = {4}> {
            n = Div(side, four)  repeats = Concat<axis = 0>(one, n, n)
            grid = Tile(cell, repeats)  y = Add(x, grid) }""",
            cell=(1, 4, 4),
        ),
        gone="Div Concat",
        most_bytes=8192,
    ),
    "a_tied_weight_is_stored_once": Case(
        with_weights(
            """g (int64[n] ids) => (float[n,2048] y) { rows = Gather(table, ids)
            m = Transpose(mix)  h = MatMul(rows, m)  t = Transpose(table)  y = MatMul(h, t) }""",
            table=(2048, 16),
            mix=(16, 16),
        ),
        most_nodes=4,
        most_bytes=160_000,
    ),
    "quantisation_stays": Case(
        """g (float[n,3] x) => (float[n,2] y) <int8[3,2] q = {-128, 127, 5, -9, 64, 33},
            int8 zero = {0}, float step = {0.25}, float eighth = {0.125}> {
        fine = Mul(step, eighth)  w = DequantizeLinear(q, fine, zero)
        a = QuantizeLinear(x, step, zero)  b = DequantizeLinear(a, step, zero)
        y = MatMul(b, w) }""",
        gone="Mul",
        kept="DequantizeLinear DequantizeLinear QuantizeLinear",
    ),
    "random_operators_neither_fold_nor_merge": Case(
        """g (float[n,4] x) => (float[n,4] y) <float[4] like = {1, 4, 9, 16}> {
        a = RandomUniform<shape = [4]>()  b = RandomUniform<shape = [4]>()  root = Sqrt(like)
        c = RandomNormalLike(root)  l = Add(a, c)  r = Add(b, c)  same = Equal(l, r)
        y = Where(same, root, x) }""",
        gone="Sqrt",
        kept="RandomUniform RandomUniform RandomNormalLike",
    ),
    "a_default_is_no_constant": Case(
        """g (float[n,3] x, float[3] gain = {1, 1, 1}) => (float[n,3] y) <float[3] s = {1, 4, 9}> {
        roots = Sqrt(s)  offset = Add(gain, roots)  scaled = Mul(x, gain)
        y = Add(scaled, offset) }""",
        gone="Sqrt",
        kept="Add Add Mul",
    ),
    "a_weight_of_ir_3_is_one": Case(
        """<ir_version: 3, opset_import: ["" : 8]>
        g (float[n,3] x, float[2,3] w = {1, 2, 3, 4, 5, 6}) => (float[n,2] y) {
        t = Transpose(w)  y = MatMul(x, t) }""",
        gone="Transpose",
    ),
    "outputs_that_are_aliases_keep_their_names": Case(
        """g (float[n,3] x) => (float[n,3] b, float[2] fixed, float[n,3] a, float[n,3] echo)
            <float[2] c = {1, -2}> { r = Relu(x)  alias = Identity(r)  a = Identity(alias)
        b = Identity(r)  echo = Identity(x)  fixed = Neg(c) }""",
        gone="Neg",
        most_nodes=4,
    ),
    "inlined_branches_do_not_clash": Case(
        """g (float[n,1,3] x) => (float[n,3] y) <int64 one = {1}> {
        s = Shape(x)  middle = Gather(s, one)  thin = Equal(middle, one)  thick = Not(thin)
        flat = If<then_branch = a () => (float[n,3] o) <int64[1] k = {1}> { t = Squeeze(x, k)
        o = Abs(t) },
            else_branch = b () => (float[n,3] o) { o = ReduceMax<axes = [1],
            keepdims = 0>(x) }>(thin)
        y = If<then_branch = c () => (float[n,3] o) { o = Neg(flat) }, else_branch =
            d () => (float[n,3] o) <float[3] k = {2, 3, 4}> { t = Mul(flat, k)
            o = Sin(t) }>(thick) }""",
        gone="If",
        most_nodes=4,
    ),
    "a_loop_that_reads_outer_values_is_no_constant": Case(
        """g (float[n,2] x) => (float[3,n,2] y)
            <int64 trips = {3}, bool go = {1}, float[2] s = {4, 9}, float half = {0.5}> {
        alias = Identity(x)  roots = Sqrt(s)
        y = Loop<body = b (int64 i, bool more) => (bool again, float[n,2] row) {
            again = Identity(more)  rate = Exp(half)  count = Cast<to = 1>(i)
            shift = Mul(count, rate)  scaled = Mul(alias, roots)  row = Add(scaled, shift)
        }>(trips, go) }""",
        gone="Sqrt Exp",
    ),
    "only_parts_that_are_surely_empty_go": Case(
        """g (float[n,3] x, float[n,m] tail, float[0,2] p) => (float[n,?] y, float[0,5] wide)
            <int64[1] three = {3}, int64[1] end = {9223372036854775807}, int64[1] one = {1},
             float[0,3] rowless = {}> {
        none = Slice(x, three, end, one)  solo = Concat<axis = -1>(none, x)  r = Relu(solo)
        y = Concat<axis = 1>(r, none, tail)  wide = Concat<axis = 1>(p, rowless) }""",
        gone="Slice",
        most_nodes=3,
    ),
    "nested_concats_merge_in_order": Case(
        """g (float[n,2,3] a, float[n,2,1] b, float[n,1,5] c) => (float[n,2,13] y) {
        inner = Concat<axis = -1>(a, b)  rows = Concat<axis = 1>(c, c)
        y = Concat<axis = 2>(b, inner, rows, a) }""",
        most_nodes=2,
    ),
    "a_concat_that_nearly_undoes_a_split_stays": Case(
        f"""g (float[n,1800] x) => (float[n,1800] y) {{ {", ".join(PIECES)} = Split<axis = 1>(x)
        y = Concat<axis = 1>({", ".join(NEARLY_IN_ORDER)}) }}"""
    ),
    "merged_reshapes_keep_what_a_zero_meant": Case(
        """g (float[0,4,3] none, float[n,6] x) => (float[2,0,5] empty, float[3,?] y) <int64[2] s1 =
            {12, -1}, int64[3] s2 = {2, 0, 5}, int64[3] s3 = {3, -1, 2}, int64[2] s4 = {0, -1}> {
        a = Reshape(none, s1)  empty = Reshape<allowzero = 1>(a, s2)
        b = Reshape(x, s3)  y = Reshape(b, s4) }""",
        most_nodes=3,
    ),
    "backward_slices_are_no_no_ops": Case(
        """g (float[n,5] x) => (float[?,5] y) <int64[1] zero = {0}, int64[1] one = {1},
            int64[1] m1 = {-1}, int64[1] m2 = {-2}, int64[1] top = {9223372036854775807},
            int64[1] low = {-9223372036854775808}, float[9] ramp = {1, 2, 3, 4, 5, 6, 7, 8, 9}> {
        whole = Slice(x, zero, top, zero)  flipped = Slice(whole, m1, low, one, m1)
        odd = Slice(ramp, top, low, zero, m2)  p = Mul(flipped, odd)
        y = Slice(p, m2, top, zero) }""",
        most_nodes=3,
    ),
    "integers_divide_exactly": Case(
        """g (int64[5] x) => (int64[5] quotient, int64[5] modulo, float[2] remainder)
            <int64[5] a = {-11, 11, -11, 11, 27021597764222979}, int64[5] b = {4, -4, -4, 4, 3},
             float[2] c = {-7.25, 7.25}, float[2] d = {2, -2}> {
        q = Div(a, b)  m = Mod(a, b)  remainder = Mod<fmod = 1>(c, d)
        quotient = Add(x, q)  modulo = Add(x, m) }""",
        gone="Div Mod",
    ),
    "a_round_trip_through_integers_truncates": Case(
        """g (float[n,4] x) => (float[n,4] y) <float[4] c = {-2.75, 3.5, -0.5, 1.99}> {
        whole = Cast<to = 6>(x)  back = Cast<to = 1>(whole)  same = Cast<to = 1>(back)
        i = Cast<to = 7>(c)  f = Cast<to = 1>(i)  y = Add(same, f) }""",
        most_nodes=3,
    ),
    "stale_value_info_is_not_believed": Case(
        """g (float[n,2,3] x) => (float[n,6] y) <int64[1] rest = {-1}, float[1,2,3] r> {
        r = Relu(x)  batch = Shape<end = 1>(r)  s = Concat<axis = 0>(batch, rest)
        y = Reshape(r, s) }"""
    ),
    "a_shared_weight_stays_for_its_other_user": Case(
        with_weights(
            """g (float[n,2,7,6] x) => (float[n,3,?,?] y) <float[3] v = {0.5, 0.75, 0.125}> {
            c1 = Conv<strides = [2, 2], pads = [0, 1, 1, 0]>(x, w)
            n1 = BatchNormalization(c1, a, b, c, v)  flipped = Neg(x)
            c2 = Conv<strides = [2, 2], pads = [1, 0, 0, 1]>(flipped, w)
            n2 = BatchNormalization(c2, b, c, a, v)  both = Max(n1, n2)
            c3 = Conv<dilations = [1, 2], pads = [0, 1, 0, 0]>(both, own, a)
            y = BatchNormalization<epsilon = 0.25>(c3, c, a, b, v) }""",
            w=(3, 2, 2, 2),
            own=(3, 3, 2, 2),
            **dict.fromkeys("abc", (3,)),
        ),
        most_nodes=7,
    ),
    "zeros_do_not_move_into_a_max_pool": Case(
        """g (float[n,2,4,4] x) => (float[n,2,3,3] y) <int64[4] side = {0, 0, 1, 1}> {
        pads = Concat<axis = 0>(side, side)  p = Pad(x, pads)
        y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(p) }""",
        gone="Concat",
    ),
    "unknown_operators_stay_whatever_their_name": Case(
        """<ir_version: 8, opset_import: ["" : 17, "my" : 1]>
        g (float[n,3] x) => (float[n,3] y) <float[3] s = {1, 4, 9}> { r = Sqrt(s)
        a = my.Neg<mode = "low">(r)  b = my.Neg<mode = "high">(r)  c = my.Identity(x)
        y = Sum(c, a, b) }""",
        gone="Sqrt",
        kept="Neg Neg Identity",
        runs=False,
    ),
    "each_call_has_its_own_attribute": Case(
        """<ir_version: 8, opset_import: ["" : 17, "my" : 1]>
        g (float[n,3] x) => (float[n,3] y) <float[3] s = {1, 4, 9}> { r = Sqrt(s)
        a = my.Stretch<by = 2.0>(x)  b = my.Stretch<by = -5.0>(x)  y = Sum(a, b, r) }
        <domain: "my", opset_import: ["" : 17]> Stretch<by>(v) => (o) {
        given = Constant<value_float: float = @by>()  factor = Abs(given)  o = Mul(v, factor) }""",
        gone="Sqrt",
    ),
    "weights_in_a_side_file": Case(
        with_weights(
            """g (float[n,20] x) => (float[n,16] y) {
            h = MatMul(x, a)  r = Relu(h)  t = Transpose(b)  y = MatMul(r, t) }""",
            a=(20, 24),
            b=(16, 24),
        ),
        gone="Transpose",
    ),
    "metadata_survives": Case(
        """<ir_version: 8, opset_import: ["" : 17], domain: "org.example", model_version: 7,
            doc_string: "Scores two classes.", metadata_props: ["labels": "café, tea"]>
        g (float[n,2] x) => (float[n,2] y) { a = Identity(x)  s = Sigmoid(a)  y = Identity(s) }""",
        most_nodes=1,
    ),
    "only_exact_units_that_keep_the_shape_go": Case(
        """g (float[n,1] x) => (float[n,4] wide, float[1,n,1] deep, float[n,1] y) <float one = {1},
            float zero = {0}, float tiny = {1e-10}, float[4] zeros = {0, 0, 0, 0},
            float[1,1,1] box = {1}> {
        same = Mul(x, one)  negated = Sub(zero, same)  wide = Add(negated, zeros)
        deep = Mul(negated, box)  r = Relu(x)  safe = Add(r, tiny)  y = Div(one, safe) }""",
        most_nodes=6,
    ),
}


def operators(graph):
    counts = collections.Counter(node.op_type for node in graph.node)
    for attribute in itertools.chain.from_iterable(node.attribute for node in graph.node):
        counts += operators(attribute.g)
    return counts


def surface(model):
    """What a caller sees. Before IR version 4 the weights are listed as inputs."""
    weights = {tensor.name for tensor in model.graph.initializer if model.ir_version < 4}
    graph = model.graph
    ports = [port for port in (*graph.input, *graph.output) if port.name not in weights]
    return (
        [(port.name, port.type.tensor_type.elem_type, port.doc_string) for port in ports],
        (model.doc_string, model.domain, model.model_version, list(model.metadata_props)),
        (graph.name, graph.doc_string),
    )


def feeds(model):
    """At two sizes, and with every default overridden."""
    for size in (1, 3):
        shapes = {
            port.name: [
                size if dim.dim_param else dim.dim_value for dim in port.type.tensor_type.shape.dim
            ]
            for port in model.graph.input
        }
        feed = random_inputs(model, shapes, seed=size)
        yield feed
    if model.ir_version >= 4:
        yield {name: np.full(shape, 2, "f4") for name, shape in shapes.items()} | feed


@pytest.mark.parametrize("name", CASES)
def test_the_result_is_valid_smaller_and_right(tmp_path, name):
    case = CASES[name]
    model = parse_model(case.model) if isinstance(case.model, str) else case.model
    model.graph.doc_string = model.graph.input[0].doc_string = "Kept."
    source, target = tmp_path / "in/m.onnx", tmp_path / "out.onnx"
    source.parent.mkdir()
    onnx.save(copy.deepcopy(model), source, save_as_external_data="side_file" in name)
    foldc("optimize", source, target, env={"FOLDC_VERIFY_IR": 1})

    onnx.checker.check_model(target, full_check=True)
    result = onnx.load(target)
    assert surface(result) == surface(model)
    left = operators(result.graph)
    assert not set(case.gone.split()) & set(left)
    assert collections.Counter(case.kept.split()) <= left
    assert left.total() <= case.most_nodes
    assert target.stat().st_size <= case.most_bytes
    for feed in feeds(model) if case.runs else ():
        outputs = reference(target, feed)
        assert_matches(outputs, reference(source, feed))
        for port, output in zip(result.graph.output, outputs, strict=True):
            for dim, size in zip(port.type.tensor_type.shape.dim, output.shape, strict=True):
                assert not dim.HasField("dim_value") or dim.dim_value == size
