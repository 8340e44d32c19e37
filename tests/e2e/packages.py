"""foldc as users get it: the archive, the wheel, and a Python of their own to install it in."""

import functools
import os
import sys
import tarfile
from pathlib import Path

import pytest
from harness import ROOT, run

ENVIRONMENT = Path(sys.prefix)
# Tests that make packages share build/, so they take turns on one worker.
IN_TURN = pytest.mark.xdist_group("packages")


@functools.cache
def made(command):
    """The file that `./dev package` or `./dev wheel` makes."""
    return ROOT / run(ROOT / "dev", command, timeout=3600).stdout.splitlines()[-1]


def unpack_archive(folder):
    """Returns the installation's prefix."""
    with tarfile.open(made("package")) as archive:
        archive.extractall(folder, filter="data")
        return folder / archive.getnames()[0]


def make_python(folder):
    """A virtual environment that borrows pip and onnx. Returns its bin folder."""
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", folder)
    pip = folder / "bin/pip"
    pip.write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n')
    pip.chmod(0o755)
    return folder / "bin"


def system_opencl(folder):
    """Fills `folder` with only OpenCL's loader and headers, as a system's packages have them."""
    (folder / "lib").mkdir(parents=True)
    (folder / "include").mkdir()
    (folder / "include/CL").symlink_to(ENVIRONMENT / "include/CL")
    for name in ("libOpenCL.so", "libOpenCL.so.1"):
        (folder / "lib" / name).write_bytes((ENVIRONMENT / "lib" / name).read_bytes())
    return folder


def outside_variables(opencl):
    """The variables of a shell that knows nothing of the checkout and its environment."""
    return {"PATH": os.defpath, "CONDA_PREFIX": "", "LD_LIBRARY_PATH": opencl / "lib"}
