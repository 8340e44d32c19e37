"""A remembered pass must never hide a finding."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import ROOT

from tidy import Tidy


@pytest.fixture
def check(tmp_path):
    def check_project(name, header):
        root = tmp_path / name
        for folder in ("build", "tests", "cmake"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for file in (".clang-tidy", "tests/precompiled.h", "cmake/precompiled.h"):
            shutil.copy(ROOT / file, root / file)
        source = root / "a.cc"
        source.write_text('#include "outer.h"\n')
        (root / "outer.h").write_text('#include "inner.h"\n')
        (root / "inner.h").write_text(header)
        command = {"file": str(source), "command": f"g++ -I{root} -std=c++17 -c {source}"}
        (root / "build/compile_commands.json").write_text(json.dumps([command]))
        return Tidy(root, Path(os.environ["CONDA_PREFIX"]), tmp_path / "passed").check([source], 1)

    return check_project


def test_a_change_in_a_nested_header_is_checked_every_time_it_fails(check):
    assert check("a", "inline int* p = nullptr;\n")
    assert not check("a", "inline int* p = 0;\n")
    assert not check("a", "inline int* p = 0;\n")


def test_checkouts_share_passes(check, capsys):
    assert check("a", "inline int* p = nullptr;\n")
    assert check("b", "inline int* p = nullptr;\n")
    assert capsys.readouterr().out.splitlines()[-1] == "clang-tidy: 0 to check, 1 passed before"
