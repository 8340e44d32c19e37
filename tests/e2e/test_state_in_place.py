"""Caches that are updated where they lie, against ONNX Runtime with the caches passed by hand."""

import re
import sys

import harness
import numpy as np
import pytest
from harness import FOLDC, ROOT, assert_matches, foldc_run, reference, required_program, write_model
from runners import with_weights
from sessions import built_program  # noqa: F401

import foldc

ATTEND = """t = Transpose<perm=[0,1,3,2]>(present_k)
    s = MatMul(q, t)  p = Softmax(s)  y = MatMul(p, present_v)"""
PROJECT = """all = MatMul(x, w)  heads = Reshape(all, split)
    turned = Transpose<perm=[0,2,1,3]>(heads)
    q, k, v = Split<axis=1, num_outputs=3>(turned)"""
PORTS = """float[batch,2,{0},4] past_k, float[batch,2,{0},4] past_v)
    => (float[batch,2,fresh,4] y, float[batch,2,{1},4] present_k, float[batch,2,{1},4] present_v)
    <int64[4] split = {{0, 0, 6, 4}}>"""
CONCAT = f"""g (float[batch,fresh,8] x, {PORTS.format("past", "total")} {{ {PROJECT}
    present_k = Concat<axis=2>(past_k, k)  present_v = Concat<axis=-2>(past_v, v)  {ATTEND} }}"""
SCATTER = f"""<ir_version: 11, opset_import: ["": 24]>
    g (float[batch,fresh,8] x, int64[batch] start, {PORTS.format(12, 12)} {{ {PROJECT}
    present_k = TensorScatter(past_k, k, start)
    present_v = TensorScatter<mode="circular">(past_v, v, start)  {ATTEND} }}"""
GROUPED = """<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
    g (float[batch,fresh,8] x, int64[batch,total] mask, float[batch,2,past,size] past_k,
       float[batch,2,past,size] past_v) => (float[batch,fresh,64] y,
       float[batch,2,total,size] present_k, float[batch,2,total,size] present_v)
    <int64[1] axis = {1}, int64 one = {1}> {
    held = ReduceSum<keepdims=0>(mask, axis)  l = Sub(held, one)  last = Cast<to=6>(l)
    s = Shape(mask)  t = Gather(s, one)  length = Cast<to=6>(t)
    all = MatMul(x, w)
    y, present_k, present_v = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2,
        do_rotary=1>(all, "", "", past_k, past_v, last, length, cos, sin) }"""
BRANCHES = """g (float[batch,2,fresh,4] x, bool[1] later, float[batch,2,past,4] past_k,
        float[batch,2,other,4] past_v)
    => (float[batch,2,1,4] y, float[batch,2,total,4] present_k, float[batch,2,kept,4] present_v)
    <int64[1] axes = {2}> {
    y, present_k, present_v = If(later) <
        then_branch = a () => (float[?,?,?,?] y1, float[?,?,?,?] k1, float[?,?,?,?] v1) {
            k1 = Concat<axis=2>(past_k, x)  v1 = Identity(past_v)
            all1 = Concat<axis=2>(k1, v1)  e1 = Exp(all1)  y1 = ReduceSum(e1, axes) },
        else_branch = b () => (float[?,?,?,?] y0, float[?,?,?,?] k0, float[?,?,?,?] v0) {
            k0 = Neg(x)  v0 = Abs(x)  y0 = ReduceSum(k0, axes) }> }"""

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, "f4")


def tokens(fresh):
    return floats(2, fresh, 8)


def padded(past, fresh):
    """The second sequence's prompt ends in padding, so its later rows overwrite old ones."""
    mask = np.ones((2, past + fresh), np.int64)
    mask[1, fresh - 1 if past == 0 else 0] = 0  # Later, only its sum counts.
    return {"x": tokens(fresh), "mask": mask}


# The model, the shape of an empty cache, and the other inputs for a past and a fresh length.
FORMS = {
    "concat": (
        with_weights(CONCAT, 18, w=(8, 24)),
        (2, 2, 0, 4),
        lambda _, fresh: {"x": tokens(fresh)},
    ),
    "scatter": (
        with_weights(SCATTER, w=(8, 24)),
        (2, 2, 12, 4),
        lambda past, fresh: {"x": tokens(fresh), "start": np.array([past, max(past - 1, 0)])},
    ),
    "grouped": (with_weights(GROUPED, w=(8, 128), cos=(16, 8), sin=(16, 8)), (2, 2, 0, 16), padded),
    "branches": (
        BRANCHES,
        (2, 2, 0, 4),
        lambda past, fresh: {"x": floats(2, 2, fresh, 4), "later": np.array([past > 0])},
    ),
}


