"""foldc.InferenceSession, beside ONNX Runtime's."""

import itertools
import os
import pty
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from harness import (
    FOLDC,
    REDUCED_PRECISION,
    ROOT,
    assert_matches,
    parse_model,
    random_inputs,
    reference,
    write_model,
)
from sessions import AFFINE, ANY_SIZE, built_program, python  # noqa: F401

import foldc

FEED = {"x": np.arange(6, dtype=np.float32).reshape(2, 3) - 2, "shift": np.array([3, -4])}


@pytest.fixture
def session():
    return foldc.InferenceSession(parse_model(AFFINE))


def counting_program(folder, delay=0):
    """An installation whose program notes each command in the file that is returned."""
    (folder / "bin").mkdir()
    (folder / "lib").symlink_to(FOLDC.parents[1] / "lib")
    log = folder / "commands"
    log.touch()
    program = folder / "bin/foldc"
    program.write_text(f'#!/bin/sh\necho "$1" >>{log}\nsleep {delay}\nexec {FOLDC} "$@"\n')
    program.chmod(0o755)
    return program, log


def test_takes_each_form_of_a_model(tmp_path):
    model = parse_model(AFFINE)
    path = write_model(tmp_path / "affine.onnx", model)
    compiled = tmp_path / "affine.foldc"
    foldc.compile(path, compiled, targets=["cpu"])
    for source in (path, str(path), path.read_bytes(), model, compiled, compiled.read_bytes()):
        assert_matches(foldc.InferenceSession(source).run(None, FEED), reference(model, FEED))


def test_describes_the_model_as_onnx_runtime_does(tmp_path):
    model = parse_model(ANY_SIZE)
    model.graph.input[0].type.tensor_type.shape.dim[0].ClearField("dim_param")
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 7
    model.doc_string, model.graph.doc_string = "two\nlines", "a\\graph"
    onnx.helper.set_model_props(model, {"labels": "cat\tdog\n犬", "empty": ""})
    theirs = onnxruntime.InferenceSession(model.SerializeToString())
    foldc.compile(model, tmp_path / "any.foldc", targets=["cpu"])
    for ours in map(foldc.InferenceSession, (model, tmp_path / "any.foldc")):
        for side in ("get_inputs", "get_outputs"):
            got, want = (
                [(port.name, port.type, port.shape) for port in getattr(each, side)()]
                for each in (ours, theirs)
            )
            assert got == want
        for field, value in vars(ours.get_modelmeta()).items():
            assert value == getattr(theirs.get_modelmeta(), field)


def test_gives_the_outputs_asked_for_in_new_arrays(session):
    y, moved = reference(parse_model(AFFINE), FEED)
    first = session.run(["moved", "y"], FEED)
    session.run(None, {name: array * 2 for name, array in FEED.items()})
    assert_matches(first, [moved, y])
    assert_matches(session.run(["y"], FEED), [y])
    assert_matches(session.run([], FEED), [y, moved])


def test_takes_lists_and_arrays_of_any_layout(session):
    expected = reference(parse_model(AFFINE), FEED)
    x = FEED["x"]
    wide = np.repeat(x, 2, axis=1)[:, ::2]
    for given in (x.tolist(), np.asfortranarray(x), wide, x.astype(">f4")):
        assert_matches(session.run(None, {"shift": [3, -4], "x": given}), expected)


@pytest.mark.parametrize(
    ("outputs", "change", "message"),
    [
        (["z"], {}, 'no output "z"; its outputs are "y", "moved"'),
        (None, {"X": FEED["x"]}, 'no input "X"; its inputs are "x", "shift"'),
        (None, {"shift": None}, 'lacks these inputs: "shift"'),
        (None, {"x": np.zeros((2, 3))}, 'input "x" is float64, but needs float32'),
        (None, {"x": "text"}, 'input "x" is'),
        (None, {"x": [[1], [2, 3]]}, 'input "x" is no float32'),
        (None, {"x": np.zeros((3, 2), np.float32)}, r'input "x".*\[3,2\].*\[2,3\]'),
        (None, {"x": np.float32(1)}, r'input "x".*\[\].*\[2,3\]'),
    ],
)
def test_a_wrong_call_names_its_fault_and_harms_nothing(session, outputs, change, message):
    feed = {name: value for name, value in (FEED | change).items() if value is not None}
    with pytest.raises(foldc.InvalidArgument, match=message):
        session.run(outputs, feed)
    assert_matches(session.run(None, FEED), reference(parse_model(AFFINE), FEED))


