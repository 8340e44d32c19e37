"""Copies the environment's libraries that a program needs, and their notices, into an install.

Usage: bundle.py PROGRAM INSTALL_PREFIX, with the Python of the environment.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ENVIRONMENT = Path(sys.prefix).resolve()
COMPILED_IN = ("cli11", "eigen", "onnxruntime-cpp", "opencl-headers")
LAYOUT_NOTICE = Path(__file__).resolve().parents[1] / "driver/report/page/dagre_notice.txt"


def needed_libraries(program: Path) -> dict[str, Path]:
    """The real file for each name that the loader looks for."""
    listing = subprocess.check_output(["ldd", program], text=True)
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/.*) \(", listing)}
    return {
        name: path
        for name, path in found.items()
        if path.is_relative_to(ENVIRONMENT) and not name.startswith("libOpenCL")
    }


def notice(package: dict[str, Any]) -> str:
    """Licence texts are among a package's files, or stay in the client's package cache."""
    texts = [ENVIRONMENT / name for name in package["files"] if name.startswith("share/licenses/")]
    texts += sorted(Path(package["extracted_package_dir"], "info/licenses").rglob("*"))
    texts = [text for text in texts if text.is_file()]
    if not texts:
        print(f"warning: no licence text for {package['name']}; reinstall it", file=sys.stderr)
    title = f"{package['name']} {package['version']} ({package['license']}), from conda-forge"
    return "\n\n".join([title, *(text.read_text(errors="replace") for text in texts)])


def notices(libraries: list[Path]) -> str:
    files = {str(library.relative_to(ENVIRONMENT)) for library in libraries}
    records = sorted((ENVIRONMENT / "conda-meta").glob("*.json"))
    packages = (json.loads(record.read_text()) for record in records)
    used = (p for p in packages if p["name"] in COMPILED_IN or files.intersection(p["files"]))
    parts = ["foldc carries the following software.", *map(notice, used), LAYOUT_NOTICE.read_text()]
    return f"\n\n{'=' * 79}\n".join(parts)


def bundle(program: Path, prefix: Path) -> None:
    libraries = needed_libraries(program)
    (prefix / "lib/foldc").mkdir(parents=True, exist_ok=True)
    (strip,) = ENVIRONMENT.glob("bin/*-conda-*-strip")
    for name, path in libraries.items():
        subprocess.run([strip, path, "-o", prefix / "lib/foldc" / name], check=True)
    text = notices(list(libraries.values()))
    (prefix / "share/doc/foldc/THIRD_PARTY_NOTICES").write_text(text)


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), Path(sys.argv[2]))
