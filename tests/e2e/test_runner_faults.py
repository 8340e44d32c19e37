"""A runner under faults: each is a clear error or a fallback, never a crash or a wrong result."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, random_inputs, read_outputs, reference, run, write_model
from runners import build_faulty_opencl, build_runner, run_runner, small_network

SHAPE = {"x": [2, 8, 12, 12]}


class Runner:
    def __init__(self, folder):
        self.model = write_model(folder / "net.onnx", small_network())
        flags = ["--weights=file", "--input-shape=2,8,12,12"]
        self.program = build_runner(self.model, folder, *flags, CXXFLAGS="-O0 -fno-exceptions")
        self.weights = folder / "net.weights"
        self.faulty = build_faulty_opencl(folder)
        self.feed = random_inputs(self.model, SHAPE)
        self.expected = reference(self.model, self.feed)

    def start(self, folder, faults, flags, status, **env):
        env = {"FOLDC_CACHE_DIR": "", "LD_PRELOAD": self.faulty, "OPENCL_FAULTS": faults} | env
        return run_runner(self.program, self.feed, folder, *flags, env=env, status=status)

    def succeeds(self, folder, faults="", **env):
        done, outputs = self.start(folder, faults, [], 0, **env)
        assert_matches(outputs, self.expected)
        return done.stdout

    def fails(self, folder, faults="", *flags):
        done, outputs = self.start(folder, faults, flags, 1)
        assert outputs == []
        return done.stderr


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("faults"))


@pytest.mark.parametrize(
    ("faults", "words"),
    [
        ("no_platform", ["no OpenCL device", "CL_PLATFORM_NOT_FOUND_KHR"]),
        ("small_memory", ["bytes of device memory", "allows 100"]),
        ("no_memory", ["CL_MEM_OBJECT_ALLOCATION_FAILURE"]),
        ("bad_compiler is_gpu", ["gpu schedule", "CL_BUILD_PROGRAM_FAILURE", "planted_fault"]),
        ("every_launch", ["cannot launch", "CL_OUT_OF_RESOURCES"]),
    ],
)
def test_a_fault_of_the_device_is_named(runner, tmp_path, faults, words):
    message = runner.fails(tmp_path, faults)
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("faults", "schedule"),
    [
        ("is_gpu", "gpu"),
        ("is_gpu no_pinning", "gpu"),
        ("is_gpu small_groups", "cpu"),
        ("is_gpu heavy_kernels", "cpu"),
    ],
)
def test_the_first_schedule_that_works_runs(runner, tmp_path, faults, schedule):
    assert f"{schedule} schedule" in runner.succeeds(tmp_path, faults)


def test_a_runner_says_why_it_fell_back(runner, tmp_path):
    done, outputs = runner.start(tmp_path, "is_gpu first_launch", [], 0)
    assert_matches(outputs, runner.expected)
    assert "the gpu schedule: cannot launch" in done.stderr
    assert "CL_OUT_OF_RESOURCES" in done.stderr


def test_foldc_falls_back_too_and_says_so(runner, tmp_path):
    env = {"LD_PRELOAD": runner.faulty, "OPENCL_FAULTS": "is_gpu heavy_kernels"}
    assert "falling back to the cpu schedule" in foldc("verify", runner.model, env=env).stderr


def test_a_second_start_compiles_nothing(runner, tmp_path):
    cache = tmp_path / "cache"
    runner.succeeds(tmp_path, FOLDC_CACHE_DIR=cache)
    log = tmp_path / "log"
    # Without a cache of its own PoCL would generate machine code again, and say so.
    pocl = {"POCL_CACHE_DIR": tmp_path / "pocl", "POCL_DEBUG": "llvm"}
    done, outputs = runner.start(tmp_path, "", [], 0, FOLDC_CACHE_DIR=cache, OPENCL_LOG=log, **pocl)
    assert_matches(outputs, runner.expected)
    assert "clCreateProgramWithBinary" in log.read_text()
    assert "clCreateProgramWithSource" not in log.read_text()
    assert "llvm_codegen" not in done.stderr


def test_a_useless_cache_is_rebuilt_or_ignored(runner, tmp_path):
    cache = tmp_path / "cache"

    def is_rebuilt(faults=""):
        return " 0 programs built" not in runner.succeeds(tmp_path, faults, FOLDC_CACHE_DIR=cache)

    assert is_rebuilt()
    for damage in [lambda data: data[:100], lambda data: data[:-9] + b"x" * 9, lambda _: b""]:
        for entry in cache.iterdir():
            entry.write_bytes(damage(entry.read_bytes()))
        assert is_rebuilt()
    assert not is_rebuilt()
    assert is_rebuilt("new_driver")
    assert is_rebuilt("refuses_binaries")
    runner.succeeds(tmp_path, FOLDC_CACHE_DIR=runner.weights / "not a folder")


def test_two_processes_share_a_cache(runner, tmp_path):
    cache = tmp_path / "cache"
    folders = [tmp_path / "a", tmp_path / "b"]
    for folder in folders:
        folder.mkdir()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda folder: runner.succeeds(folder, FOLDC_CACHE_DIR=cache), folders))
    assert " 0 programs built" in runner.succeeds(tmp_path, FOLDC_CACHE_DIR=cache)
    assert {entry.suffix for entry in cache.iterdir()} == {".foldc-binary"}


def test_bad_weights_are_named(runner, tmp_path):
    other = small_network()
    other.graph.initializer[1].raw_data = np.ones(16, "f4").tobytes()
    other_path = write_model(tmp_path / "other.onnx", other)
    foldc("compile", other_path, "-o", tmp_path, "--weights=file", "--input-shape=2,8,12,12")
    good = runner.weights.read_bytes()
    path = tmp_path / "bad.weights"
    assert "No such file" in runner.fails(tmp_path, "", "--weights", path)
    for content, cause in [
        (b"", "not a foldc weights file"),
        (good[:-1], "truncated"),
        (good[:-1] + bytes([good[-1] ^ 1]), "checksum"),
        ((tmp_path / "other.weights").read_bytes(), "another model"),
    ]:
        path.write_bytes(content)
        message = runner.fails(tmp_path, "", "--weights", path)
        assert cause in message
        assert str(path) in message


def test_bad_arguments_are_named(runner, tmp_path):
    done, _ = run_runner(runner.program, {"x": np.ones((2, 8, 12, 11), "f4")}, tmp_path, status=1)
    assert "[2,8,12,11]" in done.stderr
    assert "[2,8,12,12]" in done.stderr
    done, _ = run_runner(runner.program, {"z": runner.feed["x"]}, tmp_path, status=2)
    assert '"x" float32[2,8,12,12]' in done.stderr
    assert "no OpenCL device 99" in runner.fails(tmp_path, "", "--device", "opencl:99")
    run(runner.program, status=2)
    assert "--input" in run(runner.program, "--help").stdout


@pytest.mark.parametrize("suffix", [".npy", ".pb"])
def test_a_cut_input_is_named(runner, tmp_path, suffix):
    path = tmp_path / f"x{suffix}"
    np.save(tmp_path / "x.npy", runner.feed["x"])
    onnx.save_tensor(onnx.numpy_helper.from_array(runner.feed["x"]), tmp_path / "x.pb")
    whole = path.read_bytes()
    for size in [*range(0, 80, 3), len(whole) - 1]:
        path.write_bytes(whole[:size])
        assert "error: " in run(runner.program, "-i", path, "-o", tmp_path, status=1).stderr


@pytest.mark.parametrize("raw", [True, False])
def test_a_tensor_proto_is_read(runner, tmp_path, raw):
    x = runner.feed["x"]
    tensor = onnx.helper.make_tensor("x", 1, x.shape, x.tobytes() if raw else x.flat, raw=raw)
    onnx.save_tensor(tensor, tmp_path / "x.pb")
    run(runner.program, "--input", tmp_path / "x.pb", "-o", tmp_path)
    assert_matches(read_outputs(tmp_path), runner.expected)
