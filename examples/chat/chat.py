"""Chats with SmolLM2-135M-Instruct on an OpenCL device. Its cache stays there between turns.

It needs foldc, tokenizers and huggingface_hub.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

import foldc

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEM = "You are a helpful assistant."


def fetch_model() -> tuple[Path, Path]:
    """The ONNX model and its tokenizer. A mirror with only PyTorch's weights needs an export."""
    folder = Path(
        snapshot_download(REPOSITORY, allow_patterns=["tokenizer.json", "onnx/model.onnx"])
    )
    model = folder / "onnx/model.onnx"
    if not model.exists():
        sys.exit(
            f"This hub has no ONNX form of {REPOSITORY}. Make one, and give it with --model:\n"
            "  pip install optimum-onnx\n"
            f"  optimum-cli export onnx --model {REPOSITORY} smollm2"
        )
    return model, folder / "tokenizer.json"


def turn(role: str, text: str) -> str:
    return f"<|im_start|>{role}\n{text}<|im_end|>\n"


def generate(session: foldc.InferenceSession, prompt: list[int], count: int) -> Iterator[int]:
    """Greedy tokens that follow the state and `prompt`. The last one is not in the state yet."""
    names = {port.name for port in session.get_inputs()}
    tokens = prompt
    for _ in range(count):
        start = session.state_length
        end = start + len(tokens)
        feed = {
            "input_ids": np.array([tokens], np.int64),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end, dtype=np.int64)[None],
        }
        (logits,) = session.run(["logits"], {name: feed[name] for name in names})
        tokens = [int(logits[0, -1].argmax())]
        yield tokens[0]


def questions() -> Iterator[str]:
    try:
        while True:
            yield input("> ")
    except (EOFError, KeyboardInterrupt):
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="*", help="each is a turn; without any, it asks")
    parser.add_argument("--model", type=Path, help="a folder with model.onnx and tokenizer.json")
    parser.add_argument("--tokens", type=int, default=256, help="the most in one answer")
    parser.add_argument("--precision", choices=["fp32", "tf32", "fp16"], default="fp32")
    options = parser.parse_args()
    folder = options.model
    model, words = (folder / "model.onnx", folder / "tokenizer.json") if folder else fetch_model()
    tokenizer = Tokenizer.from_file(str(words))
    if hasattr(tokenizer, "compile"):  # From tokenizers 1.0 on.
        tokenizer = tokenizer.compile()
    session = foldc.InferenceSession(
        model, precision=options.precision, state="auto", last_position="logits"
    )

    (end_of_turn,) = tokenizer.encode("<|im_end|>").ids
    unread = list(tokenizer.encode(turn("system", SYSTEM)).ids)
    for question in options.question or questions():
        unread += tokenizer.encode(turn("user", question) + "<|im_start|>assistant\n").ids
        unprinted = []
        for token in generate(session, unread, options.tokens):
            unread = [] if token == end_of_turn else [token]
            if token == end_of_turn:
                break
            unprinted.append(token)
            text = tokenizer.decode(unprinted)
            if not text.endswith("\ufffd"):  # Else a character lacks its last bytes.
                print(text, end="", flush=True)
                unprinted = []
        print()
        unread += tokenizer.encode("<|im_end|>\n").ids


if __name__ == "__main__":
    main()
