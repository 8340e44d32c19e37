"""foldc's own commands."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from ._program import dim_flags, flag, flags, optimized, run, scratch, shape_flags, state_flags

if TYPE_CHECKING:
    from onnx import ModelProto

    from ._program import Dims, Model, Shapes, State, StrPath


@overload
def optimize(
    model: Model,
    output: None = None,
    *,
    input_shapes: Shapes | None = ...,
    input_values: Mapping[str, Any] | None = ...,
    dims: Dims | None = ...,
    freeze_initializers: bool = ...,
    size_threshold: int | None = ...,
    skip_passes: Sequence[str] = ...,
    dtype: Literal["fp16", "fp32"] | None = ...,
    samples: Sequence[Mapping[str, Any]] = ...,
    keep_fp32: Sequence[str] = ...,
    check: bool = ...,
    report: StrPath | None = ...,
    extra_args: Sequence[str] = ...,
) -> ModelProto: ...


@overload
def optimize(
    model: Model,
    output: StrPath,
    *,
    input_shapes: Shapes | None = ...,
    input_values: Mapping[str, Any] | None = ...,
    dims: Dims | None = ...,
    freeze_initializers: bool = ...,
    size_threshold: int | None = ...,
    skip_passes: Sequence[str] = ...,
    dtype: Literal["fp16", "fp32"] | None = ...,
    samples: Sequence[Mapping[str, Any]] = ...,
    keep_fp32: Sequence[str] = ...,
    check: bool = ...,
    report: StrPath | None = ...,
    extra_args: Sequence[str] = ...,
) -> None: ...


def optimize(
    model: Model,
    output: StrPath | None = None,
    *,
    input_shapes: Shapes | None = None,
    input_values: Mapping[str, Any] | None = None,
    dims: Dims | None = None,
    freeze_initializers: bool = False,
    size_threshold: int | None = None,
    skip_passes: Sequence[str] = (),
    dtype: Literal["fp16", "fp32"] | None = None,
    samples: Sequence[Mapping[str, Any]] = (),
    keep_fp32: Sequence[str] = (),
    check: bool = False,
    report: StrPath | None = None,
    extra_args: Sequence[str] = (),
) -> ModelProto | None:
    """Folds and simplifies `model`. Returns the result, or writes it to `output`.

    The arguments are the flags of `foldc optimize`; `extra_args` passes any other. From path to
    path, the model never enters this process's memory. Raises FoldcError.
    """
    with scratch() as files:
        arguments = [
            *shape_flags("--input-shape", input_shapes),
            *files.array_flags("--input-value", input_values),
            *dim_flags(dims),
            *flag("--freeze-initializers", freeze_initializers),
            *flag("--size-threshold", size_threshold),
            *flags("--skip-pass", skip_passes),
            *flag("--dtype", dtype),
            *(word for sample in samples for word in files.array_flags("--sample", sample)),
            *flags("--keep-fp32", keep_fp32),
            *flag("--check", check),
            *flag("--report", report),
            *extra_args,
        ]
        source = files.model_file(model)
        if output is None:
            return optimized(files, source, arguments)
        run("optimize", source, "-o", Path(output).absolute(), *arguments)
        return None


def compile(
    model: Model,
    folder: StrPath,
    *,
    name: str | None = None,
    input_shapes: Shapes | Sequence[Shapes] | None = None,
    input_values: Mapping[str, Any] | None = None,
    dims: Dims | None = None,
    state: State | None = None,
    last_position: str | Sequence[str] | None = None,
    precision: Literal["fp32", "tf32", "fp16"] = "fp32",
    samples: Sequence[Mapping[str, Any]] = (),
    keep_fp32: Sequence[str] = (),
    storage: Literal["buffer", "image"] | None = None,
    targets: Sequence[str] = (),
    tuning: StrPath | None = None,
    weights: Literal["auto", "embed", "file"] = "auto",
    build: bool = False,
    report: StrPath | None = None,
    extra_args: Sequence[str] = (),
) -> None:
    """Writes the OpenCL runner NAME.h and NAME.cc into `folder`; `build` adds NAME_runner.

    If `folder` ends in .foldc, it becomes one file for InferenceSession instead.
    The arguments are the flags of `foldc compile`. A list of `input_shapes` makes a runner that
    takes each set. NAME defaults to the file's stem, or "model" for a ModelProto.
    Raises FoldcError.
    """
    shape_sets = [input_shapes] if isinstance(input_shapes, Mapping) else input_shapes or []
    with scratch() as files:
        run(
            "compile",
            files.model_file(model),
            "-o",
            Path(folder).absolute(),
            *flag("--name", name),
            *(word for shapes in shape_sets for word in shape_flags("--input-shape", shapes)),
            *files.array_flags("--input-value", input_values),
            *dim_flags(dims),
            *state_flags(state),
            *flags("--last-position", last_position),
            *flag("--precision", precision),
            *(word for sample in samples for word in files.array_flags("--sample", sample)),
            *flags("--keep-fp32", keep_fp32),
            *flag("--storage", storage),
            *flags("--target", targets),
            *flag("--tuning", tuning),
            *flag("--weights", weights != "auto" and weights),
            *flag("--build", build),
            *flag("--report", report),
            *extra_args,
        )
