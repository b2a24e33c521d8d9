"""What a user is told of a GPU that is there but cannot be used. The driver is a mock."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import SUPPORT

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs a build with CUDA")

NO_DEVICE, NO_BINARY, NEWER_PTX, BAD_IMAGE, MISMATCH = 100, 209, 222, 200, 803
FAULTS = {
    "old driver": ({"VERSION": 11040}, r"runs CUDA 11\.4, .* needs CUDA 1\d\.0 \(driver 5\d\d\)"),
    "old GPU": (
        {"CAPABILITY": 70, "LOAD_RESULT": NO_BINARY},
        r"the Mock GPU has compute capability 7\.0, and Headrace needs 7\.5",
    ),
    "new PTX": ({"LOAD_RESULT": NEWER_PTX}, r"driver is too old: .* needs CUDA 1\d\.\d"),
    "broken driver": ({"INIT_RESULT": MISMATCH}, "CUDA cannot start: the mock driver says no"),
    "other": ({}, "CUDA cannot load Headrace's kernels: the mock driver says no"),
}
SCRIPT = """
import sys, warnings
from headrace import fn, pipeline_def, types

@pipeline_def(batch_size=2, device_id=eval(sys.argv[1]), debug=eval(sys.argv[2]))
def doubled():
    return fn.cast(fn.random.coin_flip(probability=1.0).gpu(), dtype=types.FLOAT) * 2

warnings.simplefilter("always")
pipeline = doubled()
for _ in range(3):
    (batch,) = pipeline.run()
print(type(batch).__name__, batch.as_array().tolist())
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Gives the environment of a process whose driver has these settings."""
    folder, source = tmp_path_factory.mktemp("driver"), SUPPORT / "mock_driver.c"
    header = Path(shutil.which("nvcc")).resolve().parents[1] / "include/cuda.h"
    declared = set(re.findall(r"CUDAAPI (cu\w+)\(", header.read_text()))
    renamed = set(re.findall(r"#define cu\w+ +(cu\w+)", header.read_text()))
    others = (declared | renamed) - set(re.findall(r"int (cu\w+)\(", source.read_text()))
    aliases = [f"-Wl,--defsym={name}=succeed" for name in others]
    command = ["cc", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1", *aliases]
    subprocess.run(command, check=True)

    def environment(**settings):
        settings = {"VERSION": 99000, "CAPABILITY": 90, "LOAD_RESULT": BAD_IMAGE} | settings
        mocked = {f"MOCK_{name}": str(value) for name, value in settings.items()}
        return mocked | {"LD_LIBRARY_PATH": str(folder), "HEADRACE_EMULATE_GPU": None}

    return environment


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("fault", FAULTS)
def test_auto_warns_once_and_runs_on_the_cpu(python, machine, fault, debug):
    settings, cause = FAULTS[fault]
    process = python("-c", SCRIPT, "'auto'", debug, env=machine(**settings))
    assert process.stdout == "TensorListCPU [2.0, 2.0]\n"
    assert len(re.findall(f"so this runs on the CPU: .*{cause}", process.stderr)) == 1


@pytest.mark.parametrize("fault", FAULTS)
def test_the_error_and_info_name_the_cause(python, machine, fault):
    settings, cause = FAULTS[fault]
    assert re.search(
        cause, python("-c", SCRIPT, 0, False, env=machine(**settings), status=1).stderr
    )
    assert re.search(cause, python("-m", "headrace", "info", env=machine(**settings)).stdout)


@pytest.mark.parametrize("version", [11040, 99000])
def test_a_driver_that_shows_no_gpu_is_no_cause_to_warn(python, machine, version):
    environment = machine(VERSION=version, INIT_RESULT=NO_DEVICE)
    process = python("-c", SCRIPT, "'auto'", False, env=environment)
    assert (process.stdout, process.stderr) == ("TensorListCPU [2.0, 2.0]\n", "")
