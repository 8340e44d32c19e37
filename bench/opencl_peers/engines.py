"""Times one peer on one model, in a process of its own: engines.py PEER MODEL INPUT OUTPUT SECONDS.

Prints the median time of a call, synchronisation included, and the device's name, as JSON.
"""

import ctypes
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

CL_DEVICE_TYPE_ALL = 0xFFFFFFFF
CL_DEVICE_NAME = 0x102B
CL_MEM_COPY_HOST_PTR = 1 << 5
CLBLAST_CROSS_CORRELATION = 151


@dataclass
class Engine:
    device: str
    call: Callable[[], Any]  # Returns once the device has finished.
    result: Callable[[], Any]


def opencl_library() -> str:
    """The path of the loader that this process would use, for peers that search on their own."""
    ctypes.CDLL("libOpenCL.so.1")
    lines = Path("/proc/self/maps").read_text().splitlines()
    return next(line[line.index("/") :] for line in lines if "/libOpenCL.so" in line)


def start_tinygrad(model: str, x: np.ndarray) -> Engine:
    os.environ |= {"DEV": "CL", "OPENCL_PATH": opencl_library()}
    from tinygrad import Device, Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(model)
    (name,) = runner.graph_inputs
    on_device = Tensor(x).realize()
    # Pruning computes only once what depends on the weights alone.
    jit = TinyJit(lambda given: next(iter(runner({name: given}).values())).realize(), prune=True)

    def call() -> None:
        jit(on_device)
        Device["CL"].synchronize()

    return Engine(Device["CL"].device_name, call, lambda: jit(on_device).numpy())


def start_opencv(model: str, x: np.ndarray) -> Engine:
    """Its API takes and returns host memory."""
    os.environ["OPENCV_OPENCL_RUNTIME"] = opencl_library()
    os.environ["OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES"] = "1"
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":GPU|CPU:")
    import cv2

    net = cv2.dnn.readNetFromONNX(model)
    net.setPreferableBackend(cv2.dnn.DNN_BACKEND_OPENCV)
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)

    def call() -> Any:
        net.setInput(x)
        return net.forward()

    return Engine(cv2.ocl.Device.getDefault().name() if cv2.ocl.useOpenCL() else "", call, call)


def start_onnxruntime(model: str, x: np.ndarray) -> Engine:
    import onnxruntime

    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])

    def call() -> Any:
        return session.run(None, {session.get_inputs()[0].name: x})[0]

    return Engine("CPU", call, call)


class OpenCl:
    """The first platform's first device."""

    def __init__(self) -> None:
        self.api = api = ctypes.CDLL("libOpenCL.so.1")
        for create in (api.clCreateContext, api.clCreateCommandQueue, api.clCreateBuffer):
            create.restype = c_void_p
        platform, device, name = c_void_p(), c_void_p(), ctypes.create_string_buffer(256)
        api.clGetPlatformIDs(1, byref(platform), None)
        api.clGetDeviceIDs(platform, c_uint64(CL_DEVICE_TYPE_ALL), 1, byref(device), None)
        api.clGetDeviceInfo(device, CL_DEVICE_NAME, c_size_t(len(name)), name, None)
        self.name = name.value.decode()
        self.context = c_void_p(api.clCreateContext(None, 1, byref(device), None, None, None))
        self.queue = c_void_p(api.clCreateCommandQueue(self.context, device, c_uint64(0), None))

    def upload(self, array: np.ndarray) -> c_void_p:
        source = (c_size_t(array.nbytes), c_void_p(array.ctypes.data))
        flags = c_uint64(CL_MEM_COPY_HOST_PTR)
        return c_void_p(self.api.clCreateBuffer(self.context, flags, *source, None))

    def download(self, buffer: c_void_p, array: np.ndarray) -> np.ndarray:
        target = (c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data))
        self.api.clEnqueueReadBuffer(self.queue, buffer, 1, *target, 0, None, None)
        return array


def start_clblast(model: str, x: np.ndarray) -> Engine:
    """For a model of one Conv with stride 1 that keeps its input's size."""
    import onnx

    weights = onnx.numpy_helper.to_array(onnx.load(model).graph.initializer[0])
    filters, _, side, _ = weights.shape
    batch, channels, height, width = x.shape
    y = np.zeros((batch, filters, height, width), np.float32)
    opencl, clblast = OpenCl(), ctypes.CDLL("libclblast.so.1")
    buffers = [opencl.upload(array) for array in (x, weights, y)]
    sizes = [channels, height, width, side, side, side // 2, side // 2, 1, 1, 1, 1, filters, batch]
    arguments: list[object] = [CLBLAST_CROSS_CORRELATION, *map(c_size_t, sizes)]
    for buffer in buffers:
        arguments += [buffer, c_size_t(0)]

    def call() -> None:
        if status := clblast.CLBlastSconvgemm(*arguments, byref(opencl.queue), None):
            raise RuntimeError(f"CLBlastSconvgemm returned {status}")
        opencl.api.clFinish(opencl.queue)

    return Engine(opencl.name, call, lambda: opencl.download(buffers[2], y))


ENGINES = {
    "tinygrad": start_tinygrad,
    "opencv": start_opencv,
    "onnxruntime": start_onnxruntime,
    "clblast": start_clblast,
}


def call_seconds(call: Callable[[], Any], least: int, seconds: float) -> list[float]:
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while len(samples) < least or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return samples


def main() -> None:
    peer, model, source, target, seconds = sys.argv[1:]
    engine = ENGINES[peer](model, np.load(source))
    call_seconds(engine.call, 3, 0)  # Kernels are built, and tinygrad records its launches.
    call_seconds(engine.call, 0, float(seconds) / 5)
    median = statistics.median(call_seconds(engine.call, 5, float(seconds)))
    np.save(target, engine.result())
    print(json.dumps({"device": engine.device.strip(), "median_ms": median * 1e3}))


if __name__ == "__main__":
    main()
