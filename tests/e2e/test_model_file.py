"""`foldc compile -o FILE.foldc`, the commands that take such a file, and `foldc describe`."""

import json

import numpy as np
import pytest
from harness import assert_matches, foldc, foldc_run, random_inputs, reference, write_model
from sessions import AFFINE, ANY_SIZE


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    model = write_model(folder / "affine.onnx", AFFINE)
    foldc("compile", model, "-o", folder / "affine.foldc", "--precision=tf32")
    return model, folder / "affine.foldc"


def test_run_takes_it(files, tmp_path):
    model, compiled = files
    feed = random_inputs(model)
    assert_matches(foldc_run(compiled, feed, tmp_path), reference(model, feed))


def test_the_same_model_gives_the_same_bytes(files, tmp_path):
    model, compiled = files
    foldc("compile", model, "-o", tmp_path / "again.foldc", "--precision=tf32")
    assert (tmp_path / "again.foldc").read_bytes() == compiled.read_bytes()


def test_bench_takes_it_and_names_its_nodes(files):
    report = json.loads(foldc("bench", files[1], "--runs=2", "--profile", "--json").stdout)
    assert report["precision"] == "tf32"
    assert {"product", "y", "moved"} == {n for launch in report["profile"] for n in launch["nodes"]}


@pytest.mark.parametrize("flags", [[], ["--input-shape=1,3,2", "--input-shape=2,5,2"]])
def test_the_inputs_choose_the_sizes(flags, tmp_path):
    model = write_model(tmp_path / "any.onnx", ANY_SIZE)
    foldc("compile", model, "-o", tmp_path / "any.foldc", "--target=cpu", *flags)
    for shape in ([1, 3, 2], [2, 5, 2]):
        feed = random_inputs(model, {"x": shape})
        assert_matches(foldc_run(tmp_path / "any.foldc", feed, tmp_path), reference(model, feed))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-1], "truncated"),
        (lambda content: content[:20], "truncated"),
        (lambda content: content + b"x", "too long"),
        (lambda content: content[:99] + b"\xff" + content[100:], "damaged"),
        (lambda content: content[:-1] + b"\xff", "damaged"),
        (lambda content: content[:8] + b"\77" + content[9:], "upgrade foldc"),
        (lambda _: b"something else", "not a .foldc file"),
    ],
)
def test_a_spoilt_file_is_named_with_its_fault(files, tmp_path, spoil, message):
    spoilt = tmp_path / "spoilt.foldc"
    spoilt.write_bytes(spoil(files[1].read_bytes()))
    errors = foldc("bench", spoilt, status=1).stderr
    assert "spoilt.foldc" in errors
    assert message in errors


@pytest.mark.parametrize(
    ("flag", "status"), [("--precision=fp16", 0), ("--outputs=y", 2), ("--device=cpu", 2)]
)
def test_what_cannot_apply_any_more_is_named(files, tmp_path, flag, status):
    for name, value in random_inputs(files[0]).items():
        np.save(tmp_path / f"{name}.npy", value)
    inputs = [f"--input={name}={tmp_path / name}.npy" for name in ("x", "shift")]
    assert (
        "is compiled" in foldc("run", files[1], *inputs, "-o", tmp_path, flag, status=status).stderr
    )


def test_commands_that_need_the_graph_say_so(files):
    assert "a compiled .foldc file" in foldc("verify", files[1], status=1).stderr


def test_a_file_of_another_kind_is_not_replaced(files, tmp_path):
    (tmp_path / "notes.foldc").write_text("mine")
    foldc("compile", files[0], "-o", tmp_path / "notes.foldc", status=1)
    assert (tmp_path / "notes.foldc").read_text() == "mine"


def test_describe_lists_each_node_that_opencl_cannot_run(tmp_path):
    model = write_model(
        tmp_path / "ml.onnx",
        """<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 3]>
        g (float[n,2] x) => (float[n,2] y) {
          a = ai.onnx.ml.Normalizer(x)   b = Exp(a)   y = ai.onnx.ml.Normalizer(b)
        }""",
    )
    records = [line.split("\t") for line in foldc("describe", model).stdout.splitlines()]
    assert ["input", "x", "1", "2", "?n", "2"] in records
    refused = [record[1:3] for record in records if record[0] == "refused"]
    assert refused == [["a", "ai.onnx.ml.Normalizer"], ["y", "ai.onnx.ml.Normalizer"]]
