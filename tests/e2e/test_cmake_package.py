"""Other CMake projects, built with the system's compiler against the unpacked archive."""

import json
import os
import re
import shutil

import numpy as np
import onnx
import pytest
from harness import (
    ROOT,
    assert_matches,
    parse_model,
    random_inputs,
    reference,
    required_program,
    run,
    write_model,
)
from packages import ENVIRONMENT, IN_TURN, system_opencl, unpack_archive
from report_models import STORY

pytestmark = IN_TURN
PROJECTS = ROOT / "tests/e2e/projects"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Configures and builds a project into its folder's `out`."""
    folder = tmp_path_factory.mktemp("installed")
    prefixes = f"{unpack_archive(folder / 'a folder')};{system_opencl(folder / 'opencl')}"
    compiler = shutil.which("c++", path=os.defpath) or required_program("c++")

    def build_project(source, *options, target="all"):
        options = [f"-DCMAKE_PREFIX_PATH={prefixes}", f"-DCMAKE_CXX_COMPILER={compiler}", *options]
        run("cmake", "-G", "Ninja", "-S", source, "-B", source / "out", *options)
        return run("cmake", "--build", source / "out", "-j", "1", "--target", target).stdout

    return build_project


def write_elementwise(path, operator, weights):
    model = parse_model(f"g (float[n,2] x) => (float[n,2] y) {{ y = {operator}(x, w) }}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(weights), "w"))
    data = f"{path.stem}.data"
    onnx.save(model, path, save_as_external_data=True, location=data, size_threshold=0)


@pytest.fixture
def two_models(tmp_path):
    source = shutil.copytree(PROJECTS / "two_models", tmp_path / "two models")
    write_elementwise(source / "scale.onnx", "Mul", [2, 3])
    write_elementwise(source / "shift.onnx", "Add", [10, 20])
    return source


def test_two_models_link_alone_and_follow_their_data(build, two_models):
    build(two_models)
    program = two_models / "out/both"
    assert run(program).stdout == "12 26\n"
    needed = set(re.findall(r"NEEDED +lib(\S+?)\.so", run("objdump", "-p", program).stdout))
    assert {"OpenCL"} <= needed <= {"OpenCL", "stdc++", "gcc_s", "c", "m", "pthread"}

    assert "Generating the runner" not in build(two_models)
    (two_models / "scale.data").write_bytes(np.float32([5, 7]).tobytes())
    assert re.findall(r"Generating the runner (\w+)", build(two_models)) == ["scale"]
    assert run(program).stdout == "15 34\n"


def test_cross_compiling(build, two_models):
    """Stops at the model's library, as the target's OpenCL is not at hand to link with."""
    compiler = required_program("aarch64-linux-gnu-g++")
    system = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
    build(two_models, *system, f"-DCMAKE_CXX_COMPILER={compiler}", target="scale")
    assert "AArch64" in run("readelf", "-h", two_models / "out/libscale.a").stdout


def test_the_library(build, tmp_path):
    source = shutil.copytree(PROJECTS / "api", tmp_path / "api")
    model = write_model(tmp_path / "model.onnx", STORY)
    build(source)
    done = run(source / "out/api", cwd=tmp_path)
    counts = [len(onnx.load(path).graph.node) for path in (model, tmp_path / "small.onnx")]
    files = list((tmp_path / "runner").iterdir())
    assert [int(word) for word in done.stdout.split()] == [*counts, len(files)]
    assert tmp_path / "runner/net.h" in files
    assert done.stderr.startswith("missing.onnx")
    feed = random_inputs(model, {"x": [2, 4]})
    assert_matches(reference(tmp_path / "small.onnx", feed), reference(model, feed))
    assert json.loads((tmp_path / "report.json").read_text())["plan"]["steps"]


def test_the_concat_example(build, tmp_path):
    source = shutil.copytree(ROOT / "examples/concat", tmp_path / "concat")
    build(source)
    printed = run(source / "out/print_tokens").stdout.split()[:10]
    model = parse_model((source / "tokens.onnxtxt").read_text())
    patches = np.arange(1, 7, dtype=np.float32).reshape(3, 2)
    assert_matches([np.float32(printed)], reference(model, {"patches": patches}))


def test_the_classifier_example_reads_colours_and_ranks_classes(build, tmp_path):
    """With a stand-in for the pretrained network: each class's score is one colour's mean."""
    source = shutil.copytree(ROOT / "examples/classifier", tmp_path / "classifier")
    model = write_model(
        tmp_path / "colours.onnx",
        """g (float[1,8,8,3] pixels) => (float[1,5] probabilities)
           <float full = {255}, float[1,2] none = {0, 0}>
           { mean = ReduceMean<axes = [1, 2], keepdims = 0>(pixels)  share = Div(mean, full)
             probabilities = Concat<axis = 1>(share, none) }""",
    )
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\nother\nother\n")
    picture = np.full((32, 96, 3), (255, 0, 0), np.uint8)
    picture[:, 16:80] = (51, 204, 102)
    (tmp_path / "picture.ppm").write_bytes(b"P6 96 32 255\n" + picture.tobytes())
    run("cjpeg", "-quality", "100", "-outfile", "picture.jpg", "picture.ppm", cwd=tmp_path)
    build(source, f"-DMODEL_FILE={model}", f"-Dlibjpeg-turbo_ROOT={ENVIRONMENT}")
    printed = run(source / "out/classify", "labels.txt", "picture.jpg", cwd=tmp_path).stdout
    top = [line.split("%  ") for line in printed.splitlines()[:3]]
    assert [label for _, label in top] == ["green", "blue", "red"]
    assert [float(share) for share, _ in top] == pytest.approx([80, 40, 20], abs=1)
