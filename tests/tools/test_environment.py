"""The set-up on a machine without a conda client. It needs the network."""

import shutil
import sys

from harness import ROOT, run

SCRIPT_NEEDS = ("bash", "sed", "readlink", "dirname")


def test_rattler_makes_and_then_extends_an_environment(tmp_path):
    path = tmp_path / "path"
    path.mkdir()
    (path / "python3").symlink_to(sys.executable)
    for program in SCRIPT_NEEDS:
        (path / program).symlink_to(shutil.which(program))
    file, prefix = tmp_path / "environment.yml", tmp_path / "env"

    def set_up(*specs):
        file.write_text("dependencies:\n" + "".join(f"  - {spec}\n" for spec in specs))
        return run(ROOT / "tools/environment.sh", file, prefix, env={"PATH": path}).stderr

    assert "Installing" in set_up("ninja=1.13")
    assert run(prefix / "bin/ninja", "--version").stdout.startswith("1.13")
    assert set_up("ninja=1.13") == ""
    set_up("ninja=1.13", "zlib=1.3=h*")
    assert (prefix / "include/zlib.h").exists()
    assert (prefix / "bin/ninja").exists()
