"""Runs each page's sh and python blocks in order, in a scratch folder that looks like a checkout.

A line `<!-- not run: REASON -->` above a block exempts it; its syntax is still checked.
"""

import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from harness import FOLDC, ROOT, run, write_model
from packages import ENVIRONMENT, IN_TURN, make_python

PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MODEL = """
g (float[batch,3,height,width] input) => (float[batch,2] output)
  <float[2,3,1,1] w = {1, 2, 3, 4, 5, 6}, float[2] one = {1, 1}, float[2] mean = {1, 2}>
{
  conv = Conv(input, w)
  normal = BatchNormalization(conv, one, one, mean, one)
  relu = Relu(normal)
  pooled = GlobalAveragePool(relu)
  output = Flatten(pooled)
}"""


def name_of(page):
    return str(page.relative_to(ROOT))


each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def lay_out_checkout(folder):
    folder.mkdir()
    for name in ("bench", "build", "examples", "tests", "tools"):
        (folder / name).symlink_to(ROOT / name)
    (folder / ".env").symlink_to(ENVIRONMENT)
    # `./dev test` is what runs this test, and `exec` must stay in the scratch folder.
    (folder / "dev").write_text(
        '#!/bin/sh\ncase "$*" in test) exit 0 ;; exec\\ *) shift; exec "$@" ;; esac\n'
        f'HOME={shlex.quote(str(Path.home()))} exec {shlex.quote(str(ROOT / "dev"))} "$@"\n'
    )
    (folder / "dev").chmod(0o755)
    write_model(folder / "model.onnx", MODEL)
    np.save(folder / "input.npy", np.random.default_rng(0).random((1, 3, 224, 224), np.float32))


def commands_of(page):
    script = []
    for exempt, language, code in BLOCK.findall(page.read_text()):
        command = f"python -c {shlex.quote(code)}" if language == "python" else code
        if language in ("sh", "python") and not exempt:
            script.append(command)
    return script


@each_page
def test_blocks_are_well_formed(page):
    for _, language, code in BLOCK.findall(page.read_text()):
        assert language in ("sh", "python", "text", "cpp", "c", "cmake", "json"), code
        if language == "sh":
            run("bash", "-n", "-c", code)


@IN_TURN
@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=name_of)
def test_commands_run(page, tmp_path):
    script = commands_of(page)
    checkout = tmp_path / "foldc"
    lay_out_checkout(checkout)
    variables = {
        "HOME": tmp_path,
        "PATH": f"{make_python(tmp_path / 'python')}:{FOLDC.parent}:{os.environ['PATH']}",
        "PYTHONPATH": ROOT / "python",
        "FOLDC_PROGRAM": FOLDC,
    }
    run("bash", "-euxo", "pipefail", "-c", "\n".join(script), cwd=checkout, env=variables)


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
