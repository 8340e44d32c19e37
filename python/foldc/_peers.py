"""Stand-ins for onnxsim.simplify and onnxslim.slim."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._program import FoldcError, UsageError, flag, flags, optimized, run, scratch, shape_flags

if TYPE_CHECKING:
    from onnx import ModelProto

    from ._program import Model, Shapes, StrPath


def simplify(
    model: Model,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: Shapes | None = None,
    test_input_shapes: Shapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: Shapes | None = None,
    target_opset: int | str | None = None,
) -> tuple[ModelProto, bool]:
    """Like onnxsim.simplify: returns the simplified model, and whether it passed `check_n` checks.

    `dynamic_input_shape`, `custom_lib` and `include_subgraph` have no effect: foldc always handles
    dynamic shapes, unknown operators and subgraphs.
    """
    arguments = [
        *shape_flags("--input-shape", overwrite_input_shapes or input_shapes),
        *flags("--skip-optimization", skipped_optimizers if perform_optimization else None),
        *flag("--skip-optimization", not perform_optimization),
        *flag("--skip-fuse-bn", skip_fuse_bn),
        *flag("--skip-constant-folding", skip_constant_folding),
        *flag("--skip-shape-inference", skip_shape_inference),
        *flags("--unused-output", unused_output),
        *flag("--no-large-tensor", tensor_size_threshold),
        *flag("--freeze-initializers", not mutable_initializer),
        *flag("--target-opset", target_opset),
    ]
    with scratch() as files:
        source = files.model_file(model)
        if check_n <= 0:
            return optimized(files, source, arguments), True
        checks = [
            str(check_n),
            *shape_flags("--test-input-shape", test_input_shapes),
            *files.array_flags("--input-data-path", input_data),
        ]
        try:
            return optimized(files, source, checks + arguments), True
        except UsageError:
            raise
        except FoldcError as failure:
            unchecked = optimized(files, source, arguments)  # Raises unless only the check failed.
            warnings.warn(str(failure), stacklevel=2)
            return unchecked, False


def slim(
    model: Model,
    output_model: StrPath | None = None,
    *,
    input_shapes: Sequence[str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    skip_optimizations: Sequence[str] | None = None,
    skip_fusion_patterns: Sequence[str] | None = None,
    no_shape_infer: bool = False,
    no_constant_folding: bool = False,
    size_threshold: int | None = None,
    dtype: str | None = None,
    model_check: bool = False,
    model_check_inputs: Sequence[str] | None = None,
    save_as_external_data: bool = False,
    verbose: bool = False,
) -> ModelProto | None:
    """Like onnxslim.slim: returns the slimmed model, or None if it went to `output_model`.

    Unlike onnxslim, a failed `model_check` raises FoldcError, and `dtype` leaves the types of the
    inputs and outputs alone.
    """
    arguments = [
        "--freeze-initializers",
        *flags("--input-shape", input_shapes),
        *flags("--inputs", inputs),
        *flags("--outputs", outputs),
        *flags("--skip-optimizations", skip_optimizations),
        *flags("--skip-fusion-patterns", skip_fusion_patterns),
        *flag("--no-shape-infer", no_shape_infer),
        *flag("--skip-constant-folding", no_constant_folding),
        *flag("--size-threshold", size_threshold),
        *flag("--dtype", dtype),
        *flag("--model-check", model_check),
        *flags("--model-check-inputs", model_check_inputs),
        *flag("--save-as-external-data", save_as_external_data),
    ]
    with scratch() as files:
        source = files.model_file(model)
        if output_model is None:
            return optimized(files, source, arguments)
        summary = run("optimize", source, "-o", Path(output_model).absolute(), *arguments)
    if verbose:
        print(summary, end="")
    return None