def test_a_session_that_cannot_start_says_why(tmp_path):
    unknown = '<ir_version: 8, opset_import: ["": 17, "my": 1]> g (float[n] x) => (float[n] y)'
    with pytest.raises(foldc.FoldcError, match=r"my\.Mystery|Mystery, "):
        foldc.InferenceSession(parse_model(unknown + "{ y = my.Mystery(x) }"))
    with pytest.raises(foldc.FoldcError, match=r"absent\.onnx"):
        foldc.InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(foldc.FoldcError, match=r"^the model\n"):
        foldc.InferenceSession(b"\x08\x08\x3a\x7f")
    with pytest.raises(foldc.InvalidArgument, match="precision"):
        foldc.InferenceSession(parse_model(AFFINE), precision="fp8")
    with pytest.raises(foldc.FoldcError, match="no OpenCL device 99"):
        foldc.InferenceSession(parse_model(AFFINE), device="opencl:99")


def test_one_plan_serves_every_size(tmp_path, monkeypatch):
    program, log = counting_program(tmp_path)
    monkeypatch.setenv("FOLDC_PROGRAM", str(program))
    model = parse_model(ANY_SIZE)
    session = foldc.InferenceSession(model)
    for shape in ([1, 1, 2], [3, 17, 2], [2, 0, 2], [1, 5, 2]):
        feed = random_inputs(model, {"x": shape})
        assert_matches(session.run(None, feed), reference(model, feed))
    assert log.read_text().split().count("compile") == 1


def test_a_model_that_needs_its_shapes_is_compiled_for_each_and_says_so_once(tmp_path, recwarn):
    model = parse_model("g (float[] x) => (float[] y) { y = Softmax(x) }")
    model.graph.input[0].type.tensor_type.ClearField("shape")
    path = write_model(tmp_path / "any_rank.onnx", model)
    session = foldc.InferenceSession(path)
    path.unlink()
    for shape in ([4], [2, 3], [4]):
        feed = random_inputs(model, {"x": shape})
        assert_matches(session.run(None, feed), reference(model, feed))
    (warning,) = recwarn
    assert "each new set of input shapes" in str(warning.message)


def test_state_stays_on_the_device_and_can_be_rewound():
    model = parse_model("""
      g (float[1,new,2] x, float[1,old,2] past) => (float[1,1,2] total, float[1,all,2] present)
        <int64[1] axes = {1}>
      {
        present = Concat<axis = 1>(past, x)
        total = ReduceSum(present, axes)
      }""")
    session = foldc.InferenceSession(model, state={"past": "present"})
    assert [port.name for port in session.get_inputs() + session.get_outputs()] == ["x", "total"]

    def total_after(*values):
        (total,) = session.run(None, {"x": [[[value, -value] for value in values]]})
        assert total[0, 0, 1] == -total[0, 0, 0]
        return total[0, 0, 0]

    assert [total_after(1, 2), total_after(4), session.state_length] == [3, 7, 3]
    session.rewind_state(1)
    assert total_after(8) == 9
    with pytest.raises(foldc.FoldcError, match="holds 2"):
        session.rewind_state(3)
    session.reset_state()
    assert total_after(16) == 16


def test_a_seed_repeats_random_numbers():
    model = parse_model("g (float[8] x) => (float[8] y) { y = RandomNormalLike(x) }")
    session = foldc.InferenceSession(model)
    draws = []
    for seed in (5, None, 5, 6):
        if seed is not None:
            session.set_seed(seed)
        draws.append(tuple(session.run(None, {"x": [0] * 8})[0]))
    assert draws[0] == draws[2]
    assert len(set(draws)) == 3


def test_the_cache_goes_by_content(tmp_path, monkeypatch):
    program, log = counting_program(tmp_path)
    monkeypatch.setenv("FOLDC_PROGRAM", str(program))
    cache = tmp_path / "cache"

    def compilations(folder, gain, **options):
        model = parse_model("g (float[2] x) => (float[2] y) { y = Mul(x, w) }")
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([gain, 1]), "w"))
        path = tmp_path / folder / "model.onnx"
        path.parent.mkdir(exist_ok=True)
        path.with_name("data").unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
        log.write_text("")
        session = foldc.InferenceSession(path, cache_dir=cache, **options)
        want = [np.float32([gain, 1])]
        assert_matches(session.run(None, {"x": [1, 1]}), want, REDUCED_PRECISION)
        return log.read_text().split()

    assert "compile" in compilations("a", 2)
    assert compilations("b", 2) == []
    assert "compile" in compilations("a", 3)
    assert "compile" in compilations("a", 3, precision="fp16")
    assert compilations("a", 2) == []
    for entry in cache.rglob("*.foldc*"):
        entry.write_bytes(entry.read_bytes()[:-1])
    assert "compile" in compilations("a", 2)


