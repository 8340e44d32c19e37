"""Folds an ONNX model's constants, compiles the rest for OpenCL, and runs it.

Every function takes a path or an `onnx.ModelProto`, which it leaves unchanged. Folding and
compiling are done by the foldc program in a process of its own, so they share no library with onnx,
onnxruntime or torch.
"""

from typing import TYPE_CHECKING, Any

from ._commands import compile, optimize
from ._peers import simplify, slim
from ._program import FoldcError, InvalidArgument, install_prefix, program_path
from ._provider import get_ep_name, get_ep_names, get_library_path

__all__ = [
    "FoldcError",
    "InferenceSession",
    "InvalidArgument",
    "compile",
    "get_ep_name",
    "get_ep_names",
    "get_library_path",
    "install_prefix",
    "optimize",
    "program_path",
    "simplify",
    "slim",
]

if TYPE_CHECKING:
    from ._session import InferenceSession


def __getattr__(name: str) -> Any:
    """What is slow to import, and what the foldc command never needs."""
    if name == "InferenceSession":
        from ._session import InferenceSession

        return InferenceSession
    if name == "__version__":
        from importlib import metadata

        return metadata.version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
