"""Concat and im2col beside torch.cat and F.unfold."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from foldc_program import Foldc
from torch import Tensor, nn
from torch_peer import graphed_ms


class Call(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


def concat(axis: int, *parts: Tensor) -> Tensor:
    return torch.cat(parts, axis)


def cases() -> Iterator[tuple[str, Callable[..., Tensor], list[list[int]]]]:
    part = [32, 256, 112, 112]
    for axis in range(4):
        yield f"concat, axis {axis}", partial(concat, axis), [part, part]
    yield "concat, ragged", partial(concat, 3), [[*part[:3], width] for width in (37, 75, 3)]
    for kernel, pad, stride in [(3, 1, 1), (3, 0, 1), (7, 3, 2)]:
        unfold = partial(nn.functional.unfold, kernel_size=kernel, padding=pad, stride=stride)
        yield f"im2col {kernel}x{kernel}, pad {pad}, stride {stride}", unfold, [[32, 64, 112, 112]]


def measure(foldc: Foldc) -> Iterator[dict[str, Any]]:
    files: dict[tuple[int, ...], Tensor] = {}
    for name, function, shapes in cases():
        inputs, flags = [], []
        for index, shape in enumerate(shapes):
            key = (index, *shape)
            path = foldc.folder / f"part{'_'.join(map(str, key))}.npy"
            if key not in files:
                files[key] = torch.randn(shape, device="cuda")
                np.save(path, files[key].cpu().numpy())
            inputs.append(files[key])
            flags += ["--input", f"x{index}={path}"]
        model = foldc.folder / "mover.onnx"
        names = [f"x{index}" for index in range(len(inputs))]
        torch.onnx.export(Call(function), tuple(inputs), model, dynamo=False, input_names=names)
        ours = foldc.bench(model, *flags, "--ceilings", "--seconds", 0.1, "-o", foldc.folder)
        expected = function(*inputs)
        result = torch.from_numpy(np.load(foldc.folder / "output_0.npy")).cuda()
        gigabytes = (expected.nbytes + sum(x.nbytes for x in inputs)) / 1e9
        yield (
            {
                "operation": name,
                "correct": torch.equal(result, expected),
                "launches": ours["launches"],
                "foldc_gb_per_s": gigabytes / ours["median_ms"] * 1e3,
                "torch_gb_per_s": gigabytes / graphed_ms(partial(function, *inputs)) * 1e3,
                "copy_gb_per_s": ours["copy_gb_per_s"],
            }
        )
