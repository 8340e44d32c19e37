"""What the tests of emitted runners share: building them, and an OpenCL that fails on demand."""

import sys
from pathlib import Path

import numpy as np
import onnx
from harness import foldc, input_flags, parse_model, read_outputs, run

SOURCES = Path(__file__).parent / "runner"
PREFIX = Path(sys.prefix)
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
OPENCL_HEADERS = ["-idirafter", PREFIX / "include", "-DCL_TARGET_OPENCL_VERSION=120"]
OPENCL_LIBRARY = [PREFIX / "lib/libOpenCL.so", f"-Wl,-rpath,{PREFIX / 'lib'}"]
COMPILER = PREFIX / "bin/g++"
QUICK_BUILD = {"CXX": COMPILER, "CXXFLAGS": "-O0"}


def with_weights(text, opset=17, **shapes):
    """The model in `text`, with seeded float initializers of the given shapes."""
    model = parse_model(text, opset)
    generator = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = generator.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
    return model


def small_network():
    return with_weights(
        """g (float[n,8,12,12] x) => (float[n,10] y) {
            c = Conv<pads=[1,1,1,1]>(x, w, b)
            r = Relu(c)
            p = GlobalAveragePool(r)
            f = Flatten(p)
            y = Gemm<transB=1>(f, d)
        }""",
        w=(16, 8, 3, 3),
        b=(16,),
        d=(10, 16),
    )


def build_runner(model, folder, *flags, **env):
    """Compiles the file `model` into `folder`, and returns the program."""
    foldc("compile", model, "-o", folder, "--build", *flags, env=QUICK_BUILD | env)
    (program,) = Path(folder).glob("*_runner")
    return program


def run_runner(program, feed, folder, *flags, **options):
    """Returns the finished process and the outputs that it wrote."""
    outputs = Path(folder) / "runner_outputs"
    for stale in outputs.glob("output_*"):
        stale.unlink()
    done = run(program, *input_flags(feed, folder), "-o", outputs, *flags, **options)
    return done, read_outputs(outputs)


def build_faulty_opencl(folder):
    """The library for LD_PRELOAD; runner/faulty_opencl.cc lists its faults."""
    library = Path(folder) / "libfaulty.so"
    loader = f'-DREAL_LOADER="{PREFIX / "lib/libOpenCL.so.1"}"'
    source = SOURCES / "faulty_opencl.cc"
    run(COMPILER, "-shared", "-fPIC", *OPENCL_HEADERS, loader, source, "-ldl", "-o", library)
    return library
