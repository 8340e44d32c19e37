"""What runners need on systems and toolchains other than the one that foldc runs on."""

import os
import re

import pytest
from harness import (
    assert_matches,
    foldc,
    input_flags,
    random_inputs,
    read_outputs,
    reference,
    required_program,
    run,
    write_model,
)
from runners import (
    COMPILER,
    OPENCL_HEADERS,
    PREFIX,
    SOURCES,
    STRICT,
    build_faulty_opencl,
    run_runner,
    small_network,
    with_weights,
)

WIDE = "g (float[1,1500] x) => (float[1,1500] y) { y = MatMul(x, w) }"
LOADING = ["-std=c++17", *STRICT, *OPENCL_HEADERS, "-DFOLDC_LOAD_OPENCL", "wide.cc", "main.cc"]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A folder with a model of 9 MB, and its runner with embedded weights."""
    folder = tmp_path_factory.mktemp("wide")
    model = write_model(folder / "wide.onnx", with_weights(WIDE, w=(1500, 1500)))
    foldc("compile", model, "-o", folder, "--weights=embed", "--target=cpu")
    return folder


def assert_runs(program, model, folder, **env):
    feed = random_inputs(model, {})
    assert_matches(run_runner(program, feed, folder, env=env)[1], reference(model, feed))


def test_an_android_program_opens_opencl_itself_and_holds_its_weights(wide, tmp_path):
    assert (wide / "wide.cc").stat().st_size < 1e6
    program = tmp_path / "program"
    compiler = required_program("/usr/bin/g++")
    run(compiler, "-D__ANDROID__", "-fno-exceptions", *LOADING, "-ldl", "-o", program, cwd=wide)
    assert b"libOpenCL.so.1" not in program.read_bytes()

    phone = tmp_path / "phone"
    phone.mkdir()
    (phone / "libOpenCL.so").write_text("not a library")
    env = {"LD_LIBRARY_PATH": f"{phone}:{PREFIX / 'lib'}"}
    feed = random_inputs(wide / "wide.onnx", {})
    done, _ = run_runner(program, feed, tmp_path, env=env, status=1)
    assert "cannot load libOpenCL.so" in done.stderr
    loader = f'-DREAL_LOADER="{PREFIX / "lib/libOpenCL.so.1"}"'
    flags = ["-shared", "-fPIC", loader, SOURCES / "pixel_opencl.c", "-ldl"]
    run(required_program("gcc"), *flags, "-o", phone / "libOpenCL-pixel.so")
    assert_runs(program, wide / "wide.onnx", tmp_path, **env)


@pytest.mark.slow
def test_a_compiler_with_embed_includes_the_weights(wide, tmp_path):
    run(COMPILER, *LOADING, "-ldl", "-pthread", "-o", tmp_path / "program", cwd=wide)
    assert_runs(tmp_path / "program", wide / "wide.onnx", tmp_path, LD_LIBRARY_PATH=PREFIX / "lib")


@pytest.mark.slow
def test_a_project_without_exceptions_builds(wide, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DCMAKE_CXX_COMPILER={COMPILER}", "-GNinja"]
    options += ["-DCMAKE_CXX_FLAGS=-fno-exceptions", "-DFOLDC_LOAD_OPENCL=ON"]
    run("cmake", "-S", wide, "-B", tmp_path, *options, "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", tmp_path, "-j1")
    program = tmp_path / "wide_runner"
    assert_runs(program, wide / "wide.onnx", tmp_path, LD_LIBRARY_PATH=PREFIX / "lib")


def test_no_literal_passes_the_limit_of_msvc(tmp_path):
    model = with_weights(WIDE.replace("1500", "200"), w=(200, 200))
    foldc("compile", write_model(tmp_path / "m.onnx", model), "-o", tmp_path, "--precision=fp16")
    source = (tmp_path / "m.cc").read_text()
    raw = re.compile(r'R"cl\((.*?)\)cl"', re.DOTALL)
    assert 0 < max(map(len, raw.findall(source))) <= 16380
    # Literals that follow each other count together.
    runs = re.findall(r'^\{("[^"\n]*"(?:\n"[^"\n]*")*), \d+\},$', raw.sub("", source), re.MULTILINE)
    sizes = [len(re.sub(r"\\\d{1,3}", "x", text.replace('"\n"', ""))) - 2 for text in runs]
    assert sum(sizes) > 200 * 200 * 4
    assert max(sizes) <= 16380


def test_no_batch_of_launches_wakes_a_watchdog(tmp_path):
    layers = " ".join(f"t{i + 1} = MatMul(t{i}, w)" for i in range(40))
    text = f"g (float[4,4] t0) => (float[4,4] t40) {{ {layers} }}"
    model = write_model(tmp_path / "deep.onnx", with_weights(text, w=(4, 4)))
    feed = random_inputs(model, {})
    env = {"LD_PRELOAD": build_faulty_opencl(tmp_path), "OPENCL_FAULTS": "watchdog"}
    env["FOLDC_CACHE_DIR"] = tmp_path / "cache"  # So there is a trial run too.
    foldc("run", model, *input_flags(feed, tmp_path), "-o", tmp_path, env=env)
    assert_matches(read_outputs(tmp_path), reference(model, feed))


def test_the_cache_follows_windows_and_loses_its_litter(tmp_path, monkeypatch):
    for name in ["FOLDC_CACHE_DIR", "XDG_CACHE_HOME"]:
        monkeypatch.delenv(name, raising=False)
    cache = tmp_path / "foldc"
    cache.mkdir()
    for name in [".foldc-partial-1", ".foldc-partial-2"]:
        (cache / name).touch()
    os.utime(cache / ".foldc-partial-1", (1e9, 1e9))
    model = write_model(tmp_path / "net.onnx", small_network())
    foldc("bench", model, "--runs=1", "--seconds=0", env={"LOCALAPPDATA": tmp_path})
    assert list(cache.glob("*.foldc-binary"))
    assert [path.name for path in cache.glob(".*")] == [".foldc-partial-2"]
