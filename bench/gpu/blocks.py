"""Parts of networks whose work is unlike an image classifier's. They run at batch 1, in fp16."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Block:
    make: Callable[[], nn.Module]
    input_shape: tuple[int, ...]  # Without the batch.


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.LSTM(256, 256, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)[0]


def group_norms() -> nn.Module:
    def layer() -> nn.Module:
        return nn.Sequential(nn.GroupNorm(32, 128), nn.SiLU(), nn.Conv2d(128, 128, 3, padding=1))

    return nn.Sequential(*(layer() for _ in range(4)))


def instance_norms() -> nn.Module:
    def layer() -> nn.Module:
        return nn.Sequential(nn.Conv3d(32, 32, 3, padding=1), nn.InstanceNorm3d(32, affine=True))

    return nn.Sequential(*(layer() for _ in range(3)))


BLOCKS = {
    "lstm": Block(Lstm, (200, 256)),
    "group_norms": Block(group_norms, (128, 256, 256)),
    "instance_norms": Block(instance_norms, (32, 64, 64, 64)),
}
