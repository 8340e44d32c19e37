"""Checks published language and speech models against ONNX Runtime, and exits with 1 on a miss.

Each folder of MODELS is an export, as docs/differential.md lists them. What is missing is a miss.
"""

import argparse
import ctypes
import importlib
import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from tokenizers import Tokenizer

import foldc

Array = np.ndarray[Any, np.dtype[Any]]
Feed = dict[str, Array]
Verdicts = Iterator[tuple[bool, str]]

TOKENS = 64
STORY = "Once upon a time, there was a"
FLOAT, QUANTISED = 1e-4, 0.1


def error_of(got: Array, want: Array) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def tokenizer_in(folder: Path) -> Any:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def peer(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def feed_of(session: Any, tokens: list[int], start: int, others: Feed) -> Feed:
    end = start + len(tokens)
    feed = others | {
        "input_ids": np.array([tokens]),
        "attention_mask": np.ones((1, end), np.int64),
        "position_ids": np.arange(start, end)[None],
        "use_cache_branch": np.array([start > 0]),
    }
    return {port.name: feed[port.name] for port in session.get_inputs()}


class PeerDecoder:
    """ONNX Runtime, with the caches passed by hand."""

    def __init__(self, path: Path, others: Feed) -> None:
        self.session, self.others, self.length = peer(path), others, 0
        self.caches = {
            port.name: np.zeros((1, port.shape[1], 0, self.head_size(path, port)), np.float32)
            for port in self.session.get_inputs()
            if port.name.startswith("past")
        }

    @staticmethod
    def head_size(path: Path, port: Any) -> int:
        if isinstance(port.shape[3], int):
            return port.shape[3]
        settings = json.loads((path.parent / "genai_config.json").read_text())
        return int(settings["model"]["decoder"]["head_size"])

    def __call__(self, tokens: list[int]) -> Array:
        names = [name.replace("past_key_values", "present") for name in self.caches]
        feed = feed_of(self.session, tokens, self.length, self.others | self.caches)
        logits, *presents = self.session.run(["logits", *names], feed)
        self.caches |= {
            name: new for name, new in zip(self.caches, presents, strict=True) if new.size
        }
        self.length += len(tokens)
        last: Array = logits[0, -1]
        return last


def next_logits(session: foldc.InferenceSession, tokens: list[int], others: Feed) -> Array:
    feed = feed_of(session, tokens, session.state_length, others)
    logits: Array = session.run(["logits"], feed)[0][0, 0]
    return logits


def decode(path: Path, prompt: list[int], others: Feed, words: Any, end: int = -1) -> Verdicts:
    """Both get ONNX Runtime's greedy tokens, so equal choices mean an equal greedy text."""
    session = foldc.InferenceSession(path, state="auto", last_position="logits")
    reference = PeerDecoder(path, others)
    text: list[int] = []
    got, want = [], []
    while len(text) < TOKENS and end not in text:
        got.append(next_logits(session, text[-1:] or prompt, others))
        want.append(reference(text[-1:] or prompt))
        text.append(int(want[-1].argmax()))
    same = int(np.sum(np.argmax(got, axis=1) == text))
    error = error_of(np.array(got), np.array(want))
    # With that rounding ONNX Runtime's own tokens depend on how many a call takes.
    holds = error <= QUANTISED if rounds_activations(path) else same == len(text) and error <= FLOAT
    yield holds, f"{same} of {len(text)} tokens, error {error:.1e}: {words.decode(text)[:70]!r}"
    on_disk = sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))
    weights = session.device_memory()["weights"]
    yield weights <= 1.1 * on_disk, f"weights take {weights / 1e6:.1f} of {on_disk / 1e6:.1f} MB"


def rounds_activations(path: Path) -> bool:
    nodes = onnx.load(path, load_external_data=False).graph.node
    return any(a.name == "accuracy_level" and a.i == 4 for node in nodes for a in node.attribute)


def story(folder: Path, _options: argparse.Namespace) -> Verdicts:
    words = tokenizer_in(folder)
    yield from decode(folder / "model.onnx", list(words.encode(STORY).ids), {}, words)


def encoded(path: Path, feed: Feed) -> Array:
    shapes = {name: array.shape for name, array in feed.items()}
    only = ["--outputs=last_hidden_state"]
    hidden: Array = foldc.InferenceSession(path, input_shapes=shapes, extra_args=only).run(
        None, feed
    )[0]
    return hidden


