"""What a session tells of its model, in the forms that ONNX Runtime has."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._library import Info, Port, text
from ._program import FoldcError

# By TensorProto.DataType: ONNX's name, and NumPy's. Asking onnx would cost its import.
_TYPES = {
    1: ("float", "float32"),
    2: ("uint8", "uint8"),
    3: ("int8", "int8"),
    4: ("uint16", "uint16"),
    5: ("int16", "int16"),
    6: ("int32", "int32"),
    7: ("int64", "int64"),
    9: ("bool", "bool"),
    10: ("float16", "float16"),
    11: ("double", "float64"),
    12: ("uint32", "uint32"),
    13: ("uint64", "uint64"),
}


@dataclass
class NodeArg:
    """An input or an output. A free size is its name, or None if it has none."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def type_name(number: int) -> str:
    if number in _TYPES:
        return f"tensor({_TYPES[number][0]})"
    import onnx

    return f"tensor({onnx.TensorProto.DataType.Name(number).lower()})"


def numpy_type(port: Port) -> np.dtype[Any]:
    if port.type in _TYPES:
        return np.dtype(_TYPES[port.type][1])
    import onnx

    name = onnx.TensorProto.DataType.Name(port.type)
    if name != "BFLOAT16" and not name.startswith(("FLOAT8", "COMPLEX")):
        raise FoldcError(
            f'"{text(port.name)}" is {type_name(port.type)}, which NumPy arrays cannot carry here'
            "\n  remedy: cast it inside the model, or use the C API"
        )
    return onnx.helper.tensor_dtype_to_np_dtype(port.type)


def node_arg(port: Port) -> NodeArg:
    shape: list[int | str | None] = [
        port.shape[axis] if port.shape[axis] >= 0 else text(port.size_names[axis]) or None
        for axis in range(port.rank)
    ]
    return NodeArg(text(port.name), type_name(port.type), shape)


def model_metadata(info: Info) -> ModelMetadata:
    known = {text(e.key): text(e.value) for e in info.properties[: info.property_count]}
    return ModelMetadata(
        producer_name=known.get("producer_name", ""),
        graph_name=known.get("graph_name", ""),
        graph_description=known.get("graph_doc_string", ""),
        domain=known.get("domain", ""),
        description=known.get("doc_string", ""),
        version=int(known.get("model_version", 0)),
        custom_metadata_map={
            text(entry.key): text(entry.value) for entry in info.metadata[: info.metadata_count]
        },
    )
