"""What `--dtype fp16` and `--quantize-weights` cost two published models, run in ONNX Runtime.

For MiniLM, the least cosine between a sentence's embeddings before and after. For a language model,
its perplexity on prose.txt. Every result must pass the full checker. Needs tokenizers<1.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from check import foldc, session
from corpus import size_on_disk
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer  # type: ignore[import-not-found,import-untyped,unused-ignore]

TEXT = Path(__file__).with_name("prose.txt").read_text()
CONVERSIONS = {
    "fp16": "--dtype=fp16",
    "int8": "--quantize-weights=int8",
    "int4": "--quantize-weights=int4",
}
BOUND = ("fp16", "int8")  # What the limits below apply to.
LEAST_COSINE = 0.999
LARGEST_RISE = 0.01


def converted(model: Path) -> Iterator[tuple[str, Path]]:
    for name, flag in CONVERSIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            result = Path(folder, "model.onnx")
            foldc("optimize", model, "-o", result, flag)
            onnx.checker.check_model(result, full_check=True)
            yield name, result


def embeddings(model: Path, tokenizer: Tokenizer) -> np.ndarray:
    """Of each sentence, at length 1."""
    runtime, rows = session(model), []
    for sentence in re.split(r"(?<=\.)\s+", TEXT.strip()):
        ids = np.array([tokenizer.encode(sentence).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        rows.append(runtime.run(None, feed)[0][0].mean(0, dtype=np.float64))
    return np.array([row / np.linalg.norm(row) for row in rows])


def check_minilm() -> bool:
    model, words = (
        hf_hub_download("Xenova/all-MiniLM-L6-v2", file)
        for file in ("onnx/model.onnx", "tokenizer.json")
    )
    tokenizer = Tokenizer.from_file(words)
    tokenizer.no_padding()
    wanted, holds = embeddings(Path(model), tokenizer), True
    for name, result in converted(Path(model)):
        cosines = (embeddings(result, tokenizer) * wanted).sum(1)
        print(f"MiniLM {name}: cosines from {cosines.min():.6f} to {cosines.max():.6f}", flush=True)
        holds &= name not in BOUND or cosines.min() >= LEAST_COSINE
    return holds


def perplexity(model: Path, ids: np.ndarray, head_size: int) -> float:
    runtime = session(model)
    known = {
        "input_ids": ids[None],
        "attention_mask": np.ones_like(ids[None]),
        "position_ids": np.arange(ids.size)[None],
    }
    feed = {
        port.name: known[port.name]
        if port.name in known
        else np.zeros((1, port.shape[1], 0, head_size), np.float32)  # An empty cache.
        for port in runtime.get_inputs()
    }
    logits = runtime.run(["logits"], feed)[0][0, :-1].astype(np.float64)
    logits -= logits.max(1, keepdims=True)
    surprises = np.log(np.exp(logits).sum(1)) - logits[np.arange(ids.size - 1), ids[1:]]
    return float(np.exp(surprises.mean()))


def check_language_model(folder: Path, head_size: int) -> bool:
    model = folder / "model.onnx"
    ids = np.array(Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT).ids)
    wanted, holds = perplexity(model, ids, head_size), True
    print(f"fp32: perplexity {wanted:.3f} on {ids.size} tokens, {size_on_disk(model) / 1e6:.0f} MB")
    for name, result in converted(model):
        got = perplexity(result, ids, head_size)
        rise, megabytes = got / wanted - 1, size_on_disk(result) / 1e6
        print(f"{name}: perplexity {got:.3f}, {rise:+.2%}, {megabytes:.0f} MB", flush=True)
        holds &= name not in BOUND or rise < LARGEST_RISE
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a float decoder's model.onnx and tokenizer.json")
    parser.add_argument("--head-size", type=int, default=64)
    options = parser.parse_args()
    return 0 if check_minilm() & check_language_model(options.folder, options.head_size) else 1


if __name__ == "__main__":
    sys.exit(main())
