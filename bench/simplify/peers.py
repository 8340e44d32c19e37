"""Runs the other simplifiers on the corpus, once each, and keeps what they wrote.

Usage: peers.py CACHE_DIR [MODEL...]
"""

import json
import resource
import subprocess
import sys
from pathlib import Path

import onnx
from corpus import Entry, count_operators, entries, load_structure, size_on_disk

PEERS = ("onnxslim", "ort_basic", "onnxsim")
MODES = ("declared", "pinned")
CPU_LIMIT_S = 120
PROTOBUF_LIMIT = 2**31


def prepared(entry: Entry, mode: str) -> onnx.ModelProto:
    """The model with its initializers frozen, and its shapes pinned if `mode` says so."""
    model = onnx.load(entry.path)
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    for value in model.graph.input if mode == "pinned" else ():
        for dim, size in zip(
            value.type.tensor_type.shape.dim, entry.shapes[value.name], strict=True
        ):
            dim.dim_value = size
    return model


def simplify(peer: str, model: onnx.ModelProto, target: Path) -> None:
    if peer == "onnxslim":
        import onnxslim

        onnx.save(onnxslim.slim(model), target)
    elif peer == "onnxsim":
        import onnxsim

        onnx.save(onnxsim.simplify(model)[0], target)
    else:
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(target)
        options.intra_op_num_threads = 1
        ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def is_static(entry: Entry) -> bool:
    inputs = load_structure(entry.path).graph.input
    return all(dim.dim_value > 0 for value in inputs for dim in value.type.tensor_type.shape.dim)


def result_of(
    peer: str, entry: Entry, mode: str, cache: Path
) -> tuple[Path, dict[str, int]] | None:
    """The peer's file and its operators; nothing if the peer fails or takes too long."""
    if size_on_disk(entry.path) >= PROTOBUF_LIMIT:
        return None
    target = cache / f"{entry.name}.{mode}.{peer}.onnx"
    record = target.with_suffix(".json")
    if not record.exists():
        if mode == "pinned" and is_static(entry):
            return result_of(peer, entry, "declared", cache)
        cache.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, __file__, "--one", peer, entry.name, mode, str(target)]
        worked = subprocess.run(command, capture_output=True, check=False).returncode == 0
        record.write_text(json.dumps(count_operators(load_structure(target)) if worked else None))
    operators = json.loads(record.read_text())
    return None if operators is None else (target, operators)


def main() -> None:
    if sys.argv[1] == "--one":
        peer, name, mode, target = sys.argv[2:]
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_S, CPU_LIMIT_S))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        simplify(peer, prepared(entries([name])[0], mode), Path(target))
        return
    for entry in entries(sys.argv[2:]):
        for mode in MODES:
            results = {peer: result_of(peer, entry, mode, Path(sys.argv[1])) for peer in PEERS}
            counts = {peer: sum(found[1].values()) for peer, found in results.items() if found}
            print(entry.name, mode, counts, flush=True)


if __name__ == "__main__":
    main()
