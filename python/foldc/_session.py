"""Running a model, in the way of onnxruntime.InferenceSession."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from ._execution import Array, Execution
from ._library import Model, check, library, text
from ._ports import ModelMetadata, NodeArg, model_metadata, node_arg
from ._program import InvalidArgument, dim_flags, flag, flags, scratch, shape_flags, state_flags
from ._provider import get_ep_name

if TYPE_CHECKING:
    from onnx import ModelProto

    from ._program import Dims, Shapes, State, StrPath

# The input by which optimum's merged decoders learn whether they have a past.
_HAS_PAST = "use_cache_branch"


def _device_index(device: int | str) -> int:
    match = re.fullmatch(r"opencl|(?:opencl:)?([0-9]{1,9})", str(device))
    if match is None:
        raise InvalidArgument(
            f"device is opencl, or opencl:N as foldc devices lists them, not {device!r}"
        )
    return int(match[1] or 0)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 16} more" if len(names) > 16 else ""
    return ", ".join(f'"{name}"' for name in names[:16]) + more or "none"


class InferenceSession:
    """A model on an OpenCL device. Threads may share it, and with it one copy of the weights.

    `path_or_bytes` is an ONNX model or a .foldc file, as a path or as bytes, or a ModelProto.
    `sess_options`, `providers` and `provider_options` are ONNX Runtime's, and have no effect.
    `cache_dir` keeps compiled models and kernels; "" is none. The other arguments are flags of
    `foldc compile`, and `extra_args` passes any other. Raises FoldcError.
    """

    def __init__(
        self,
        path_or_bytes: StrPath | bytes | ModelProto,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        *,
        device: int | str = "opencl",
        precision: Literal["fp32", "tf32", "fp16"] | None = None,
        state: State | None = None,
        last_position: str | Sequence[str] | None = None,
        dims: Dims | None = None,
        input_shapes: Shapes | None = None,
        tuning: StrPath | None = None,
        cache_dir: StrPath | None = None,
        extra_args: Sequence[str] = (),
    ) -> None:
        arguments = [
            *flag("--precision", precision),
            *state_flags(state),
            *flags("--last-position", last_position),
            *dim_flags(dims),
            *shape_flags("--input-shape", input_shapes),
            *flag("--tuning", tuning and Path(tuning).absolute()),
            *([extra_args] if isinstance(extra_args, str) else extra_args),
        ]
        options = _device_index(device), None if cache_dir is None else str(cache_dir), arguments
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            self._model = Model(bytes(path_or_bytes), *options)
        elif isinstance(path_or_bytes, str | os.PathLike):
            self._model = Model(os.fsdecode(path_or_bytes), *options)
        else:
            with scratch() as files:
                self._model = Model(str(files.model_file(path_or_bytes)), *options)
        self._input_names = dict.fromkeys(port.name for port in self.get_inputs()).keys()
        self._output_positions = {port.name: i for i, port in enumerate(self.get_outputs())}
        self._all_outputs = range(self._model.info.output_count)
        # A call takes one that is idle, or makes one. State lies in the only one.
        self._idle = [Execution(self._model)]
        self._state_lock = threading.RLock() if self._model.info.has_state else None
        if self._model.info.note:
            warnings.warn(text(self._model.info.note), RuntimeWarning, stacklevel=2)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Array]:
        """The outputs of these names, or all for None. `run_options` has no effect."""
        wanted = self._positions_of(output_names) if output_names else self._all_outputs
        if self._state_lock is not None:
            with self._state_lock:
                if _HAS_PAST in self._input_names and _HAS_PAST not in input_feed:
                    input_feed = {**input_feed, _HAS_PAST: [self.state_length > 0]}
                self._check_names(input_feed)
                return self._idle[0].run(wanted, input_feed)
        self._check_names(input_feed)
        try:
            execution = self._idle.pop()
        except IndexError:
            execution = Execution(self._model)
        try:
            return execution.run(wanted, input_feed)
        finally:
            self._idle.append(execution)

    def get_inputs(self) -> list[NodeArg]:
        info = self._model.info
        return [node_arg(port) for port in info.inputs[: info.input_count]]

    def get_outputs(self) -> list[NodeArg]:
        info = self._model.info
        return [node_arg(port) for port in info.outputs[: info.output_count]]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None are: foldc folds them like other weights."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return model_metadata(self._model.info)

    def get_providers(self) -> list[str]:
        return [get_ep_name()]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {get_ep_name(): {}}

    @property
    def device_name(self) -> str:
        return text(self._model.info.device)

    def device_memory(self) -> dict[str, int]:
        """The bytes of "weights", and of "working" memory: activations, ports and state."""
        weights, own, working = ctypes.c_uint64(), ctypes.c_uint64(), 0
        with self._state_lock or contextlib.nullcontext():
            held = []  # So that no call uses one meanwhile.
            with contextlib.suppress(IndexError):
                while True:
                    held.append(self._idle.pop())
            try:
                for execution in held:
                    check(library().foldcrt_get_device_bytes(execution.handle, weights, own))
                    working += own.value
            finally:
                self._idle += held
        return {"weights": weights.value, "working": working}

    def reset_state(self) -> None:
        """Makes the state empty again. Without state it does nothing."""
        if self._state_lock is not None:
            self._call_on_state("foldcrt_reset_state")

    @property
    def state_length(self) -> int:
        """How many positions, such as tokens, the state holds."""
        length = ctypes.c_int64()
        self._call_on_state("foldcrt_get_state_length", length)
        return length.value

    def rewind_state(self, length: int) -> None:
        """Keeps only the first `length` positions of the state."""
        self._call_on_state("foldcrt_rewind_state", length)

    def set_seed(self, seed: int) -> None:
        """Random operators start from `seed` in the next call, if no other runs meanwhile."""
        for execution in self._idle.copy():
            check(library().foldcrt_set_seed(execution.handle, seed))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a foldc.InferenceSession cannot be pickled or copied; open another")

    def _call_on_state(self, function: str, *arguments: object) -> None:
        if self._state_lock is None:
            raise InvalidArgument('the session has no state\n  remedy: open it with state="auto"')
        with self._state_lock:
            check(getattr(library(), function)(self._idle[0].handle, *arguments))

    def _positions_of(self, names: Sequence[str]) -> list[int]:
        if isinstance(names, str):
            raise TypeError(f"output_names is a list of names, such as [{names!r}], or None")
        try:
            return [self._output_positions[name] for name in names]
        except KeyError as unknown:
            raise InvalidArgument(
                f'the model has no output "{unknown.args[0]}"'
                f"; its outputs are {_listed(list(self._output_positions))}"
            ) from None

    def _check_names(self, feed: Mapping[str, Any]) -> None:
        if feed.keys() == self._input_names:
            return
        info = self._model.info
        defaults = {text(port.name) for port in info.defaults[: info.default_count]}
        for name in feed:
            if name in defaults:
                raise InvalidArgument(
                    f'input "{name}" has an initializer, which foldc takes as a constant'
                    "\n  remedy: remove the initializer from the model, or use foldc's provider"
                )
            if name not in self._input_names:
                inputs = _listed(list(self._input_names))
                raise InvalidArgument(f'the model has no input "{name}"; its inputs are {inputs}')
        missing = [name for name in self._input_names if name not in feed]
        raise InvalidArgument(f"the feed lacks these inputs: {_listed(missing)}")
