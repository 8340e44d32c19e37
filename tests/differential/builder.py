"""Builds a graph node by node, knowing each value's shape in every run of the finished model."""

import itertools
import math
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

F16, F32, F64 = (np.dtype(name) for name in ("float16", "float32", "float64"))
I32, I64, U8, I8, BOOL = (np.dtype(name) for name in ("int32", "int64", "uint8", "int8", "bool"))
ROUNDED = 1e-4  # The tolerance of a value that correct implementations round differently.
HALF = 2e-2
MOST_ELEMENTS = 4000
RUNS = range(3)


class MisfitError(Exception):
    """The operator that was drawn does not suit the value that was drawn."""


def need(condition):
    if not condition:
        raise MisfitError


@dataclass(frozen=True)
class Value:
    name: str
    dtype: np.dtype
    shapes: tuple  # One for each run.
    tolerance: float = 0
    is_sequence: bool = False

    @property
    def rank(self):
        return len(self.shapes[0])

    def size(self, axis):
        """None if it differs between the runs."""
        first, *others = {shape[axis] for shape in self.shapes}
        return None if others else first

    def least(self, axis):
        return min(shape[axis] for shape in self.shapes)

    @property
    def is_filled(self):
        return all(0 not in shape for shape in self.shapes)


@dataclass
class Case:
    model: onnx.ModelProto
    feeds: list  # One dictionary for each run.
    tolerances: dict  # By value name.
    is_infinite: bool = False  # Inputs may hold infinities.
    is_seeded: bool = False  # It draws numbers, which only ONNX Runtime itself repeats.


