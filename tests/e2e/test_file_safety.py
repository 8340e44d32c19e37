"""No file is lost or mixed: other writers, the user's own files, and power cuts."""

import os
import subprocess
import time

import numpy as np
import onnx
import pytest
from harness import FOLDC, foldc, parse_model, reference, required_program, run, write_model
from test_model_files import X, names_in, save_with_data, value_of, weighted

# Logs syncs and renames. At the call that PAUSE_AT names, as "rename 2", it makes the file "paused"
# and waits until that is gone.
SHIM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
static void step(const char* name, int count) {
  char text[64];
  snprintf(text, sizeof text, "%s %d", name, count);
  if (!getenv("PAUSE_AT") || strcmp(getenv("PAUSE_AT"), text)) return;
  close(creat("paused", 0600));
  while (access("paused", F_OK) == 0) usleep(1000);
}
int rename(const char* from, const char* to) {
  static int count;
  struct stat about;
  step("rename", ++count);
  stat(from, &about);
  fprintf(stderr, "@ rename %lu\\n", about.st_ino);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
int fsync(int file) {
  struct stat about;
  fstat(file, &about);
  fprintf(stderr, "@ sync %lu\\n", about.st_ino);
  return fdatasync(file);
}
void* mmap(void* at, size_t size, int access, int flags, int file, off_t offset) {
  static int count;
  void* (*real)(void*, size_t, int, int, int, off_t) = dlsym(RTLD_NEXT, "mmap");
  void* result = real(at, size, access, flags, file, offset);
  if (file >= 0) step("mmap", ++count);
  return result;
}"""


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "shim.so"
    run(required_program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", path, "-ldl", input=SHIM)
    return path


def start(folder, *arguments, **variables):
    return subprocess.Popen(
        [FOLDC, *arguments],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def paused(folder, shim, step, *arguments):
    job = start(folder, *arguments, LD_PRELOAD=str(shim), PAUSE_AT=step)
    while not (folder / "paused").exists():
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.002)
    return job


def resumed(folder, job):
    (folder / "paused").unlink()
    return job.communicate()[1], job.returncode


def twofold(value):
    """Gives twice `value`: once from a weight that stays in the model, once from its data."""
    model = parse_model(
        f"g (float[4096] x) => (float[4096] y) <float t = {{{value}}}>"
        "{ a = Add(x, w)   b = Abs(a)   y = Add(b, t) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(X["x"] + value, "w"))
    return model


@pytest.mark.parametrize("step", [1, 2, 3])
def test_two_writers_leave_one_of_their_models(tmp_path, shim, step):
    write_model(tmp_path / "a.onnx", twofold(1))
    write_model(tmp_path / "b.onnx", twofold(5))
    flags = ["-o", "o.onnx", "--external-data"]
    foldc("optimize", "a.onnx", *flags, cwd=tmp_path)
    first = paused(tmp_path, shim, f"rename {step}", "optimize", "a.onnx", *flags)
    second = start(tmp_path, "optimize", "b.onnx", *flags)
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(0.3)
    assert resumed(tmp_path, first)[1] == 0
    second.communicate()
    assert (second.returncode, value_of(tmp_path / "o.onnx")) == (0, 10)
    assert names_in(tmp_path) == ["a.onnx", "b.onnx", "o.onnx", "o.onnx.data"]


@pytest.mark.parametrize(
    "command", ["optimize m.onnx o.onnx --external-data", "compile m.onnx -o ."]
)
def test_content_reaches_the_disk_before_its_name_and_names_in_order(tmp_path, shim, command):
    write_model(tmp_path / "m.onnx", weighted(1))
    log = foldc(*command.split(), cwd=tmp_path, env={"LD_PRELOAD": shim}).stderr
    steps = [tuple(line.split()[1:]) for line in log.splitlines() if line.startswith("@")]
    renames = [index for index, (call, _) in enumerate(steps) if call == "rename"]
    assert len(renames) >= 2
    for index in renames:
        assert ("sync", steps[index][1]) in steps[:index]
        assert steps[index + 1] == ("sync", str(tmp_path.stat().st_ino))


@pytest.mark.parametrize("content", [b"", weighted(2).SerializeToString()], ids=["cut", "other"])
@pytest.mark.parametrize("command", ["optimize m.onnx out", "compile m.onnx -o out"])
def test_a_model_that_is_rewritten_while_it_is_read_is_an_error(tmp_path, shim, command, content):
    os.utime(write_model(tmp_path / "m.onnx", weighted(1)), (0, 0))
    job = paused(tmp_path, shim, "mmap 1", *command.split())
    (tmp_path / "m.onnx").write_bytes(content)
    log, status = resumed(tmp_path, job)
    assert status == 1
    assert "m.onnx\n  cause:  the file changed while foldc was reading it" in log
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["m.onnx"]


def test_a_model_that_is_replaced_while_it_is_read_stays_whole(tmp_path, shim):
    write_model(tmp_path / "m.onnx", weighted(1))
    job = paused(tmp_path, shim, "mmap 1", "optimize", "m.onnx", "o.onnx")
    write_model(tmp_path / "new.onnx", weighted(2)).rename(tmp_path / "m.onnx")
    assert (resumed(tmp_path, job)[1], value_of(tmp_path / "o.onnx")) == (0, 1)


@pytest.mark.parametrize("name", ["net.h", "net.cc", "net.weights", "net_runner"])
def test_compile_replaces_no_file_that_it_did_not_write(tmp_path, name):
    write_model(tmp_path / "net.onnx", weighted(1))
    (tmp_path / name).write_text("// mine")
    command = ["compile", "net.onnx", "-o", ".", "--weights=file"]
    assert "--name" in foldc(*command, "--build", status=1, cwd=tmp_path).stderr
    assert names_in(tmp_path) == sorted([name, "net.onnx"])
    for _ in range(2):
        foldc(*command, "--name=other", cwd=tmp_path)
    assert (tmp_path / name).read_text() == "// mine"


@pytest.mark.parametrize(
    "command",
    [
        "optimize m.onnx -o data",
        "optimize m.onnx -o link/data",
        "optimize m.onnx --input-value x=x.npy -o x.npy",
        "optimize m.onnx -o o.json --report o.json",
        "inspect m.onnx -o data",
        "compile m.onnx -o out --depfile m.onnx",
        "compile m.onnx -o out --depfile out/m.cc",
    ],
)
def test_no_output_replaces_an_input_or_another_output(tmp_path, command):
    save_with_data(weighted(3), tmp_path / "m.onnx", "data")
    np.save(tmp_path / "x.npy", X["x"])
    (tmp_path / "link").symlink_to(".")
    before = {name: (tmp_path / name).read_bytes() for name in ("m.onnx", "data", "x.npy")}
    assert "name another file" in foldc(*command.split(), status=2, cwd=tmp_path).stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before


def test_a_killed_build_leaves_no_litter_for_good(tmp_path):
    write_model(tmp_path / "m.onnx", weighted(1))
    (tmp_path / "killer").write_text("#!/bin/sh\nkill -9 $PPID\n")
    (tmp_path / "killer").chmod(0o755)
    command = ["compile", "m.onnx", "-o", "out"]
    foldc(*command, "--build", status=-9, cwd=tmp_path, env={"CXX": tmp_path / "killer"})
    assert list((tmp_path / "out").glob(".*"))
    foldc(*command, cwd=tmp_path)
    assert not list((tmp_path / "out").glob(".*"))


@pytest.mark.parametrize("writer", ["foldc", "onnx"])
def test_text_keeps_subnormal_numbers(tmp_path, writer):
    model = parse_model(
        "g (float[1] x1e) => (float[1] y, float[5] f, double[4] d)"
        "{ y = LeakyRelu<alpha = 1.0>(x1e) }"
    )
    model.graph.node[0].attribute[0].f = 1e-42
    model.doc_string = '1e-42 "'
    floats = np.array([1e-42, -1e-45, 2.0**100, -np.inf, -np.nan], "f4")
    doubles = np.array([5e-324, -1e-310, 1e-300, 2.0**100])
    for name, array in (("f", floats), ("d", doubles)):
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    if writer == "foldc":
        foldc("optimize", write_model(tmp_path / "m.onnx", model), tmp_path / "m.onnxtxt")
    else:
        (tmp_path / "m.onnxtxt").write_text(onnx.printer.to_text(model))
    foldc("optimize", tmp_path / "m.onnxtxt", tmp_path / "back.onnx")
    back = onnx.load(tmp_path / "back.onnx")
    assert (back.doc_string, back.graph.node[0].attribute[0].f) == ('1e-42 "', np.float32(1e-42))
    rtol = 0 if writer == "foldc" else 1e-5  # ONNX's printer rounds.
    _, got_floats, got_doubles = reference(back, {"x1e": np.ones(1, "f4")})
    np.testing.assert_allclose(got_floats, floats, rtol)
    np.testing.assert_allclose(got_doubles, doubles, rtol)
