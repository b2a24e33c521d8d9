"""Which drivers will do, and what a user is told of an unusable GPU. The driver is a mock."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import headrace
from helpers import SUPPORT

LISTING = (SUPPORT.parents[1] / "fixtures/driver-525.txt").read_text()
DRIVER_525 = frozenset(re.sub("#.*", "", LISTING).split())
# CUDA 13's header gives one of Headrace's calls this name, which came with CUDA 12.8.
NEW_DRIVER = DRIVER_525 | {"cuEventElapsedTime_v2"}
IS_RELEASE_WHEEL = Path(headrace.__file__).parents[1].joinpath("headrace.libs").exists()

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
    """Gives the environment of a process whose driver has these functions and settings."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    info = subprocess.check_output(
        [sys.executable, "-m", "headrace", "info"],
        env=os.environ | {"HEADRACE_EMULATE_GPU": ""},
        text=True,
    )
    if "CPU-only" in info and not IS_RELEASE_WHEEL:
        pytest.skip("needs a build with CUDA")

    @functools.cache
    def build_driver(functions):
        folder, source = tmp_path_factory.mktemp("driver"), SUPPORT / "mock_driver.c"
        others = functions - set(re.findall(r"int (cu\w+)\(", source.read_text()))
        aliases = [f"-Wl,--defsym={name}=succeed" for name in others]
        command = ["cc", "-shared", "-fPIC", source, "-o", folder / "libcuda.so.1", *aliases]
        subprocess.run(command, check=True)
        return str(folder)

    def environment(functions=NEW_DRIVER, **settings):
        settings = {"VERSION": 99000, "CAPABILITY": 90, "LOAD_RESULT": BAD_IMAGE} | settings
        mocked = {f"MOCK_{name}": str(value) for name, value in settings.items()}
        return mocked | {"LD_LIBRARY_PATH": build_driver(functions), "HEADRACE_EMULATE_GPU": None}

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


def gpu_line(python, environment):
    return re.search("GPUs +(.*)", python("-m", "headrace", "info", env=environment).stdout)[1]


def test_driver_525_loads_a_build_with_cuda_12(python, machine):
    line = gpu_line(python, machine(DRIVER_525, VERSION=12000, LOAD_RESULT=0))
    if "needs CUDA 13.0 (driver 580)" in line and not IS_RELEASE_WHEEL:
        pytest.skip("needs a build with CUDA 12")
    assert line == "0: Mock GPU, 0 GiB, capability 9.0"


@pytest.mark.skipif(not IS_RELEASE_WHEEL, reason="needs the wheel from tools/build-wheel")
def test_the_wheel_asks_an_older_driver_for_525(python, machine):
    line = gpu_line(python, machine(DRIVER_525, VERSION=11080, LOAD_RESULT=0))
    assert line.endswith(
        "it runs CUDA 11.8, and this build of Headrace needs CUDA 12.0 (driver 525) or later"
    )


def test_a_function_that_the_driver_lacks_is_named(python, machine):
    line = gpu_line(python, machine(NEW_DRIVER - {"cuMemAlloc_v2"}, LOAD_RESULT=0))
    assert line == "none: the NVIDIA driver has no cuMemAlloc_v2"
