"""One thread's calls: from NumPy arrays to the C API's tensors, and back."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._library import Model, Port, Tensor, check, library, text
from ._ports import numpy_type
from ._program import InvalidArgument

Array = np.ndarray[Any, np.dtype[Any]]


class _Input:
    """Keeps an input's tensor between calls, since mostly only its address changes."""

    def __init__(self, port: Port, tensor: Tensor) -> None:
        self.name = text(port.name)
        self.dtype = numpy_type(port)
        self.tensor = tensor
        self.shape: tuple[int, ...] | None = None
        self.sizes = (ctypes.c_int64 * 64)()  # The most axes that NumPy allows.
        tensor.type = port.type
        tensor.shape = self.sizes

    def set_shape(self, array: Array) -> None:
        self.shape = None
        self.sizes[: array.ndim] = array.shape
        self.tensor.rank = array.ndim
        self.tensor.bytes = array.nbytes
        self.shape = array.shape

    def convert(self, value: Any) -> Array:
        """As in ONNX Runtime, lists take the input's type, and arrays must have it."""
        if isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic):
            try:
                return np.array(value, self.dtype)
            except (TypeError, ValueError, OverflowError) as error:
                raise InvalidArgument(f'input "{self.name}" is no {self.dtype}: {error}') from None
        is_ort_value = hasattr(value, "is_tensor") and hasattr(value, "numpy")
        array: Array = np.asarray(value.numpy() if is_ort_value else value)
        if array.dtype.newbyteorder("=") != self.dtype:
            given = type(value).__name__ if array.dtype == object else array.dtype
            raise InvalidArgument(f'input "{self.name}" is {given}, but needs {self.dtype}')
        return np.asarray(array, self.dtype, order="C")


class Execution:
    """Owns a foldcrt_execution."""

    def __init__(self, model: Model) -> None:
        self.handle = ctypes.c_void_p()
        self._library = library()
        info = model.info
        self._input_tensors = (Tensor * info.input_count)()
        self._inputs = list(map(_Input, info.inputs[: info.input_count], self._input_tensors))
        self._output_tensors = (Tensor * info.output_count)()
        self._outputs = list(self._output_tensors)
        self._output_types = [numpy_type(port) for port in info.outputs[: info.output_count]]
        self._destination_list = ctypes.c_void_p * info.output_count
        check(self._library.foldcrt_create_execution(model.handle, self.handle))

    def __del__(self) -> None:
        if self.handle:
            self._library.foldcrt_destroy_execution(self.handle)

    def run(self, wanted: Sequence[int], feed: Mapping[str, Any]) -> list[Array]:
        """`feed` has every input. Only the outputs at the positions in `wanted` are copied."""
        arrays = []  # The device reads them until the call has ended.
        for port in self._inputs:
            array = feed[port.name]
            if not (
                type(array) is np.ndarray and array.dtype == port.dtype and array.flags.c_contiguous
            ):
                array = port.convert(array)
            if array.shape != port.shape:
                port.set_shape(array)
            port.tensor.data = array.ctypes.data
            arrays.append(array)
        destinations = self._destination_list()
        results = {}
        try:
            check(self._library.foldcrt_run(self.handle, self._input_tensors, self._output_tensors))
            for position in wanted:
                tensor = self._outputs[position]
                result = np.empty(tensor.shape[: tensor.rank], self._output_types[position])
                if result.nbytes != tensor.bytes:
                    raise InvalidArgument(f"the shape of output {position} does not fit its bytes")
                destinations[position] = result.ctypes.data
                results[position] = result
        except BaseException:
            self._library.foldcrt_read(self.handle, None)  # Only waits.
            raise
        check(self._library.foldcrt_read(self.handle, destinations))
        return [results[position] for position in wanted]
