import os
import subprocess
from pathlib import Path

import pytest

import headrace
from helpers import SUPPORT


@pytest.mark.parametrize("framework", ["tensorflow", "paddle"])
def test_the_plugin_with_the_real_framework(framework, image_folder, tmp_path):
    python = os.environ.get("HEADRACE_WRITERS_PYTHON")
    if not python:
        pytest.skip(
            "HEADRACE_WRITERS_PYTHON does not name an interpreter with TensorFlow and Paddle"
        )
    (tmp_path / "headrace").symlink_to(Path(headrace.__file__).parent)
    command = [python, SUPPORT / "other_frameworks.py", framework, image_folder]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(tmp_path)})
