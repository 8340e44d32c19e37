"""Times foldc beside PyTorch on one NVIDIA card, checks foldc's results, and prints ratios.

Needs torch with CUDA, torchvision, transformers and onnx. Run it as `python bench/gpu`.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import downloaded
import free_sizes
import movers
import networks
import numpy as np
import quantized
import tables
import torch
import torch_peer
from blocks import BLOCKS
from foldc_program import Foldc, time_in_turn
from networks import Case

TOLERANCE = {"fp32": 1e-4, "tf32": 2e-2, "fp16": 2e-2}
WORKERS = os.cpu_count() or 1
SPAWN = multiprocessing.get_context("spawn")
START = time.monotonic()
Update = tuple[Case, tables.Row]


def parse_arguments() -> argparse.Namespace:
    everything = [*networks.CONVOLUTIONAL, *networks.OTHERS, *BLOCKS]
    parser = argparse.ArgumentParser(prog="bench/gpu", description=__doc__)
    add = parser.add_argument
    add("--foldc", type=Path, default=Path("build/bin/foldc"))
    add("--baseline", type=Path, metavar="FOLDC", help="time this other foldc as a peer")
    add("--processes", type=int, default=3, help="take the median of so many")
    add("--quick", action="store_true", help="one process above batch 1, where the host is idle")
    add("--networks", nargs="*", choices=everything, default=everything)
    add("--batches", nargs="+", type=int, default=[1, 32])
    add("--precisions", nargs="+", choices=list(TOLERANCE), default=list(TOLERANCE))
    add("--models", type=Path, metavar="DIR", help="add those that DIR/models.json lists")
    add("--free-sizes", action="store_true", help="add free sizes beside pinned ones")
    add("--int8", action="store_true", help="add resnet50 in int8 beside fp16")
    add("--no-movers", action="store_true", help="leave out concat and im2col")
    add("--no-peer", action="store_true", help="time the networks in foldc alone")
    add("--compile", nargs="*", default=[], metavar="PRECISION", help="add torch.compile for these")
    add("--tune", type=int, default=0, metavar="ROUNDS", help="run foldc tune first")
    add("--profile", action="store_true", help="put each kernel's time in the JSON")
    add("--work", type=Path, help="keep the models here, and reuse them")
    add("--json", type=Path, help="write every figure here")
    return parser.parse_args()


def model_arguments(case: Case, folder: Path) -> list[Any]:
    x = folder / f"{case.network}.{case.batch}.x.npy"
    return [folder / f"{case.network}.onnx", "--input", f"x={x}", "--precision", case.precision]


def prepare(foldc: Foldc, rounds: int, case: Case) -> None:
    """Fills the cache of built kernels, so that the timed runs, one at a time, start quickly."""
    arguments = model_arguments(case, foldc.folder)
    foldc.bench(*arguments, "--runs", 1)
    if rounds > 0:
        tuning = foldc.folder / f"{case}.tuning.json"
        foldc.run("tune", *arguments, "--rounds", rounds, "-o", tuning)
        foldc.bench(*arguments, "--runs", 1, "--tuning", tuning)


def time_foldc(
    foldc: Foldc, baseline: Foldc | None, case: Case, options: argparse.Namespace
) -> tables.Row:
    arguments = model_arguments(case, foldc.folder)
    row: tables.Row = {"network": case.network, "batch": case.batch}
    if options.quick and case.batch > 1:
        foldc, baseline = replace(foldc, processes=1), baseline and replace(baseline, processes=1)
    untuned = list(arguments)
    if options.tune > 0:
        row["untuned_ms"] = foldc.time(*arguments)["median_ms"]
        arguments += ["--tuning", foldc.folder / f"{case}.tuning.json"]
    timed = [*arguments, "-o", foldc.folder, *["--profile"] * options.profile]
    if baseline:
        old, new = time_in_turn([(baseline, untuned), (foldc, timed)])
        row |= new | {"baseline_ms": old["median_ms"]}
    else:
        row |= foldc.time(*timed)
    error = networks.relative_error(case, np.load(foldc.folder / "output_0.npy"), foldc.folder)
    return row | {"error": error, "correct": error <= TOLERANCE[case.precision]}


def time_peer(
    measure: Callable[[Case, torch_peer.Wave], torch_peer.Times], cases: list[Case], folder: Path
) -> Iterator[Update]:
    """Each case in a process of its own, a wave of them at a time."""
    for first in range(0, len(cases), WORKERS):
        chosen = cases[first : first + WORKERS]
        with SPAWN.Manager() as manager, ProcessPoolExecutor(len(chosen), SPAWN) as pool:
            wave = torch_peer.Wave(folder, manager.Lock(), manager.Barrier(len(chosen)))
            jobs = [pool.submit(measure, case, wave) for case in chosen]
            yield from zip(chosen, (job.result() for job in jobs), strict=True)


def time_networks(
    foldc: Foldc, baseline: Foldc | None, options: argparse.Namespace
) -> Iterator[Update]:
    cases = [
        Case(network, batch, precision)
        for precision in options.precisions
        for batch in options.batches
        for network in options.networks
        if network in networks.CONVOLUTIONAL or precision == "fp16"
        if network not in BLOCKS or batch == 1
    ]
    with ProcessPoolExecutor(WORKERS, SPAWN) as pool, ThreadPoolExecutor(WORKERS) as threads:
        exports = {
            network: pool.submit(
                networks.export,
                network,
                [1] if network in BLOCKS else options.batches,
                foldc.folder,
            )
            for network in options.networks
        }

        def export_then_prepare(case: Case) -> None:
            exports[case.network].result()
            prepare(foldc, options.tune, case)
            if baseline:
                prepare(baseline, 0, case)

        list(threads.map(export_then_prepare, cases))
    for case in cases:
        yield case, time_foldc(foldc, baseline, case, options)
    # torch.compile leaves an LSTM to cuDNN, so the blocks' peer is always PyTorch in a graph.
    graphed = [case for case in cases if case.network in BLOCKS or not options.no_peer]
    yield from time_peer(torch_peer.measure, graphed, foldc.folder)
    compiled = [c for c in cases if c.precision in options.compile and c.network not in BLOCKS]
    yield from time_peer(torch_peer.measure_compiled, compiled, foldc.folder)


def main() -> int:
    options = parse_arguments()
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    rows: dict[Case, tables.Row] = {}
    moves: list[tables.Row] = []
    models: list[tables.Row] = []
    sizes: list[tables.Row] = []

    def record(what: object) -> None:
        print(f"[{time.monotonic() - START:4.0f} s] {what}", file=sys.stderr, flush=True)
        if options.json:
            figures = {"networks": [*rows.values()], "movers": moves, "models": models}
            options.json.write_text(json.dumps(figures | {"free_sizes": sizes}))

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.work or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        foldc = Foldc(options.foldc.resolve(), folder, options.processes)
        baseline = options.baseline and Foldc(options.baseline.resolve(), folder, options.processes)
        for case, figures in time_networks(foldc, baseline, options):
            rows.setdefault(case, {}).update(figures)
            record(case)
        for row in [] if options.no_movers else movers.measure(foldc):
            moves.append(row)
            record(row["operation"])
        for row in downloaded.measure(foldc, baseline, options.models) if options.models else []:
            models.append(row)
            record(row["network"])
        for row in quantized.measure(foldc) if options.int8 else []:
            models.append(row)
            record(row["network"])
        for row in free_sizes.measure(foldc) if options.free_sizes else []:
            sizes.append(row)
            record(row["network"])
    cudnn = torch.backends.cudnn.version()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {cudnn}\n")
    for table, listed in (
        (tables.networks_table, [*rows.values()]),
        (tables.means_table, [*rows.values()]),
        (tables.movers_table, moves),
        (tables.networks_table, models),
        (tables.free_sizes_table, sizes),
    ):
        if listed:
            print(table(listed))
    return 0 if all(row["correct"] for row in [*rows.values(), *moves, *models, *sizes]) else 1


if __name__ == "__main__":
    sys.exit(main())
