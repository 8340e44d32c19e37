"""Random If, Loop and Scan nodes, in the forms that exporters write."""

from dataclasses import replace

import arithmetic as ar
import movement as mv
import numpy as np
from builder import BOOL, F32, I32, I64, ROUNDED, RUNS, Value, need, onnx_type, same, with_size
from patterns import chain, reshaped_and_back

SCALAR = ((),) * len(RUNS)


def parameter(b, like):
    """An input of a body. A later turn reads rounded values, even if the first does not."""
    tolerance = max(like.tolerance, ROUNDED * (like.dtype.kind == "f"))
    return replace(like, name=b.name(), tolerance=tolerance)


def nest(b, op, inputs, results, **attributes):
    """A node with subgraphs, whose outputs have the types and tolerances of `results`."""
    need(b.opset >= 11)
    first = next(index for index, value in enumerate(inputs) if value)
    inputs[first] = replace(inputs[first], tolerance=max(value.tolerance for value in results))
    return b.results(op, inputs, [(value.dtype, value.shapes) for value in results], **attributes)


def shape_keeping(b, x):
    if b.chance(0.25):
        y = chain(b, x, [branch, counted_loop, stopping_loop], 1)
    else:
        y = chain(b, x, [*ar.POINTWISE, ar.binary, mv.identity, reshaped_and_back], b.between(0, 3))
    return y if (y.dtype, y.shapes) == (x.dtype, x.shapes) else x


def some_condition(b, x):
    """A bool, and what it is in each run."""
    if x.rank > 0 and b.chance(0.4):
        axis, op, bound = b.between(0, x.rank - 1), b.choose("Equal", "Less"), b.between(1, 3)
        truths = [s[axis] == bound if op == "Equal" else s[axis] < bound for s in x.shapes]
        return b.node(op, [mv.size_of(b, x, axis), b.ints([bound])], dtype=BOOL), truths
    truths = [b.chance(0.5) for _ in RUNS]
    if b.chance(0.7):
        return b.setting(truths, BOOL), truths
    return b.constant(truths[0]), [truths[0]] * len(RUNS)


def either(b, condition, truths, build_then, build_else):
    then_branch, [yes] = b.subgraph([], lambda: [build_then()])
    else_branch, [no] = b.subgraph([], lambda: [build_else()])
    need(yes.dtype == no.dtype and yes.rank == no.rank)
    shapes = [(yes if truths[run] else no).shapes[run] for run in RUNS]
    result = replace(yes, shapes=shapes, tolerance=max(yes.tolerance, no.tolerance))
    return nest(b, "If", [condition], [result], then_branch=then_branch, else_branch=else_branch)[0]


def branch(b, x):
    need(b.opset >= 11)
    return either(b, *some_condition(b, x), *[lambda: shape_keeping(b, x)] * 2)


def reshaping_branch(b, x):
    """Its shape may differ between the runs, and between the branches where it does not."""
    need(b.opset >= 11)
    movers = [mv.slice_, mv.concat, mv.tile, mv.transpose, mv.pad]
    y = either(b, *some_condition(b, x), *[lambda: chain(b, x, movers, b.between(0, 2))] * 2)
    return ar.unary(b, y)


def squeezing_branch(b, x):
    """PyTorch's squeeze of an axis that may be 1, and a reader that takes both ranks."""
    need(b.opset >= 11 and x.rank > 1 and x.dtype == F32)
    axis = b.between(1, x.rank - 1)
    condition = b.node("Equal", [mv.size_of(b, x, axis), b.ints([1])], dtype=BOOL)
    # ONNX's checker refuses a branch that squeezes a size which it knows to be another.
    need(x.size(axis) in (None, 1))
    bodies = [
        b.subgraph([], lambda: [b.with_axes("Squeeze", x, [axis], 13, lambda s: s[1:])])[0],
        b.subgraph([], lambda: [x])[0],
    ]
    [y] = nest(b, "If", [condition], [x], then_branch=bodies[0], else_branch=bodies[1])
    flat = b.node("Flatten", [y], lambda s: [s[0], int(np.prod(s[1:]))])
    b.values.remove(y)
    return flat


def guarded_branch(b, x):
    """A branch that would read outside a constant, and is never taken."""
    need(b.opset >= 11 and x.dtype == F32)
    condition = b.setting([False] * len(RUNS), BOOL)

    def invalid():
        outside = b.node("Gather", [b.constant([1, 2], F32), b.ints(2)], lambda _: [])
        return b.node("Add", [x, outside])

    return either(b, condition, [False] * len(RUNS), invalid, lambda: shape_keeping(b, x))


def loop(b, limit, condition, starts, build, trips):
    """`build` maps the body's inputs to its outputs. Those beyond `starts` are stacked."""
    need(b.opset >= 11)
    inputs = [Value(b.name(), dtype, SCALAR) for dtype in (I64, BOOL)]
    inputs += [parameter(b, start) for start in starts]
    body, [_, *results] = b.subgraph(inputs, lambda: build(*inputs))
    # ONNX Runtime guesses the shape of a stack without a turn.
    need(len(results) == len(starts) or all(trips))
    for index in range(len(starts), len(results)):
        shapes = [(trips[run], *results[index].shapes[run]) for run in RUNS]
        results[index] = replace(results[index], shapes=shapes)
    return nest(b, "Loop", [limit, condition, *starts], results, body=body)


def some_count(b, x, least=0):
    """An int64 scalar that is a constant, an input or a size of `x`, and its value in each run."""
    need(b.opset >= 11)
    if x.rank > 0 and least <= x.least(0) and max(s[0] for s in x.shapes) < 6 and b.chance(0.3):
        shape = b.node("Shape", [x], lambda s: [len(s)], I64)
        return b.node("Gather", [shape, b.ints(0)], lambda _: []), [s[0] for s in x.shapes]
    counts = [b.between(least, 3) for _ in RUNS]
    if b.chance(0.5):
        return b.setting(counts), counts
    return b.ints(counts[0]), [counts[0]] * len(RUNS)


