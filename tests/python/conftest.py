import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

from headrace import _core


def _has_real_gpu():
    try:
        return not _core.describe_gpu(0)[-1]
    except RuntimeError:
        return False


REAL_GPU = _has_real_gpu()
if not REAL_GPU:
    os.environ["HEADRACE_EMULATE_GPU"] = "1"


def pytest_report_header():
    return f"GPU: {_core.describe_gpu(0)[0]}; SIMD: {_core.simd()}; {', '.join(_core.codecs())}"


def pytest_collection_finish():
    """Spares each later collection, here and in forked workers, a walk through all the imports."""
    gc.collect()
    gc.freeze()


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """Without a real GPU, "gpu" is the emulated one."""
    return request.param


@pytest.fixture(params=["cpu", "mixed"])
def decoder(request):
    return request.param


@pytest.fixture
def real_gpu():
    if not REAL_GPU:
        pytest.skip("needs a real GPU")


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("HEADRACE_TEST_DATA")
    if not folder:
        pytest.skip("HEADRACE_TEST_DATA does not name a folder with photos/ and images/")
    return Path(folder)


@pytest.fixture(scope="session")
def dali_python():
    python = os.environ.get("HEADRACE_DALI_PYTHON")
    if not python:
        pytest.skip("HEADRACE_DALI_PYTHON does not name an interpreter that has DALI 2.4")
    return python


@pytest.fixture(scope="session")
def old_dali_python():
    python = os.environ.get("HEADRACE_OLD_DALI_PYTHON")
    if not python:
        pytest.skip("HEADRACE_OLD_DALI_PYTHON does not name an interpreter that has DALI 1.53")
    return python


@pytest.fixture(scope="session")
def image_folder(tmp_path_factory):
    """24 JPEGs of different sizes and samplings, in 3 classes."""
    from helpers import encode, picture

    root = tmp_path_factory.mktemp("classes")
    for index in range(24):
        path = root / f"class{index // 8}" / f"{index:02}.jpg"
        path.parent.mkdir(exist_ok=True)
        pixels = picture(90 + 7 * index, 260 - 5 * index, seed=index)
        path.write_bytes(encode(pixels, subsampling=index % 3, optimize=True))
    return root


@pytest.fixture
def python(tmp_path):
    """Runs the interpreter in a fresh folder. `env` adds to the environment, or None removes."""

    def run(*arguments, env=None, status=0):
        merged = {**os.environ, **(env or {})}
        process = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env={name: value for name, value in merged.items() if value is not None},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process

    return run
