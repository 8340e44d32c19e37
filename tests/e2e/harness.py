"""What end-to-end tests share: the foldc program, ONNX Runtime as the reference, and models."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDC = Path(os.environ.get("FOLDC_PROGRAM", ROOT / "build/bin/foldc"))

# Bounds on the norm of an output's error, relative to the norm of the reference.
FP32 = 1e-4
REDUCED_PRECISION = 2e-2
QUANTISED = 0.1
NEGLIGIBLE = 1e-6  # An output passes too if no element is off by more than this.


def run(*command, status=0, env=None, timeout=600, **options):
    """Runs a program and asserts its exit status, unless that is None. `env` adds variables."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        capture_output=True,
        errors="replace",
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        timeout=timeout,
        check=False,
        **options,
    )
    assert status in (None, done.returncode), (
        f"{' '.join(words)} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    )
    return done


def foldc(*arguments, **options):
    """Runs foldc; the options are those of `run`."""
    return run(FOLDC, *arguments, **options)


def shape_flags(shapes):
    return [f"--input-shape={name}:{','.join(map(str, dims))}" for name, dims in shapes.items()]


def input_flags(feed, folder):
    """Saves `feed` in `folder` and returns the --input flags that name the files."""
    flags = []
    for index, (name, value) in enumerate(feed.items()):
        path = Path(folder) / f"input_{index}.npy"
        np.save(path, value)
        flags += ["--input", f"{name}={path}"]
    return flags


def read_outputs(folder):
    """The arrays that `foldc run` or a runner left in `folder`, in the model's order."""
    paths = sorted(Path(folder).glob("output_*"), key=lambda path: int(path.stem.split("_")[1]))
    return [
        np.load(path)
        if path.suffix == ".npy"
        else onnx.numpy_helper.to_array(onnx.load_tensor(path))
        for path in paths
    ]


def foldc_run(model, feed, folder, *flags, **options):
    """The outputs of `foldc run` on the file `model`, with its files kept in `folder`."""
    outputs = Path(folder) / "outputs"
    for stale in outputs.glob("output_*"):
        stale.unlink()
    foldc("run", model, *input_flags(feed, folder), "-o", outputs, *flags, **options)
    return read_outputs(outputs)


def parse_model(text, opset=17):
    """A model from ONNX's text syntax. The header in angle brackets may be left out."""
    if not text.lstrip().startswith("<"):
        ir_version = max(8, onnx.helper.find_min_ir_version_for([_standard_opset(opset)]))
        text = f'<ir_version: {ir_version}, opset_import: ["" : {opset}]>\n{text}'
    return onnx.parser.parse_model(text)


def _standard_opset(version):
    return onnx.helper.make_opsetid("", version)


def write_model(path, model, opset=17):
    """Saves a ModelProto, or text for `parse_model`, and returns `path`."""
    onnx.save(parse_model(model, opset) if isinstance(model, str) else model, path)
    return path


def reference(model, feed):
    """ONNX Runtime's outputs for a path or a ModelProto, with its optimisations off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return session.run(None, feed)


def random_inputs(model, shapes=None, seed=0):
    """Seeded values for the inputs that have no default: normal floats, integers in 0..3.

    `shapes` gives those that the model, a path or a ModelProto, leaves open.
    """
    if not isinstance(model, onnx.ModelProto):
        model = onnx.load(model, load_external_data=False)
    defaults = {tensor.name for tensor in model.graph.initializer}
    generator = np.random.default_rng(seed)
    feed = {}
    for port in model.graph.input:
        if port.name in defaults:
            continue
        declared = port.type.tensor_type
        shape = (shapes or {}).get(port.name)
        if shape is None:
            assert all(dim.HasField("dim_value") for dim in declared.shape.dim), port.name
            shape = [dim.dim_value for dim in declared.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        if dtype.kind in "biu":
            values = generator.integers(0, 2 if dtype.kind == "b" else 4, shape)
        else:
            values = generator.standard_normal(shape)
        feed[port.name] = np.asarray(values).astype(dtype)
    return feed


def mismatch(got, want, tolerance=FP32):
    """How one output differs from the reference, or None. Only floats get a tolerance."""
    got, want = np.asarray(got), np.asarray(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    if want.dtype.kind in "biuOSU":
        wrong = np.count_nonzero(got != want)
        return f"differs in {wrong} of {want.size} elements" if wrong else None
    wide = np.complex128 if want.dtype.kind == "c" else np.float64
    got, want = got.astype(wide), want.astype(wide)
    finite = np.isfinite(want)
    if not np.array_equal(got[~finite], want[~finite], equal_nan=True):
        return "lacks an infinity or a NaN of the reference"
    error = np.abs(got[finite] - want[finite])
    error_norm, norm = np.linalg.norm(error), np.linalg.norm(want[finite])
    if error_norm <= tolerance * norm or (tolerance > 0 and error.max() <= NEGLIGIBLE):
        return None
    return f"has an error of norm {error_norm:.3g} against {norm:.3g}; at most {error.max():.3g}"


def assert_matches(got, want, tolerance=FP32):
    """Compares two lists of outputs. A tolerance of 0 asks for equal values."""
    assert len(got) == len(want), f"{len(got)} outputs, not {len(want)}"
    for index, (actual, expected) in enumerate(zip(got, want, strict=True)):
        fault = mismatch(actual, expected, tolerance)
        assert fault is None, f"output {index} {fault}"


def required_program(name):
    """The path of a program on PATH. Skips the test if it is missing."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")
