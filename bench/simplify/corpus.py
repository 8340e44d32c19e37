"""The models that simplifiers are judged on, with inputs to run them."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

Shapes = dict[str, list[int]]
Feed = dict[str, np.ndarray]

# Each holds a models.json, whose rows have "file", "input_shapes" and perhaps "input_values".
FOLDERS = [Path(name) for name in os.environ.get("FOLDC_MODELS", "").split(os.pathsep) if name]


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path
    shapes: Shapes
    values: dict[str, object] = field(default_factory=dict)  # Inputs that noise would not suit.


def listed_in(folder: Path) -> Iterator[Entry]:
    for row in json.loads((folder / "models.json").read_text()):
        path = folder / row["file"]
        yield Entry(path.stem, path, row["input_shapes"], row.get("input_values", {}))


def published() -> Iterator[Entry]:
    from huggingface_hub import hf_hub_download

    def fetch(repository: str, file: str) -> Path:
        return Path(hf_hub_download(repository, file))

    tokens = {name: [1, 64] for name in ("input_ids", "attention_mask", "token_type_ids")}
    for name, file in (("minilm", "model.onnx"), ("minilm_quantized", "model_quantized.onnx")):
        yield Entry(name, fetch("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), tokens)
    yield Entry(
        "piper",
        fetch("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        {"input": [1, 16], "input_lengths": [1], "scales": [3]},
        {"input_lengths": 16, "scales": [0, 1, 0]},  # No noise.
    )
    yield Entry(
        "kokoro",
        fetch("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
        {"input_ids": [1, 8], "style": [1, 256], "speed": [1]},
        {"speed": 1},
    )


def entries(names: list[str]) -> list[Entry]:
    """The named models, or all of them; smallest first."""
    found = [entry for folder in FOLDERS for entry in listed_in(folder)]
    if not names or not set(names) <= {entry.name for entry in found}:
        found += published()
    if unknown := set(names) - {entry.name for entry in found}:
        raise SystemExit(f"no such models: {' '.join(sorted(unknown))}")
    chosen = [entry for entry in found if not names or entry.name in names]
    return sorted(chosen, key=lambda entry: size_on_disk(entry.path))


def size_on_disk(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, Path(f"{path}.data")) if file.exists())


def load_structure(path: Path) -> onnx.ModelProto:
    return onnx.load(path, load_external_data=False)


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                yield from all_nodes(graph.node)


def count_operators(model: onnx.ModelProto) -> Counter[str]:
    """Subgraphs and local functions count; Constant nodes do not."""
    nodes = all_nodes(node for body in (model.graph, *model.functions) for node in body.node)
    return Counter(node.op_type for node in nodes if node.op_type != "Constant")


def second_shapes(entry: Entry, model: onnx.ModelProto) -> list[Shapes]:
    """Other sizes for the dynamic dimensions, boldest first: not every model takes every size."""
    declared = {value.name: value.type.tensor_type.shape.dim for value in model.graph.input}

    def resized(factor: int, of_ones: int) -> Shapes:
        return {
            name: [
                size if dim.dim_value > 0 else size * (of_ones if size == 1 else factor)
                for dim, size in zip(declared[name], shape, strict=True)
            ]
            for name, shape in entry.shapes.items()
        }

    candidates = (resized(2, 2), resized(1, 2), resized(2, 1))
    return [shapes for shapes in candidates if shapes != entry.shapes]


def make_feed(entry: Entry, model: onnx.ModelProto, shapes: Shapes) -> Feed:
    generator = np.random.default_rng(0)
    types = {value.name: value.type.tensor_type.elem_type for value in model.graph.input}
    feed = {}
    for name, shape in shapes.items():
        dtype = onnx.helper.tensor_dtype_to_np_dtype(types[name])
        if name in entry.values:
            values = np.broadcast_to(np.asarray(entry.values[name]), shape)
        elif dtype.kind == "f":
            values = generator.standard_normal(shape)
        else:  # Valid as a token, a segment or a mask.
            values = generator.integers(0, 2, shape)
            values[..., 0] = 1
        feed[name] = np.array(values, dtype)
    return feed
