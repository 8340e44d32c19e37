"""libfoldc_runtime's C API, as foldc/runtime.h declares it."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p

from ._program import FoldcError, InvalidArgument, install_prefix, program_path


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("device", c_size_t),
        ("cache_folder", c_char_p),
        ("program", c_char_p),
        ("flags", POINTER(c_char_p)),
        ("show_progress", c_int),
    )


class Port(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("size_names", POINTER(c_char_p)),
    )


class Entry(ctypes.Structure):
    _fields_ = (("key", c_char_p), ("value", c_char_p))


class Info(ctypes.Structure):
    _fields_ = (
        ("input_count", c_size_t),
        ("inputs", POINTER(Port)),
        ("output_count", c_size_t),
        ("outputs", POINTER(Port)),
        ("default_count", c_size_t),
        ("defaults", POINTER(Port)),
        ("property_count", c_size_t),
        ("properties", POINTER(Entry)),
        ("metadata_count", c_size_t),
        ("metadata", POINTER(Entry)),
        ("device", c_char_p),
        ("note", c_char_p),
        ("has_state", c_int),
    )


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("bytes", c_size_t),
        ("shape", POINTER(c_int64)),
        ("rank", c_int32),
        ("type", c_int32),
    )


_FUNCTIONS = {
    "error": (c_char_p, ()),
    "open": (c_int, (c_char_p, POINTER(Options), POINTER(c_void_p))),
    "open_memory": (c_int, (c_char_p, c_size_t, POINTER(Options), POINTER(c_void_p))),
    "close": (None, (c_void_p,)),
    "get_info": (POINTER(Info), (c_void_p,)),
    "create_execution": (c_int, (c_void_p, POINTER(c_void_p))),
    "destroy_execution": (None, (c_void_p,)),
    "run": (c_int, (c_void_p, c_void_p, c_void_p)),
    "read": (c_int, (c_void_p, c_void_p)),
    "reset_state": (c_int, (c_void_p,)),
    "get_state_length": (c_int, (c_void_p, POINTER(c_int64))),
    "rewind_state": (c_int, (c_void_p, c_int64)),
    "get_device_bytes": (c_int, (c_void_p, POINTER(c_uint64), POINTER(c_uint64))),
    "set_seed": (c_int, (c_void_p, c_uint64)),
}


@functools.cache
def library() -> ctypes.CDLL:
    """ctypes releases the GIL during each of its functions."""
    try:
        loaded = ctypes.CDLL(str(install_prefix() / "lib/libfoldc_runtime.so.1"))
    except OSError as error:
        raise FoldcError(f"{error}\n  remedy: reinstall foldc, or unset FOLDC_PROGRAM") from None
    for name, (result, parameters) in _FUNCTIONS.items():
        function = getattr(loaded, f"foldcrt_{name}")
        function.restype, function.argtypes = result, parameters
    return loaded


def text(content: bytes) -> str:
    return content.decode(errors="backslashreplace")


def check(status: int) -> None:
    if status != 0:
        raise (InvalidArgument if status == 2 else FoldcError)(text(library().foldcrt_error()))


class Model:
    """Owns a foldcrt_model."""

    def __init__(
        self, source: str | bytes, device: int, cache_dir: str | None, flags: Sequence[str]
    ) -> None:
        """`source` is a path, or a file's content."""
        self.handle = c_void_p()
        self._close = library().foldcrt_close
        options = Options(
            size=ctypes.sizeof(Options),
            device=device,
            cache_folder=None if cache_dir is None else os.fsencode(cache_dir),
            program=os.fsencode(program_path()),
            flags=(c_char_p * (len(flags) + 1))(*map(os.fsencode, flags)),
            show_progress=True,
        )
        if isinstance(source, str):
            check(library().foldcrt_open(os.fsencode(source), options, self.handle))
        else:
            check(library().foldcrt_open_memory(source, len(source), options, self.handle))
        self.info: Info = library().foldcrt_get_info(self.handle).contents

    def __del__(self) -> None:
        if self.handle:
            self._close(self.handle)
