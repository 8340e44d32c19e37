"""Times a decoded token and a prompt in foldc beside a peer, and compares their logits.

PyTorch runs fp16 in a CUDA graph, on inputs and logits that stay on the card. foldc's time is a
whole call from Python, with those copies. ONNX Runtime runs on the CPU.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier, Lock

import decoders
import llama
import numpy as np
from decoders import Job
from llama import Array

SPAWN = multiprocessing.get_context("spawn")
ROUNDS = 3
TOLERANCE = {"fp32": 1e-4, "fp16": 2e-2}
# ONNX Runtime rounds the inputs of a 4-bit product to 8 bits, and foldc does not.
TOLERANCE_BESIDE_ROUNDED_INPUTS = 0.1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--peer", choices=list(decoders.PEERS), default="torch.compile")
    add("--shapes", nargs="*", choices=list(llama.SHAPES), default=["135M", "1.2B"])
    add("--forms", nargs="+", choices=list(llama.FORMS), default=["fp16", "int4-fp16"])
    add("--models", nargs="+", type=Path, default=[], metavar="FILE", help="add these, in fp32")
    add("--context", type=int, default=256, help="the tokens up to a decoded one; 0 for none")
    add("--prompt", type=int, default=512, help="the tokens of a prompt; 0 for none")
    add("--one-thread", action="store_true", help="on a CPU: take the CPU time of one thread")
    add("--seconds", type=float, default=0.2, help=f"of calls in each of {ROUNDS} rounds")
    add("--work", type=Path, help="keep the models here, and reuse them")
    return parser.parse_args()


def measure(
    engine: Callable[[Job], decoders.Prepared],
    job: Job,
    seconds: float,
    turn: "Lock",
    together: Barrier,
) -> tuple[float, Array]:
    """The median milliseconds. Processes prepare together, and then take turns."""
    clock = time.process_time if job.threads == 1 else time.perf_counter
    times = []
    try:
        call, logits = engine(job)
        for _ in range(ROUNDS):
            together.wait()
            with turn:
                call()
                end = clock() + seconds
                while (start := clock()) < end:
                    call()
                    times.append(clock() - start)
        together.wait()  # A process that ends disturbs the others' times.
    except Exception:
        together.abort()  # Or the others would wait for ever.
        raise
    return 1e3 * statistics.median(times), logits.astype(np.float64).ravel()


def list_jobs(options: argparse.Namespace, folder: Path) -> list[Job]:
    names = [(shape, form) for shape in options.shapes for form in options.forms]
    with ProcessPoolExecutor(mp_context=SPAWN) as pool:
        paths = [
            pool.submit(llama.write, llama.SHAPES[shape], form, folder / f"{shape}-{form}")
            for shape, form in names
        ]
    models: list[tuple[str, Path, llama.Shape | None, str]] = [
        (f"{shape} {form}", path.result(), llama.SHAPES[shape], "fp16" if "16" in form else "fp32")
        for (shape, form), path in zip(names, paths, strict=True)
    ]
    models += [(str(path), path, None, "fp32") for path in options.models]
    calls = [("token", options.context, options.context - 1), ("prompt", options.prompt, 0)]
    return [
        Job(f"{name}, {call}", path, shape, precision, tokens, past, int(options.one_thread))
        for name, path, shape, precision in models
        for call, tokens, past in calls
        if tokens > 0
    ]


def tolerance_of(job: Job, peer: str) -> float:
    is_rounded = peer == "onnxruntime" and job.uses("MatMulNBits")
    return TOLERANCE_BESIDE_ROUNDED_INPUTS if is_rounded else TOLERANCE[job.precision]


def main() -> int:
    options = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch, SPAWN.Manager() as manager:
        jobs = list_jobs(options, options.work or Path(scratch))
        both = (decoders.foldc_session, decoders.PEERS[options.peer])
        shared = options.seconds, manager.Lock(), manager.Barrier(2 * len(jobs))
        with ProcessPoolExecutor(2 * len(jobs), SPAWN) as pool:
            runs = [[pool.submit(measure, engine, job, *shared) for engine in both] for job in jobs]
        if faults := {repr(run.exception()) for pair in runs for run in pair if run.exception()}:
            sys.exit("\n".join(faults))
        print(f"\n| Case | foldc, ms | {options.peer}, ms | Ratio | Error |\n|---|---|---|---|---|")
        all_match = True
        for job, pair in zip(jobs, runs, strict=True):
            (own_ms, own), (peer_ms, expected) = (run.result() for run in pair)
            error = np.linalg.norm(own - expected) / np.linalg.norm(expected)
            matches = bool(error <= tolerance_of(job, options.peer))
            all_match &= matches
            figures = f"{own_ms:.3f} | {peer_ms:.3f} | {peer_ms / own_ms:.2f} | {error:.1e}"
            print(f"| {job.name} | {figures}{'' if matches else ' WRONG'} |")
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
