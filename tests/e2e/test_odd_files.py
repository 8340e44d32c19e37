"""Files that are odd, but that ONNX's checker and ONNX Runtime accept."""

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, parse_model, reference, write_model
from onnx import helper, numpy_helper

FEED = {"x": np.array([[1, -2], [-3, 4]], "f4")}


def reference_on_a_node(model):
    model.graph.node[1].attribute[0].ref_attr_name = "stray"


def reference_on_a_call(model):
    model.CopyFrom(
        parse_model("""<ir_version: 8, opset_import: ["" : 17, "my" : 1]>
        g (float[2,2] x) => (float[2,2] y) { y = my.F<k = 3.0>(x) }
        <domain: "my", opset_import: ["" : 17]> F<k>(a) => (b) { b = Elu<alpha: float = @k>(a) }""")
    )
    model.graph.node[0].attribute[0].ref_attr_name = "k"


def unused_weight_of_the_wrong_size(model):
    model.graph.initializer.add(name="unused", data_type=1, dims=[3], float_data=[1, 2])


def output_of_the_largest_size(model):
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 2**63 - 1


def sparse(model, indices):
    del model.graph.initializer[:]
    values = numpy_helper.from_array(np.array([5, 6], "f4"), "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 2])


def sparse_weight(model):
    model.graph.sparse_initializer.append(sparse(model, [1, 3]))


def sparse_default(model):
    sparse_weight(model)
    model.graph.input.append(helper.make_tensor_value_info("w", 1, [2, 2]))


def sparse_constant(model):
    value = sparse(model, [[0, 1], [1, 0]])
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=value))


@pytest.mark.parametrize(
    "change",
    [
        reference_on_a_node,
        reference_on_a_call,
        unused_weight_of_the_wrong_size,
        output_of_the_largest_size,
        sparse_weight,
        sparse_default,
        sparse_constant,
    ],
)
def test_it_is_accepted(tmp_path, change):
    model = parse_model("""g (float[2,2] x) => (float[2,2] y) <float[2] w = {1, 2}> {
        a = Add(x, w)  y = Elu<alpha = 2.0>(a) }""")
    change(model)
    path = write_model(tmp_path / "m.onnx", model)
    onnx.checker.check_model(path)
    expected = reference(path, FEED)
    foldc("optimize", path, tmp_path / "o.onnx")
    assert_matches(reference(tmp_path / "o.onnx", FEED), expected)
    for device in ("cpu", "opencl"):
        assert_matches(foldc_run(path, FEED, tmp_path, "--device", device), expected)
