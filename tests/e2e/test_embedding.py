"""Emitted source inside an application: its two APIs, and the compilers that must take it."""

from collections import Counter

import numpy as np
import pytest
from harness import foldc, required_program, run, write_model
from runners import (
    COMPILER,
    OPENCL_HEADERS,
    OPENCL_LIBRARY,
    PREFIX,
    SOURCES,
    STRICT,
    build_faulty_opencl,
    run_runner,
)

SCALE = "g (float[n,3] x) => (float[n,3] y) <float[3] w = {1, 2, 3}> { y = Mul(x, w) }"
COUNTER = """g (float[1] step, float[2] state) => (float[2] out, float[2] total) {
    total = Add(state, step)
    out = Add(total, total)
}"""


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedding")
    foldc("compile", write_model(folder / "counter.onnx", COUNTER), "-o", folder)
    scale = write_model(folder / "scale.onnx", SCALE)
    foldc("compile", scale, "-o", folder, "--weights=file", "--input-shape", "x:1,3", "x:2,3")
    return folder


@pytest.fixture(scope="module")
def program(sources):
    flags = [*STRICT, *OPENCL_HEADERS, "-I", sources]
    run(required_program("gcc"), "-std=c11", *flags, "-c", SOURCES / "from_c.c", cwd=sources)
    files = ["scale.cc", "counter.cc", SOURCES / "two_models.cc", "from_c.o"]
    flags += ["-std=c++17", "-fno-exceptions"]
    run(required_program("/usr/bin/g++"), *flags, *files, *OPENCL_LIBRARY, cwd=sources)
    return sources / "a.out"


def test_two_models_in_one_program(program, tmp_path):
    faulty = build_faulty_opencl(tmp_path)
    scenarios = ["shape_sets", "weights_in_memory", "callers_buffers", "streaming", "threads"]
    for scenario in [*scenarios, "no_leaks", "c_api"]:
        done = run(program, scenario, cwd=program.parent, timeout=120)
        assert done.stdout + done.stderr == ""
    # A discrete GPU's copies go through pinned memory.
    as_gpu = {"LD_PRELOAD": faulty, "OPENCL_FAULTS": "is_gpu"}
    for scenario in ["shape_sets", "streaming"]:
        run(program, scenario, cwd=program.parent, env=as_gpu)

    def calls(scenario):
        log = tmp_path / scenario
        run(program, scenario, cwd=program.parent, env={"LD_PRELOAD": faulty, "OPENCL_LOG": log})
        return Counter(log.read_text().split())

    # Further calls neither allocate nor set arguments.
    further = calls("many_calls") - calls("one_call")
    assert further == {"clEnqueueNDRangeKernel": 19, "clEnqueueReadBuffer": 19}


@pytest.mark.parametrize("compiler", ["clang++", "aarch64-linux-gnu-g++"])
def test_other_compilers_have_no_warning(sources, compiler):
    flags = ["-std=c++17", *STRICT, *OPENCL_HEADERS, "-fsyntax-only"]
    run(required_program(compiler), *flags, "scale.cc", "main.cc", cwd=sources)


@pytest.mark.slow
@pytest.mark.parametrize("standard", ["c++17", "c++20"])
@pytest.mark.parametrize("compiler", ["/usr/bin/g++", "clang++", "aarch64-linux-gnu-g++", COMPILER])
def test_optimised_builds_have_no_warning(sources, tmp_path, compiler, standard):
    flags = [f"-std={standard}", "-O2", *STRICT, *OPENCL_HEADERS, "-c"]
    files = [sources / name for name in ["scale.cc", "counter.cc", "main.cc"]]
    run(required_program(compiler), *flags, *files, cwd=tmp_path)


@pytest.mark.slow
def test_opencl_is_the_only_library_even_with_an_old_glibc(sources, tmp_path):
    files = [sources / "scale.cc", sources / "main.cc"]
    run(COMPILER, "-std=c++17", *OPENCL_HEADERS, *files, *OPENCL_LIBRARY, cwd=tmp_path)
    feed = {"x": np.ones((1, 3), "f4")}
    _, (y,) = run_runner(tmp_path / "a.out", feed, tmp_path, "--weights", sources / "scale.weights")
    assert y.tolist() == [[1, 2, 3]]


def test_the_cmake_project_builds_a_program_that_finds_its_weights(sources, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DCMAKE_CXX_COMPILER={COMPILER}", "-GNinja"]
    run("cmake", "-S", sources, "-B", tmp_path, *options, "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", tmp_path, "-j1")
    _, (y,) = run_runner(tmp_path / "scale_runner", {"x": np.ones((2, 3), "f4")}, tmp_path)
    assert y.tolist() == [[1, 2, 3]] * 2
