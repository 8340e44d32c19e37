"""PyTorch's times: eager, in a CUDA graph, and compiled."""

import copy
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Barrier, Lock

import torch
from networks import CONVOLUTIONAL, Case, relative_error, sample_input, skeleton
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

Times = dict[str, float]


def median_ms(call: Callable[[], object], seconds: float = 0.15) -> float:
    """One call and the wait for it, by the wall clock, as `foldc bench` takes it."""
    times: list[float] = []
    while len(times) < 12 or sum(times[2:]) < seconds:
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[2:])


def graphed_ms(call: Callable[[], object]) -> float:
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    return median_ms(graph.replay)


def in_each_layout(case: Case, folder: Path) -> list[tuple[nn.Module, Tensor]]:
    model = skeleton(case.network)
    model.load_state_dict(torch.load(folder / f"{case.network}.pt"))
    x = sample_input(case.network, case.batch)
    layouts = [torch.contiguous_format]
    if case.network in CONVOLUTIONAL:
        model = fuse(model)  # Batch norms into their convolutions.
        layouts.append(torch.channels_last)
    if case.precision == "fp16":
        model, x = model.half(), x.half() if x.is_floating_point() else x
    return [
        (copy.deepcopy(model).to(memory_format=layout), x.to(memory_format=layout))
        for layout in layouts
    ]


def measure(case: Case, folder: Path, compiles: bool, turn: "Lock", together: Barrier) -> Times:
    """Several of these run at once. They prepare together, but use the card one at a time."""
    try:
        with torch.no_grad():
            return take_turns(case, folder, compiles, turn, together)
    except Exception:
        together.abort()  # Or the others would wait for ever.
        raise


def take_turns(case: Case, folder: Path, compiles: bool, turn: "Lock", together: Barrier) -> Times:
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = case.precision == "tf32"
    torch.backends.cuda.matmul.allow_tf32 = case.precision == "tf32"
    candidates = [(model.cuda(), x.cuda()) for model, x in in_each_layout(case, folder)]
    # Loads cuDNN and cuBLAS, which takes seconds, before the turns begin.
    sample = torch.ones(1, 8, 8, 8, device="cuda", dtype=next(candidates[0][0].parameters()).dtype)
    nn.functional.conv2d(sample, sample) @ sample[..., :1, :1]
    together.wait()
    with turn:
        graphed = [graphed_ms(partial(model, x)) for model, x in candidates]
        eager = [median_ms(partial(model, x), 0) for model, x in candidates]
        model, x = candidates[graphed.index(min(graphed))]
        error = relative_error(case, model(x).float().cpu().numpy(), folder)
    times = {"eager_ms": min(eager), "graph_ms": min(graphed), "torch_error": error}
    together.wait()
    if compiles:
        compiled = torch.compile(model, options={"compile_threads": 1})
        compiled(x)
        together.wait()
        with turn:
            times["compiled_ms"] = graphed_ms(lambda: compiled(x))
    return times
