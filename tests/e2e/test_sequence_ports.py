"""Inputs and outputs that are sequences or optionals, on OpenCL."""

import numpy as np
import onnx
from harness import assert_matches, foldc, reference, write_model
from onnx import numpy_helper

LISTS = """
g (seq(float[n]) xs, float[1] y, optional(float[1]) z) => (seq(float[n]) sums, bool has)
{
  sums = SequenceMap<body = b (float[n] x) => (float[n] s) { s = Add(x, y) }>(xs)
  has = OptionalHasElement(z)
}"""


def test_run_takes_and_gives_a_sequence(tmp_path):
    model = write_model(tmp_path / "model.onnx", LISTS, opset=18)
    feed = {"xs": [np.arange(n, dtype="f") for n in (3, 1, 5)], "y": np.array([2], "f")}
    (tmp_path / "xs.pb").write_bytes(numpy_helper.from_list(feed["xs"]).SerializeToString())
    np.save(tmp_path / "y.npy", feed["y"])
    inputs = [f"--input=xs={tmp_path}/xs.pb", f"--input=y={tmp_path}/y.npy"]
    absent = foldc("run", model, *inputs, "-o", tmp_path, "--device=opencl", status=1)
    assert "--device cpu" in absent.stderr
    feed["z"] = feed["y"]
    (tmp_path / "z.pb").write_bytes(numpy_helper.from_optional(feed["z"]).SerializeToString())
    inputs.append(f"--input=z={tmp_path}/z.pb")
    foldc("run", model, *inputs, "-o", tmp_path, "--device=opencl")
    sums, has = reference(model, feed)
    got = numpy_helper.to_list(
        onnx.SequenceProto.FromString((tmp_path / "output_0.pb").read_bytes())
    )
    assert_matches(got, sums, 0)
    assert np.load(tmp_path / "output_1.npy") == has
    foldc("verify", model, *inputs)
