"""Sizes that the data decides stay on the device within their bounds."""

import json

import numpy as np
import pytest
from harness import (
    assert_matches,
    foldc,
    foldc_run,
    input_flags,
    parse_model,
    reference,
    write_model,
)
from sessions import built_program  # noqa: F401

from foldc import FoldcError, InferenceSession

# As YOLO ends: a threshold, suppression, the best few, and padding to a fixed size.
DETECTOR = """
g (float[n,4] boxes, float[n] scores) => (float[10,4] found)
<float least = {0.5}, int64[1] most = {1000}, float[1] overlap = {0.3}, int64[1] zero = {0},
 int64[2] front = {0, 1}, int64[1] ten = {10}, int64 two = {2}>
{
  passes = Greater(scores, least)
  places = NonZero(passes)
  rows = Transpose(places)
  good = GatherND(boxes, rows)
  best = GatherND(scores, rows)
  batch = Unsqueeze(good, zero)
  classes = Unsqueeze(best, front)
  picks = NonMaxSuppression<center_point_box = 1>(batch, classes, most, overlap)
  all = Gather<axis = 1>(picks, two)
  few = Slice(all, zero, ten)
  kept = Gather(good, few)
  count = Shape(few)
  lack = Sub(ten, count)
  pads = Concat<axis = 0>(zero, zero, lack, zero)
  found = Pad(kept, pads)
}"""
# Each reduces what it selects, so no output has a size that the data decides.
CONSUMERS = {
    "compress": "a = Compress<axis = 0>(x, keep)  b = Transpose(a)  c = MatMul(b, a)",
    "top_k": "a, i = TopK<axis = 0>(x, k)  b = Softmax<axis = 0>(a)  c = Mul(a, b)",
    "slice": "a = Slice(x, zero, k)  b = Reshape(a, rows)  d = Softmax(b)  c = Mul(b, d)",
    "counted": "f = Cast<to = 7>(keep)  m = ReduceSum(f)  a, i = TopK<axis = 0>(x, m)  c = Abs(a)",
}


def consumer(name):
    return f"""g (float[n,6] x, bool[n] keep, int64[1] k) => (float y)
        <int64[1] zero = {{0}}, int64[2] rows = {{3, -1}}>
        {{ {CONSUMERS[name]}  y = ReduceSum<keepdims = 0>(c) }}"""


def labels_of(model, *flags):
    report = json.loads(foldc("inspect", model, "--format=json", *flags).stdout)
    return [step["label"] for step in report["plan"]["steps"]]


def waits_only_at_the_end(labels):
    return labels.count("read sizes") == 1 and labels[-2:] == ["read sizes", "check sizes"]


def rows(n, k, share):
    random = np.random.default_rng(n)
    return {"x": random.random((n, 6), "f"), "keep": random.random(n) < share, "k": np.array([k])}


def check(model, feeds, tmp_path, target):
    compiled = tmp_path / "model.foldc"
    foldc("compile", model, "-o", compiled, "--target", target)
    session = InferenceSession(compiled)
    for feed in feeds:
        assert_matches(session.run(None, feed), reference(model, feed))
    return session


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_a_detector_waits_only_at_its_end(tmp_path, target):
    model = write_model(tmp_path / "model.onnx", DETECTOR)
    assert waits_only_at_the_end(labels_of(model, "--target", target))
    assert labels_of(model, "--target", target, "--skip-pass=defer_reads").count("read sizes") == 2
    random = np.random.default_rng(0)
    feeds = [
        {"boxes": random.random((n, 4), "f") + 0.1, "scores": random.random(n, "f") * top}
        for n, top in [(300, 1), (5, 1), (40, 0.4), (1, 0.1), (2000, 0.6)]
    ]
    check(model, feeds, tmp_path, target)


