"""ONNX Runtime's own operators, against ONNX Runtime, on the evaluator and on OpenCL."""

import json
from dataclasses import dataclass, field

import numpy as np
import onnx
import pytest
from harness import FP32, assert_matches, foldc, foldc_run, parse_model, reference, write_model
from onnx import TensorProto, helper, numpy_helper

pytestmark = pytest.mark.portable

RANDOM = np.random.default_rng(0)
BATCH, TOKENS, PAST = 2, 3, 5


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def scales(*shape):
    return RANDOM.uniform(0.01, 0.05, shape).astype(np.float32)


def codes(*shape, dtype=np.uint8):
    # Full 8-bit weights overflow ONNX Runtime's 16-bit sums on processors without VNNI.
    low, high = (-60, 60) if dtype == np.int8 else (0, 256)
    return RANDOM.integers(low, high, shape).astype(dtype)


def ints(values, dtype=np.int32):
    return np.array(values, dtype)


@dataclass
class Weight:
    array: np.ndarray
    dtype: int | None = None


@dataclass
class Op:
    """Arrays are the model's inputs, a Weight is a constant, and None is omitted."""

    name: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: tuple = ("y",)
    tolerance: float = FP32

    def feed(self):
        return {f"x{i}": x for i, x in enumerate(self.inputs) if isinstance(x, np.ndarray)}

    def model(self):
        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        domain = "" if self.name == "SimplifiedLayerNormalization" else "com.microsoft"
        node = helper.make_node(self.name, names, self.outputs, domain=domain, **self.attributes)
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.feed().items()
        ]
        weights = [
            helper.make_tensor(name, x.dtype, x.array.shape, x.array)
            if x.dtype
            else numpy_helper.from_array(x.array, name)
            for name, x in zip(names, self.inputs, strict=True)
            if isinstance(x, Weight)
        ]
        results = [onnx.ValueInfoProto(name=name) for name in self.outputs if name]
        return model_of(helper.make_graph([node], "g", ports, results, weights))


