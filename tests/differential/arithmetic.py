"""Random operators that compute. Those that jump only get values without rounding errors."""

import numpy as np
from builder import BOOL, F16, F32, F64, I8, I32, I64, U8, broadcast, need, onnx_type, same

SMOOTH = ("Sigmoid", "Tanh", "Softsign", "Elu", "LeakyRelu", "HardSigmoid", "Softplus", "Selu")


def is_float(x):
    return x.dtype in (F32, F16)


def scalar(b, x, number):
    """`number` in the type of `x`, at times in a shape that raises the rank."""
    return b.constant(np.full(b.usually((), (1,), (1,) * (x.rank + 1)), number), x.dtype)


def either_order(b, op, x, y):
    return b.node(op, [x, y] if b.chance(0.5) else [y, x], rounds=x.dtype.kind == "f")


def broadcastable_shape(b, x):
    axes = range(b.between(0, x.rank), x.rank)
    shape = [x.size(axis) if x.size(axis) is not None and b.chance(0.6) else 1 for axis in axes]
    return [b.choose(1, 2), *shape] if len(shape) == x.rank and b.chance(0.1) else shape


def partner(b, x):
    """A value that broadcasts with `x`: an earlier one, or a new weight."""
    other = b.choose(x, *b.values[-6:])
    if other.dtype == x.dtype and b.chance(0.7):
        for pair in zip(x.shapes, other.shapes, strict=True):
            broadcast(pair)
        return other
    return b.weight(broadcastable_shape(b, x), x.dtype)


def unary(b, x):
    if x.dtype == BOOL:
        return b.node("Not", [x])
    if not is_float(x):
        need(x.dtype in (I32, I64, F64))
        return b.node(b.choose("Neg", "Abs"), [x])
    if b.chance(0.5):
        return b.node(b.choose("Relu", "Relu", "Neg", "Abs"), [x])
    if x.tolerance == 0 and b.chance(0.3):
        return b.node(b.choose("Floor", "Ceil", *(["Round", "Sign"] * (b.opset >= 11))), [x])
    return b.node(b.choose(*SMOOTH, *(["Erf"] * (b.opset >= 9))), [x], rounds=True)


def has_extrema(b, x):
    if x.dtype == I64 and b.extremes == "integers":
        return False  # ONNX Runtime compares large ones wrongly.
    return b.opset >= (8 if x.dtype.kind == "f" else 12)


def binary(b, x):
    if x.dtype == BOOL:
        return b.node(b.choose("And", "Or", "Xor"), [x, partner(b, x)])
    need(x.dtype.itemsize > 1)
    extrema = ["Max", "Min"] if has_extrema(b, x) else []
    return either_order(b, b.choose("Add", "Add", "Sub", "Mul", "Mul", *extrema), x, partner(b, x))


def with_constant(b, x):
    """Neutral operands and their near misses."""
    need(x.dtype.itemsize > 1)
    op = b.choose("Add", "Sub", "Mul", "Div")
    number = b.choose(0 if op in ("Add", "Sub") else 1, 1, 2, -3)
    if b.extremes == "integers" and x.dtype.kind == "i":
        number = b.choose(number, np.iinfo(x.dtype).max, np.iinfo(x.dtype).min, 65537)
    operand = b.constant(np.full(broadcastable_shape(b, x), number), x.dtype)
    if op == "Div":
        return b.node(op, [x, operand], rounds=x.dtype.kind == "f")
    return either_order(b, op, x, operand)


def clip_between(b, x, low, high):
    need(x.dtype == F32)
    if b.opset < 11:
        return b.node("Clip", [x], min=low, max=high)
    bounds = [None if bound is None else b.constant(bound, F32) for bound in (low, high)]
    return b.node("Clip", [x, *bounds])


def clip(b, x):
    return clip_between(b, x, b.choose(None, -1.0, 0.0, 0.5), b.choose(None, 0.5, 1.5, 6.0))


def cast(b, x):
    to = b.choose(F32, F32, F16, F64, I32, I64, I8, U8, BOOL)
    if x.dtype.kind == "f" and to.kind != "f":
        # Outside the range, the result is open.
        need(x.tolerance == 0 and to.itemsize > 1 and not b.extremes)
    need(to != F16 or b.extremes != "integers")
    if b.opset >= 15 and b.chance(0.15):
        return b.node("CastLike", [x, b.weight([], to)], same, to, rounds=to == F16)
    return b.node("Cast", [x], dtype=to, rounds=to == F16, to=onnx_type(to))


