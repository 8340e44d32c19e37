"""GEMMs and convolutions that multiply bytes as they lie, in each target's own way."""

import re

import numpy as np
import onnx
import pytest
from harness import assert_matches, foldc, foldc_run, parse_model, reference, write_model

TARGETS = ["cpu", "gpu", "nvidia", pytest.param("mali", marks=pytest.mark.slow)]
RANDOM = np.random.default_rng(0)


def whole_range(kind, *shape):
    return RANDOM.integers(np.iinfo(kind).min, np.iinfo(kind).max + 1, shape).astype(kind)


def check(folder, text, constants, feed, target):
    model = parse_model(text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    path = write_model(folder / "m.onnx", model)
    flags = [f"--target={target}", "--dump-after=pack_bytes", "-o", folder / "m.foldc"]
    assert "uint32" in foldc("compile", path, *flags).stderr
    return foldc_run(path, feed, folder, f"--target={target}"), reference(path, feed)


@pytest.mark.portable
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("kind", "rows", "spread"), [("uint8", 101, 1), ("int8", 2, 0)])
def test_integer_products_are_exact(tmp_path, target, kind, rows, spread):
    text = f"""g ({kind}[{rows},602] x, {kind} zero) => (int32[{rows},301] y) {{
        y = MatMulInteger(x, w, zero, zeros) }}"""
    constants = {"w": whole_range(kind, 602, 301), "zeros": spread * whole_range(kind, 301)}
    feed = {"x": whole_range(kind, rows, 602), "zero": whole_range(kind)}
    got, _ = check(tmp_path, text, constants, feed, target)
    left = feed["x"].astype("i4") - feed["zero"]
    assert_matches(got, [left @ (constants["w"].astype("i4") - constants["zeros"])])


@pytest.mark.portable
@pytest.mark.parametrize("target", TARGETS)
def test_padding_counts_as_the_zero_point(tmp_path, target):
    text = """g (uint8[2,32,9,11] x) => (float[2,24,5,6] y) {
        d = DequantizeLinear(x, scale, zero)  k = DequantizeLinear<axis=0>(w, scales)
        y = Conv<pads=[1,1,1,1], strides=[2,2]>(d, k, bias) }"""
    constants = {
        "scale": np.float32(0.03),
        "zero": np.uint8(77),
        "w": whole_range("int8", 24, 32, 3, 3),
        "scales": RANDOM.uniform(0.001, 0.01, 24).astype("f4"),
        "bias": RANDOM.standard_normal(24, "f4"),
    }
    feed = {"x": whole_range("uint8", 2, 32, 9, 11)}
    assert_matches(*check(tmp_path, text, constants, feed, target))


@pytest.mark.parametrize("target", TARGETS)
def test_results_wait_as_bytes_for_a_pool_or_a_sum(tmp_path, target):
    text = """g (uint8[2,32,12,12] x) => (uint8[2,32,6,6] y) {
        k = DequantizeLinear(w, small)  d = DequantizeLinear(x, scale, zero)
        a = Conv(d, k)  qa = QuantizeLinear(a, scale, zero)  da = DequantizeLinear(qa, scale, zero)
        p = MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(da)
        qp = QuantizeLinear(p, scale, zero)  dp = DequantizeLinear(qp, scale, zero)
        b = Conv(dp, k)  qb = QuantizeLinear(b, scale, zero)  db = DequantizeLinear(qb, scale, zero)
        c = Conv(db, k)  qc = QuantizeLinear(c, scale, zero)  dc = DequantizeLinear(qc, scale, zero)
        e = Conv(dp, k, bias)  qe = QuantizeLinear(e, scale, zero)
        de = DequantizeLinear(qe, scale, zero)  s = Add(dc, de)
        y = QuantizeLinear(s, scale, zero) }"""
    constants = {
        "scale": np.float32(2**-4),
        "small": np.float32(2**-9),
        "zero": np.uint8(77),
        "w": whole_range("int8", 32, 32, 1, 1),
        "bias": np.arange(32, dtype="f4") / 16,
    }
    assert_matches(
        *check(tmp_path, text, constants, {"x": whole_range("uint8", 2, 32, 12, 12)}, target)
    )
    flags = [f"--target={target}", "--dump-after=choose_layouts", "-o", tmp_path / "m.foldc"]
    pipeline = foldc("compile", tmp_path / "m.onnx", *flags).stderr
    assert set(re.findall(r"temporary \S+: (\w+)", pipeline)) == {"uint8"}
