"""No flag is silently dropped: it takes effect, is refused, or gets a note."""

import json

import numpy as np
import pytest
from harness import assert_matches, foldc, reference, run, write_model
from runners import build_runner, run_runner

MODEL = """g (float[n] x, float flag) => (float[n] y) { y = Add(x, flag) }"""
PINS = "--input-shape x:4 --input-value flag=1"


def test_each_shape_set_has_its_own_value(tmp_path):
    model = write_model(tmp_path / "m.onnx", MODEL)
    flags = ["--input-shape", "x:4", "x:1", "--input-value", "flag=0", "flag=1"]
    program = build_runner(model, tmp_path / "out", *flags)
    for size, flag in ((4, 0), (1, 1)):
        feed = {"x": np.arange(size, dtype="f4")}
        expected = reference(model, feed | {"flag": np.array(flag, "f4")})
        assert_matches(run_runner(program, feed, tmp_path)[1], expected, 0)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("optimize --input-shape x:4 x:1", "--input-shape is given 2 times"),
        ("optimize --input-value flag=0 flag=1", "--input-value is given 2 times"),
        ("inspect --input-shape x:4 x:1", "--input-shape is given 2 times"),
        ("verify --input-shape x:4 --input-value flag=0 flag=1", "given 2 times"),
        ("optimize --check --check-input x:4 x:1", "twice"),
        ("optimize --size-threshold 1 --size-threshold 2", "--size-threshold"),
        ("compile -o out --input-shape x:4 --input-value flag=0 flag=1", "differ only in"),
        ("compile -o out --input-shape x:4 x:2 x:1 --input-value flag=0 flag=1", "has 2 values"),
    ],
)
def test_a_flag_that_contradicts_another_is_refused(tmp_path, command, message):
    write_model(tmp_path / "m.onnx", MODEL)
    name, *flags = command.split()
    assert message in foldc(name, "m.onnx", *flags, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("command", "idle"),
    [
        ("optimize", "--test-input-shape=x:3"),
        ("optimize", "--check-rtol=1"),
        ("optimize", "--cuda"),
        ("optimize", "--dim=n=1:4:8"),
        ("optimize", "--block-size=8"),
        ("optimize", "--skip-op=Conv"),
        ("optimize -o o.onnx", "--inspect"),
        ("optimize -o o.onnxtxt", "--external-data"),
        ("optimize --size-threshold=1", "--no-large-tensor=1"),
        ("optimize --quiet", "--verbose"),
        ("inspect", "--device=opencl:7"),
        ("inspect --no-kernels", "--precision=fp16"),
        ("inspect --target=gpu", "--target=cpu"),
        ("verify --device=cpu", "--storage=image"),
        ("verify m.onnx", "--precision=fp16"),
        ("run --device=cpu -o out --input=x=x.npy", "--tuning=none.json"),
        ("bench --runs=1", "--seconds=5"),
    ],
)
def test_a_flag_without_effect_gets_a_note(tmp_path, command, idle):
    write_model(tmp_path / "m.onnx", MODEL)
    np.save(tmp_path / "x.npy", np.zeros(4, "f4"))
    name, *flags = command.split()
    words = [name, "m.onnx", *flags, *PINS.split()]
    flag = idle.split("=")[0]
    assert flag in foldc(*words, idle, cwd=tmp_path).stderr
    assert flag not in foldc(*words, cwd=tmp_path).stderr


@pytest.mark.parametrize("command", ["compile -o out", "inspect", "verify"])
@pytest.mark.parametrize("choices", [[], [{"key": "gpu of another model", "variant": "x"}]])
def test_a_tuning_file_of_which_nothing_applies_gets_a_note(tmp_path, command, choices):
    write_model(tmp_path / "m.onnx", MODEL)
    (tmp_path / "t.json").write_text(json.dumps({"version": 1, "choices": choices}))
    done = foldc(*command.split(), "m.onnx", *PINS.split(), "--tuning=t.json", cwd=tmp_path)
    assert "nothing in the tuning file applies" in done.stderr


def test_a_tuning_file_that_applies_gets_none(tmp_path):
    model = "g (float[64,64] a, float[64,64] b) => (float[64,64] y) { y = MatMul(a, b) }"
    write_model(tmp_path / "m.onnx", model)
    for command in ("tune -o t.json --rounds=1 --target=gpu", "compile -o out --tuning=t.json"):
        assert (
            "applies"
            not in foldc(command.split()[0], "m.onnx", *command.split()[1:], cwd=tmp_path).stderr
        )


@pytest.mark.parametrize("command", ["compare", "optimize --inspect"])
def test_several_models_stand_in_one_table(tmp_path, command):
    write_model(tmp_path / "a.onnx", MODEL)
    write_model(tmp_path / "b.onnx", MODEL.replace("Add", "Mul"), 13)
    table = foldc(*command.split(), "a.onnx", "b.onnx", "a.onnx", cwd=tmp_path).stdout
    rows = [line.split() for line in table.splitlines()]
    for row in ("opset 17 13 17", "Add 1 0 1", "Mul 0 1 0", "all nodes 1 1 1"):
        assert row.split() in rows


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("opt", "optimize"),
        ("optimize m.onnx --quant", "--quantize-weights"),
        ("optimize --quantize-weights int", "int8 int4"),
        ("optimize mod", ""),
    ],
)
def test_bash_completes(typed, offered):
    script = foldc("completion", "bash").stdout
    script += f"COMP_WORDS=(foldc {typed}); COMP_CWORD={len(typed.split())}; _foldc\n"
    assert run("bash", "-c", script + 'echo "${COMPREPLY[@]}"').stdout.split() == offered.split()
