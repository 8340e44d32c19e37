"""Random graphs that half precision gets wrong unless it keeps the right values in fp32.

Comparisons and indices only reach the outputs in forms that a near-tie does not change. Tensors
are large enough to be worth halving.
"""

import contextlib
import tempfile
from pathlib import Path

import harness
import numpy as np
import onnx
from builder import BOOL, F16, F32, HALF, I64, Builder, Case, MisfitError, need, same
from reference import run_reference
from subject import FaultError

ROWS, WIDTH = 48, 64


class HalvesBuilder(Builder):
    def __init__(self, seed):
        super().__init__(seed)
        self.opset, self.dynamic, self.extremes = 17, 0, None

    def array(self, shape, dtype):
        """Unlike multiples of 1/8, these floats do not fit a half."""
        return np.asarray(self.numbers.standard_normal(shape), dtype)

    def number(self, value, like):
        return self.constant(value, like.dtype)


def per_row(shape):
    return (*shape[:-1], 1)


def layer(b, x):
    return b.node("MatMul", [x, b.constant(b.array((WIDTH, WIDTH), x.dtype) / 8)], same)


def pooled(b, x):
    rows = b.node("Reshape", [x, b.ints([1, ROWS, WIDTH])], lambda _: (1, ROWS, WIDTH))
    pool = b.node("MaxPool", [rows], kernel_shape=[11], pads=[5, 5])
    return b.node("Reshape", [pool, b.ints([ROWS, WIDTH])], lambda _: (ROWS, WIDTH))


def linear(b, x):
    """Leaves a result in memory, and scales with its input."""
    running = lambda b, x: b.node("CumSum", [x, b.ints(1)], same)  # noqa: E731
    return b.choose(layer, layer, pooled, running)(b, x)


def normalised(b, x):
    return b.node("LayerNormalization", [x, b.constant(np.ones(WIDTH), x.dtype)])


def activated(b, x):
    return b.node(b.choose("Relu", "Tanh", "LeakyRelu"), [layer(b, x)])


def scaled_and_back(b, x):
    need(x.dtype == F32)
    scale = b.choose(1e-9, 1e-6, 1e5, 1e8)
    y = b.node("Mul", [x, b.number(scale, x)])
    for _ in range(b.between(1, 3)):
        y = b.choose(linear, lambda b, y: b.node("LeakyRelu", [layer(b, y)]))(b, y)
    return normalised(b, b.node("Div", [y, b.number(scale, x)]))


def offset_and_back(b, x):
    need(x.dtype == F32)
    offset = b.number(b.choose(500, 3000), x)
    return b.node("Sub", [pooled(b, b.node("Add", [x, offset])), offset])


def rotated(b, x):
    need(x.dtype == F32)
    start = b.choose(0, 3000, 70_000)
    positions = b.setting([start + np.arange(ROWS)[:, None]] * len(b.feeds), I64)
    rates = b.constant(0.8 ** np.arange(1, WIDTH + 1)[None], F32)
    whole = b.node("Cast", [positions], dtype=F32, to=onnx.TensorProto.FLOAT)
    angles = b.node(b.choose("Mul", "MatMul"), [whole, rates])
    return b.node("Mul", [x, b.node(b.choose("Sin", "Cos"), [pooled(b, angles)])])


def log_of_power(b, x):
    need(x.dtype == F32)
    loud = b.node("Mul", [x, b.number(b.choose(1e-3, 1, 900), x)])
    bands = b.constant(np.abs(b.array((WIDTH, WIDTH), F32)))
    power = b.node("MatMul", [b.node("Mul", [loud, loud]), bands], same)
    return b.node("Add", [x, b.node("Mul", [b.node("Log", [power]), b.number(0.1, x)])])


def masked(b, x):
    hidden = b.numbers.random((ROWS, WIDTH)) < 0.3
    hidden[:, :] &= np.arange(WIDTH) % 4 > 0
    mask = b.setting([hidden] * len(b.feeds), BOOL)
    lowest = b.number(b.choose(-np.inf, np.finfo(x.dtype).min), x)
    scores = b.node("Where", [mask, lowest, x], dtype=x.dtype)
    if b.chance(0.5):
        b.node("LogSoftmax", [scores])
    return normalised(b, layer(b, b.node("Softmax", [scores])))


def holds_its_maximum(b, x):
    y = b.node("Mul", [x, b.number(0.83, x)]) if b.chance(0.7) else x
    greatest = b.node(b.choose("ReduceMax", "ReduceMin"), [y], per_row, axes=[1])
    found = b.node("Cast", [b.node("Equal", [y, greatest], dtype=BOOL)], dtype=F32, to=1)
    b.node("ReduceMax", [found], per_row, axes=[1])
    return activated(b, x)


def taken_at_indices(b, x):
    rows = b.node("Reshape", [x, b.ints([1, 1, ROWS * WIDTH])], lambda _: (1, 1, ROWS * WIDTH))
    halved = [(1, 1, ROWS * WIDTH // 2)] * len(b.feeds)
    types = [(x.dtype, halved), (I64, halved)]
    pool, indices = b.results("MaxPool", [rows], types, kernel_shape=[2], strides=[2])
    taken = b.node("GatherElements", [rows, indices], lambda _: halved[0], axis=2)
    b.node("Equal", [taken, pool], dtype=BOOL)
    return activated(b, x)


STEPS = (
    *(activated, normalised, scaled_and_back, scaled_and_back, offset_and_back, rotated),
    *(log_of_power, masked, holds_its_maximum, taken_at_indices),
)


def generate_for_halves(seed):
    b = HalvesBuilder(seed)
    x = b.input([ROWS, WIDTH], b.choose(F32, F32, F32, F16))
    steps = b.between(1, 3)
    while steps > 0:
        with contextlib.suppress(MisfitError):
            x = b.choose(*STEPS)(b, x)
            steps -= 1
    graph = b.finish().model.graph
    del graph.output[:]
    graph.output.extend(onnx.ValueInfoProto(name=v.name) for v in b.values if v.name not in b.used)
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", b.opset)], ir_version=10
    )
    return Case(
        onnx.shape_inference.infer_shapes(model), b.feeds, dict.fromkeys(b.tolerances, HALF)
    )


def on_opencl(path, feed, *flags):
    return harness.foldc_run(path, feed, path.parent, "--precision=fp16", *flags)


def converted(path, feed):
    """On foldc's evaluator, which rounds after every node as ONNX Runtime does not."""
    halved = path.with_name("halved.onnx")
    harness.foldc("optimize", path, "-o", halved, "--dtype=fp16")
    onnx.checker.check_model(halved, full_check=True)
    return harness.foldc_run(halved, feed, path.parent, "--device=cpu")


def check_halves(case, run, *flags):
    """`run` is `on_opencl` or `converted`."""
    [expected] = run_reference(case.model.SerializeToString(), case.feeds[:1])
    with tempfile.TemporaryDirectory() as folder:
        got = run(harness.write_model(Path(folder) / "m.onnx", case.model), case.feeds[0], *flags)
    for port, result, wanted in zip(case.model.graph.output, got, expected, strict=True):
        if fault := harness.mismatch(result, wanted, HALF):
            raise FaultError(
                f"{port.name} {fault}\n{onnx.printer.to_text(case.model.graph)[-3000:]}"
            )