def where(b, x):
    need(b.opset >= 9 and x.dtype in (F32, I32, I64) and x.tolerance == 0)
    other = partner(b, x)
    need(other.tolerance == 0)
    if b.chance(0.3):
        condition = b.constant(np.full(broadcastable_shape(b, x), b.chance(0.5)))
    else:
        op = b.choose("Less", "Greater", *(["Equal"] * (b.opset >= 11)))
        condition = b.node(op, [x, other], dtype=BOOL)
    if b.chance(0.4):
        condition = b.node("Not", [condition])
    return b.node("Where", [condition, *b.random.sample([x, other], 2)], dtype=x.dtype)


def reduce_over(b, op, x, axes, keep):
    def shape(s):
        return [1 if i in axes else d for i, d in enumerate(s) if keep or i not in axes]

    # ONNX Runtime overlooks the negative axes of an empty tensor.
    written = [b.spelled(axis, x.rank) if x.is_filled else axis for axis in axes]
    since = 13 if op == "ReduceSum" else 18
    return b.with_axes(op, x, written, since, shape, rounds=x.dtype.kind == "f", keepdims=int(keep))


def reduce(b, x):
    need(x.dtype in (F32, I32))
    axes = b.some_axes(x.rank)
    ops = ["Sum", "L1", "SumSquare", "L2" if x.dtype == F32 else "Prod"]
    if all(x.least(axis) for axis in axes):
        ops += ["Max", "Min", "Mean"]
    return reduce_over(b, "Reduce" + b.choose(*ops), x, axes, b.chance(0.5))


def wrapped_and_read(b, x):
    """Integer arithmetic, and a reader that tells a result that wrapped from one that did not."""
    need(x.dtype in (I32, I64) and b.opset >= 12)
    y = b.node("Mul", [x, x]) if b.chance(0.4) else b.choose(unary, binary, with_constant)(b, x)
    op = b.choose("Less", "Div", "Mod", "Cast", *["Max"] * has_extrema(b, x))
    if op == "Cast":
        to = b.choose(F64, I64)
        return b.node(op, [y], dtype=to, to=onnx_type(to))
    if op in ("Div", "Mod"):
        return b.node(op, [y, b.constant(b.choose(2, -3, 7, 65537), y.dtype)])
    return b.node(
        op, [y, b.choose(x, b.constant(0, y.dtype))], dtype=BOOL if op == "Less" else None
    )


def softmax(b, x):
    need(x.dtype == F32)
    axis = b.spelled(b.some_axes(x.rank)[0], x.rank)
    return b.node(b.choose("Softmax", "LogSoftmax"), [x], rounds=True, axis=axis)


def matmul(b, x):
    need(
        x.rank > 0
        and x.size(-1)
        and (x.dtype.kind == "f" or (x.dtype.kind == "i" and b.opset >= 9))
    )
    need(x.dtype != I8)
    columns = b.between(1, 6)
    weight = b.weight([x.size(-1), columns], x.dtype)
    return b.node("MatMul", [x, weight], lambda s: [*s[:-1], columns], rounds=x.dtype.kind == "f")


def gemm(b, x):
    trans_a, trans_b, columns = b.chance(0.3), b.chance(0.5), b.between(1, 6)
    need(x.rank == 2 and x.size(1 - trans_a) and is_float(x))
    shape = [x.size(1 - trans_a), columns]
    inputs = [x, b.weight(shape[::-1] if trans_b else shape, x.dtype)]
    if b.opset < 11 or b.chance(0.7):
        rows = x.size(int(trans_a)) or 1
        inputs.append(b.weight(b.choose([columns], [1, columns], [], [rows, 1]), x.dtype))
    return b.node(
        "Gemm",
        inputs,
        lambda s: [s[int(trans_a)], columns],
        rounds=True,
        transA=int(trans_a),
        transB=int(trans_b),
        alpha=b.choose(None, None, 0.5),
        beta=b.choose(None, None, 2.0),
    )


def is_image(x):
    is_filled = all(x.least(axis) for axis in range(1, x.rank))  # The batch may be empty.
    return 3 <= x.rank <= 5 and x.size(1) and is_filled and is_float(x)