def carried_and_stacked(b, carried, stacks):
    return [shape_keeping(b, carried), *[chain(b, carried, ar.POINTWISE, 1)] * stacks]


def counted_loop(b, x):
    stacks = b.between(0, 1)
    limit, trips = some_count(b, x, stacks)
    condition = b.choose(None, b.constant(bool(stacks) or b.usually(True, False)))

    def build(_, going, carried):
        return [going, *carried_and_stacked(b, carried, stacks)]

    return loop(b, limit, condition, [x], build, trips)[-1]


def stopping_loop(b, x):
    """A while loop: the body compares a counter with a bound, before any limit is reached."""
    stacks, dtype, step = b.between(0, 1), b.choose(I32, I64), b.choose(1, 1, 2, -1)
    count, trips = some_count(b, x, 1)
    count = b.node("Cast", [count], dtype=dtype, to=onnx_type(dtype))
    bound = b.node("Mul", [count, b.constant(step, dtype)])
    start, goes_on = b.constant(0, dtype), "Less" if step > 0 else "Greater"
    # Element `i` is there only for as long as the loop runs.
    table = b.weight([max(trips)], x.dtype) if x.dtype == F32 and b.chance(0.5) else None

    def build(i, _, counter, carried):
        counter = b.node("Add", [counter, b.constant(step, dtype)])
        if table:
            carried = b.node("Add", [carried, b.node("Gather", [table, i], lambda _: [])])
        going = b.node(goes_on, [counter, bound], dtype=BOOL)
        return [going, counter, *carried_and_stacked(b, carried, stacks)]

    limit = b.choose(None, b.ints(8), b.ints(mv.INT64_MAX))
    condition = b.node(goes_on, [start, bound], dtype=BOOL) if b.chance(0.5) else b.constant(True)
    return loop(b, limit, condition, [start, x], build, trips)[-1]


def growing_loop(b, x):
    need(x.rank > 0)
    axis = b.between(0, x.rank - 1)
    limit, trips = some_count(b, x)

    def build(_, going, carried):
        return [going, mv.join(b, [b.node("Identity", [carried], same), x], axis)]

    [y] = loop(b, limit, b.constant(True), [x], build, trips)
    shapes = [with_size(s, axis, s[axis] * (1 + n)) for s, n in zip(x.shapes, trips, strict=True)]
    b.values.remove(y)
    return b.results("Identity", [y], [(y.dtype, shapes)])[0]


def deep_loops(b, x):
    depth = b.between(3, 6)
    counts = [b.between(1, 2) for _ in RUNS]
    limit = b.setting(counts)

    def level(y, left):
        if left == 0:
            return chain(b, y, [ar.clip, mv.identity], 1)
        return loop(b, limit, None, [y], lambda _, c, v: [c, level(v, left - 1)], counts)[0]

    return level(x, depth)


def listing_loop(b, x):
    """A list that a loop appends to, and that is then stacked or joined."""
    need(b.opset >= 13 and x.dtype == F32 and x.rank > 0)
    limit, trips = some_count(b, x, 1)
    is_stack, axis = b.between(0, 1), b.between(0, x.rank - 1)
    [empty] = b.results("SequenceEmpty", [], [(F32, SCALAR)])

    def build(_, going, carried, items):
        longer = b.node("SequenceInsert", [items, carried], same)
        b.values.remove(longer)
        return [going, shape_keeping(b, carried), replace(longer, is_sequence=True)]

    starts = [x, replace(empty, is_sequence=True)]
    b.values.remove(empty)
    _, items = loop(b, limit, b.constant(True), starts, build, trips)
    b.values.remove(items)
    shapes = [
        (*s[:axis], n, *s[axis:]) if is_stack else with_size(s, axis, n * s[axis])
        for s, n in zip(x.shapes, trips, strict=True)
    ]
    return b.results("ConcatFromSequence", [items], [(F32, shapes)], axis=axis, new_axis=is_stack)[
        0
    ]


def seeded_loop(b, x):
    need(x.dtype == F32 and b.opset < 22)

    def build(_, going, carried):
        noise = b.node("RandomUniformLike", [carried], seed=7.0)
        return [going, b.node("Add", [carried, noise])]

    [y] = loop(b, b.ints(3), b.constant(True), [x], build, [3] * len(RUNS))
    b.is_seeded = True
    return y


def scan(b, x):
    need(b.opset >= 11 and x.rank > 0 and x.dtype in (F32, I32) and x.is_filled)
    axis, backwards = b.between(0, x.rank - 1), b.between(0, 1)
    start = ar.reduce_over(b, "ReduceMax", x, [axis], keep=False)
    state, item = parameter(b, start), parameter(b, start)

    def build():
        total = shape_keeping(b, b.node("Add", [state, item]))
        return [total, total]

    body, [total, _] = b.subgraph([state, item], build)
    return nest(
        b,
        "Scan",
        [start, x],
        [total, replace(total, shapes=x.shapes)],
        body=body,
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_output_axes=[axis],
        scan_input_directions=[backwards],
        scan_output_directions=[b.between(0, 1)],
    )[b.between(0, 1)]


OPERATORS = (
    *(branch, branch, reshaping_branch, reshaping_branch, squeezing_branch, guarded_branch),
    *(counted_loop, counted_loop, stopping_loop, stopping_loop, growing_loop, deep_loops),
    *(listing_loop, seeded_loop, scan),
)
