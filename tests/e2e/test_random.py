"""Random operators: their distributions, and the same numbers on the CPU and on OpenCL."""

import numpy as np
import pytest
from harness import assert_matches, foldc_run, write_model

COUNT = 20_000
SPREAD = 5 / np.sqrt(COUNT)  # Five standard errors of the mean of numbers of variance 1.

DRAWS = f"""g (float[{COUNT}] x, float[1,4] logits, bool training) => (float[{COUNT}] uniform,
    double[{COUNT}] fine, float[{COUNT}] normal, float[{COUNT}] other, bool[{COUNT}] heads,
    int32[1,{COUNT}] classes, float[{COUNT}] dropped, bool[{COUNT}] mask) <float ratio = {{0.2}}> {{
    uniform = RandomUniform<shape = [{COUNT}], low = -1.0, high = 3.0>()
    fine = RandomUniformLike<dtype = 11>(x)
    normal = RandomNormal<shape = [{COUNT}], mean = 2.0, scale = 3.0, seed = 5.0>()
    other = RandomNormalLike(x)
    heads = Bernoulli<dtype = 9>(x)
    classes = Multinomial<sample_size = {COUNT}>(logits)
    dropped, mask = Dropout(x, ratio, training) }}"""
FEED = {
    "x": np.full(COUNT, 0.3, "f4"),
    "logits": np.float32([[np.log(1), -np.inf, np.log(3), -np.inf]]) + 90,
    "training": np.array(True),
}

# Two calls of one function, in each turn of two loops.
REPEATED = """<ir_version: 8, opset_import: ["" : 17, "own" : 1]>
    g (float[50] x, int64 n) => (float[?,2,100] all) <int64 two = {2}> {
    all = Loop(n, "") <body = outer (int64 i, bool c) => (bool d, float[2,100] pair) {
        d = Identity(c)
        pair = Loop(two, "") <body = inner (int64 j, bool e) => (bool f, float[100] both) {
            f = Identity(e)  a = own.Noise(x)  b = own.Noise(x)
            both = Concat<axis = 0>(a, b) }> }> }
    <domain: "own", opset_import: ["" : 17]>
    Noise (like) => (y) { r = RandomUniformLike(like)  y = Neg(r) }"""


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    folder = tmp_path_factory.mktemp("draws")
    return foldc_run(write_model(folder / "m.onnx", DRAWS), FEED, folder, "--seed=7")


def test_uniform_and_normal_numbers_have_their_distributions(draws):
    uniform, fine, normal, other = draws[:4]
    for unit in ((uniform + 1) / 4, fine):
        assert np.abs(np.sort(unit) - np.arange(COUNT) / COUNT).max() < SPREAD / 2
    for standard in ((normal - 2) / 3, other):
        assert abs(standard.mean()) < SPREAD
        assert abs(standard.std() - 1) < SPREAD
        assert abs(np.mean(np.abs(standard) < 1) - 0.6827) < SPREAD / 2
    correlations = np.corrcoef([uniform, fine, normal, other, np.roll(other, 1)])
    assert np.abs(correlations - np.eye(5)).max() < SPREAD


def test_choices_have_their_probabilities(draws):
    heads, classes, dropped, mask = draws[4:]
    assert abs(heads.mean() - 0.3) < SPREAD / 2
    assert set(np.unique(classes)) == {0, 2}
    assert abs(np.mean(classes == 2) - 0.75) < SPREAD / 2
    assert abs(mask.mean() - 0.8) < SPREAD / 2
    np.testing.assert_allclose(dropped, mask * 0.3 / 0.8, 1e-6)


def test_the_seed_alone_decides_the_numbers(draws, tmp_path):
    path = write_model(tmp_path / "m.onnx", DRAWS)
    assert_matches(draws, foldc_run(path, FEED, tmp_path, "--seed=7", "--device=cpu"))
    others = foldc_run(path, FEED | {"training": np.array(False)}, tmp_path, "--seed=8")
    for got, before in zip(others[:4], draws, strict=False):
        assert abs(np.corrcoef(got, before)[0, 1]) < SPREAD
    assert_matches(others[6:], [FEED["x"], np.ones(COUNT, bool)], 0)


def test_each_turn_and_each_call_draws_other_numbers(tmp_path):
    path = write_model(tmp_path / "m.onnx", REPEATED)
    feed = {"x": np.zeros(50, "f4"), "n": np.array(3)}
    [got] = foldc_run(path, feed, tmp_path)
    assert got.shape == (3, 2, 100)
    assert np.unique(got).size > 0.99 * got.size
    assert_matches([got], foldc_run(path, feed, tmp_path, "--device=cpu"), 0)