def model_of(graph):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def n_bits(bits=4, k=64, zero_points=None, bias=None):
    n, block = 24, 16
    blocks = -(-k // block)
    points = {
        None: None,
        "packed": Weight(codes(n, -(-blocks * bits // 8))),
        "float": Weight(floats(n, blocks) + 8),
    }[zero_points]
    weights = [Weight(codes(n, blocks, block * bits // 8)), Weight(scales(n, blocks))]
    inputs = [floats(BATCH, TOKENS, k), *weights, points, None, bias]
    return Op("MatMulNBits", inputs, {"K": k, "N": n, "bits": bits, "block_size": block})


def grouped(tokens=TOKENS, past=PAST, held=None, packed=False, extra=(), **attributes):
    """`held` is how much of the past each sequence uses."""
    held = held or [past] * BATCH
    widths = [8 * 16] if packed else [4 * 16, 2 * 16, 2 * 16]
    qkv = [*(floats(BATCH, tokens, width) for width in widths), None, None][:3]
    caches = [floats(BATCH, 2, past, 16), floats(BATCH, 2, past, 16)]
    lengths = [ints(held) + tokens - 1, Weight(ints(max(held) + tokens))]
    attributes |= {"num_heads": 4, "kv_num_heads": 2}
    return Op("GroupQueryAttention", [*qkv, *caches, *lengths, *extra], attributes, ("y", "k", "v"))


def tables(angles=8):
    return [Weight(floats(12, angles)), Weight(floats(12, angles))]


def projecting(mask=None, past=None, bias=None, width=48, **attributes):
    inputs = [floats(BATCH, TOKENS, 16), Weight(floats(16, width) / 4), Weight(floats(width))]
    outputs = ("y",) if past is None else ("y", "present")
    return Op("Attention", [*inputs, mask, past, bias], {"num_heads": 2, **attributes}, outputs)


def multi_head(*rest, keys=TOKENS, outputs=("y",), **attributes):
    qkv = [floats(BATCH, TOKENS, 16), floats(BATCH, keys, 16), floats(BATCH, keys, 16)]
    return Op("MultiHeadAttention", [*qkv, *rest], {"num_heads": 2, **attributes}, outputs)


def lstm(directions, per_channel):
    shape = (directions, 32) if per_channel else (directions,)
    weights = [Weight(codes(directions, size, 32, dtype=np.int8)) for size in (6, 8)]
    parameters = [Weight(scales(*shape) / 4), Weight(np.zeros(shape, np.int8))] * 2
    inputs = [floats(5, BATCH, 6), *weights, Weight(floats(directions, 64)), *[None] * 4]
    attributes = {"hidden_size": 8, "direction": ("forward", "bidirectional")[directions - 1]}
    return Op("DynamicQuantizeLSTM", inputs + parameters, attributes, ("y", "h", "c"), 0.01)


def x3():
    return floats(BATCH, TOKENS, 16)


def row():
    return Weight(floats(16))


PADDING = ints([[1, 1, 1], [1, 1, 0]])
IDS = ints([[1, 7, 2], [0, 4, 9]])
CASES = {
    "gelu": Op("Gelu", [x3()]),
    "bias_gelu": Op("BiasGelu", [x3(), row()]),
    "fast_gelu": Op("FastGelu", [x3(), row()]),
    "quick_gelu": Op("QuickGelu", [x3()]),
    "conv_clip_with_sum": Op(
        "FusedConv",
        [floats(1, 3, 6, 6), Weight(floats(4, 3, 3, 3)), Weight(floats(4)), floats(1, 4, 4, 4)],
        {"activation": "Clip", "activation_params": [-1.0, 2.0]},
    ),
    "conv_hard_sigmoid": Op(
        "FusedConv",
        [floats(1, 4, 6, 6), Weight(floats(4, 2, 3, 3))],
        {"activation": "HardSigmoid", "activation_params": [0.1, 0.4], "group": 2},
    ),
    "gemm_leaky": Op(
        "FusedGemm",
        [floats(3, 5), Weight(floats(4, 5)), Weight(floats(4))],
        {"activation": "LeakyRelu", "activation_alpha": 0.3, "transB": 1, "beta": 2.0},
    ),
    "matmul_transposed": Op(
        "FusedMatMul", [floats(2, 5, 3), floats(2, 4, 5)], {"transA": 1, "transB": 1, "alpha": 0.5}
    ),
    "matmul_batch_second": Op(
        "FusedMatMul",
        [floats(3, 2, 6, 5), floats(4, 2, 6, 5)],
        {"transBatchA": 1, "transBatchB": 1, "transB": 1},
    ),
    "simplified_norm": Op("SimplifiedLayerNormalization", [x3(), row()], {"epsilon": 0.5}),
    "skip_norm": Op(
        "SkipLayerNormalization",
        [x3(), floats(TOKENS, 16), row(), row(), row()],
        outputs=("y", "", "", "sum"),
    ),
    "skip_simplified_norm": Op(
        "SkipSimplifiedLayerNormalization",
        [x3(), x3(), row(), row()],
        {"epsilon": 0.5},
        ("y", "", "", "sum"),
    ),
    "embed_norm": Op(
        "EmbedLayerNormalization",
        [IDS, PADDING, *(Weight(floats(n, 16)) for n in (10, 8, 2)), row(), row(), PADDING],
        outputs=("y", "lengths", "sum"),
    ),
    "embed_norm_at_positions": Op(
        "EmbedLayerNormalization",
        [IDS, None, *(Weight(floats(10, 16)) for _ in "ab"), None, row(), row(), None, IDS[:1]],
        outputs=("y", "lengths"),
    ),
    "embed_norm_quantised": Op(
        "QEmbedLayerNormalization",
        [
            *(IDS, PADDING, *(Weight(codes(n, 16)) for n in (10, 8, 2))),
            *(Weight(codes(16)), Weight(codes(16)), PADDING),
            *(Weight(scales()) for _ in range(5)),
            *(Weight(codes()) for _ in range(5)),
        ],
        outputs=("y", "lengths"),
    ),
    "4_bits": n_bits(),
    "4_bits_ragged_with_zero_points": n_bits(k=40, zero_points="packed", bias=Weight(floats(24))),
    "4_bits_float_zero_points": n_bits(zero_points="float"),
    "8_bits": n_bits(bits=8, zero_points="packed"),
    "2_bits": n_bits(bits=2),
    "gather_bytes": Op(
        "GatherBlockQuantized",
        [Weight(codes(10, 32)), IDS, Weight(scales(10, 4)), Weight(codes(10, 2))],
        {"block_size": 16},
    ),
    "gather_int4": Op(
        "GatherBlockQuantized",
        [Weight(codes(10, 32) % 16 - ints(8), TensorProto.INT4), IDS, Weight(scales(10, 2))],
        {"block_size": 16},
    ),
    "dynamic_matmul": Op(
        "DynamicQuantizeMatMul",
        [x3(), Weight(codes(16, 16, dtype=np.int8)), Weight(scales(16)), None, row()],
    ),
    "integer_matmul": Op(
        "MatMulIntegerToFloat",
        [
            *(codes(3, 8), Weight(codes(8, 16)), scales(1), Weight(scales(16))),
            *(codes(1), Weight(codes(16)), row()),
        ],
    ),
    "lstm": lstm(1, per_channel=False),
    "lstm_both_ways": lstm(2, per_channel=True),
    "rotary": Op("RotaryEmbedding", [floats(2, 3, 32), IDS.astype(np.int64), *tables()]),
    "rotary_partial_from_offset": Op(
        "RotaryEmbedding",
        [floats(2, 2, 3, 16), ints([4], np.int64), *tables(4)],
        {"interleaved": 1, "rotary_embedding_dim": 8, "num_heads": 2},
    ),
    "grouped_prompt": grouped(past=0),
    "grouped_prompt_in_a_long_cache": grouped(held=[0, 0]),
    "grouped_ragged_step": grouped(1, held=[5, 2], extra=tables(), do_rotary=1),
    "grouped_packed": grouped(1, packed=True, extra=tables(), do_rotary=1, rotary_interleaved=1),
    "grouped_window": grouped(1, local_window_size=3, softcap=2.0, scale=0.5),
    "grouped_smooth": grouped(1, smooth_softmax=1),
    "grouped_positions_bias_and_sinks": grouped(
        1,
        extra=[*tables(), ints([[7], [2]], np.int64), floats(BATCH, 1, 1, PAST + 1), floats(4)],
        do_rotary=1,
        softcap=2.0,
    ),
    "attention_lengths": projecting(ints([3, 2])),
    "attention_ends_and_starts": projecting(ints([3, 2, 1, 0]), scale=0.2),
    "attention_padding": projecting(PADDING, bias=floats(1, 2, TOKENS, TOKENS)),
    "attention_narrow_values": projecting(width=40, qkv_hidden_sizes=[16, 16, 8]),
    "attention_past": projecting(past=floats(2, BATCH, 2, PAST, 8), unidirectional=1),
    "attention_quantised": Op(
        "QAttention",
        [
            *(codes(BATCH, TOKENS, 16), Weight(codes(16, 48, dtype=np.int8)), Weight(floats(48))),
            *(scales(1), Weight(scales(48) / 8), PADDING, ints([128], np.uint8)),
        ],
        {"num_heads": 2},
    ),
    "multi_head_cross": multi_head(Weight(floats(48)), ints([7, 4]), keys=7),
    "multi_head_past": multi_head(
        *(None, None, floats(BATCH, 1, TOKENS, PAST + TOKENS)),
        *(floats(BATCH, 2, PAST, 8), floats(BATCH, 2, PAST, 8)),
        outputs=("y", "k", "v"),
        unidirectional=1,
    ),
    "multi_head_cached_cross": Op(
        "MultiHeadAttention",
        [x3(), floats(BATCH, 2, 7, 8), floats(BATCH, 2, 7, 8), Weight(floats(48))],
        {"num_heads": 2},
    ),
}
QUICK_ON_OPENCL = (
    "4_bits_ragged_with_zero_points",
    "attention_past",
    "embed_norm",
    "gather_int4",
    "grouped_ragged_step",
    "grouped_window",
)


def check(name, device, folder):
    case = CASES[name]
    path = write_model(folder / "m.onnx", case.model())
    got = foldc_run(path, case.feed(), folder, f"--device={device}")
    assert_matches(got, reference(path, case.feed()), case.tolerance)


@pytest.mark.parametrize("name", CASES)
def test_the_evaluator_matches_onnx_runtime(name, tmp_path):
    check(name, "cpu", tmp_path)


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=() if n in QUICK_ON_OPENCL else pytest.mark.slow) for n in CASES],
)
def test_kernels_match_onnx_runtime(name, tmp_path):
    check(name, "opencl", tmp_path)


@pytest.mark.parametrize(
    ("case", "word"),
    [
        (grouped(k_quant_type="PER_TENSOR"), '"k_quant_type"'),
        (projecting(do_rotary=1), '"do_rotary"'),
        (Op("QuickGelu", [x3()], {"of_a_later_release": 1}), '"of_a_later_release"'),
        (multi_head(*[None] * 5, ints([1])), '"past_sequence_length"'),
        (Op("FusedGemm", [floats(2, 2), floats(2, 2)], {"activation": "Sqrt"}), '"Sqrt"'),
    ],
)
def test_what_is_not_supported_is_refused_by_name(case, word, tmp_path):
    path = write_model(tmp_path / "m.onnx", case.model())
    assert word in foldc("compile", path, "-o", tmp_path / "out", status=1).stderr
    foldc("optimize", path, "-o", tmp_path / "same.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / "same.onnx").graph.node] == [case.name]


@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_four_bit_weights_stay_packed_on_the_device(target, tmp_path):
    weights = [codes(512, 16, 16), scales(512, 16), codes(512, 8)]
    attributes = {"K": 512, "N": 512, "block_size": 32}
    case = Op("MatMulNBits", [floats(1, 512), *map(Weight, weights)], attributes)
    path = write_model(tmp_path / "m.onnx", case.model())
    report = tmp_path / "report.json"
    foldc("compile", path, "-o", tmp_path / "out", "--target", target, "--report", report)
    plan = json.loads(report.read_text())["plan"]
    held = int(plan["weight_bytes"]) + int(plan.get("scratch_bytes", 0))
    assert held <= 1.1 * sum(array.nbytes for array in weights)


def test_a_decoder_takes_any_batch_length_and_past(tmp_path):
    """Shaped as the GenAI builder writes it, with the lengths taken from the mask."""
    model = parse_model("""<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
    g (float[batch,tokens,64] x, float[batch,2,past,size] keys, float[batch,2,past,size] values,
       int64[batch,total] mask) => (float[batch,tokens,64] y, float[batch,2,total,size] k,
       float[batch,2,total,size] v) <int64[1] axis = {1}, int64 one = {1}> {
        held = ReduceSum <keepdims = 0> (mask, axis)  l = Sub(held, one)  last = Cast <to = 6> (l)
        s = Shape(mask)  t = Gather(s, one)  length = Cast <to = 6> (t)
        qkv = com.microsoft.MatMulNBits <K = 64, N = 128, block_size = 32> (x, codes, scales)
        a, k, v = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2, do_rotary = 1>
            (qkv, "", "", keys, values, last, length, cos, sin)
        y = com.microsoft.SkipSimplifiedLayerNormalization(a, x, gamma) }""")
    weights = {"codes": codes(128, 2, 16), "scales": scales(128, 2), "gamma": floats(64)}
    weights |= {"cos": floats(16, 8), "sin": floats(16, 8)}
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    path = write_model(tmp_path / "m.onnx", model)
    foldc("compile", path, "-o", tmp_path / "m.foldc", "--target=cpu")
    for batch, tokens, past in ((2, 5, 0), (3, 1, 9), (1, 4, 2)):
        feed = {"x": floats(batch, tokens, 64), "mask": np.ones((batch, past + tokens), np.int64)}
        feed |= {name: floats(batch, 2, past, 16) for name in ("keys", "values")}
        assert_matches(foldc_run(tmp_path / "m.foldc", feed, tmp_path), reference(path, feed))
