"""Writes a Llama-shaped model with random weights, in the form of ONNX Runtime's GenAI builder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper

Array = np.ndarray[Any, np.dtype[Any]]

HEAD = 64
BLOCK = 32
POSITIONS = 8192
EPSILON = 1e-5
FORMS = {"fp32": np.float32, "fp16": np.float16, "int4": np.float32, "int4-fp16": np.float16}


@dataclass(frozen=True)
class Shape:
    layers: int
    hidden: int
    inner: int
    heads: int
    kv_heads: int
    words: int


SHAPES = {
    "tiny": Shape(2, 576, 1536, 9, 3, 1024),
    "135M": Shape(30, 576, 1536, 9, 3, 49152),
    "1.2B": Shape(16, 2048, 8192, 32, 8, 128256),
}


class _Writer:
    def __init__(self, shape: Shape, form: str, data: BinaryIO) -> None:
        self.shape, self.data = shape, data
        self.real = FORMS[form]
        self.is_quantized = form.startswith("int4")
        self.random = np.random.default_rng(0)
        self.pool = self.random.standard_normal(1_000_003, np.float32)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def weight(self, name: str, array: Array) -> str:
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind)
        tensor.data_location = TensorProto.EXTERNAL
        self.data.write(bytes(-self.data.tell() % 4096))
        place = {"location": "model.data", "offset": self.data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.data.write(array.data)
        self.weights.append(tensor)
        return name

    def normal(self, deviation: float, *shape: int) -> Array:
        """Drawing billions of numbers would take longer than the benchmark, so they repeat."""
        pool = np.roll(self.pool, self.random.integers(self.pool.size)) * deviation
        return np.resize(pool.astype(self.real), shape)

    def node(
        self, op: str, inputs: list[str], outputs: list[str] | None = None, **rest: Any
    ) -> str:
        outputs = outputs or [f"{op}_{len(self.nodes)}"]
        self.nodes.append(helper.make_node(op, inputs, outputs, **rest))
        return outputs[0]

    def integers(self, value: int | list[int]) -> str:
        return self.node(
            "Constant", [], value=onnx.numpy_helper.from_array(np.array(value, np.int64))
        )

    def matrix(self, name: str, depth: int, columns: int) -> list[str]:
        if not self.is_quantized:
            return [self.weight(name, self.normal(depth**-0.5, depth, columns))]
        blocks = (columns, depth // BLOCK)
        codes = np.frombuffer(self.random.bytes(columns * depth // 2), np.uint8)
        scales = self.normal(depth**-0.5 / 4.6, *blocks)  # Uniform codes deviate by 4.6.
        return [
            self.weight(name, codes.reshape(*blocks, BLOCK // 2)),
            self.weight(f"{name}.scales", scales),
        ]

    def times(self, x: str, matrix: list[str], depth: int, columns: int, result: str) -> str:
        if not self.is_quantized:
            return self.node("MatMul", [x, *matrix], [result])
        settings = {"K": depth, "N": columns, "bits": 4, "block_size": BLOCK, "accuracy_level": 4}
        return self.node("MatMulNBits", [x, *matrix], [result], domain="com.microsoft", **settings)

    def project(self, name: str, x: str, depth: int, columns: int) -> str:
        return self.times(x, self.matrix(name, depth, columns), depth, columns, f"{name}.result")

    def norm(self, name: str, residual: str, x: str | None) -> tuple[str, str]:
        """The sum of the two, normalised and as it is."""
        gain = self.weight(name, 1 + self.normal(0.1, self.shape.hidden))
        if x is None:
            op = "SimplifiedLayerNormalization"
            return self.node(op, [residual, gain], epsilon=EPSILON, axis=-1), residual
        outputs = [f"{name}.result", "", "", f"{name}.sum"]
        op = "SkipSimplifiedLayerNormalization"
        self.node(op, [residual, x, gain], outputs, domain="com.microsoft", epsilon=EPSILON)
        return outputs[0], outputs[3]

    def embed(self, table: list[str]) -> str:
        if not self.is_quantized:
            return self.node("Gather", [self.node("Transpose", table, perm=[1, 0]), "input_ids"])
        rows = self.node("Reshape", [table[0], self.integers([self.shape.words, -1])])
        settings: dict[str, Any] = {
            "bits": 4,
            "block_size": BLOCK,
            "gather_axis": 0,
            "quantize_axis": 1,
        }
        inputs = [rows, "input_ids", table[1]]
        return self.node("GatherBlockQuantized", inputs, domain="com.microsoft", **settings)

    def lengths_and_angles(self) -> list[str]:
        one = self.integers([1])
        count = self.node("ReduceSum", ["attention_mask", one], keepdims=0)
        total = self.node("Gather", [self.node("Shape", ["attention_mask"]), self.integers(1)])
        angles = np.outer(np.arange(POSITIONS), 1e5 ** -(np.arange(0, HEAD, 2) / HEAD))
        return [
            self.node("Cast", [self.node("Sub", [count, one])], to=TensorProto.INT32),
            self.node("Cast", [total], to=TensorProto.INT32),
            self.weight("cosines", np.cos(angles).astype(self.real)),
            self.weight("sines", np.sin(angles).astype(self.real)),
        ]

    def attend(self, layer: int, x: str, shared: list[str]) -> str:
        shape = self.shape
        width = (shape.heads + 2 * shape.kv_heads) * HEAD
        packed = self.project(f"{layer}.qkv", x, shape.hidden, width)
        attended = self.node(
            "GroupQueryAttention",
            [packed, "", "", *_caches("past_key_values", layer), *shared],
            [f"{layer}.attended", *_caches("present", layer)],
            domain="com.microsoft",
            num_heads=shape.heads,
            kv_num_heads=shape.kv_heads,
            do_rotary=1,
        )
        return self.project(f"{layer}.out", attended, shape.heads * HEAD, shape.hidden)

    def feed_forward(self, layer: int, x: str) -> str:
        hidden, inner = self.shape.hidden, self.shape.inner
        gate = self.project(f"{layer}.gate", x, hidden, inner)
        up = self.project(f"{layer}.up", x, hidden, inner)
        gated = self.node("Mul", [self.node("Mul", [gate, self.node("Sigmoid", [gate])]), up])
        return self.project(f"{layer}.down", gated, inner, hidden)

    def graph(self) -> onnx.GraphProto:
        shape = self.shape
        shared = self.lengths_and_angles()
        table = self.matrix("words", shape.hidden, shape.words)
        residual, x = self.embed(table), None
        for layer in range(shape.layers):
            x, residual = self.norm(f"{layer}.norm1", residual, x)
            x, residual = self.norm(f"{layer}.norm2", residual, self.attend(layer, x, shared))
            x = self.feed_forward(layer, x)
        # As with the builder's prune_lm_head, only the last position gets logits.
        last = self.node("Gather", [self.norm("norm", residual, x)[0], self.integers(-1)], axis=1)
        last = self.node("Unsqueeze", [last, self.integers([1])])
        self.times(last, table, shape.hidden, shape.words, "logits")
        return helper.make_graph(self.nodes, "llama", *self.ports(), self.weights)

    def ports(self) -> tuple[list[onnx.ValueInfoProto], list[onnx.ValueInfoProto]]:
        port = helper.make_tensor_value_info
        real = helper.np_dtype_to_tensor_dtype(np.dtype(self.real))

        def caches(prefix: str, length: str) -> list[onnx.ValueInfoProto]:
            names = [name for i in range(self.shape.layers) for name in _caches(prefix, i)]
            return [port(n, real, ["batch_size", self.shape.kv_heads, length, HEAD]) for n in names]

        return [
            port("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"]),
            port("attention_mask", TensorProto.INT64, ["batch_size", "total_sequence_length"]),
            *caches("past_key_values", "past_sequence_length"),
        ], [
            port("logits", real, ["batch_size", 1, self.shape.words]),
            *caches("present", "total_sequence_length"),
        ]


def _caches(prefix: str, layer: int) -> list[str]:
    return [f"{prefix}.{layer}.key", f"{prefix}.{layer}.value"]


def write(shape: Shape, form: str, folder: Path) -> Path:
    """Returns the model's path. One that is there already is kept."""
    path = folder / "model.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "model.data").open("wb") as data:
            graph = _Writer(shape, form, data).graph()
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path


def read_weights(path: Path) -> dict[str, Array]:
    """Of a model that `write` made, as views of its file."""
    data = np.memmap(path.parent / "model.data", mode="c")
    weights = {}
    for tensor in onnx.load(path, load_external_data=False).graph.initializer:
        place = {entry.key: entry.value for entry in tensor.external_data}
        own = data[int(place["offset"]) :][: int(place["length"])]
        kind = helper.tensor_dtype_to_np_dtype(tensor.data_type)
        weights[tensor.name] = own.view(kind).reshape(tensor.dims)
    return weights
