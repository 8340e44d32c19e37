"""Checks that the source folders' includes run one way."""

import graphlib
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
# A top folder may include those before it.
TOP_FOLDERS = (
    "proto",
    "compiler",
    "folding_kernels",
    "passes",
    "runtime",
    "codegen",
    "driver",
    "providers",
)


def layering_faults(root: Path, files: Iterable[Path]) -> list[str]:
    """Includes of a later top folder, and a cycle between the sub-folders of any."""
    faults = []
    includes: dict[tuple[str, ...], dict[tuple[str, ...], str]] = {}
    for file in files:
        source = file.relative_to(root)
        if source.parts[0] not in TOP_FOLDERS:
            continue
        for name in INCLUDE.findall(file.read_text()):
            header = Path(name)
            if header.parts[0] not in TOP_FOLDERS:
                continue
            evidence = f"{source} includes {header}"
            own, other = source.parent.parts[:2], header.parent.parts[:2]
            leaves_runtime = own[0] == "runtime" != other[0]
            if leaves_runtime or TOP_FOLDERS.index(other[0]) > TOP_FOLDERS.index(own[0]):
                faults.append(evidence)
            elif own != other and len(own) == len(other) == 2:
                includes.setdefault(own, {})[other] = evidence
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        steps = (includes[own][other] for other, own in itertools.pairwise(cycle))
        faults.append("folders include each other: " + ", and ".join(steps))
    return faults
