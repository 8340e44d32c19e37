"""Random operators that move elements. Each takes the builder and a value, and gives a value."""

import math

from builder import F32, I32, I64, RUNS, need, with_size

INT32_MAX, INT64_MAX = 2**31 - 1, 2**63 - 1


def transpose(b, x, perm=None):
    need(x.rank > 0)
    if perm is None and b.chance(0.1):
        return b.node("Transpose", [x], lambda s: s[::-1])
    perm = perm or b.random.sample(range(x.rank), x.rank)
    return b.node("Transpose", [x], lambda s: [s[i] for i in perm], perm=perm)


def factors(b, count):
    parts = []
    for _ in range(b.between(0, 3)):
        parts.append(b.choose(*[d for d in range(1, 9) if count % d == 0]))
        count //= parts[-1]
    return b.random.sample([*parts, count], len(parts) + 1)


def reshape(b, x):
    kept = b.between(0, x.rank)
    counts = [math.prod(shape[kept:]) for shape in x.shapes]
    need(any(counts))
    rest = factors(b, math.gcd(*counts))
    if len(set(counts)) > 1 or b.chance(0.4):
        need(all(x.least(axis) for axis in range(kept)))
        rest[b.between(0, len(rest) - 1)] = -1
    head = [x.size(axis) if x.size(axis) and b.chance(0.5) else 0 for axis in range(kept)]

    def shape(s):
        known = -math.prod(rest)
        return [*s[:kept], *[math.prod(s[kept:]) // known if d < 0 else d for d in rest]]

    return b.node("Reshape", [x, b.ints(head + rest)], shape)


def size_of(b, x, axis):
    """One size of `x` as a vector, computed the way exporters do."""
    shape = b.node("Shape", [x], lambda s: [len(s)], I64)
    if b.chance(0.3):
        return cut(b, shape, [(0, axis, axis + 1, 1)])
    index = b.ints(b.spelled(axis, x.rank))
    size = b.node("Gather", [shape, index], lambda _: [])
    if b.chance(0.2):
        narrow = b.node("Cast", [size], dtype=I32, to=6)
        size = b.node("Cast", [narrow], dtype=I64, to=7)
    return unsqueeze(b, size, [0])


def computed_reshape(b, x):
    need(x.rank > 1)
    order = b.random.sample(range(x.rank), x.rank) if b.chance(0.5) else range(x.rank)
    merges = b.chance(0.5)

    def shape(s):
        s = [s[axis] for axis in order]
        return [*s[:-2], s[-2] * s[-1]] if merges else s

    # A size of 0 would copy the input's, and leave a -1 beside it undefined.
    empty = {axis for s in x.shapes for axis, size in enumerate(shape(s)) if size == 0}
    need(len(empty) <= 1)
    sizes = [size_of(b, x, axis) for axis in order]
    if merges:
        sizes[-2:] = [b.node("Mul", sizes[-2:])]
    if empty or b.chance(0.4):
        sizes[empty.pop() if empty else b.between(0, len(sizes) - 1)] = b.ints([-1])
    target = b.node("Concat", sizes, lambda _: [len(sizes)], axis=0)
    return b.node("Reshape", [x, target], shape)


def reshape_like(b, x, model):
    need(all(math.prod(p) == math.prod(q) for p, q in zip(x.shapes, model.shapes, strict=True)))
    need(model.is_filled)
    target = b.node("Shape", [model], lambda s: [len(s)], I64)
    return b.results("Reshape", [x, target], [(x.dtype, model.shapes)])[0]


def flatten(b, x):
    need(x.dtype.kind == "f" or b.opset >= 9)
    axis = b.between(0, x.rank)
    written = b.spelled(axis, x.rank) if axis < x.rank else axis
    return b.node(
        "Flatten", [x], lambda s: [math.prod(s[:axis]), math.prod(s[axis:])], axis=written
    )


def unsqueeze(b, x, axes=None):
    extra = len(axes) if axes else b.choose(1, 1, 2)
    axes = axes or b.random.sample(range(x.rank + extra), extra)

    def shape(s):
        sizes = iter(s)
        return [1 if axis in axes else next(sizes) for axis in range(len(s) + extra)]

    return b.with_axes("Unsqueeze", x, [b.spelled(a, x.rank + extra) for a in axes], 13, shape)


def squeeze(b, x):
    ones = [axis for axis in range(x.rank) if x.size(axis) == 1]
    need(ones)
    if b.chance(0.15):
        need(all(x.size(axis) == 1 or x.least(axis) > 1 for axis in range(x.rank)))
        return b.node("Squeeze", [x], lambda s: [d for d in s if d != 1])
    axes = b.random.sample(ones, b.between(1, len(ones)))
    # Before opset 11, ONNX's own inference takes the axes to be sorted.
    written = [b.spelled(axis, x.rank) for axis in axes] if b.opset >= 11 else sorted(axes)
    return b.with_axes(
        "Squeeze", x, written, 13, lambda s: [d for i, d in enumerate(s) if i not in axes]
    )


def cut(b, x, ranges):
    """A Slice by (axis, start, end, step)."""
    axes, starts, ends, steps = (list(column) for column in zip(*ranges, strict=True))

    def shape(s):
        for axis, start, end, step in ranges:
            # Going backward, ONNX clamps a start before the axis to its first element.
            first = max(start, -s[axis]) if step < 0 else start
            s = with_size(s, axis, len(range(s[axis])[first:end:step]))
        return s

    if b.opset < 10:
        return b.node("Slice", [x], shape, starts=starts, ends=ends, axes=axes)
    operands = [starts, ends, [b.spelled(axis, x.rank) for axis in axes], steps]
    if set(steps) == {1} and b.chance(0.5):
        operands.pop()
    return b.node("Slice", [x, *map(b.ints, operands)], shape)


def slice_(b, x):
    ranges = []
    for axis in b.some_axes(x.rank):
        step = b.choose(1, 1, 1, 1, 2, -1, -2) if b.opset >= 10 else 1
        start, end = b.choose(0, 0, 0, 1, 2, -2, -9), b.choose(INT64_MAX, INT32_MAX, 99, 4, 2, -1)
        if step < 0:
            start, end = b.choose(-1, -1, 99, 2, -2), b.choose(-INT64_MAX, -99, 0, -3)
        ranges.append((axis, start, end, step))
    return cut(b, x, ranges)


def join(b, parts, axis):
    shapes = []
    for run in RUNS:
        sizes = [part.shapes[run] for part in parts]
        need(len({with_size(s, axis, 0) for s in sizes}) == 1)
        shapes.append(with_size(sizes[0], axis, sum(s[axis] for s in sizes)))
    written = b.spelled(axis, parts[0].rank)
    return b.results("Concat", parts, [(parts[0].dtype, shapes)], axis=written)[0]


def concat(b, x, axis=None):
    need(x.rank > 0)
    axis = b.between(0, x.rank - 1) if axis is None else axis
    others = [with_size(shape, axis, 0) for shape in x.shapes]
    fitting = [
        v
        for v in [x, *b.values]
        if (v.dtype, v.rank) == (x.dtype, x.rank)
        and [with_size(shape, axis, 0) for shape in v.shapes] == others
    ]
    parts = [x]
    for _ in range(b.choose(0, 1, 1, 2, 2, 4)):
        if len(set(others)) == 1 and b.chance(0.5):
            parts.append(b.weight(with_size(others[0], axis, b.between(0, 3)), x.dtype))
        else:
            parts.append(b.choose(*fitting))
    b.random.shuffle(parts)
    return join(b, parts, axis)


def some_sizes(b, total):
    cuts = sorted(b.between(0, total) for _ in range(b.between(0, 3)))
    return [end - start for start, end in zip([0, *cuts], [*cuts, total], strict=True)]


def split_parts(b, x, axis, sizes=None):
    need(x.size(axis))
    sizes = sizes or some_sizes(b, x.size(axis))
    types = [(x.dtype, [with_size(s, axis, size) for s in x.shapes]) for size in sizes]
    written = b.spelled(axis, x.rank)
    if len(set(sizes)) == 1 and b.chance(0.5):
        count = len(sizes) if b.opset >= 18 else None
        return b.results("Split", [x], types, axis=written, num_outputs=count)
    if b.opset < 13:
        return b.results("Split", [x], types, axis=written, split=sizes)
    return b.results("Split", [x, b.ints(sizes)], types, axis=written)


def split(b, x):
    return b.choose(*split_parts(b, x, b.some_axes(x.rank)[0]))


def pad(b, x, fill=None, first_axis=0):
    need(x.rank > 0 and (x.dtype == F32 or (x.dtype == I64 and b.opset >= 11)))
    mode = b.usually("constant", "reflect", "edge") if x.is_filled else "constant"
    pads = [b.choose(0, 0, 1, 1, 2) if i % x.rank >= first_axis else 0 for i in range(2 * x.rank)]
    if mode == "reflect":
        pads = [min(amount, x.least(i % x.rank) - 1) for i, amount in enumerate(pads)]
    elif mode == "constant" and b.chance(0.1):
        axis = b.between(0, x.rank - 1)
        pads[axis + b.choose(0, x.rank)] = -1 if x.least(axis) > 1 else 0
    fill = b.choose(0.0, 0.0, 3.0) if fill is None else fill

    def shape(s):
        return [size + pads[axis] + pads[axis + x.rank] for axis, size in enumerate(s)]

    if b.opset < 11:
        return b.node("Pad", [x], shape, pads=pads, mode=mode, value=fill)
    value = [b.constant(fill, x.dtype)] if fill or b.chance(0.5) else []
    return b.node("Pad", [x, b.ints(pads), *value], shape, mode=mode)


def gather(b, x):
    axis = b.some_axes(x.rank)[0]
    size = x.least(axis)
    need(size > 0)
    dims = b.choose((), (), (1,), (size,), (2, 2))
    indices = b.numbers.integers(-size if b.opset >= 11 else 0, size, dims)
    if dims == (size,) and b.chance(0.5):
        indices = range(size)
    return b.node(
        "Gather",
        [x, b.constant(indices, b.choose(I64, I32))],
        lambda s: [*s[:axis], *dims, *s[axis + 1 :]],
        axis=b.spelled(axis, x.rank),
    )


def expand(b, x):
    need(b.opset >= 8)
    target = [b.choose(1, x.size(a) or 1, 3 if x.size(a) == 1 else 1) for a in range(x.rank)]
    extra = [b.choose(1, 2)] if b.chance(0.3) else []
    return b.node(
        "Expand",
        [x, b.ints(extra + target)],
        lambda s: [*extra, *[t if d == 1 else d for d, t in zip(s, target, strict=True)]],
    )


def tile(b, x):
    need(x.rank > 0)
    repeats = [b.choose(1, 1, 1, 2) for _ in range(x.rank)]
    return b.node(
        "Tile", [x, b.ints(repeats)], lambda s: [d * r for d, r in zip(s, repeats, strict=True)]
    )


def resize(b, x):
    need(b.opset >= 11 and x.rank == 4 and x.dtype == F32 and x.is_filled)
    scales = [1, 1, b.choose(1, 1, 2, 1.125), b.choose(1, 1, 2, 1.5)]
    # Against the standard, ONNX Runtime copies its input whenever the shape stays the same.
    grows = all(s[2] * (scales[2] - 1) >= 1 or s[3] * (scales[3] - 1) >= 1 for s in x.shapes)
    need(grows or set(scales) == {1})
    mode = b.choose("nearest", "linear")
    roi = b.constant([], F32) if b.opset < 13 else None
    return b.node(
        "Resize",
        [x, roi, b.constant(scales, F32)],
        lambda s: [int(d * k) for d, k in zip(s, scales, strict=True)],
        rounds=mode == "linear",
        mode=mode,
        coordinate_transformation_mode=b.choose("half_pixel", "asymmetric"),
    )


def depth_to_space(b, x):
    need(x.rank == 4 and x.dtype == F32 and x.size(1) and x.size(1) % 4 == 0)
    mode = b.choose("DCR", "CRD") if b.opset >= 11 else None
    return b.node(
        "DepthToSpace", [x], lambda s: [s[0], s[1] // 4, 2 * s[2], 2 * s[3]], blocksize=2, mode=mode
    )


def identity(b, x):
    return b.node("Dropout" if x.dtype == F32 and b.chance(0.4) else "Identity", [x])


RESHAPES = (reshape, reshape, computed_reshape, flatten, unsqueeze, squeeze, squeeze)
OPERATORS = (
    *RESHAPES,
    *(transpose, transpose, slice_, slice_, concat, concat, split, pad, gather, expand, tile),
    *(resize, depth_to_space, identity),
)
