"""State that stays on the device, against ONNX Runtime with the caches passed by hand."""

import numpy as np
import pytest
from harness import assert_matches, reference, write_model
from sessions import built_program  # noqa: F401

import foldc

# As optimum merges a decoder: only the first call computes the encoder's cache.
MERGED = """g (float[batch,fresh,2] x, float[batch,frames,2] encoded, bool[1] use_cache_branch,
    float[batch,past,2] past_decoder, float[batch,past_frames,2] past_encoder)
    => (float[batch,1,2] y, float[batch,total,2] present_decoder, float[b,f,2] present_encoder)
    <int64[1] axes = {1}> {
    y, present_decoder, present_encoder = If(use_cache_branch) <
        then_branch = later () => (float[?,?,?] y1, float[?,?,?] d1, float[?,?,?] e1) {
            d1 = Concat<axis=1>(past_decoder, x)
            e1 = Constant<value = float[0,1,2] {}>()
            all1 = Concat<axis=1>(d1, past_encoder)
            y1 = ReduceSum(all1, axes)
        },
        else_branch = first () => (float[?,?,?] y0, float[?,?,?] d0, float[?,?,?] e0) {
            d0 = Identity(x)
            e0 = Exp(encoded)
            all0 = Concat<axis=1>(d0, e0)
            y0 = ReduceSum(all0, axes)
        }>
}"""
RECURRENT = """g (float[batch,3] x, float[batch,3] state, float[batch,past] past)
    => (float[batch,3] y, float[batch,3] stateN, float[batch,total] present) {
    stateN = Add(state, x)
    y = Neg(stateN)
    present = Concat<axis=1>(past, x)
}"""


def test_a_merged_decoder_keeps_its_encoders_cache(tmp_path):
    model = write_model(tmp_path / "merged.onnx", MERGED)
    session = foldc.InferenceSession(model, state="auto")
    generator = np.random.default_rng(0)
    encoded = generator.standard_normal((2, 5, 2), "f4")
    caches = dict.fromkeys(["past_decoder", "past_encoder"], np.zeros((2, 0, 2), "f4"))
    for call, fresh in enumerate([3, 1, 1, 2]):
        if call == 3:
            session.rewind_state(2)
            caches["past_decoder"] = caches["past_decoder"][:, :2]
        x = generator.standard_normal((2, fresh, 2), "f4")
        feed = {"x": x, "encoded": encoded * (call + 1), "use_cache_branch": np.array([call > 0])}
        y, caches["past_decoder"], encoder = reference(model, feed | caches)
        if call == 0:
            caches["past_encoder"] = encoder
        assert_matches(session.run(None, feed), [y])


@pytest.mark.parametrize("rows", ["batch", "?"])
def test_a_recurrence_starts_as_zeros_and_cannot_be_rewound(tmp_path, rows):
    text = RECURRENT.replace("float[batch,3] state", f"float[{rows},3] state")
    session = foldc.InferenceSession(write_model(tmp_path / "m.onnx", text), state="auto")
    for batch in [2, 5]:
        x = np.ones((batch, 3), "f4")
        assert_matches([session.run(None, {"x": x})[0] for _ in range(2)], [-x, -2 * x])
        with pytest.raises(Exception, match='input "state" does not keep its earlier positions'):
            session.rewind_state(3)
        session.reset_state()
