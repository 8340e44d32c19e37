"""A model of many small, independent cases with seeded shapes and attributes."""

import numpy as np
import onnx
from harness import foldc_run, random_inputs, reference, write_model
from onnx import helper


class Cases:
    def __init__(self, seed, opset=17):
        self.opset = opset
        self.random = np.random.default_rng(seed)
        self.graph = helper.make_graph([], "cases", [], [])

    def draw(self, low, high, count=None):
        return self.random.integers(low, high + 1, count).tolist()

    def pick(self, *choices):
        return choices[self.draw(0, len(choices) - 1)]

    def input(self, dtype, shape):
        name = f"x{len(self.graph.input)}"
        onnx_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.graph.input.append(helper.make_tensor_value_info(name, onnx_type, shape))
        return name

    def constant(self, value):
        name = f"c{len(self.graph.initializer)}"
        self.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, op, *inputs, **attributes):
        name = f"y{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def output(self, name):
        self.graph.output.append(onnx.ValueInfoProto(name=name))

    def part_shapes(self, most_parts):
        """Ragged shapes that differ on one axis, and that axis, which may count from the end."""
        shape = self.draw(1, 7, self.draw(1, 5))
        axis = self.draw(0, len(shape) - 1)
        sizes = [self.draw(1, 9), *self.draw(0, 9, self.draw(1, most_parts - 1))]
        shapes = [[*shape[:axis], size, *shape[axis + 1 :]] for size in sizes]
        return shapes, axis - len(shape) * self.draw(0, 1)

    def results(self, folder, *flags):
        """foldc's and ONNX Runtime's."""
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=8)
        feed = random_inputs(model)
        for name, value in feed.items():
            if value.dtype.kind in "iu":
                feed[name] = self.random.integers(-(2**62), 2**62, value.shape).astype(value.dtype)
        path = write_model(folder / "model.onnx", model)
        return foldc_run(path, feed, folder, *flags), reference(model, feed)
