"""Builds each target's kernels with its family's compiler, and prints what that makes of them.

Exits with 1 if a kernel does not build, if its work-group is refused, or if a GEMM or attention
kernel spills. Each distinct kernel is built once, and remembered in build/devices/.
"""

import argparse
import hashlib
import importlib
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from families import COMPILERS, DEVICES, ROOT, Built

sys.path += [str(ROOT / "bench/simplify"), str(ROOT / "tests/e2e")]
corpus, harness = map(importlib.import_module, ("corpus", "harness"))

PRODUCTS = ("gemm", "gemv", "attention")
KERNELS_IN_A_PROGRAM = 8
Results = dict[str, Built | None]


@dataclass(frozen=True)
class Kernel:
    path: Path
    options: str
    group_size: int
    prelude: str
    text: str  # Without its name.

    @property
    def is_product(self) -> bool:
        return self.path.name.startswith(PRODUCTS)

    @property
    def digest(self) -> str:
        return (
            "k"
            + hashlib.sha256((self.options + self.prelude + self.text).encode()).hexdigest()[:20]
        )


def read_kernel(path: Path) -> Kernel:
    options, size, source = path.read_text().split("\n", 2)
    prelude, text = re.split(r"#define KERNEL\(x\) \w+##x\n", source)
    return Kernel(path, options.partition(":")[2], int(size.partition(":")[2]), prelude, text)


def write_kernels(entry: Any, targets: list[str], flags: list[str], folder: Path) -> bool:
    flags = [*flags, *harness.shape_flags(entry.shapes), f"--target={','.join(targets)}"]
    flags += [f"--input-value={k}={v}" for k, v in entry.values.items() if isinstance(v, int)]
    flags += [f"--dump-kernels={folder}", f"--output={folder / 'model.foldc'}"]
    done = subprocess.run(
        [harness.FOLDC, "compile", entry.path, *flags], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        print(f"{entry.name} is left out: {done.stderr.strip()}", file=sys.stderr)
    return done.returncode == 0


def build_together(target: str, kernels: list[Kernel], folder: Path) -> Results:
    source = folder / "program.cl"
    texts = (f"#define KERNEL(x) {kernel.digest}_##x\n{kernel.text}" for kernel in kernels)
    source.write_text(kernels[0].prelude + "".join(texts))
    built = COMPILERS[target].build(source, ["-w", *kernels[0].options.split()])
    if built or len(kernels) == 1:
        return {kernel.digest: built.get(f"{kernel.digest}_entry") for kernel in kernels}
    return {
        kernel.digest: build_together(target, [kernel], folder)[kernel.digest] for kernel in kernels
    }


def build_all(target: str, kernels: list[Kernel], folder: Path) -> Results:
    cache = DEVICES / f"built_for_{target}.json"
    known = json.loads(cache.read_text()) if cache.exists() else {}
    results: Results = {digest: Built(*row) for digest, row in known.items() if row}
    alike: dict[tuple[bool, str, str], dict[str, Kernel]] = {}
    for kernel in kernels:
        if kernel.digest not in results:
            key = (not kernel.is_product, kernel.options, kernel.prelude)
            alike.setdefault(key, {})[kernel.digest] = kernel
    left = sum(map(len, alike.values()))
    for key in sorted(alike):
        waiting = list(alike[key].values())
        for first in range(0, len(waiting), KERNELS_IN_A_PROGRAM):
            print(f"{target}: {left} kernels to go", file=sys.stderr, flush=True)
            batch = waiting[first : first + KERNELS_IN_A_PROGRAM]
            results |= build_together(target, batch, folder)
            cache.write_text(json.dumps(results))
            left -= len(batch)
    return results


def row_of(kernels: list[Kernel], results: Results) -> tuple[list[int], list[str]]:
    """The table's columns, and a line for each fault."""
    failed = [kernel for kernel in kernels if results[kernel.digest] is None]
    built = [(kernel, facts) for kernel in kernels if (facts := results[kernel.digest])]
    refused = [kernel for kernel, facts in built if kernel.group_size > facts.most_items]
    spills = {kernel: facts.spilled for kernel, facts in built if facts.spilled}
    products = [kernel for kernel in spills if kernel.is_product]
    faults = [f"{kernel.path} does not build" for kernel in failed]
    faults += [f"{kernel.path} is refused its work-group" for kernel in refused]
    faults += [f"{kernel.path} spills {spills[kernel]} bytes" for kernel in products]
    counts = [len(kernels), sum(kernel.is_product for kernel in kernels), len(failed), len(refused)]
    return [*counts, len(products), len(spills) - len(products)], faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names from the corpus (default: all)")
    parser.add_argument("--targets", nargs="+", choices=COMPILERS, default=list(COMPILERS))
    parser.add_argument("--flags", default="", help="for foldc compile, such as --precision=fp16")
    parser.add_argument("--products", action="store_true", help="only GEMM and attention kernels")
    parser.add_argument("--keep", type=Path, help="a new folder that keeps the kernels' sources")
    options = parser.parse_args()
    DEVICES.mkdir(parents=True, exist_ok=True)
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        models = [
            entry.name
            for entry in corpus.entries(options.models)
            if write_kernels(entry, options.targets, options.flags.split(), folder / entry.name)
        ]
        for target in options.targets:
            kernels = {
                model: [
                    kernel
                    for kernel in map(read_kernel, sorted((folder / model / target).glob("*.cl")))
                    if kernel.is_product or not options.products
                ]
                for model in models
            }
            every = [kernel for own in kernels.values() for kernel in own]
            results = build_all(target, every, Path(scratch))
            print(f"\n{target}, built by {COMPILERS[target].name}\n")
            print(
                "| Model | Kernels | Products | Failed | Refused | Products that spill |"
                " Others that spill |"
            )
            print("|---|---|---|---|---|---|---|")
            for name, own in (kernels | {"all": every}).items():
                print("|", " | ".join(map(str, [name, *row_of(own, results)[0]])), "|", flush=True)
            faults += row_of(every, results)[1]
    print("", *faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
