"""Prints the speech in a WAV file, with whisper-tiny on an OpenCL device.

It needs foldc, tokenizers and huggingface_hub.
"""

import argparse
import json
import sys
import wave
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import foldc

REPOSITORY = "Xenova/whisper-tiny"  # openai/whisper-tiny, as optimum exports it.
ENCODER, DECODER = "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"
RATE, WINDOW, HOP, BANDS = 16000, 400, 160, 80
PIECE = 30 * RATE  # The samples that Whisper hears at once.
Array = NDArray[Any]


def read_samples(path: Path) -> Array:
    """In one channel, at RATE."""
    try:
        with wave.open(str(path)) as file:
            if file.getsampwidth() != 2 or file.getnframes() == 0:
                raise wave.Error("it has no 16-bit samples")
            frames = np.frombuffer(file.readframes(file.getnframes()), "<i2")
            samples: Array = frames.reshape(-1, file.getnchannels()).mean(axis=1) / 32768
            count = len(samples) * RATE // file.getframerate()
    except (OSError, EOFError, wave.Error) as error:
        sys.exit(f"{path}: {error}\nTo convert it: ffmpeg -i {path} -c:a pcm_s16le speech.wav")
    resampled: Array = np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)
    return resampled


def mel_filters() -> Array:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mels."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    bins = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = (edges[band : band + 3] for band in range(BANDS))
    return np.array([np.interp(bins, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])


def log_mel(samples: Array) -> Array:
    padded = np.pad(np.pad(samples, (0, PIECE - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters() @ power.T, 1e-10))
    features: Array = (np.maximum(levels, levels.max() - 8) + 4) / 4
    return features[None].astype(np.float32)


def decode(
    decoder: foldc.InferenceSession, heard: Array, prompt: list[int], settings: dict[str, Any]
) -> list[int]:
    """The greedy tokens after `prompt`. The caches are the decoder's state."""
    decoder.reset_state()
    text: list[int] = []
    while len(prompt) + len(text) < settings["max_length"]:
        feed = {"input_ids": [text[-1:] or prompt], "encoder_hidden_states": heard}
        scores = decoder.run(["logits"], feed)[0][0, -1]
        scores[settings["suppress_tokens"]] = -np.inf
        if scores.argmax() == settings["eos_token_id"]:
            break
        text.append(int(scores.argmax()))
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="a WAV file of 16-bit samples")
    parser.add_argument("--language", default="en", help="as two letters (default: en)")
    options = parser.parse_args()
    samples = read_samples(options.recording)
    files = [ENCODER, DECODER, "tokenizer.json", "generation_config.json"]
    folder = Path(snapshot_download(REPOSITORY, allow_patterns=files))
    settings = json.loads((folder / "generation_config.json").read_text())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if hasattr(tokenizer, "compile"):  # From tokenizers 1.0 on.
        tokenizer = tokenizer.compile()
    task = f"<|startoftranscript|><|{options.language}|><|transcribe|><|notimestamps|>"
    prompt = list(tokenizer.encode(task, add_special_tokens=False).ids)
    if len(prompt) != task.count("<"):
        parser.error(f"Whisper knows no language {options.language}")

    encoder = foldc.InferenceSession(
        folder / ENCODER,
        input_shapes={"input_features": [1, BANDS, PIECE // HOP]},
        extra_args=["--outputs=last_hidden_state"],  # Without the large maps of attention.
    )
    decoder = foldc.InferenceSession(folder / DECODER, state="auto", dims={"batch_size": 1})
    for start in range(0, len(samples), PIECE):
        (heard,) = encoder.run(None, {"input_features": log_mel(samples[start : start + PIECE])})
        print(tokenizer.decode(decode(decoder, heard, prompt, settings)).strip(), flush=True)


if __name__ == "__main__":
    main()
