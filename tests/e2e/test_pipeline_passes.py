"""The passes of code generation, as the command line and the report show them."""

import json

from harness import assert_matches, foldc, foldc_run, random_inputs, reference, write_model

MODEL = """g (float[4,8] x, float[8,1] w, float[4,9] z) => (float[4,9] y) {
    a = MatMul(x, w)  b = Relu(a)  y = Add(b, z) }"""


def test_a_skipped_pass_shows_in_the_dump_and_changes_no_result(tmp_path):
    path = write_model(tmp_path / "model.onnx", MODEL)
    dump = ["compile", path, "--target=cpu", "-o", tmp_path / "out", "--dump-after=choose_layouts"]
    assert "\ngemm MatMul+Relu;" in foldc(*dump).stderr
    assert "\ngemm MatMul;" in foldc(*dump, "--skip-pass=fuse_epilogues").stderr
    feed = random_inputs(path)
    got = foldc_run(path, feed, tmp_path, "--skip-pass=fuse_epilogues", env={"FOLDC_VERIFY_IR": 1})
    assert_matches(got, reference(path, feed))


def test_the_report_says_why_a_fusion_declined(tmp_path):
    path = write_model(tmp_path / "model.onnx", MODEL)
    nodes = json.loads(foldc("inspect", path, "--format=json").stdout)["before"]["nodes"]
    (remark,) = nodes[0]["remarks"]
    assert remark["pass"] == "fuse_epilogues"
    assert "needs its elements more than once" in remark["reason"]