class Decoder:
    """Gives a session and ONNX Runtime the same calls."""

    def __init__(self, form, folder, **options):
        model, self.empty, self.feed = FORMS[form]
        self.path = write_model(folder / "m.onnx", model, 18)
        self.session = foldc.InferenceSession(self.path, state="auto", **options)
        self.reset()

    def reset(self):
        self.session.reset_state()
        self.caches = dict.fromkeys(["past_k", "past_v"], np.zeros(self.empty, "f4"))
        self.length = 0

    def rewind(self, length, names=("past_k", "past_v")):
        self.session.rewind_state(length)
        self.caches |= {name: self.caches[name][:, :, :length] for name in names}
        self.length = length

    def call(self, *lengths):
        for fresh in lengths:
            feed = self.feed(self.length, fresh)
            y, *caches = reference(self.path, feed | self.caches)
            self.caches = dict(zip(self.caches, caches, strict=True))
            self.length += fresh
            (got,) = self.session.run(None, feed)
            # The result for padding means nothing.
            is_real = feed["mask"][:, -fresh:] > 0 if "mask" in feed else ...
            assert_matches([got[is_real]], [y[is_real]])


@pytest.mark.parametrize("target", ["cpu", "gpu"])
@pytest.mark.parametrize("form", FORMS)
def test_a_cache_is_appended_to_rewound_and_reset(tmp_path, form, target):
    decoder = Decoder(form, tmp_path, extra_args=[f"--target={target}"])
    decoder.call(3, 1, 1, 1, 1)
    if form != "scatter":
        decoder.rewind(4, ["past_k"] if form == "branches" else ["past_k", "past_v"])
        decoder.call(1, 1)
    decoder.reset()
    decoder.call(4, 1)


@pytest.mark.parametrize("form", FORMS)
def test_no_kernel_copies_the_past(tmp_path, form):
    path = write_model(tmp_path / "m.onnx", FORMS[form][0], 18)
    flags = ["-o", tmp_path / "m.foldc", "--state=auto", "--target=cpu"]
    done = harness.foldc("compile", path, *flags, "--dump-after=choose_layouts")
    assert "2 of them updated in place" in done.stdout
    assert not re.search(r"= .*past_k\[", done.stderr)
    done = harness.foldc(
        "compile", path, *flags, "--dump-after=choose_layouts", "--skip-pass=update_in_place"
    )
    assert re.search(r"= .*past_k\[", done.stderr)


@pytest.mark.parametrize("form", ["concat", "grouped", "branches"])
def test_a_call_that_overfills_the_cache_leaves_it_whole(tmp_path, form):
    decoder = Decoder(form, tmp_path, dims={"past": (0, 2, 5)})
    decoder.call(3, 1)
    for past, fresh in [(4, 2), (0, 6)]:  # The second starts anew, if the model can.
        with pytest.raises(foldc.FoldcError, match="the state is full"):
            decoder.session.run(None, decoder.feed(past, fresh))
    assert decoder.session.state_length == 4
    decoder.call(1)


def test_run_writes_a_cache_in_row_major_order(tmp_path):
    path = write_model(tmp_path / "m.onnx", FORMS["concat"][0], 18)
    harness.foldc("compile", path, "-o", tmp_path / "m.foldc", "--state=auto", "--target=cpu")
    feed = {"x": tokens(3)}
    empty = dict.fromkeys(["past_k", "past_v"], np.zeros((2, 2, 0, 4), "f4"))
    assert_matches(foldc_run(tmp_path / "m.foldc", feed, tmp_path), reference(path, feed | empty))


@pytest.mark.parametrize(
    ("rest", "in_place"),
    [
        ("y = Mul(present, present)", 1),
        ("y = Mul(present, past)", 0),  # The old value is needed after the new one.
        ("z = NonZero(present)  c = Cast<to=1>(z)  m = ReduceSum(c)  y = Mul(present, m)", 0),
    ],
)
def test_rows_are_overwritten_only_when_nothing_depends_on_the_old_ones(tmp_path, rest, in_place):
    text = f"""g (float[1,1,3] x, int64[1] start, float[1,4,3] past)
        => (float[1,4,3] y, float[1,4,3] present) {{
        present = TensorScatter(past, x, start)  {rest} }}"""
    path = write_model(tmp_path / "m.onnx", text, 24)
    done = harness.foldc(
        "compile", path, "-o", tmp_path / "m.foldc", "--state=auto", "--target=cpu"
    )
    assert f"{in_place} of them updated in place" in done.stdout
    session = foldc.InferenceSession(tmp_path / "m.foldc")
    past = np.zeros((1, 4, 3), "f4")
    for start in [0, 2, 0]:
        feed = {"x": floats(1, 1, 3), "start": np.array([start])}
        y, past = reference(path, feed | {"past": past})
        assert_matches(session.run(None, feed), [y])


@pytest.mark.parametrize("target", ["gpu", pytest.param("cpu", marks=pytest.mark.slow)])
@pytest.mark.parametrize("form", FORMS)
def test_updates_in_place_run_clean_under_oclgrind(tmp_path, form, target):
    code = f"""if True:
        import pathlib, test_state_in_place as test
        decoder = test.Decoder({form!r}, pathlib.Path({str(tmp_path)!r}), cache_dir="",
                               extra_args=["--target={target}"])
        decoder.call(3, 1, 1)
        print(decoder.session.device_name)"""
    variables = {"PYTHONPATH": f"{ROOT}/python:{ROOT}/tests/e2e", "FOLDC_PROGRAM": FOLDC}
    checks = ["--check-api", "--data-races", "--max-errors", "3"]
    done = harness.run(
        required_program("oclgrind"), *checks, sys.executable, "-c", code, env=variables
    )
    assert "Oclgrind" in done.stdout
    assert done.stderr == ""
