"""Sizes that the data decides, on OpenCL; and --dim."""

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, input_flags, reference, write_model

pytestmark = pytest.mark.portable

SELECTIONS = """
g (float[n,3] x, bool[n] keep) => (int64[2,a] places, float[b,3] kept, float[c] values,
                                   int64[c] firsts, int64[d] inverse, int64[c] counts)
{
  places = NonZero(x)
  kept = Compress<axis = 0>(x, keep)
  values, firsts, inverse, counts = Unique<sorted = 0>(x)
}"""
SUPPRESSION = """
g (float[2,n,4] boxes, float[2,3,n] scores, int64[1] most) => (int64[a,3] picks)
<float[1] overlap = {0.3}, float[1] least = {0.2}>
{
  picks = NonMaxSuppression<center_point_box = 1>(boxes, scores, most, overlap, least)
}"""
COMPUTED = """
g (float[1,1,n,6] x, int64[1] k, int64[8] pads, float[2] zoom, float limit)
  => (float[a,b,c,d] best, float[e,f,g,h] cut, float[i,j,l,m] padded,
      float[o,p,q,r] zoomed, float[s] ramp)
<int64[1] axis = {2}, int64[1] end = {-1}, float[2] ones = {1, 1},
 float zero = {0}, float step = {0.1}>
{
  best, unused = TopK(x, k)
  cut = Slice(x, k, end, axis)
  padded = Pad(x, pads)
  scales = Concat<axis = 0>(ones, zoom)
  zoomed = Resize(x, "", scales)
  ramp = Range(zero, limit, step)
}"""
FREE = "--dim=n=0:16:1000"


def check(tmp_path, text, feeds, *flags):
    model = write_model(tmp_path / "model.onnx", text)
    for feed in feeds:
        assert_matches(foldc_run(model, feed, tmp_path, FREE, *flags), reference(model, feed))


def test_selections_keep_any_number(tmp_path):
    random = np.random.default_rng(0)
    feeds = [
        {"x": random.integers(0, high, (n, 3)).astype("f"), "keep": random.random(n) < high / 9}
        for n, high in [(1, 1), (300, 7)]
    ]
    check(tmp_path, SELECTIONS, feeds)


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_suppression_picks_the_same_boxes_in_the_same_order(tmp_path, target):
    random = np.random.default_rng(0)
    feeds = [
        {
            "boxes": random.random((2, n, 4), "f") * np.array([4, 4, 1, 1], "f"),
            "scores": random.random((2, 3, n), "f").round(2),  # Many are equal.
            "most": np.array([most]),
        }
        for n, most in [(0, 5), (40, 3), (700, 2**63 - 1)]
    ]
    check(tmp_path, SUPPRESSION, feeds, "--target", target)


def test_inputs_decide_sizes(tmp_path):
    feeds = [
        {
            "x": np.random.default_rng(0).random((1, 1, n, 6), "f"),
            "k": np.array([k]),
            "pads": np.array([0, 0, k, -1, 0, 0, -2, 2]),
            "zoom": np.array(zoom, "f"),
            "limit": np.array(limit, "f"),
        }
        for n, k, zoom, limit in [(3, 0, [1.7, 0.6], -1), (30, 4, [1 / 3, 2.5], 0.3)]
    ]
    check(tmp_path, COMPUTED, feeds)


def test_a_window_is_clipped_when_pinned_and_refused_when_free(tmp_path):
    text = """g (float[1,1,n] x) => (float[1,1,m] y) {
        y = MaxPool<kernel_shape = [3], strides = [3]>(x)
    }"""
    model = write_model(tmp_path / "model.onnx", text)
    feed = {"x": np.array([[[1, 2]]], "f")}
    assert_matches(foldc_run(model, feed, tmp_path), reference(model, feed))
    done = foldc("run", model, *input_flags(feed, tmp_path), "-o", tmp_path, FREE, status=1)
    assert "an axis of size 2 is smaller than its window" in done.stderr


NAMED = "g (float[batch,?] x, float[batch,1] z) => (float[batch,?] y) { y = Add(x, z) }"


def test_dim_pins_every_axis_of_that_name(tmp_path):
    model = write_model(tmp_path / "model.onnx", NAMED)
    foldc("optimize", model, "-o", model, "--dim", "batch=4", "x[1]=5")
    graph = onnx.load(model).graph
    ports = [*graph.input, *graph.output]
    sizes = [[size.dim_value for size in port.type.tensor_type.shape.dim] for port in ports]
    assert sizes == [[4, 5], [4, 1], [4, 5]]


@pytest.mark.parametrize(
    ("dims", "complaint"),
    [
        (["size=4"], 'name one of "batch", "x[1]"'),
        (["batch"], "NAME=MIN:TYPICAL:MAX"),
        (["batch=-1"], "is not a size"),
        (["batch=1:2"], "one size or three"),
        (["batch=3:2:4"], "ascending"),
        (["batch=1", "batch=2"], "given twice"),
    ],
)
def test_a_bad_dim_is_bad_usage(tmp_path, dims, complaint):
    model = write_model(tmp_path / "model.onnx", NAMED)
    assert complaint in foldc("optimize", model, "--dim", *dims, status=2).stderr


def test_an_input_outside_its_range_is_named(tmp_path):
    model = write_model(tmp_path / "model.onnx", NAMED)
    inputs = input_flags({"x": np.ones((9, 2), "f"), "z": np.ones((9, 1), "f")}, tmp_path)
    done = foldc("run", model, *inputs, "-o", tmp_path, "--dim", "batch=1:2:8", status=1)
    assert 'axis 0 of input "x" has size 9, but dimension "batch" is 1 to 8' in done.stderr
