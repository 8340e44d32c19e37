"""Seeded random models."""

import contextlib

import arithmetic
import control_flow
import movement
import patterns
from builder import BOOL, F16, F32, F64, I32, I64, U8, Builder, MisfitError

OPERATORS = (*movement.OPERATORS, *arithmetic.OPERATORS)
FAMILIES = (*[OPERATORS] * 4, *[patterns.PATTERNS] * 4, control_flow.OPERATORS)


def source(b):
    if b.extremes == "integers":
        dtype = b.choose(I32, I32, I64, I64, U8)
    else:
        dtype = b.choose(*[F32] * 14, F16, F64, I64, I64, I32, U8, BOOL)
    dims = b.some_dims(b.choose(0, 1, 2, 2, 2, 3, 3, 4, 4, 4, 5))
    if b.chance(0.15) and all(isinstance(size, int) for size in dims):
        return b.weight(dims, dtype)
    return b.input(dims, dtype)


def generate(seed):
    """A model with a set of inputs for each run."""
    b = Builder(seed)
    x = source(b)
    steps = b.between(1, 5)
    while steps > 0 or not b.values:
        with contextlib.suppress(MisfitError):
            x = b.choose(*b.choose(*FAMILIES))(b, x)
            steps -= 1
        if b.chance(0.15):
            x = b.choose(*b.values) if b.values and b.chance(0.7) else source(b)
    return b.finish()
