"""Weights that are transposed or scaled only as they are written."""

import resource
import subprocess

import numpy as np
import onnx
import pytest
from harness import FOLDC, assert_matches, foldc, parse_model, random_inputs, reference, write_model


def holding(text, **weights):
    model = parse_model(text)
    for name, weight in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    return model


def noise(*shape, dtype="f4"):
    return (np.random.default_rng(shape).standard_normal(shape) * 30).astype(dtype)


def weights_of(model):
    return [onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer]


def transposing(weight):
    kind = {"f2": "float16", "f4": "float", "f8": "double", "i1": "int8"}[weight.dtype.str[1:]]
    text = f"g ({kind} x) => ({kind}[?,?] y) {{ t = Transpose(w)  y = Mul(x, t) }}"
    return holding(text, w=weight)


@pytest.mark.parametrize("dtype", ["f4", "f2", "f8", "i1"])
@pytest.mark.parametrize("shape", [(128, 256), (1031, 1543), (300_001, 3), (2, 400_003)])
def test_a_transposed_weight_is_numpys(tmp_path, dtype, shape):
    weight = noise(*shape, dtype=dtype)
    path = write_model(tmp_path / "m.onnx", transposing(weight))
    foldc("optimize", path, tmp_path / "o.onnx")
    foldc("optimize", path, tmp_path / "e.onnx", "--external-data")
    piped = subprocess.check_output([FOLDC, "optimize", "-q", path, "/dev/stdout"])
    assert piped == (tmp_path / "o.onnx").read_bytes()
    for name in ("o.onnx", "e.onnx"):
        (saved,) = weights_of(onnx.load(tmp_path / name))
        assert np.array_equal(saved, weight.T)


@pytest.mark.parametrize(
    ("layer", "x", "weight", "scale"),
    [
        ("Conv(x, w)", "1,257,3,3", (131, 257, 3, 3), (131, 1, 1)),
        ("ConvTranspose<group = 3>(x, w)", "1,333,1,1", (333, 101, 3, 3), (303, 1, 1)),
        ("Gemm(x, w)", "2,601", (601, 703), (703,)),
    ],
)
def test_a_scaled_weight_gives_the_same(tmp_path, layer, x, weight, scale):
    shape = ",".join("?" * len(weight))
    text = f"g (float[{x}] x) => (float[{shape}] y) {{ a = {layer}  y = Mul(a, s) }}"
    path = write_model(tmp_path / "m.onnx", holding(text, w=noise(*weight), s=noise(*scale)))
    foldc("optimize", path, tmp_path / "o.onnx")
    assert len(onnx.load(tmp_path / "o.onnx").graph.node) == 1
    feed = random_inputs(path)
    assert_matches(reference(tmp_path / "o.onnx", feed), reference(path, feed))


@pytest.mark.parametrize(
    ("flag", "tolerance"),
    [("--check", 1e-4), ("--dtype=fp16", 2e-2), ("--quantize-weights=int8", 2e-2)],
)
def test_whatever_reads_such_a_weight_sees_its_elements(tmp_path, flag, tolerance):
    text = """g (float[2,500] x) => (float[2,700] y, float[1,1] top) <float two = {2}> {
        t = Transpose(w)  p = MatMul(x, t)  q = MatMul(x, twin)  s = Transpose(other)
        r = Gemm(x, s)  m = Mul(r, two)  y = Sum(p, q, m)  u = Transpose(last)  top = ReduceMax(u)
    }"""
    w = noise(700, 500) / 300
    model = holding(text, w=w, twin=w.T.copy(), other=w[::-1].copy(), last=w * 2)
    path = write_model(tmp_path / "m.onnx", model)
    foldc("optimize", path, tmp_path / "o.onnx", flag)
    result = onnx.load(tmp_path / "o.onnx")
    assert sum(weight.size == w.size for weight in weights_of(result)) == 2
    feed = random_inputs(path)
    assert_matches(reference(result, feed), reference(path, feed), tolerance)


def test_a_transposed_weight_is_never_in_memory_as_a_whole(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (24 << 20, 24 << 20))

    weight = np.arange(1 << 23, dtype="f4").reshape(2048, -1)
    path = write_model(tmp_path / "m.onnx", transposing(weight))
    foldc("optimize", path, path, preexec_fn=cap)
    (saved,) = weights_of(onnx.load(path))
    assert np.array_equal(saved, weight.T)


def test_a_limit_on_file_size_is_named_and_leaves_nothing(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_001, 1_500_001))

    path = write_model(tmp_path / "m.onnx", transposing(noise(1024, 1024)))
    error = foldc("optimize", path, tmp_path / "o.onnx", status=1, preexec_fn=cap).stderr
    assert "ulimit -f" in error
    assert list(tmp_path.iterdir()) == [path]
