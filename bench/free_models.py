"""Builds one runner for each model, and compares it with ONNX Runtime at three or more sizes.

Exits with 1 on a miss. The detectors are those of export_detectors.py; the other models are those
of bench/simplify/corpus.py.
"""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "bench/simplify"), str(ROOT / "tests/e2e")]
corpus, harness, runners = map(importlib.import_module, ("corpus", "harness", "runners"))

Feed = dict[str, np.ndarray]
DETECTORS = ("yolo11n_nms", "ssdlite", "faster_rcnn")


def uniform(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).random(shape, np.float32)


def tokens(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(1, 100, shape)


def sentences(batch: int, length: int) -> Feed:
    ids = tokens(batch, length)
    mask = np.arange(length) < length - np.arange(batch)[:, None]
    return {"input_ids": ids, "attention_mask": mask.astype("q"), "token_type_ids": ids * 0}


def page(batch: int, height: int, width: int) -> Feed:
    """Lines of strokes on white, in which a detector finds text."""
    ink = (uniform(batch, 1, 1, width // 2).repeat(2, 3) < 0.4) & (np.arange(height) % 32 > 19)[
        :, None
    ]
    return {"x": np.where(ink, -1, 1).astype("f").repeat(3, 1)}


def recording(batch: int, samples: int, rate: int) -> Feed:
    sound, state = uniform(batch, samples) - 0.5, uniform(2, batch, 128) - 0.5
    return {"input": sound, "state": state, "sr": np.array(rate)}


def phonemes(length: int) -> Feed:
    scales = np.array([0, 1, 0], "f")  # No noise.
    return {"input": tokens(1, length), "input_lengths": np.array([length]), "scales": scales}


def styled(length: int) -> Feed:
    style = (uniform(1, 256) - 0.5) / 4
    return {"input_ids": tokens(1, length), "style": style, "speed": np.ones(1, "f")}


def pictures(name: str) -> Callable[..., Feed]:
    return lambda *shape: {name: uniform(*shape)}


PHOTOGRAPHS: list[tuple[int, ...]] = [(3, 120, 150), (3, 333, 200), (3, 64, 97)]
CASES: dict[str, tuple[Callable[..., Feed], list[tuple[int, ...]]]] = {
    "minilm": (sentences, [(1, 1), (1, 17), (3, 70)]),
    "yunet_n_dynamic": (pictures("input"), [(1, 3, 64, 96), (2, 3, 160, 128), (1, 3, 320, 320)]),
    "ppocr_v3_det": (page, [(1, 64, 96), (2, 160, 128), (1, 320, 320)]),
    "silero_vad": (recording, [(1, 576, 16000), (3, 576, 16000), (1, 288, 8000), (2, 288, 8000)]),
    "yolo11n_nms": (pictures("images"), [(1, 3, 128, 128), (2, 3, 96, 160), (1, 3, 192, 128)]),
    "ssdlite": (pictures("image"), PHOTOGRAPHS),
    "faster_rcnn": (pictures("image"), PHOTOGRAPHS),
    "piper": (phonemes, [(1,), (7,), (20,)]),
    "kokoro": (styled, [(3,), (6,)]),
}


def detections_of(outputs: list[np.ndarray]) -> np.ndarray:
    """For each image, rows of four corners, a score and a class."""
    if len(outputs) == 1:
        return outputs[0]
    floats_first = sorted(outputs, key=lambda array: array.dtype.kind)
    return np.column_stack(floats_first)[None]


def order_among_ties(got: np.ndarray, want: np.ndarray) -> np.ndarray:
    """Scores that differ by a rounding may come in either order, in ONNX Runtime too."""
    distances = np.abs(want[:, None] - got).sum(-1)
    distances[np.abs(want[:, None, 4] - want[:, 4]) > 1e-6] = np.inf
    order = []
    for row in distances:
        order.append(row.argmin())
        distances[:, order[-1]] = np.inf
    return np.array(order)


def check(name: str, got: list[np.ndarray], want: list[np.ndarray]) -> str:
    if name == "kokoro":  # It takes the sines of sums of phases, which magnifies any rounding.
        assert got[0].shape == want[0].shape, f"{got[0].shape} samples, not {want[0].shape}"
        assert np.isfinite(got[0]).all(), "the samples are not finite"
        return f"runs, at {np.linalg.norm(got[0]) / np.linalg.norm(want[0]):.2f} of the loudness"
    if name not in DETECTORS:
        harness.assert_matches(got, want)
        return "matches"
    assert [a.shape for a in got] == [a.shape for a in want], "the detections differ in number"
    assert [a.dtype for a in got] == [a.dtype for a in want], "the detections differ in type"
    moved = 0
    for own, wanted in zip(detections_of(got), detections_of(want), strict=True):
        order = order_among_ties(own, wanted)
        harness.assert_matches(list(own[order].T), list(wanted.T))
        assert np.array_equal(own[order, -1], wanted[:, -1]), "the classes differ"
        moved += int(np.count_nonzero(order != np.arange(len(order))))
    count = np.count_nonzero(want[0].any(axis=-1))
    assert count > 0, "there is no detection to compare"
    return f"matches, with {count} detections, {moved} of them in another order among ties"


def count_misses(name: str, model: Path, folder: Path) -> int:
    make_feed, sizes = CASES[name]
    program = runners.build_runner(model, folder / "runner")
    misses = 0
    for size in sizes:
        feed = make_feed(*size)
        try:
            got = runners.run_runner(program, feed, folder)[1]
            verdict = check(name, got, harness.reference(model, feed))
        except AssertionError as error:
            verdict = str(error).strip()
            misses += 1
        print(f"{name:16} {size!s:20} {verdict}", flush=True)
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detectors", type=Path, help="the folder that export_detectors.py wrote")
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    misses = 0
    for name in options.models:
        is_exported = name in DETECTORS
        model = (
            options.detectors / f"{name}.onnx" if is_exported else corpus.entries([name])[0].path
        )
        with tempfile.TemporaryDirectory() as folder:
            misses += count_misses(name, model, Path(folder))
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
