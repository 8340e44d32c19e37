"""`foldc run`, the flags that name inputs, and the files that hold them."""

import os
import pty
import subprocess

import numpy as np
import onnx
import pytest
from harness import FOLDC, assert_matches, foldc, foldc_run, read_outputs, write_model

COMMANDS = ["optimize", "compile", "run", "verify", "bench", "tune", "devices"]
X = np.arange(24, dtype="f4").reshape(2, 3, 4)


@pytest.fixture
def neg(tmp_path):
    return write_model(
        tmp_path / "neg.onnx", "g (float[n,3,4] x) => (float[n,3,4] y) { y = Neg(x) }"
    )


def run_on_file(model, path, status=0):
    flags = ["--device", "cpu", "-o", path.parent / "out"]
    return foldc("run", model, "--input", f"x={path}", *flags, status=status)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_bad_usage(command):
    assert command in foldc("--help").stdout
    assert "--help" in foldc(command, "--help").stdout
    done = foldc(command, "--no-such-flag", status=2)
    assert done.stdout == ""
    assert f"foldc {command} --help" in done.stderr


@pytest.mark.parametrize(
    "stored", [np.asfortranarray(X), X.astype(">f4"), X.astype("f8"), np.asfortranarray(X, ">f8")]
)
@pytest.mark.parametrize("version", [(1, 0), (3, 0)])
def test_every_layout_of_npy_is_read(neg, tmp_path, stored, version):
    with (tmp_path / "x é.npy").open("wb") as file:
        np.lib.format.write_array(file, stored, version)
    run_on_file(neg, tmp_path / "x é.npy")
    assert_matches(read_outputs(tmp_path / "out"), [-X], tolerance=0)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (X.astype("i8"), "holds int64, but the model takes float32"),
        (X.astype("f8") * 1e300, "does not fit float32"),
        (X.astype(str), "text"),
        (np.zeros(3, [("a", "f4")]), "records"),
        (X[:, :2], "[2,2,4]"),
    ],
)
def test_a_file_that_does_not_suit_is_refused(neg, tmp_path, stored, cause):
    np.save(tmp_path / "x.npy", stored)
    message = run_on_file(neg, tmp_path / "x.npy", status=1).stderr
    assert cause in message
    assert "x.npy" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kept", [0, 7, 30, -1])
def test_a_cut_file_is_refused(neg, tmp_path, kept):
    path = tmp_path / "x.npy"
    np.save(path, X)
    path.write_bytes(path.read_bytes()[:kept])
    assert "x.npy" in run_on_file(neg, path, status=1).stderr


def test_integers_convert_only_while_they_fit(tmp_path):
    model = write_model(tmp_path / "m.onnx", "g (int8[2] x) => (int8[2] y) { y = Identity(x) }")
    got = foldc_run(model, {"x": np.int64([-128, 127])}, tmp_path, "--device=cpu")
    assert_matches(got, [np.int8([-128, 127])])
    for values in [np.int64([0, 128]), np.int64([0, -129]), np.uint8([0, 200])]:
        np.save(tmp_path / "x.npy", values)
        assert "element 1 does not fit" in run_on_file(model, tmp_path / "x.npy", status=1).stderr


def test_tensor_protos_go_in_and_out(tmp_path):
    text = "g (float[2,3,4] x) => (bfloat16[2,3,4] y) { y = Cast<to=16>(x) }"
    onnx.save_tensor(onnx.numpy_helper.from_array(X), tmp_path / "x.pb")
    run_on_file(write_model(tmp_path / "m.onnx", text), tmp_path / "x.pb")
    assert (tmp_path / "out/output_0.pb").exists()
    assert read_outputs(tmp_path / "out")[0].astype("f4").tolist() == X.tolist()


@pytest.mark.parametrize("spelling", ["x:0:5,3", "x:0=5x3", "5,3", "5x3", "x:0:5,-1"])
def test_shapes_have_several_spellings(tmp_path, spelling):
    text = 'g (float[n,3] "x:0") => (float[n,3] y) { y = Neg("x:0") }'
    model = write_model(tmp_path / "m.onnx", text)
    foldc("optimize", "--input-shape", spelling, model, "-o", tmp_path / "out.onnx")
    dims = onnx.load(tmp_path / "out.onnx").graph.input[0].type.tensor_type.shape.dim
    assert [dim.dim_value for dim in dims] == [5, 3]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--input-shape=z:1,3,4", '"x" float[n,3,4]'),
        ("--input=z=file.npy", '"x" float[n,3,4]'),
        ("--input-shape=x:1,3", "3 dimensions, not 2"),
        ("--input-shape=x:1,three,4", '"three" is not a size'),
        ("--input-shape=x:9999999999,9999999999,4", "too many elements"),
        ("--input-value=x=1,2", "do not fill"),
        ("--device=gpu", "foldc devices"),
    ],
)
def test_a_mistaken_flag_is_explained(neg, flag, cause):
    assert cause in foldc("verify", neg, flag, status=2).stderr


def test_a_missing_input_is_named(neg, tmp_path):
    assert '"x"' in foldc("run", neg, "-o", tmp_path, status=2).stderr


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_values_defaults_and_cuts(tmp_path, device):
    text = """g (float[2] x, float[2] k, float[2] b) => (float[2] y) <float[2] b = {10, 20}> {
        t = Mul(x, k)
        y = Add(t, b)
    }"""
    model = write_model(tmp_path / "m.onnx", text)
    x = np.float32([1, 2])

    def result(feed, *flags):
        return foldc_run(model, feed, tmp_path, "--device", device, *flags)[0].tolist()

    assert result({"x": x}, "--input-value", "k=3") == [13, 26]
    assert result({"x": x, "b": x}, "--input-value", "k=3,0.5") == [4, 3]
    assert result({"x": x, "k": x}, "--outputs", "t") == [1, 4]
    done = foldc("run", model, "--input-value", "x=1", "k=1", "-o", tmp_path, "--device", device)
    assert 'taken at their defaults: "b"' in done.stderr


def test_only_running_needs_opencl(neg, tmp_path):
    env = {"OCL_ICD_VENDORS": tmp_path}
    assert "no OpenCL device" in foldc("devices", env=env, status=1).stderr
    assert "--device cpu" in foldc("verify", neg, env=env, status=1).stderr
    foldc("verify", neg, "--device=cpu", env=env)
    foldc("compile", neg, "--input-shape=1,3,4", "-o", tmp_path, env=env)


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_needs_a_terminal_that_wants_it(no_color, is_coloured):
    assert "\x1b" not in foldc("devices").stdout
    reader, terminal = pty.openpty()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([FOLDC, "devices"], stdout=terminal, env=env, check=True)
    assert (b"\x1b[" in os.read(reader, 4096)) == is_coloured
    os.close(reader)
    os.close(terminal)


def test_progress_shows_on_a_terminal_and_is_erased(neg, tmp_path):
    slow_compiler = tmp_path / "slow"
    slow_compiler.write_text("#!/bin/sh\nsleep 1\nexit 1\n")
    slow_compiler.chmod(0o755)
    reader, terminal = pty.openpty()
    env = os.environ | {"CXX": str(slow_compiler), "TERM": "xterm", "NO_COLOR": "1"}
    command = [FOLDC, "compile", neg, "--input-shape=1,3,4", "-o", tmp_path, "--build"]
    subprocess.run(command, stderr=terminal, env=env, check=False)
    assert b"building the runner\r\x1b[Kerror:" in os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
