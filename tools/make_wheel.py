"""Packs python/foldc and the installed program into a wheel in build/, and prints its path."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[1]
# The environment's sysroot sets the oldest glibc that the program runs on.
TAG = f"py3-none-manylinux_2_28_{platform.machine()}"


def write_metadata(folder: Path, version: str) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        *(f"License-File: {path.name}" for path in sorted((folder / "licenses").iterdir())),
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {dependency}" for dependency in project["dependencies"]),
        "Description-Content-Type: text/markdown",
    ]
    readme = (ROOT / project["readme"]).read_text()
    (folder / "METADATA").write_text("\n".join([*fields, "", readme]))
    (folder / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: foldc\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    )
    scripts = "".join(f"{name} = {entry}\n" for name, entry in project["scripts"].items())
    (folder / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")


def main() -> None:
    stage = ROOT / "build/wheel"
    shutil.rmtree(stage, ignore_errors=True)
    shutil.copytree(
        ROOT / "python/foldc", stage / "foldc", ignore=shutil.ignore_patterns("*cache*")
    )
    native = stage / "foldc/_native"
    install = ["cmake", "--install", "build", "--strip", "--component=program", "--prefix", native]
    subprocess.run([str(word) for word in install], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    version = subprocess.check_output([native / "bin/foldc", "--version"], text=True).split()[1]
    metadata = stage / f"foldc-{version}.dist-info"
    shutil.move(native / "share/doc/foldc", metadata / "licenses")
    write_metadata(metadata, version)
    pack = [sys.executable, "-m", "wheel", "pack", str(stage), "--dest-dir", str(ROOT / "build")]
    subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    print(f"build/foldc-{version}-{TAG}.whl")


if __name__ == "__main__":
    main()
