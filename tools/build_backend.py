"""The hook through which pip builds the wheel. ./dev brings its own compiler and libraries."""

import os
import shutil
import subprocess
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's isolation would hide the environment's own Python packages.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    output = subprocess.check_output(["./dev", "wheel"], env=variables, text=True)
    wheel = Path(output.splitlines()[-1])
    shutil.copy(wheel, wheel_directory)
    return wheel.name
