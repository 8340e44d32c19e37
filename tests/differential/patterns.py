"""What the rewrites and fusions look for, each with its near misses."""

import contextlib
import itertools
import math

import arithmetic as ar
import movement as mv
import numpy as np
from builder import BOOL, F16, F32, MisfitError, Value, need


def chain(b, x, operators, length):
    """Applies up to `length` of `operators`, passing over those that do not fit."""
    for _ in range(length):
        with contextlib.suppress(MisfitError):
            x = b.choose(*operators)(b, x)
    return x


def image(b, x):
    """`x` if a convolution can read it, else a new input."""
    if ar.is_image(x):
        return x
    sizes = [b.between(2, 7) for _ in range(b.choose(1, 2, 2, 2))]
    return b.input([*b.some_dims(1), b.between(1, 6), *sizes])


def per_channel(b, x):
    need(x.rank >= 2 and x.size(1))
    along_channels = [x.size(1), *[1] * (x.rank - 2)]
    shape = b.usually(
        b.choose(along_channels, [1, *along_channels], []),
        [x.size(-1) or 1],
        [1, 1, *along_channels],
    )
    op = b.choose("Add", "Sub", "Mul", "Div")
    if op == "Div":
        divisor = b.constant(np.abs(b.array(shape, x.dtype)) + 0.5, x.dtype)
        return b.node(op, [x, divisor], rounds=True)
    return ar.either_order(b, op, x, b.weight(shape, x.dtype))


def layer_with_epilogue(b, x):
    if x.rank == 2 and ar.is_float(x):
        x = b.choose(ar.gemm, ar.matmul, ar.batch_norm)(
            b, chain(b, x, [mv.transpose], b.chance(0.3))
        )
    else:
        x = chain(b, image(b, x), [per_channel], b.chance(0.3))
        x = b.choose(ar.conv, ar.conv, ar.conv_transpose, ar.batch_norm)(b, x)
    x = chain(b, x, [per_channel, per_channel, ar.batch_norm], b.between(1, 3))
    return chain(b, x, [ar.unary, ar.clip, ar.binary], b.between(0, 2))


def faint_layer(b, x):
    """Large activations, and a scale that would take half-precision weights out of their range."""
    need(not b.extremes)
    x = b.input([2, 5] if b.chance(0.3) else [1, 2, 4, 4], F16)
    x = b.node("Mul", [x, b.constant(128, F16)], rounds=True)
    y = (ar.gemm if x.rank == 2 else b.choose(ar.conv, ar.conv_transpose))(b, x)
    return b.node("Mul", [y, b.constant(3 * 2.0**-24, F16)], rounds=True)


def padded_window(b, x):
    x = image(b, x)
    op = b.choose("Conv", "MaxPool", "AveragePool")
    if op == "MaxPool" and b.chance(0.5):
        x = b.node("Relu", [x])
    # ONNX Runtime's maximum starts at the lowest float, so a window of minus infinity gives that.
    lowest = float(np.finfo(F32).min)
    fill = b.choose(0.0, lowest, -math.inf) if op == "MaxPool" else b.usually(0.0, 1.0)
    x = mv.pad(b, x, fill, first_axis=b.usually(2, 1))
    if op == "Conv":
        return ar.conv(b, x)
    try:
        x = ar.pool(b, x, op)
    finally:
        x = ar.clip_between(b, x, -9.0, None) if fill < 0 else x
    return x


def repeated(b, x):
    family = b.choose(
        mv.RESHAPES,
        (*mv.RESHAPES, mv.transpose, mv.expand, mv.gather),
        [mv.transpose],
        [mv.slice_],
        [mv.pad],
        [mv.concat],
        [ar.cast],
        [ar.unary, ar.clip],
        [ar.with_constant],
    )
    return chain(b, x, family, b.between(2, 4))


def reshaped_and_back(b, x):
    y = chain(b, b.choose(*mv.RESHAPES)(b, x), ar.POINTWISE, b.between(0, 3))
    return mv.reshape_like(b, y, x) if b.chance(0.6) else b.choose(*mv.RESHAPES)(b, y)


def reduced_and_reshaped(b, x):
    return b.choose(mv.unsqueeze, mv.squeeze, mv.reshape)(b, ar.reduce(b, x))


def expanded_operand(b, x):
    return ar.binary(b, mv.expand(b, x))


def transposed_and_back(b, x):
    need(x.rank > 1)
    perm = b.random.sample(range(x.rank), x.rank)
    if b.chance(0.5):
        mv.transpose(b, ar.unary(b, x), perm)
    inner = [*ar.POINTWISE, ar.binary, ar.binary, mv.concat, ar.where, ar.prelu, mv.pad, ar.reduce]
    y = chain(b, mv.transpose(b, x, perm), inner, b.between(1, 4))
    need(y.rank == x.rank)
    return mv.transpose(b, y, b.usually([perm.index(axis) for axis in range(x.rank)], perm))


def cut_and_joined(b, x):
    axis = b.some_axes(x.rank)[0]
    need(x.size(axis))
    if b.chance(0.5):
        parts = mv.split_parts(b, x, axis)
    else:
        bounds = [0, *itertools.accumulate(mv.some_sizes(b, x.size(axis)))]
        parts = [
            mv.cut(b, x, [(axis, start, b.usually(end, end + 1), 1)])
            for start, end in itertools.pairwise(bounds)
        ]
    if b.chance(0.25):
        return b.choose(*parts)
    parts = b.usually(parts, parts[::-1], parts[1:] or parts, [x, *parts], parts * 2)
    return mv.join(b, parts, b.usually(axis, 0))