def test_the_cache_drops_the_plans_used_longest_ago(tmp_path, monkeypatch):
    def plans_after(gain):
        text = f"g (float[2] x) => (float[2] y) <float[2] w = {{{gain}, 1}}> {{ y = Mul(x, w) }}"
        foldc.InferenceSession(parse_model(text), cache_dir=tmp_path)
        return set(tmp_path.rglob("*.foldc"))

    (first,) = plans_after(2)
    monkeypatch.setenv("FOLDC_CACHE_BYTES", str(first.stat().st_size * 5 // 2))
    (second,) = plans_after(3) - {first}
    assert plans_after(2) == {first, second}
    kept = plans_after(4)
    assert len(kept) == 2
    assert first in kept


def test_threads_share_a_session():
    model = parse_model(ANY_SIZE)
    session = foldc.InferenceSession(model)
    feeds = [random_inputs(model, {"x": [1, 1 + seed % 7, 2]}, seed) for seed in range(60)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feed: session.run(None, feed), feeds))
    for feed, result in zip(feeds, results, strict=True):
        assert_matches(result, reference(model, feed))


def test_other_threads_go_on_during_a_call():
    session = foldc.InferenceSession(
        parse_model("g (float[600,600] x) => (float[600,600] y) { y = MatMul(x, x) }")
    )
    feed = {"x": np.ones((600, 600), np.float32)}
    in_call, seen = [], []

    def call():
        in_call.append(True)
        session.run(None, feed)
        in_call.clear()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So the caller keeps the GIL unless it lets go of it.
    try:
        caller = threading.Thread(target=call)
        caller.start()
        seen += in_call
        caller.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen == [True]


def test_a_long_start_shows_progress_on_a_terminal_only(tmp_path):
    program, _ = counting_program(tmp_path, delay=0.8)
    path = write_model(tmp_path / "affine.onnx", AFFINE)
    code = f"import foldc; foldc.InferenceSession({str(path)!r})"
    assert python(code, env={"FOLDC_PROGRAM": program}).stderr == ""
    screen, terminal = pty.openpty()
    variables = {"PYTHONPATH": str(ROOT / "python"), "FOLDC_PROGRAM": str(program), "TERM": "xterm"}
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, stderr=terminal, check=True
    )
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert " s  compiling /" in shown


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["onnx", "onnxruntime", "foldc"])), ids="-".join
)
def test_it_lives_beside_other_libraries_in_any_order(order, tmp_path):
    path = write_model(tmp_path / "affine.onnx", AFFINE)
    uses = {
        "onnx": "onnx.checker.check_model(path)",
        "onnxruntime": "onnxruntime.InferenceSession(path).run(None, feed)",
        "foldc": "print(foldc.InferenceSession(path).run(['moved'], feed)[0])",
    }
    lines = [f"path, feed = {str(path)!r}, {{'x': [[1.0] * 3] * 2, 'shift': [1, 2]}}"]
    lines += [f"import {name}; {uses[name]}" for name in order]
    assert python("\n".join(lines)).stdout == "[2 4]\n"


def test_a_forked_child_gets_an_error_instead_of_a_hang(tmp_path):
    code = """
import os, sys, foldc
session = foldc.InferenceSession(sys.argv[1])
if os.fork() == 0:
    try:
        session.run(None, {"x": [[1.0] * 3] * 2, "shift": [1, 2]})
    except foldc.FoldcError as error:
        print(error, flush=True)
    del session
    os._exit(0)
os.wait()"""
    assert (
        "spawn" in python(code, write_model(tmp_path / "affine.onnx", AFFINE), timeout=120).stdout
    )


def test_without_opencl_the_error_has_the_install_command(tmp_path):
    code = "import sys, foldc; foldc.InferenceSession(sys.argv[1])"
    path = write_model(tmp_path / "affine.onnx", AFFINE)
    (tmp_path / "vendors").mkdir()
    done = python(code, path, env={"OCL_ICD_VENDORS": tmp_path / "vendors"}, status=1)
    assert "FoldcError" in done.stderr
    assert "apt install pocl-opencl-icd" in done.stderr
