"""Runs the other simplifiers on the corpus, once each, and keeps what they wrote.

Needs the peers in an environment without PyTorch, which onnxsim would import.
"""

import argparse
import dataclasses
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import onnx
from corpus import Entry, count_operators, entries, load_structure, size_on_disk
from timing import Measurement, measure

PROTOBUF_LIMIT = 2**31

# What each peer imports, and then does, from file to file with default options.
PEERS = {
    "onnxsim": (
        "import onnx, onnxsim",
        "model = onnxsim.simplify(source)[0]\n"
        "onnx.save(model, target, save_as_external_data=is_huge)",
    ),
    "onnxslim": ("import onnxslim", "onnxslim.slim(source, target)"),
    "ort": (
        "import onnxruntime as ort",
        "options = ort.SessionOptions()\n"
        "options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC\n"
        "options.optimized_model_filepath = target\n"
        "key = 'session.optimized_model_external_initializers_file_name'\n"
        "if is_huge: options.add_session_config_entry(key, 'out.data')\n"
        "ort.InferenceSession(source, options, ['CPUExecutionProvider'])",
    ),
}
PROGRAM = """import sys, time
{}
source, target, is_huge = sys.argv[1], 'out.onnx', sys.argv[2] == 'True'
start = time.perf_counter()
{}
open('work', 'w').write(str(time.perf_counter() - start))"""


@dataclasses.dataclass(frozen=True)
class Result:
    path: Path
    operators: Counter[str]


def run(peer: str, model: Path, folder: Path) -> Measurement | None:
    """Leaves out.onnx in `folder`."""
    is_huge = size_on_disk(model) >= PROTOBUF_LIMIT
    program = PROGRAM.format(*PEERS[peer])
    return measure([sys.executable, "-c", program, model.resolve(), is_huge], folder)


def is_static(entry: Entry) -> bool:
    inputs = load_structure(entry.path).graph.input
    return all(dim.dim_value > 0 for value in inputs for dim in value.type.tensor_type.shape.dim)


def save_pinned(entry: Entry, target: Path) -> None:
    model = onnx.load(entry.path)
    for value in model.graph.input:
        dims = value.type.tensor_type.shape.dim
        for dim, size in zip(dims, entry.shapes.get(value.name, ()), strict=False):
            dim.dim_value = size
    onnx.save(model, target)


def record_of(peer: str, entry: Entry, pinned: bool, folder: Path) -> dict[str, object] | None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source = Path(scratch, "pinned.onnx") if pinned else entry.path
        if pinned:
            save_pinned(entry, source)
        if run(peer, source, folder) is None:
            return None
    return {"operators": count_operators(load_structure(folder / "out.onnx"))}


def result_of(peer: str, entry: Entry, cache: Path, pinned: bool = False) -> Result | None:
    """Nothing if the peer fails or takes too long."""
    if pinned and size_on_disk(entry.path) >= PROTOBUF_LIMIT:
        return None
    pinned = pinned and not is_static(entry)
    folder = cache / f"{entry.name}.{'pinned' if pinned else 'default'}.{peer}"
    file = folder / "record.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(record_of(peer, entry, pinned, folder)))
    if (record := json.loads(file.read_text())) is None:
        return None
    return Result(folder / "out.onnx", Counter(record["operators"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder that keeps the peers' results")
    parser.add_argument("models", nargs="*", help="by name; all by default")
    options = parser.parse_args()
    for entry in entries(options.models):
        results = {peer: result_of(peer, entry, options.cache) for peer in PEERS}
        counts = {peer: found.operators.total() for peer, found in results.items() if found}
        print(entry.name, counts, flush=True)


if __name__ == "__main__":
    main()
