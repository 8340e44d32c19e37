"""The command lines of onnxsim 0.8.1 and onnxslim 0.1.99, flag by flag."""

import numpy as np
import onnx
import pytest
from harness import foldc, parse_model, write_model

MODEL = """g (float[n,2,4,4] x) => (float[n,2,4,64] y, float[n,2,4,4] extra)
  <float[2,2,1,1] w = {1, 2, 3, 4}, float[2] one = {1, 1}> {
  mean = Neg(one)  conv = Conv(x, w)  norm = BatchNormalization(conv, one, one, mean, one)
  wide = MatMul(norm, a)  y = MatMul(wide, b)  extra = Exp(x) }"""


@pytest.fixture
def folder(tmp_path):
    model = parse_model(MODEL)
    for name, rows in (("a", 4), ("b", 64)):
        weight = np.random.default_rng(0).standard_normal((rows, 64), "f4")
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    write_model(tmp_path / "m.onnx", model)
    np.save(tmp_path / "x.npy", np.ones((3, 2, 4, 4), "f4"))
    return tmp_path


def facts_of(folder, done):
    """Words for what a run printed and wrote."""
    model = onnx.load(folder / "o.onnx")
    graph = model.graph
    return {
        *(done.stdout + done.stderr).split(),
        *(path.name for path in folder.iterdir()),
        *(f"has:{node.op_type}" for node in graph.node),
        *(f"has:{onnx.TensorProto.DataType.Name(t.data_type)}" for t in graph.initializer),
        *(f"block:{a.i}" for n in graph.node for a in n.attribute if a.name == "block_size"),
        f"in:{graph.input[0].name}",
        f"out:{','.join(port.name for port in graph.output)}",
        f"batch:{graph.input[0].type.tensor_type.shape.dim[0].dim_value}",
        f"opset:{model.opset_import[0].version}",
    }


IDLE = """--enable-fuse-bn --dynamic-input-shape --custom-lib=a.so --include-subgraph --cuda
    --providers=CPUExecutionProvider --inline-functions --no-certify --skip-schema-import"""
EFFECTS = {
    "--overwrite-input-shape x:3,2,4,4": "batch:3",
    "--overwrite-input-shape 3,2,4,4": "batch:3",
    "--input-shape x:3,2,4,4": "batch:3",
    "--input-shapes x:3,2,4,4": "batch:3",
    "2 --test-input-shape x:3,2,4,4 --check-rtol 1e-3 --check-atol 1e-5": "passed:",
    "1 --input-data-path x:x.npy": "passed:",
    "1 --input-fill arange": "passed:",
    "--model-check --model-check-inputs x:x.npy": "passed:",
    "--skip-optimization": "has:BatchNormalization",
    "--skip-optimization eliminate_identity fuse_bn_into_conv": "has:BatchNormalization",
    "--skip-optimizer fuse_bn_into_conv": "has:BatchNormalization",
    "--skip-fuse-bn": "has:BatchNormalization",
    "--skip-fusion-patterns FusionConvBN": "has:BatchNormalization",
    "--skip-optimizations graph_fusion": "has:BatchNormalization",
    "--skip-optimizations constant_folding": "has:Neg",
    "--skip-constant-folding": "has:Neg",
    "--unused-output extra": "out:y",
    "--outputs conv norm": "out:conv,norm",
    "--inputs wide:fp32 --outputs y": "in:wide",
    "--save-as-external-data": "o.onnx.data",
    "--external-data-threshold 2KB": "o.onnx.data",
    "--target-opset 13": "opset:13",
    "--target-opset latest": "opset:26",
    "--dtype fp16": "has:FLOAT16",
    "--fp16-quantize": "has:FLOAT16",
    "--weight-only-quantize": "has:INT8",
    "--weight-only-quantize-int8-block": "block:32",
    "--weight-only-quantize-int4": "has:INT4",
    "--verbose": "fuse_batch_norm",
    **dict.fromkeys([*IDLE.split(), "--mutable-initializer"], "effect:"),
}
REFUSED = """--certify --enable-optimization --enable-onnxruntime-optimization --profile
    --list-other-optimizers --ort-profile --merge-ort-profile --graph-diff --dump-to-disk
    --node-reduction-plot --initializers-as-non-constants --dynamic-quantize --bf16-quantize
    --qoperator-quantize-gemm --weight-only-quantize-int16 --calibration-samples=8 --fp8-format=e4m3
    --emit-tflite --tflite-int8 --coreml-format=mlprogram --mlir-target=torch --onnx-mlir"""


@pytest.mark.parametrize("flags", EFFECTS)
def test_a_flag_has_its_effect(folder, flags):
    plain = facts_of(folder, foldc("optimize", "m.onnx", "o.onnx", cwd=folder))
    given = facts_of(folder, foldc("optimize", "m.onnx", "o.onnx", *flags.split(), cwd=folder))
    assert EFFECTS[flags] in given - plain


@pytest.mark.parametrize("flag", REFUSED.split())
def test_a_flag_that_foldc_lacks_is_refused_by_name(folder, flag):
    error = foldc("optimize", "m.onnx", "o.onnx", flag, status=2, cwd=folder).stderr
    assert f"foldc does not take {flag.split('=')[0]}: " in error
    assert not (folder / "o.onnx").exists()
