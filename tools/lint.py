"""Checks or formats the given files and folders, or the whole project. Run it through ./dev."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from layers import layering_faults
from tidy import Tidy

ROOT = Path(__file__).resolve().parents[1]


def project_files(paths: list[str]) -> list[Path]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def run_on(files: list[Path], *command: str) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def generate_headers() -> None:
    """Brings the compile commands and the headers that the build writes up to date."""
    ninja = ["ninja", "--quiet", "-C", str(ROOT / "build")]
    subprocess.run([*ninja, "build.ninja"], check=True, stdout=subprocess.DEVNULL)
    listing = subprocess.check_output(
        [*ninja, "-t", "targets", "rule", "CUSTOM_COMMAND"], text=True
    )
    if headers := [target for target in listing.splitlines() if target.endswith(".pb.h")]:
        subprocess.run([*ninja, *headers], check=True)


def run_clang_tidy(cxx: list[Path]) -> bool:
    if not cxx:
        return True
    generate_headers()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foldc-lint"
    tidy = Tidy(ROOT, Path(os.environ["CONDA_PREFIX"]), cache)
    # Sources outside the build need a generated runner; the tests that make one compile them.
    sources = [file for file in cxx if file in tidy.commands]
    covered = {file for source in sources for file in tidy.included_files(source, [f"-I{ROOT}"])}
    headers = [file for file in cxx if file.suffix == ".h" and file not in covered]
    return tidy.check(sources + headers, int(os.environ.get("FOLDC_JOBS", "1")))


def check_layers() -> bool:
    sources = [file for file in project_files([]) if file.suffix in (".cc", ".h")]
    faults = layering_faults(ROOT, sources)
    for fault in faults:
        print(fault, file=sys.stderr)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true", help="rewrite instead of checking")
    parser.add_argument("paths", nargs="*")
    options = parser.parse_args()
    files = project_files(options.paths)
    if not files:
        parser.error("no file of the project matches")
    cxx = [file for file in files if file.suffix in (".cc", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    if options.format:
        results = [
            run_on(cxx, "clang-format", "-i"),
            run_on(python, "ruff", "check", "--quiet", "--fix-only"),
            run_on(python, "ruff", "format", "--quiet"),
        ]
    else:
        results = [
            run_on(cxx, "clang-format", "--dry-run", "--Werror"),
            run_on(python, "ruff", "check", "--quiet"),
            run_on(python, "ruff", "format", "--quiet", "--diff"),
            run_on([file for file in python if not file.is_relative_to(ROOT / "tests")], "mypy"),
            check_layers(),
            run_clang_tidy(cxx),
        ]
        print("lint passed" if all(results) else "lint failed; ./dev format mends the layout")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