def onnx_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def declare(value):
    if value.is_sequence:
        return helper.make_tensor_sequence_value_info(value.name, onnx_type(value.dtype), None)
    return helper.make_tensor_value_info(value.name, onnx_type(value.dtype), [None] * value.rank)


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.choose(7, 9, 10, 11, 11, 12, 13, 13, 14, 15, 17, 17, 18, 19, 20, 21, 22)
        self.symbols = {
            "N": self.choose((1, 3, 2), (2, 1, 5), (3, 9, 1), (2, 0, 1), (3, 1, 0)),
            "M": self.choose((4, 5, 9), (6, 4, 17), (5, 7, 1), (8, 1, 3), (4, 0, 1)),
        }
        self.dynamic = self.choose(0, 0.2, 0.5)
        self.extremes = self.choose(*[None] * 4, "integers", "infinities")
        self.is_seeded = False
        self.counter = itertools.count()
        self.nodes, self.values, self.used = [], [], set()
        self.inputs, self.initializers, self.feeds = [], [], [{} for _ in RUNS]
        self.constants, self.tolerances = [], {}

    def choose(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def between(self, low, high):
        return self.random.randint(low, high)

    def usually(self, expected, *near_misses):
        """What a rewrite looks for, or now and then something that it must not take for that."""
        return self.choose(*near_misses) if self.chance(0.12) else expected

    def spelled(self, axis, rank):
        """`axis`, counted from the end at times where the opset allows."""
        return axis - rank if self.opset >= 11 and self.chance(0.35) else axis

    def some_axes(self, rank):
        need(rank > 0)
        return self.random.sample(range(rank), self.between(1, min(rank, 3)))

    def array(self, shape, dtype):
        """Floats are multiples of 1/8, so that ties and exact zeros occur."""
        if dtype.kind == "f":
            return np.asarray(self.numbers.integers(-16, 17, shape) / 8, dtype)
        low, high = {"b": (0, 2), "u": (0, 200), "i": (-9, 10)}[dtype.kind]
        ordinary = np.asarray(self.numbers.integers(low, high, shape), dtype)
        if self.extremes != "integers" or dtype == BOOL:
            return ordinary
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = [least, least + 1, most, most - 1, most // 2 + 1, math.isqrt(most) + 2]
        return self.sprinkled(ordinary, edges, 0.5)

    def sprinkled(self, array, values, share):
        rare = self.numbers.choice(np.array(values, array.dtype), array.shape)
        return np.where(self.numbers.random(array.shape) < share, rare, array)

    def name(self):
        return f"v{next(self.counter)}"

    def some_dims(self, rank):
        dims = [self.choose(1, 1, 2, 2, 3, 4, 5, 6) for _ in range(rank)]
        if rank and self.chance(0.03):
            dims[self.between(0, rank - 1)] = 0
        if rank and self.chance(2 * self.dynamic):
            dims[0] = "N"
        return [
            ("M" if axis and self.chance(self.dynamic / 2) else d) for axis, d in enumerate(dims)
        ]

    def input(self, dims, dtype=F32):
        shapes = tuple(
            tuple(self.symbols[d][run] if isinstance(d, str) else d for d in dims) for run in RUNS
        )
        value = Value(self.name(), dtype, shapes)
        declared = [None if isinstance(d, str) and self.chance(0.1) else d for d in dims]
        self.inputs.append(helper.make_tensor_value_info(value.name, onnx_type(dtype), declared))
        for feed, shape in zip(self.feeds, shapes, strict=True):
            feed[value.name] = self.array(shape, dtype)
            if self.extremes == "infinities" and dtype.kind == "f":
                feed[value.name] = self.sprinkled(feed[value.name], [np.inf, -np.inf], 0.1)
        return value

    def setting(self, contents, dtype=I64):
        """An input that holds the given number, or list, in each run."""
        value = self.input(np.shape(contents[0]), dtype)
        for feed, content in zip(self.feeds, contents, strict=True):
            feed[value.name] = np.asarray(content, dtype)
        return value

    def constant(self, content, dtype=None):
        array = np.asarray(content, dtype)
        value = Value(self.name(), array.dtype, (array.shape,) * len(RUNS))
        tensor = numpy_helper.from_array(array, value.name)
        if self.opset >= 9 and self.chance(0.15):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        else:
            self.initializers.append(tensor)
            self.constants.append((value, array))
        return value

    def ints(self, content):
        return self.constant(content, I64)

    def weight(self, shape, dtype=F32):
        """A constant, which may be shared, a copy or overridable; or at times an input."""
        shape = tuple(shape)
        alike = [(v, a) for v, a in self.constants if a.shape == shape and a.dtype == dtype]
        if alike and self.chance(0.3):
            value, array = self.choose(*alike)
            return value if self.chance(0.6) else self.constant(array)
        if not self.chance(0.08):
            return self.constant(self.array(shape, dtype))
        value = self.input(shape, dtype)
        if self.chance(0.4):
            self.initializers.append(
                numpy_helper.from_array(self.feeds[0].pop(value.name), value.name)
            )
        return value

    def node(self, op, inputs, shape=None, dtype=None, rounds=False, **attributes):
        """`shape` maps the first input's shape to the output's; by default they all broadcast."""
        runs = [[v.shapes[run] for v in inputs if v] for run in RUNS]
        shapes = [shape(run[0]) if shape else broadcast(run) for run in runs]
        return self.results(op, inputs, [(dtype or inputs[0].dtype, shapes)], rounds, **attributes)[
            0
        ]

    def results(self, op, inputs, types, rounds=False, **attributes):
        """`types` has the element type of each output, and its shape in each run."""
        tolerance = max([ROUNDED if rounds else 0, *(v.tolerance for v in inputs if v)])
        outputs = []
        for dtype, shapes in types:
            need(all(len(s) <= 6 and min(s, default=0) >= 0 for s in shapes))
            need(all(np.prod(s) <= MOST_ELEMENTS for s in shapes))
            # ONNX Runtime skips the rounding between two half-precision operators.
            own = HALF if dtype == F16 and tolerance else tolerance
            outputs.append(Value(self.name(), dtype, tuple(map(tuple, shapes)), own))
        names = [v.name if v else "" for v in inputs]
        node = helper.make_node(op, names, [v.name for v in outputs])
        node.attribute.extend(
            helper.make_attribute(key, value)
            for key, value in attributes.items()
            if value is not None
        )
        self.nodes.append(node)
        self.used.update(names)
        self.values += outputs
        self.tolerances |= {v.name: v.tolerance for v in outputs}
        return outputs

    def with_axes(self, op, x, axes, since, shape, **options):
        """For an operator whose axes moved from an attribute to an input in opset `since`."""
        if self.opset < since:
            return self.node(op, [x], shape, axes=axes, **options)
        return self.node(op, [x, self.ints(axes)], shape, **options)

    def subgraph(self, inputs, build):
        """A graph of the nodes that `build` adds, with the values that it returns as outputs."""
        outer_nodes, outer_values = self.nodes, self.values
        self.nodes, self.values = [], [*outer_values, *(v for v in inputs if not v.is_sequence)]
        try:
            outputs = [v if v.is_sequence else self.node("Identity", [v]) for v in build()]
            ports = [[declare(v) for v in values] for values in (inputs, outputs)]
            return helper.make_graph(self.nodes, self.name(), *ports), outputs
        finally:
            self.nodes, self.values = outer_nodes, outer_values

    def finish(self):
        produced = {name for node in self.nodes for name in node.output}
        values = [v for v in self.values if v.name in produced]
        outputs = [v for v in values if v.name not in self.used or self.chance(0.05)]
        graph = helper.make_graph(
            self.nodes, "g", self.inputs, [declare(v) for v in outputs or values], self.initializers
        )
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return Case(
            model, self.feeds, self.tolerances, self.extremes == "infinities", self.is_seeded
        )


def broadcast(shapes):
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise MisfitError from None


def same(shape):
    return shape


def with_size(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])
