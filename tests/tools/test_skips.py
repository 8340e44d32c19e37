import shutil
import sys

import pytest
from harness import ROOT, run


@pytest.mark.parametrize(
    "test",
    ["def test_it(): pytest.skip('no')", "pytest.importorskip('absent')\ndef test_it(): pass"],
)
def test_a_skip_fails_only_in_ci(tmp_path, test):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_skip.py").write_text(f"import pytest\n{test}")
    (tmp_path / "test_other.py").write_text("def test_it(): pass")
    run(sys.executable, "-m", "pytest", cwd=tmp_path, env={"CI": ""})
    done = run(sys.executable, "-m", "pytest", cwd=tmp_path, env={"CI": "true"}, status=None)
    assert done.returncode != 0
    assert "in CI no test may be skipped" in done.stdout
