"""Free sizes beside pinned ones: at the typical size, and at a quarter and four times of it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import networks
import numpy as np
from foldc_program import Foldc
from tables import Row

TOLERANCE = 2e-2
# The typical shape comes first.
SHAPES: dict[str, list[tuple[int, ...]]] = {
    "resnet50": [
        (8, 3, 224, 224),
        (2, 3, 224, 224),
        (32, 3, 224, 224),
        (8, 3, 112, 112),
        (8, 3, 448, 448),
    ],
    "bert_base": [(8, 128), (2, 128), (32, 128), (8, 32), (8, 512)],
}


def arguments_of(foldc: Foldc, network: str, shape: tuple[int, ...], is_free: bool) -> list[Any]:
    x = foldc.folder / f"{network}.{'x'.join(map(str, shape))}.npy"
    if not x.exists():
        random = np.random.default_rng(0)
        is_text = network == "bert_base"
        np.save(x, random.integers(30000, size=shape) if is_text else random.random(shape, "f"))
    arguments = [foldc.folder / f"{network}.onnx", "--input", f"x={x}", "--precision", "fp16"]
    for axis, name in networks.FREE_AXES[network].items() if is_free else []:
        sizes = [each[axis] for each in SHAPES[network]]
        arguments += ["--dim", f"{name}={min(sizes)}:{sizes[0]}:{max(sizes)}"]
    return arguments


def measure(foldc: Foldc) -> Iterator[Row]:
    cases = [(network, shape) for network, shapes in SHAPES.items() for shape in shapes]
    for network in SHAPES:
        networks.export(network, [1], foldc.folder)
    runs = [arguments_of(foldc, *case, is_free) for case in cases for is_free in (False, True)]
    with ThreadPoolExecutor(len(runs)) as threads:  # Fills the cache of built kernels.
        list(threads.map(lambda arguments: foldc.bench(*arguments, "--runs", 1), runs))
    for (network, shape), pinned, free in zip(cases, runs[::2], runs[1::2], strict=True):
        pinned_ms = foldc.time(*pinned, "-o", foldc.folder)["median_ms"]
        expected = np.load(foldc.folder / "output_0.npy")
        row = foldc.time(*free, "-o", foldc.folder)
        error = np.linalg.norm(np.load(foldc.folder / "output_0.npy") - expected)
        yield row | {
            "network": network,
            "shape": shape,
            "pinned_ms": pinned_ms,
            "correct": bool(error <= TOLERANCE * np.linalg.norm(expected)),
        }
