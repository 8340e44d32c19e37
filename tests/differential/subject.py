"""foldc as the differential test sees it, through driver.cc."""

import os
import struct
import subprocess
import tempfile
from pathlib import Path

import harness
import numpy as np
import onnx
from builder import onnx_type

DRIVER = harness.FOLDC.with_name("differential_driver")


class DeclinedError(Exception):
    """foldc says that it cannot do this, which is no fault."""


class FaultError(Exception):
    """foldc crashed, refused a valid model or gave a wrong result."""


class CrashError(FaultError):
    """foldc died or hung."""


def encode(array):
    header = [onnx_type(array.dtype), array.ndim, *array.shape]
    return struct.pack(f"{len(header)}q", *header) + array.tobytes()


def decode(data):
    dtype, rank = struct.unpack_from("2q", data)
    shape = struct.unpack_from(f"{rank}q", data, 16)
    elements = data[16 + 8 * rank :]
    return np.frombuffer(elements, onnx.helper.tensor_dtype_to_np_dtype(dtype)).reshape(shape)


class Subject:
    def __init__(self, device="opencl", target=None, most_bytes=None):
        self.command = [DRIVER, device, *([target] if target else [])]
        if most_bytes:
            self.command = ["prlimit", f"--as={most_bytes}", *self.command]
        self.process = None

    def close(self):
        if self.process:
            self.process.communicate()
        self.process = None

    def request(self, *parts):
        self.process = self.process or subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"FOLDC_VERIFY_IR": "1"},
        )
        pieces = [struct.pack("q", len(part)) + part for part in parts]
        self.process.stdin.write(struct.pack("q", len(parts)) + b"".join(pieces))
        self.process.stdin.flush()
        verdict, *results = [self.process.stdout.read(self.number()) for _ in range(self.number())]
        if verdict == b"ok":
            return results
        raise (DeclinedError if verdict == b"declined" else FaultError)(
            results[0].decode(errors="replace")
        )

    def number(self):
        if len(data := self.process.stdout.read(8)) < 8:
            self.close()
            raise CrashError("foldc crashed")
        return struct.unpack("q", data)[0]

    def optimize(self, proto):
        return self.request(b"optimize", proto)[0]

    def results(self, command, model, feeds):
        ports = model.graph.input
        inputs = [encode(feed[v.name]) if v.name in feed else b"" for feed in feeds for v in ports]
        return [decode(data) for data in self.request(command, model.SerializeToString(), *inputs)]

    def evaluate(self, model, feed, command=b"evaluate"):
        return self.results(command, model, [feed])

    def evaluate_lowered(self, model, feed):
        """After the passes that prepare a model for a device, with its shapes pinned."""
        return self.evaluate(model, feed, b"lower")

    def run_on_opencl(self, model, feeds):
        """The results of one plan for each of `feeds`."""
        count = len(model.graph.output)
        try:
            results = self.results(b"opencl", model, feeds)
            return [results[first : first + count] for first in range(0, len(results), count)]
        except FaultError:
            self.close()  # A fault can leave a context unusable.
            raise


class UnderOclgrind(Subject):
    """On a simulated device, whose reports of stray accesses and races are faults."""

    def __init__(self, target=None):
        super().__init__(target=target)
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name) / "log"
        # Optimised, Oclgrind 21.10 widens a vector of comparisons to 255.
        checks = ["--data-races", "--build-options", "-cl-opt-disable", "--log", self.log]
        self.command = [harness.required_program("oclgrind"), *checks, *self.command]

    def results(self, command, model, feeds):
        results = super().results(command, model, feeds)
        if report := self.log.read_text():
            raise FaultError(f"Oclgrind: {report[:1000]}")
        return results
