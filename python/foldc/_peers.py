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

_IDLE = {
    "simplify": {"inline_functions", "import_custom_schemas", "providers", "gemm_fusion_backend"},
    "slim": {"inspect"},
}
_ALL_PASSES = "foldc applies all of its passes and no others"
_TIMES = "`foldc optimize --verbose` gives each pass's time"
# What to do instead, unless the argument is left off.
_REFUSED = {
    "simplify": {
        "certify": "foldc proves nothing; check_n compares results",
        "initializers_as_constants": "skip_constant_folding leaves weights alone",
        **dict.fromkeys(["extra_optimizers", "custom_rewriter"], _ALL_PASSES),
        "function_rewrite_rules": _ALL_PASSES,
        **dict.fromkeys(["profile", "ort_profile", "merge_ort_profile"], _TIMES),
    },
    "slim": {"dump_to_disk": "foldc.inspect tells what became of each node"},
}


def _check_others(function: str, others: Mapping[str, object]) -> None:
    for name, value in others.items():
        if name in _IDLE[function]:
            continue
        if name not in _REFUSED[function]:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
        if bool(value) != (name == "initializers_as_constants"):
            raise UsageError(f"foldc does not take {name}={value!r}: {_REFUSED[function][name]}")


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
    target_opset_version: int | str | None = None,
    target_opset: int | str | None = None,
    check_rtol: float | None = None,
    check_atol: float | None = None,
    input_fill: str | None = None,
    output_path: StrPath | None = None,
    external_data_threshold: str | None = None,
    **others: object,
) -> tuple[ModelProto, bool]:
    """Like onnxsim.simplify: returns the simplified model, and whether it passed `check_n` checks.

    Arguments that ask for what foldc always does, or that choose how ONNX Runtime is used, have no
    effect. Those that ask for what it lacks raise UsageError.
    """
    _check_others("simplify", others)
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
        *flag("--target-opset", target_opset_version or target_opset),
        *flag("--external-data-threshold", external_data_threshold),
    ]
    with scratch() as files:
        source = files.model_file(model)
        if check_n <= 0:
            return optimized(files, source, arguments, output_path), True
        checks = [
            str(check_n),
            *shape_flags("--test-input-shape", test_input_shapes),
            *files.array_flags("--input-data-path", input_data),
            *flag("--check-rtol", check_rtol),
            *flag("--check-atol", check_atol),
            *flag("--input-fill", input_fill),
        ]
        try:
            return optimized(files, source, checks + arguments, output_path), True
        except UsageError:
            raise
        except FoldcError as failure:
            # This raises unless only the check failed.
            unchecked = optimized(files, source, arguments, output_path)
            warnings.warn(str(failure), stacklevel=2)
            return unchecked, False


def slim(
    model: Model | list[Model],
    output_model: StrPath | None = None,
    *,
    input_shapes: Sequence[str] | Shapes | None = None,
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
    **others: object,
) -> ModelProto | None:
    """Like onnxslim.slim: returns the slimmed model, or None if it went to `output_model`.

    A list of models is compared in one printed table. Unlike onnxslim, a failed `model_check`
    raises FoldcError, and `dtype` leaves the types of the inputs and outputs alone.
    """
    _check_others("slim", others)
    if isinstance(model, list):
        with scratch() as files:
            paths = [files.model_file(each, f"model_{index}") for index, each in enumerate(model)]
            print(run("compare", *paths), end="")
        return None
    if isinstance(input_shapes, Mapping):
        pins = shape_flags("--input-shape", input_shapes)
    else:
        pins = flags("--input-shape", input_shapes)
    arguments = [
        "--freeze-initializers",
        *pins,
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
