"""Emitted runners whose sizes are free, and those with state."""

import re

import numpy as np
import pytest
from harness import assert_matches, foldc, reference, required_program, run, write_model
from runners import (
    OPENCL_HEADERS,
    OPENCL_LIBRARY,
    SOURCES,
    STRICT,
    build_faulty_opencl,
    run_runner,
)

PICK = """g (float[n] a, float[n] b) => (float[n] sum, int64[1,k] where, int64 count) {
    sum = Add(a, b)
    where = NonZero(sum)
    count = Size(where)
}"""
CACHE = """g (float[batch,before] past, float[batch,fresh] x)
    => (float[batch,after] present, float[batch] sums) <int64[1] axes = {1}> {
    present = Concat<axis=1>(past, x)
    sums = ReduceSum<keepdims=0>(present, axes)
}"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("free")
    flags = ["-o", folder, "--target=cpu"]
    cache = write_model(folder / "cache.onnx", CACHE)
    foldc("compile", cache, *flags, "--state=auto", "--dim", "before=0:2:6")
    foldc("compile", write_model(folder / "pick.onnx", PICK), *flags)
    command = [required_program("/usr/bin/g++"), "-std=c++17", *STRICT, *OPENCL_HEADERS, "-I."]
    command.append("-fno-exceptions")
    run(*command, "-c", "pick.cc", cwd=folder)
    files = ["pick.o", "cache.cc", SOURCES / "free_sizes.cc"]
    run(*command, *files, *OPENCL_LIBRARY, "-o", "application", cwd=folder)
    run(*command, "pick.o", "main.cc", *OPENCL_LIBRARY, "-o", "runner", cwd=folder)
    return folder


def test_the_apis_take_and_return_shapes(built, tmp_path):
    for scenario in ["host_arrays", "device_buffers", "c_api", "state"]:
        run(built / "application", scenario, timeout=120)
    # A discrete GPU's copies go through pinned memory, which grows too.
    as_gpu = {"LD_PRELOAD": build_faulty_opencl(tmp_path), "OPENCL_FAULTS": "is_gpu"}
    run(built / "application", "host_arrays", env=as_gpu, timeout=120)


def test_without_exceptions_each_failing_call_is_still_an_error(built, tmp_path):
    env = {"LD_PRELOAD": build_faulty_opencl(tmp_path), "FOLDC_CACHE_DIR": tmp_path}
    run(built / "application", "failing_calls", env=env, timeout=120)


def test_the_program_takes_its_shapes_from_the_files(built, tmp_path):
    for size in [0, 1, 9]:
        feed = {"a": np.arange(size, dtype="f4"), "b": -np.ones(size, "f4")}
        _, outputs = run_runner(built / "runner", feed, tmp_path)
        assert_matches(outputs, reference(built / "pick.onnx", feed))
    feed = {"a": np.ones(2, "f4"), "b": np.ones((2, 2), "f4")}
    assert '"b" float32[n]' in run_runner(built / "runner", feed, tmp_path, status=1)[0].stderr


@pytest.mark.slow
def test_clang_has_no_warning(built):
    flags = ["-std=c++17", *STRICT, *OPENCL_HEADERS, "-fsyntax-only"]
    run(required_program("clang++"), *flags, "pick.cc", "cache.cc", "main.cc", cwd=built)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--state=past=nothing"], 'the outputs "present", "sums"'),
        (["--state=past=sums"], "differ in type or size"),
        (["--state=past=present", "--state=x=present"], "carried already"),
        (["--state=auto", "--input-shape", "past:1,2", "x:1,1"], "do not pin a size that grows"),
    ],
)
def test_state_that_cannot_be_is_refused(tmp_path, flags, words):
    model = write_model(tmp_path / "cache.onnx", CACHE)
    assert words in foldc("compile", model, "-o", tmp_path, *flags, status=2).stderr


def test_verify_checks_one_plan_at_three_sizes(tmp_path):
    model = write_model(tmp_path / "pick.onnx", PICK)
    printed = foldc("verify", model, "--dim", "n=2:6:8").stdout
    assert re.findall(r'free sizes, at "a" \[(\d+)\], "b" \[\1\] matches', printed) == [
        "6",
        "2",
        "8",
    ]
