"""foldc as a plugin execution provider of ONNX Runtime."""

from __future__ import annotations

from ._program import install_prefix


def get_ep_name() -> str:
    return "FoldcExecutionProvider"


def get_ep_names() -> list[str]:
    return [get_ep_name()]


def get_library_path() -> str:
    """For onnxruntime.register_execution_provider_library."""
    return str(install_prefix() / "lib/libfoldc_onnxruntime.so")
