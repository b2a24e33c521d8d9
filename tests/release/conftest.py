import functools
import os
import shutil
from pathlib import Path

import pytest

from headrace import fn, pipeline_def

from . import data_sets, fixtures

ROOT = Path(__file__).parents[2]


@functools.cache
def _has_gpu():
    pipeline = pipeline_def(lambda: fn.random.uniform(device="gpu"), batch_size=1, device_id="auto")
    return pipeline().device_id is not None


@pytest.fixture
def gpu(monkeypatch):
    """Makes sure that there is a GPU, if only the emulated one."""
    if not _has_gpu():
        monkeypatch.setenv("HEADRACE_EMULATE_GPU", "1")


@pytest.fixture(params=["cpu", "gpu"])
def device(request, gpu):
    return request.param


@pytest.fixture(params=fixtures.releases(), ids=lambda folder: folder.name)
def release(request):
    """The folder of a release's records."""
    return request.param


@pytest.fixture(scope="session")
def data_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release data")
    data_sets.write_all(folder)
    return folder


@pytest.fixture
def in_data_folder(data_folder, monkeypatch):
    monkeypatch.chdir(data_folder)


@pytest.fixture(scope="session")
def library():
    """Today's libheadrace.so."""
    if named := os.environ.get("HEADRACE_LIBRARY"):
        return ROOT / named
    if not (built := ROOT / "build/c/libheadrace.so").exists():
        pytest.skip("libheadrace.so is not in build/c, and HEADRACE_LIBRARY does not name it")
    return built


@pytest.fixture(scope="session")
def compiler():
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