def window(b, x, dilates):
    """Attributes for a convolution or a pool, and how they change the spatial sizes."""
    axes = range(x.rank - 2)
    kernel = [b.choose(1, 2, 3, 3) for _ in axes]
    strides = [b.choose(1, 1, 2) for _ in axes]
    attributes = {"kernel_shape": kernel, "strides": strides}
    if b.chance(0.12):
        need(all(k >= stride for k, stride in zip(kernel, strides, strict=True)))
        attributes["auto_pad"] = b.choose("SAME_UPPER", "SAME_LOWER")
        return attributes, lambda s: [-(-s[i] // strides[i]) for i in axes]
    dilations = [b.choose(1, 1, 2) if dilates else 1 for _ in axes]
    pads = [b.between(0, k - 1) * b.chance(0.5) for k in kernel * 2]
    spare = [pads[i] + pads[i + len(axes)] - (kernel[i] - 1) * dilations[i] - 1 for i in axes]
    need(all(x.least(i + 2) + spare[i] >= 0 for i in axes))
    attributes |= {"pads": pads, "dilations": dilations if dilates else None}
    return attributes, lambda s: [(s[i] + spare[i]) // strides[i] + 1 for i in axes]


def grouping(b, x):
    groups = b.choose(1, *[g for g in range(1, x.size(1) + 1) if x.size(1) % g == 0])
    return groups, groups * b.between(1, 4 if groups == 1 else 2)


def conv(b, x):
    need(is_image(x))
    groups, channels = grouping(b, x)
    attributes, sizes = window(b, x, dilates=True)
    weight = b.weight([channels, x.size(1) // groups, *attributes["kernel_shape"]], x.dtype)
    bias = [b.weight([channels], x.dtype)] if b.chance(0.5) else []
    return b.node(
        "Conv",
        [x, weight, *bias],
        lambda s: [s[0], channels, *sizes(s[2:])],
        rounds=True,
        group=groups,
        **attributes,
    )


def conv_transpose(b, x):
    need(is_image(x))
    groups, channels = grouping(b, x)
    axes = range(x.rank - 2)
    kernel, strides = [b.between(1, 3) for _ in axes], [b.between(1, 2) for _ in axes]
    pads = [b.between(0, (k - 1) // 2) for k in kernel * 2]
    growth = [kernel[i] - pads[i] - pads[i + len(axes)] for i in axes]
    weight = b.weight([x.size(1), channels // groups, *kernel], x.dtype)
    bias = [b.weight([channels], x.dtype)] if b.chance(0.5) else []
    return b.node(
        "ConvTranspose",
        [x, weight, *bias],
        lambda s: [s[0], channels, *[(s[i + 2] - 1) * strides[i] + growth[i] for i in axes]],
        rounds=True,
        group=groups,
        strides=strides,
        pads=pads,
    )


def pool(b, x, op=None):
    need(is_image(x))
    need(x.dtype == F32)
    op = op or b.choose("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    # For a window of minus infinity, ONNX Runtime gives that or the lowest float, by its size.
    need("Max" not in op or b.extremes != "infinities")
    if op.startswith("Global"):
        return b.node(op, [x], lambda s: [*s[:2], *[1] * (len(s) - 2)], rounds=True)
    attributes, sizes = window(b, x, dilates=False)
    if op == "AveragePool":
        attributes |= {"count_include_pad": b.choose(None, 0, 1), "rounds": True}
    return b.node(op, [x], lambda s: [*s[:2], *sizes(s[2:])], **attributes)


def batch_norm(b, x):
    need(x.rank >= 2 and x.size(1) and is_float(x))
    parameters = [b.weight([x.size(1)], x.dtype) for _ in range(3)]
    variance = b.constant(np.abs(b.array([x.size(1)], x.dtype)) + 0.25, x.dtype)
    inputs = [x, *parameters, variance]
    return b.node("BatchNormalization", inputs, same, rounds=True, epsilon=b.choose(None, 0.5))


def prelu(b, x):
    need(x.dtype == F32 and x.rank > 0 and x.is_filled and not b.extremes)
    return b.node("PRelu", [x, b.weight([x.size(-1) or 1])], rounds=True)


POINTWISE = (unary, unary, with_constant, with_constant, clip, cast)
OPERATORS = (
    *POINTWISE,
    *(binary, binary, binary, where, reduce, softmax, matmul, gemm, conv, conv_transpose, pool),
    *(batch_norm, prelu, wrapped_and_read, wrapped_and_read),
)