def joined_and_cut(b, x):
    axis = b.some_axes(x.rank)[0]
    parts = [x, *(chain(b, x, [ar.unary, mv.identity], 1) for _ in range(b.between(1, 2)))]
    whole = mv.join(b, parts, axis)
    if b.chance(0.5):
        return b.choose(mv.slice_, mv.gather)(b, whole)
    need(x.size(axis))
    return b.choose(*mv.split_parts(b, whole, axis, b.usually([x.size(axis)] * len(parts), None)))


def product(b, x, factors):
    """Multiplies values and numbers in a random order."""
    factors = [f if isinstance(f, Value) else ar.scalar(b, x, f) for f in factors]
    while len(factors) > 1:
        b.random.shuffle(factors)
        factors.append(b.node("Mul", [factors.pop(), factors.pop()], rounds=True))
    return factors[0]


def plus(b, x, number):
    return ar.either_order(b, "Add", x, ar.scalar(b, x, number))


def gelu(b, x):
    need(ar.is_float(x) and b.opset >= 9)
    if b.chance(0.5):
        root = ar.scalar(b, x, b.usually(math.sqrt(2), 1.3))
        curve = b.node("Erf", [b.node("Div", [x, root], rounds=True)])
    else:
        power = (
            [x, x, x] if b.chance(0.5) else [b.node("Pow", [x, ar.scalar(b, x, b.usually(3, 2))])]
        )
        inner = ar.either_order(b, "Add", x, product(b, x, [*power, b.usually(0.044715, 0.1)]))
        curve = b.node("Tanh", [product(b, x, [inner, math.sqrt(2 / math.pi)])])
    gated = x if b.usually(True, False) else b.node("Neg", [x])
    return product(b, x, [gated, plus(b, curve, b.usually(1, 2)), b.usually(0.5, 0.25)])


def hard_swish(b, x):
    need(x.dtype == F32)
    if b.chance(0.3):
        alpha = b.usually(1 / 6, 0.2)
        return product(b, x, [x, b.node("HardSigmoid", [x], rounds=True, alpha=alpha)])
    gate = ar.clip_between(b, plus(b, x, b.usually(3, 1)), b.usually(0.0, 2.0), b.usually(6.0, 4.0))
    y = product(b, x, [gate, *b.choose([x], [x], [])])
    return b.node("Div", [y, ar.scalar(b, x, 6)], rounds=True)


def layer_norm(b, x):
    need(x.dtype == F32 and x.rank > 0 and x.is_filled)
    axes = b.usually(list(range(b.between(max(0, x.rank - 2), x.rank - 1), x.rank)), [0])
    centred = b.node("Sub", [x, ar.reduce_over(b, "ReduceMean", x, axes, True)])
    if b.chance(0.5):
        square = b.node("Mul", [centred, centred])
    else:
        square = b.node("Pow", [centred, ar.scalar(b, x, b.usually(2, 4))])
    variance = ar.reduce_over(b, "ReduceMean", square, b.usually(axes, [0]), True)
    root = b.node("Sqrt", [plus(b, variance, b.choose(0.01, 0.5))])
    if b.chance(0.7):
        y = b.node("Div", [centred, root])
    else:
        one = ar.scalar(b, x, 1)
        inverse = b.node("Reciprocal", [root]) if b.chance(0.5) else b.node("Div", [one, root])
        y = product(b, x, [centred, inverse])
    shape = [x.size(axis) or 1 for axis in range(axes[0], x.rank)]
    for op in b.choose(["Mul", "Add"], ["Mul", "Add"], ["Add", "Mul"], ["Mul"], []):
        y = ar.either_order(b, op, y, b.weight(b.usually(shape, [], [1, *shape], shape[-1:])))
    return y


def attention(b, x):
    need(x.dtype == F32 and x.rank >= 2 and x.is_filled)
    keys = mv.transpose(b, ar.unary(b, x), [*range(x.rank - 2), x.rank - 1, x.rank - 2])
    scores = b.node("MatMul", [x, keys], lambda s: [*s[:-1], s[-2]], rounds=True)
    weights = b.node("Softmax", [product(b, x, [scores, 0.25])], axis=x.rank - 1)
    need(weights.rank == x.rank)
    return b.results("MatMul", [weights, x], [(F32, x.shapes)])[0]


def projections(b, x):
    need(x.dtype == F32 and x.rank >= 2)
    for _ in range(b.between(1, 3)):
        y = ar.matmul(b, x)
        y = mv.reshape(b, ar.either_order(b, "Add", y, b.weight(b.usually([y.size(-1)], [1]))))
    return y


def transposed_operands(b, x):
    need(x.rank > 1 and x.dtype != BOOL)
    perm = b.random.sample(range(x.rank), x.rank)
    parts = [mv.transpose(b, part, perm) for part in (x, ar.unary(b, x))]
    if b.chance(0.5):
        return mv.join(b, parts, b.between(0, x.rank - 1))
    return ar.either_order(b, "Sub", *parts)


def twins(b, x):
    """Replays the same random choices, so that the same nodes appear twice."""
    operator = b.choose(*mv.OPERATORS, *ar.OPERATORS)
    states = b.random.getstate(), b.numbers.bit_generator.state
    first = operator(b, x)
    b.random.setstate(states[0])
    b.numbers.bit_generator.state = states[1]
    second = operator(b, x)
    need(first.dtype == second.dtype and first.dtype.itemsize > 1)
    return b.node("Add", [first, second], rounds=first.dtype.kind == "f")


PATTERNS = (
    *(layer_with_epilogue, layer_with_epilogue, padded_window, repeated, repeated, repeated),
    *(reshaped_and_back, reduced_and_reshaped, expanded_operand, transposed_and_back),
    *(transposed_and_back, cut_and_joined, joined_and_cut, gelu, hard_swish, layer_norm),
    *(attention, projections, transposed_operands, twins, faint_layer),
)
