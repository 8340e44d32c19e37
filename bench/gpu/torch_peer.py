"""PyTorch's times: eager, in a CUDA graph, and compiled."""

import copy
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Barrier, Lock

import torch
from networks import Bert, Case, FusedBert, relative_error, sample_input, skeleton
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


def forms_of(case: Case, folder: Path) -> list[tuple[nn.Module, Tensor]]:
    """The ways to run the network, each with its input. The fastest one counts."""
    model = skeleton(case.network)
    model.load_state_dict(torch.load(folder / f"{case.network}.pt"))
    x = sample_input(case.network, case.batch)
    layouts = [torch.contiguous_format]
    if any(isinstance(module, nn.BatchNorm2d) for module in model.modules()):
        model = fuse(model)  # Into their convolutions.
    if x.dim() == 4:
        layouts.append(torch.channels_last)
    if case.precision == "fp16":
        model, x = model.half(), x.half() if x.is_floating_point() else x
    if isinstance(model, Bert):
        return [(model, x), (FusedBert(model).eval(), x)]
    return [
        (copy.deepcopy(model).to(memory_format=layout), x.to(memory_format=layout))
        for layout in layouts
    ]


@dataclass(frozen=True)
class Wave:
    """Processes that prepare together, but use the card one at a time."""

    folder: Path
    turn: "Lock"
    together: Barrier

    @contextmanager
    def joined(self, case: Case) -> Iterator[None]:
        torch.set_num_threads(1)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = case.precision == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = case.precision == "tf32"
        try:
            with torch.no_grad():
                yield
            self.together.wait()  # A process that ends disturbs the others' times.
        except Exception:
            self.together.abort()  # Or the others would wait for ever.
            raise


def measure(case: Case, wave: Wave) -> Times:
    with wave.joined(case):
        forms = [(model.cuda(), x.cuda()) for model, x in forms_of(case, wave.folder)]
        # Loads cuDNN and cuBLAS, which takes seconds, before the turns begin.
        sample = torch.ones(1, 8, 8, 8, device="cuda", dtype=next(forms[0][0].parameters()).dtype)
        nn.functional.conv2d(sample, sample) @ sample[..., :1, :1]
        wave.together.wait()
        with wave.turn:
            graphed = [graphed_ms(partial(model, x)) for model, x in forms]
            eager = [median_ms(partial(model, x), 0) for model, x in forms]
            model, x = forms[graphed.index(min(graphed))]
            error = relative_error(case, model(x).float().cpu().numpy(), wave.folder)
    return {"eager_ms": min(eager), "graph_ms": min(graphed), "torch_error": error}


def measure_compiled(case: Case, wave: Wave) -> Times:
    """torch.compile, which chooses layouts itself, in a CUDA graph."""
    with wave.joined(case):
        model, x = forms_of(case, wave.folder)[-1]
        call = partial(torch.compile(model.cuda(), options={"compile_threads": 1}), x.cuda())
        call()
        wave.together.wait()
        with wave.turn:
            milliseconds = graphed_ms(call)
            error = relative_error(case, call().float().cpu().numpy(), wave.folder)
    return {"compiled_ms": milliseconds, "compiled_error": error}
