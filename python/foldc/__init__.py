"""Folds an ONNX model's constants, and compiles the rest for OpenCL.

Every function takes a path or an `onnx.ModelProto`, which it leaves unchanged. The work is done by
the foldc program in a process of its own, so it shares no library with onnx, onnxruntime or torch.
"""

from ._commands import compile, optimize
from ._peers import simplify, slim
from ._program import FoldcError, program_path

__all__ = ["FoldcError", "compile", "optimize", "program_path", "simplify", "slim"]


def __getattr__(name: str) -> str:
    if name == "__version__":
        from importlib import metadata  # Slow to import, and the foldc command never needs it.

        return metadata.version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
