"""The comparison that every other test leans on must be able to fail."""

import numpy as np
import pytest
from harness import assert_matches, mismatch, parse_model, random_inputs, reference

ONES = np.ones(100, np.float32)


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (ONES * 1.001, ONES),
        (ONES.astype(np.float64), ONES),
        (ONES.reshape(10, 10), ONES),
        (ONES * np.nan, ONES),
        (ONES, ONES * np.nan),
        (ONES * -np.inf, ONES * np.inf),
        (np.array([2**60 + 1]), np.array([2**60])),
    ],
)
def test_differences_are_found(got, want):
    assert mismatch(got, want)


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (ONES * 1.00005, ONES),
        (ONES * 9e-7, ONES * 0),
        (ONES * np.nan, ONES * np.nan),
        (ONES[:0], ONES[:0]),
    ],
)
def test_rounding_is_allowed(got, want):
    assert mismatch(got, want) is None


def test_zero_tolerance_is_exact():
    assert mismatch(ONES * 9e-7, ONES * 0, tolerance=0)


def test_reference_runs_a_text_model():
    model = parse_model("g (float[n,3] x) => (float[n,3] y) { y = Neg(x) }")
    feed = random_inputs(model, {"x": [2, 3]})
    assert_matches(reference(model, feed), [-feed["x"]], tolerance=0)
