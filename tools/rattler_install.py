"""Installs conda-forge packages without a conda client. Usage: rattler_install.py PREFIX SPEC..."""

from __future__ import annotations

import asyncio
import os
import sys

from rattler import MatchSpec, VirtualPackage, install, solve


async def install_packages(prefix: str, specs: list[str]) -> None:
    wanted = [MatchSpec(spec, strict=False) for spec in specs]
    records = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
    await install(
        records, target_prefix=prefix, execute_link_scripts=True, show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    asyncio.run(install_packages(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # rattler's threads may otherwise crash the interpreter as it shuts down.
