"""Attention whose mask compares a key's position with a number for each row."""

import numpy as np
import pytest
from harness import (
    FP32,
    REDUCED_PRECISION,
    assert_matches,
    foldc,
    foldc_run,
    reference,
    write_model,
)

MODEL = """g (float[2,rows,{size}] q, float[2,keys,{size}] k, float[2,keys,{size}] v,
              int64[2,rows,1] at) => (float[2,rows,{size}] y)
    <int64 zero = {{0}}, int64 one = {{1}}, int64 window = {{90}}, float scale = {{0.2}},
     float hidden = {{-inf}}> {{
    shape = Shape(k)  count = Gather(shape, one)  key = Range(zero, count, one)
    t = Transpose<perm=[0,2,1]>(k)  product = MatMul(q, t)  s = Mul(product, scale)
    {mask}
    p = Softmax(masked)  y = MatMul(p, v) }}"""
MASKS = {
    "up to": "m = LessOrEqual(key, at)  masked = Where(m, s, hidden)",
    "before": "m = Less(key, at)  masked = Where(m, s, hidden)",
    "not after": "m = Less(at, key)  masked = Where(m, hidden, s)",
    "not from": "m = LessOrEqual(at, key)  masked = Where(m, hidden, s)",
    "from": "m = LessOrEqual(at, key)  masked = Where(m, s, hidden)",
    "window": """a = LessOrEqual(key, at)  low = Sub(at, window)  b = Less(low, key)  m = And(a, b)
                 masked = Where(m, s, hidden)""",
}
FLAGS = {
    "cpu": ["--target=cpu"],
    "gpu": ["--target=gpu"],
    "mali": ["--target=mali"],
    "nvidia": ["--target=nvidia", "--precision=fp16"],
    "hopper": ["--target=hopper", "--precision=fp16"],
}
QUICK = [(mask, "cpu", 16) for mask in MASKS]
QUICK += [("up to", "gpu", 16), ("window", "mali", 24)]
# Tiles for tensor cores take more local memory than OpenCL promises.
LARGE = [("before", "hopper", 64)]
SLOW = [("up to", "nvidia", 24), ("window", "hopper", 128), ("from", "nvidia", 64)]


@pytest.mark.parametrize(
    ("mask", "target", "size"),
    [
        *(pytest.param(*case, marks=pytest.mark.portable) for case in QUICK),
        *LARGE,
        *(pytest.param(*case, marks=pytest.mark.slow) for case in SLOW),
    ],
)
def test_each_row_sees_its_own_keys(tmp_path, mask, target, size):
    path = write_model(tmp_path / "m.onnx", MODEL.format(size=size, mask=MASKS[mask]))
    random = np.random.default_rng(0)
    rows, keys = 70, 270
    feed = {
        name: random.standard_normal((2, count, size), "f4")
        for name, count in (("q", rows), ("k", keys), ("v", keys))
    }
    at = np.stack([np.arange(rows) + 1, random.integers(1, keys, rows)])
    at[1, :3] = [-5, 2**40, 64]  # A row that sees no key is NaN.
    feed["at"] = at[..., None]
    flags = [*FLAGS[target], f"--dim=rows=1:{rows}:99", f"--dim=keys=1:{keys}:999"]
    compiled = tmp_path / "m.foldc"
    dump = foldc("compile", path, *flags, "--dump-after=fuse_prologues", "-o", compiled).stderr
    assert "bool" not in dump
    tolerance = REDUCED_PRECISION if "--precision=fp16" in flags else FP32
    assert_matches(foldc_run(compiled, feed, tmp_path), reference(path, feed), tolerance)
