"""What `foldc compile` writes, and what it leaves alone."""

import os

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, read_outputs, run, write_model
from runners import QUICK_BUILD, STRICT, build_runner, run_runner, small_network

NEG = "g (float[n,m] x) => (float[n,m] y) { y = Neg(x) }"
HOSTILE_NAMES = [
    b'"; system("touch pwned"); //',
    b"*/ #error comment /*",
    b"line\n#error newline",
    b"trailing\\",
    b"trigraph??/",
    b')cl" )foldc_embedded"',
    b"@NAME@ ${x} %s%n",
    b"class",
    b"errno",
    b"a.b",
    b"a/b",
    b"\xff\xfe\xfd",
    b"999",
]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def hostile_model():
    """The bytes of a model whose output i is input i times i + 2, all under hostile names."""
    helper = onnx.helper
    graph = helper.make_graph([], "g", [], [])
    renames = {}
    for i, name in enumerate(HOSTILE_NAMES):
        # Python's protobuf takes only UTF-8, so stand-ins of the same length are replaced later.
        spellings = {"i": name, "o": b"o" + name, "w": b"w" + name, "n": b"n" + name}
        names = {}
        for kind, spelling in spellings.items():
            names[kind] = f"~{kind}{i:x}".ljust(len(spelling), "~")
            renames[names[kind].encode()] = spelling
        graph.input.append(helper.make_tensor_value_info(names["i"], 1, [2]))
        graph.output.append(helper.make_tensor_value_info(names["o"], 1, [2]))
        graph.initializer.append(helper.make_tensor(names["w"], 1, [2], [i + 2] * 2))
        graph.node.append(
            helper.make_node("Mul", [names["i"], names["w"]], [names["o"]], names["n"])
        )
    data = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    for stand_in, spelling in renames.items():
        assert len(stand_in) == len(spelling)
        data = data.replace(stand_in, spelling)
    return data


def test_names_stay_text(tmp_path):
    folder = tmp_path / "-o $(touch pwned); 'é\" x"
    model = tmp_path / '`touch pwned` "*\\ ${x}\n#error é.onnx'
    model.write_bytes(hostile_model())
    env = QUICK_BUILD | {"CXXFLAGS": " ".join(["-O0", *STRICT])}
    foldc("compile", model, f"--output={folder.name}", "--build", env=env, cwd=tmp_path)
    flags = []
    for i, name in enumerate(HOSTILE_NAMES):
        np.save(tmp_path / f"{i}.npy", np.float32([i, 1]))
        flags += ["--input", f"{os.fsdecode(name)}={i}.npy"]
    run(folder / "touch_pwned_x_error_runner", *flags, "-o", "out", cwd=tmp_path)
    expected = [np.float32([i, 1]) * (i + 2) for i in range(len(HOSTILE_NAMES))]
    assert_matches(read_outputs(tmp_path / "out"), expected, tolerance=0)
    assert not list(tmp_path.rglob("pwned"))
    plain = tmp_path / "plain"
    foldc("compile", model, "-o", plain, "--name=plain_name")
    expected = (plain / "CMakeLists.txt").read_text().replace("plain_name", "touch_pwned_x_error")
    assert (folder / "CMakeLists.txt").read_text() == expected


def test_shape_sets_share_the_weights_and_results_repeat(tmp_path):
    model = write_model(tmp_path / "net.onnx", small_network())
    sets = ["1,8,12,12", "8,8,12,12", "32,8,12,12"]
    for name, shapes in [("one", sets[:1]), ("three", sets), ("again", sets)]:
        foldc("compile", model, "-o", tmp_path / name, "--weights=file", "--input-shape", *shapes)
    one, three = contents(tmp_path / "one"), contents(tmp_path / "three")
    assert set(one) == {"net.h", "net.cc", "net.weights", "main.cc", "CMakeLists.txt"}
    assert len(three["net.weights"]) == len(one["net.weights"])
    assert three == contents(tmp_path / "again")


def test_a_failure_leaves_earlier_files_whole(tmp_path):
    model = write_model(tmp_path / "m.onnx", NEG)
    out = tmp_path / "out"
    foldc("compile", model, "-o", out, "--input-shape=2,3")
    before = contents(out)
    assert "--state" in foldc("compile", model, "-o", out, "--state=auto", status=2).stderr
    flags = ["compile", model, "-o", out, "--input-shape=2,3", "--build"]
    assert "CXX" in foldc(*flags, env={"CXX": "no-such-compiler"}, status=1).stderr
    assert "false failed" in foldc(*flags, env={"CXX": "false"}, status=1).stderr
    assert contents(out) == before


def test_the_users_own_files_stay(tmp_path):
    (tmp_path / "main.cc").write_text("mine")
    (tmp_path / "CMakeLists.txt").write_text("mine")
    done = foldc(
        "compile", write_model(tmp_path / "m.onnx", NEG), "-o", tmp_path, "--input-shape=2,3"
    )
    assert "main.cc stays" in done.stderr
    assert (tmp_path / "main.cc").read_text() == (tmp_path / "CMakeLists.txt").read_text() == "mine"


def test_the_depfile_names_the_model_and_its_data(tmp_path):
    model = tmp_path / "a b.onnx"
    onnx.save(small_network(), model, save_as_external_data=True, location="data")
    flags = ["--name=net", "--input-shape=1,8,12,12", "--depfile", tmp_path / "net.d"]
    foldc("compile", model, "-o", tmp_path, *flags)
    expected = f"{tmp_path}/net.cc: {tmp_path}/a\\ b.onnx {tmp_path}/data\n"
    assert (tmp_path / "net.d").read_text() == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "feed", "expected"),
    [
        ("g () => (int64[2] y) { y = Constant<value_ints=[3, 4]>() }", {}, np.int64([3, 4])),
        ("g (float[0] x) => (float[0] y) { y = Neg(x) }", {"x": np.float32([])}, np.float32([])),
        ("g (bool x) => (bool y) { y = Not(x) }", {"x": np.array(True)}, np.array(False)),
    ],
)
def test_runners_without_inputs_elements_or_dimensions(tmp_path, text, feed, expected):
    program = build_runner(write_model(tmp_path / "m.onnx", text), tmp_path)
    assert_matches(run_runner(program, feed, tmp_path)[1], [expected])
