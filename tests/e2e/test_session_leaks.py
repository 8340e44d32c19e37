"""Calls and sessions give back what they take, through both routes from Python."""

import ctypes
import gc
from pathlib import Path

import numpy as np
import pytest
from harness import write_model
from sessions import ANY_SIZE, built_program, through_provider  # noqa: F401

import foldc

each_route = pytest.mark.parametrize(
    "start", [foldc.InferenceSession, through_provider], ids=["session", "provider"]
)
FEEDS = [{"x": np.ones((1, length, 2), np.float32)} for length in (3, 9)]


class HeapUse(ctypes.Structure):
    """glibc's struct mallinfo, of which two fields count the bytes in use."""

    _fields_ = (
        ("before", ctypes.c_int * 4),
        ("mapped", ctypes.c_uint),
        ("between", ctypes.c_int * 2),
        ("in_arenas", ctypes.c_uint),
        ("after", ctypes.c_int * 2),
    )


def holdings():
    """Heap bytes, Python's objects, open files and threads."""
    gc.collect()
    measure = ctypes.CDLL(None).mallinfo
    measure.restype = HeapUse
    heap = measure()
    files, threads = (len(list(Path("/proc/self", name).iterdir())) for name in ("fd", "task"))
    return np.array([heap.mapped + heap.in_arenas, len(gc.get_objects()), files, threads])


def growth(work, times):
    for turn in range(10):
        work(turn)
    before = holdings()
    for turn in range(times):
        work(turn)
    return holdings() - before


@each_route
@pytest.mark.parametrize("calls", [5_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_calls_leak_nothing(start, calls, tmp_path):
    session = start(write_model(tmp_path / "model.onnx", ANY_SIZE))
    grown = growth(lambda turn: session.run(None, FEEDS[turn % 2]), calls)
    assert np.all(grown <= [32_000, 20, 0, 0]), grown


@each_route
@pytest.mark.parametrize("count", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_sessions_leak_nothing(start, count, tmp_path):
    path = write_model(tmp_path / "model.onnx", ANY_SIZE)
    cache = str(tmp_path / "cache")
    # PoCL frees its compiler's 300 KB with its last context, but not always, so one stays alive.
    # That compiler then keeps about 250 bytes of each program that it has loaded.
    alive = start(path, cache_dir=cache)
    grown = growth(lambda _: start(path, cache_dir=cache).run(None, FEEDS[0]), count)
    del alive
    assert np.all(grown <= [32_000 + 400 * count, 20, 0, 0]), grown