def two_stages(encoder: Path, feed: Feed, prompt: list[int], words: Any, end: int) -> Verdicts:
    hidden = encoded(encoder, feed)
    error = error_of(hidden, peer(encoder).run(["last_hidden_state"], feed)[0])
    yield error <= FLOAT, f"the encoder's error is {error:.1e}"
    mask = np.ones(hidden.shape[:2], np.int64)
    others = {"encoder_hidden_states": hidden, "encoder_attention_mask": mask}
    yield from decode(encoder.with_name("decoder_model_merged.onnx"), prompt, others, words, end)


def translation(folder: Path, _options: argparse.Namespace) -> Verdicts:
    words = tokenizer_in(folder)
    task = "translate English to German: The house is small, but its garden is wonderful in spring."
    ids = np.array([list(words.encode(task).ids)])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    yield from two_stages(folder / "encoder_model.onnx", feed, [0], words, end=1)


def transcription(folder: Path, options: argparse.Namespace) -> Verdicts:
    sys.path.append(str(Path(__file__).resolve().parents[2] / "examples/transcribe"))
    example = importlib.import_module("transcribe")
    samples = example.read_samples(options.models / "speech.wav")[: example.PIECE]
    words = tokenizer_in(folder)
    task = "<|endoftext|><|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
    end, *prompt = words.encode(task, add_special_tokens=False).ids
    feed = {"input_features": example.log_mel(samples)}
    yield from two_stages(folder / example.ENCODER, feed, prompt, words, end)


def embedding(tolerance: float, folder: Path, _options: argparse.Namespace) -> Verdicts:
    session, reference = foldc.InferenceSession(folder / "model.onnx"), peer(folder / "model.onnx")
    for shape in [(1, 9), (3, 40)]:
        ids = np.random.default_rng(0).integers(1000, 20000, shape)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        error = error_of(session.run(None, feed)[0], reference.run(None, feed)[0])
        yield error <= tolerance, f"error {error:.1e} at {shape}"


def resident_bytes() -> int:
    ctypes.CDLL(None).malloc_trim(0)  # The C library would keep outgrown buffers for later.
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith("RssAnon"))


def long_run(folder: Path, count: int) -> Verdicts:
    """The process's memory holds the device's too, where that is the CPU."""
    path = folder / "model.onnx"
    row = sum(
        4 * cache.shape[1] * cache.shape[3] for cache in PeerDecoder(path, {}).caches.values()
    )
    session = foldc.InferenceSession(path, state="auto", last_position="logits")
    token, marks = 1, []
    for length in range(count):
        token = int(next_logits(session, [token], {}).argmax())
        if length in (8, count - 1):
            marks.append((session.device_memory()["working"], resident_bytes()))
    device, host = np.subtract(marks[1], marks[0])
    # A buffer grows by half, and scores and masks take a little for each position.
    yield (
        max(device, host) <= 1.55 * row * count,
        f"{count} tokens, whose cache is {row * count / 1e6:.1f} MB, add {device / 1e6:.1f} to the "
        f"{marks[0][0] / 1e6:.1f} MB of working memory, and {host / 1e6:.1f} to the process",
    )


CHECKS: dict[str, Callable[[Path, argparse.Namespace], Verdicts]] = {
    "smollm2_optimum": story,
    "smollm2_fp32": story,
    "smollm2_int4": story,
    "smollm2_int4_exact": story,
    "distilgpt2": story,
    "t5_small": translation,
    "whisper_tiny": transcription,
    "minilm_int8": partial(embedding, QUANTISED),
    "minilm_4bit": partial(embedding, FLOAT),
    "minilm_optimised": partial(embedding, FLOAT),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, metavar="MODELS")
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(CHECKS)}")
    parser.add_argument("--long", type=int, metavar="N", help="instead, watch memory over N tokens")
    options = parser.parse_args()
    misses = 0
    for name in options.names or CHECKS:
        folder = options.models / name
        if name not in CHECKS or not folder.is_dir():
            parser.error(f"{folder} is not there, or not one of {', '.join(CHECKS)}")
        for holds, text in (
            long_run(folder, options.long) if options.long else CHECKS[name](folder, options)
        ):
            print(f"{name:20} {'holds' if holds else 'MISS '} {text}", flush=True)
            misses += not holds
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
