"""Convolutions large enough for Winograd's method, and near misses that must stay direct."""

import json

import pytest
from harness import (
    assert_matches,
    foldc,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    write_model,
)
from runners import with_weights

pytestmark = pytest.mark.portable

# A name: whether the method suits, and the nodes from `a` to `c`. Sizes leave ragged tiles.
LAYERS = {
    "padded": (True, "b = Conv<pads=[1,1,1,1]>(a, w)  s = Add(b, a)  c = Relu(s)"),
    "lopsided": (True, "s = Sigmoid(a)  c = Conv<pads=[2,0,0,1]>(s, w)"),
    "dilated": (False, "c = Conv<pads=[2,1,2,1], dilations=[2,1]>(a, w)"),
    "strided": (False, "c = Conv<pads=[1,1,1,1], strides=[1,2]>(a, w)"),
}


@pytest.mark.parametrize("name", LAYERS)
def test_large_convolutions_match(tmp_path, name):
    suits, nodes = LAYERS[name]
    text = f"""g (float[2,4,47,50] x) => (float[2,4,h,v] y)
        {{ a = Conv(x, widen)  {nodes}  y = Conv(c, narrow) }}"""
    model = with_weights(text, widen=(256, 4, 1, 1), w=(256, 256, 3, 3), narrow=(4, 256, 1, 1))
    path = write_model(tmp_path / "model.onnx", model)
    foldc("compile", path, "--target=nvidia", "-o", tmp_path / "runner")
    sources = [file.read_text() for file in (tmp_path / "runner").glob("*.cc")]
    assert any("Winograd" in source for source in sources) == suits
    if suits:
        feed = random_inputs(path)
        flags = [*input_flags(feed, tmp_path), "--target=nvidia", "-o", tmp_path]
        done = foldc("bench", path, *flags, "--runs=1", "--seconds=0", "--json")
        assert json.loads(done.stdout)["launches"] == 5  # The weights are transformed at creation.
        assert_matches(read_outputs(tmp_path), reference(path, feed))