@pytest.mark.parametrize("target", ["cpu", pytest.param("gpu", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CONSUMERS)
def test_readers_of_a_bounded_size_do_not_wait(tmp_path, name, target):
    model = write_model(tmp_path / "model.onnx", consumer(name))
    assert waits_only_at_the_end(labels_of(model, "--target", target))
    feeds = [rows(50, 7, 0.5), rows(1, 1, 1), rows(300, 300, 1), rows(9, 2, 0.3)]
    check(model, feeds, tmp_path, target)


def test_a_size_outside_its_bound_is_reported_and_the_next_call_works(tmp_path):
    model = write_model(tmp_path / "model.onnx", consumer("top_k"))
    session = check(model, [], tmp_path, "cpu")
    for k, complaint in [(10**6, "it has 5 elements to take 1000000 from"), (-1, "a size is -1")]:
        with pytest.raises(FoldcError, match=complaint):
            session.run(None, rows(5, k, 1))
    assert_matches(session.run(None, rows(5, 3, 1)), reference(model, rows(5, 3, 1)))


def test_the_host_waits_where_the_bound_is_far_too_large(tmp_path):
    text = """g (float[100000,1] x, bool[100000] keep, float[1,500] w) => (float[500] y)
        <int64[1] zero = {0}> {
        a = Compress<axis = 0>(x, keep)  b = MatMul(a, w)  c = Softmax(b)
        y = ReduceSum<keepdims = 0>(c, zero) }"""
    model = write_model(tmp_path / "model.onnx", text)
    labels = labels_of(model, "--target=cpu")
    assert any("Softmax" in label for label in labels[labels.index("read sizes") :])


def test_the_boxes_of_ninety_classes_are_joined(tmp_path):
    classes = range(90)
    limits = ", ".join(f"float t{i} = {{{i / 90}}}" for i in classes)
    nodes = " ".join(f"k{i} = Greater(x, t{i})  p{i} = Compress(x, k{i})" for i in classes)
    parts = ", ".join(f"p{i}" for i in classes)
    text = f"g (float[8] x) => (float[m] y) <{limits}> {{ {nodes}  y = Concat<axis = 0>({parts}) }}"
    model = write_model(tmp_path / "model.onnx", text)
    feed = {"x": np.random.default_rng(0).random(8, "f") * 0.9}
    assert_matches(foldc_run(model, feed, tmp_path), reference(model, feed), 0)
    assert labels_of(model, "--target=cpu").count("read sizes") == 1


def typical_shapes(tmp_path, text):
    model = write_model(tmp_path / "model.onnx", parse_model(text))
    return foldc("compile", model, "-o", tmp_path / "model.foldc", "--target=cpu").stdout


def test_a_typical_size_is_the_one_that_weights_demand(tmp_path):
    text = """g (float[batch,channels,h,w] x) => (float[batch,1,h,w] y)
        <float[1,3,1,1] weights = {1, 2, 3}> { y = Conv(x, weights) }"""
    assert "[1,3,320,320]" in typical_shapes(tmp_path, text)


def test_a_guessed_size_does_not_keep_a_model_from_starting(tmp_path):
    text = """g (float[a,b,c,d,e,f] x) => (float[a,b,c,d,e,f] y)
        { s = Softmax<axis = 1>(x)  y = Softmax<axis = 2>(s) }"""
    model = write_model(tmp_path / "model.onnx", text)
    check(model, [{"x": np.random.default_rng(0).random((2, 3, 2, 1, 2, 2), "f")}], tmp_path, "cpu")


def test_verify_says_when_suppression_picks_among_ties(tmp_path):
    text = """g (float[1,3,4] boxes, float[1,1,3] x) => (int64[n,3] picks)
        <int64[1] most = {1}, float[3] nudge = {1, 1, NUDGE}> {
        scores = Mul(x, nudge)  picks = NonMaxSuppression(boxes, scores, most) }"""
    model, other = (
        write_model(tmp_path / f"{nudge}.onnx", text.replace("NUDGE", nudge))
        for nudge in ("1", "2")
    )
    for scores, has_ties in [([1, 1, 1], True), ([0.9, 0.8, 0.7], False)]:
        feed = {"boxes": np.ones((1, 3, 4), "f"), "x": np.array([[scores]], "f")}
        done = foldc("verify", model, other, *input_flags(feed, tmp_path), status=1)
        assert ("picks among 3 scores that tie" in done.stdout) == has_ties
