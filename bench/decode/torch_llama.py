"""The models of llama.py in PyTorch: fp16, with a cache of fixed size, in a CUDA graph."""

from collections.abc import Callable
from pathlib import Path

import llama
import torch
from llama import HEAD, Array
from torch import Tensor, nn
from torch.nn import functional


def _rotated(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    return x * cosines + torch.cat([-x[..., HEAD // 2 :], x[..., : HEAD // 2]], -1) * sines


def _normed(x: Tensor, gain: Tensor) -> Tensor:
    return functional.rms_norm(x, gain.shape, gain, llama.EPSILON)


class _Weights:
    def __init__(self, path: Path) -> None:
        self.arrays = llama.read_weights(path)

    def tensor(self, name: str) -> Tensor:
        return torch.from_numpy(self.arrays[name]).cuda()

    def matrix(self, name: str) -> Tensor:
        """[columns, depth] in fp16, also where the model has 4 bits."""
        stored = self.tensor(name)
        if stored.dtype != torch.uint8:
            return stored.T.half().contiguous()
        codes = torch.stack([stored & 15, stored >> 4], -1).flatten(2).half()
        return ((codes - 8) * self.tensor(f"{name}.scales")[..., None]).flatten(1).half()


class _Layer(nn.Module):
    def __init__(self, shape: llama.Shape, weights: _Weights, layer: int, context: int) -> None:
        super().__init__()
        self.split = [shape.heads, shape.kv_heads, shape.kv_heads]
        self.norm1, self.norm2 = (weights.tensor(f"{layer}.norm{i}").half() for i in (1, 2))
        self.qkv, self.out, gate, up, self.down = (
            weights.matrix(f"{layer}.{name}") for name in ("qkv", "out", "gate", "up", "down")
        )
        self.up = torch.cat([gate, up])
        self.keys, self.values = (gate.new_zeros(1, shape.kv_heads, context, HEAD) for _ in "kv")

    def forward(self, x: Tensor, at: Tensor, angles: list[Tensor], mask: Tensor) -> Tensor:
        tokens = x.shape[0]
        packed = functional.linear(_normed(x, self.norm1), self.qkv)
        q, k, v = packed.view(1, tokens, -1, HEAD).transpose(1, 2).split(self.split, 1)
        q, k = _rotated(q, *angles), _rotated(k, *angles)
        self.keys[:, :, at], self.values[:, :, at] = k, v
        attend = functional.scaled_dot_product_attention
        if tokens == 1:
            y = attend(q.view(1, self.split[1], -1, HEAD), self.keys, self.values, mask)
        else:
            y = attend(q, k, v, is_causal=True, enable_gqa=True).transpose(1, 2)
        x = x + functional.linear(y.reshape(tokens, -1), self.out)
        gate, up = functional.linear(_normed(x, self.norm2), self.up).chunk(2, -1)
        return x + functional.linear(functional.silu(gate) * up, self.down)


class Decoder(nn.Module):
    """Takes a whole prompt or one token, with their positions, and gives the last one's logits."""

    def __init__(self, shape: llama.Shape, path: Path, context: int) -> None:
        super().__init__()
        weights = _Weights(path)
        self.words, self.norm = weights.matrix("words"), weights.tensor("norm").half()
        self.tables = [weights.tensor(name).half().repeat(1, 2) for name in ("cosines", "sines")]
        self.layers = nn.ModuleList(_Layer(shape, weights, i, context) for i in range(shape.layers))
        self.context = context

    def forward(self, tokens: Tensor, at: Tensor) -> Tensor:
        x, angles = self.words[tokens], [table[at] for table in self.tables]
        is_seen = torch.arange(self.context, device=at.device) <= at[-1]
        mask = torch.where(is_seen, 0, -torch.inf).half().view(1, 1, 1, -1)
        for layer in self.layers:
            x = layer(x, at, angles, mask)
        return functional.linear(_normed(x[-1:], self.norm), self.words)


def prepare(
    shape: llama.Shape, path: Path, tokens: Array, past: int, compiles: bool
) -> tuple[Callable[[], object], Array]:
    """The call that takes the tokens after the first `past` and waits, and its logits."""
    torch.set_grad_enabled(False)
    model = Decoder(shape, path, len(tokens))
    ids, at = torch.from_numpy(tokens).cuda(), torch.arange(len(tokens)).cuda()
    if past > 0:
        model(ids[:past], at[:past])
    inputs = ids[past:].clone(), at[past:].clone()
    # This is what makes Inductor write its own matrix-vector kernels.
    options = {"coordinate_descent_tuning": past > 0}
    call = torch.compile(model, options=options, fullgraph=True) if compiles else model
    logits = call(*inputs).float().cpu().numpy()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call(*inputs)

    def replay(_kept: object = (model, inputs)) -> None:  # The graph uses their memory.
        graph.replay()
        torch.cuda.synchronize()

    return replay, logits
