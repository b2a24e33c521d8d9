import dataclasses
import fcntl
import itertools
import os
import pickle
import subprocess

import numpy as np
import pytest

import dali_cases
import headrace
from dali_cases import CASES, gpu_only
from helpers import SUPPORT, assert_same

SAVABLE = [name for name, case in CASES.items() if not case.calls_python]


def run_dali(python, image_folder, tmp_path_factory, name):
    """pytest-xdist's workers share the file, so only the first of them makes it."""
    folder = tmp_path_factory.getbasetemp()
    path = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / name
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            subprocess.run(
                [python, "-m", "dali_cases", image_folder, path], check=True, cwd=SUPPORT
            )
    return pickle.loads(path.read_bytes())


@pytest.fixture(scope="module")
def new_results(dali_python, image_folder, tmp_path_factory):
    return run_dali(dali_python, image_folder, tmp_path_factory, "new-dali")


@pytest.fixture(scope="module")
def old_results(old_dali_python, image_folder, tmp_path_factory):
    return run_dali(old_dali_python, image_folder, tmp_path_factory, "old-dali")


def result_of(name, request, is_old=None):
    """What DALI gave for a case, and the file that it saved."""
    is_old = CASES[name].needs_old_dali if is_old is None else is_old
    result = request.getfixturevalue("old_results" if is_old else "new_results")[name]
    assert not isinstance(result, str), result
    return result


def assert_same_distribution(ours, theirs, shift):
    """A two-sample Kolmogorov-Smirnov test on each element, at a level near 1e-5."""
    limit = 2.5 * np.sqrt(2 / len(ours))
    for columns in zip(*(np.reshape(x, (len(x), -1)).T for x in (ours, theirs)), strict=True):
        for a, b in itertools.permutations(np.sort(columns).astype(float)):
            excess = np.searchsorted(a, a, "right") - np.searchsorted(b, a + shift, "right")
            assert excess.max() / len(a) < limit


def assert_close(ours, theirs, case):
    if case.outliers:
        assert (np.abs(ours - theirs) > case.tolerance).mean() <= case.outliers
    else:
        np.testing.assert_allclose(ours, theirs, case.relative, case.tolerance)


def assert_agree(actual, expected, case):
    for (layout, ours), (their_layout, theirs) in zip(actual, expected, strict=True):
        assert layout == their_layout
        assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
        if case.in_distribution:
            assert_same_distribution(ours, theirs, case.tolerance)
        elif case.tolerance == case.relative == case.outliers == 0:
            assert_same(ours, theirs)
        else:
            for a, b in zip(ours, theirs, strict=True):
                assert_close(a.astype(float), b.astype(float), case)


def assert_identical(actual, expected):
    for (layout, ours), (their_layout, theirs) in zip(actual, expected, strict=True):
        assert layout == their_layout
        assert_same(ours, theirs)


def run_saved(case, file, inputs):
    return dali_cases.results(headrace.Pipeline.deserialize(file), case, **inputs)


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_dali(name, request, image_folder):
    case, (expected, _) = CASES[name], result_of(name, request)
    assert_agree(dali_cases.run(headrace, case, "cpu", image_folder), expected, case)


@pytest.mark.parametrize("name", gpu_only.CASES)
def test_the_cpu_runs_what_dali_has_only_on_the_gpu(name):
    case = gpu_only.CASES[name]
    assert_identical(*(dali_cases.run(headrace, case, device, "") for device in ("cpu", "gpu")))


def test_agrees_with_what_dali_has_only_on_the_gpu(real_gpu, dali_python, tmp_path):
    path = tmp_path / "results"
    subprocess.run([dali_python, "-m", "dali_cases.gpu_only", path], check=True, cwd=SUPPORT)
    for name, expected in pickle.loads(path.read_bytes()).items():
        case = gpu_only.CASES[name]
        assert_agree(dali_cases.run(headrace, case, "gpu", ""), expected, case)


@pytest.mark.parametrize("name", SAVABLE)
def test_the_file_that_dali_saves_agrees_with_dali(name, request):
    expected, saved = result_of(name, request)
    assert_agree(run_saved(CASES[name], *saved), expected, CASES[name])


@pytest.mark.parametrize("name", [name for name in SAVABLE if not CASES[name].is_new])
def test_the_file_that_old_dali_saves_agrees_with_dali(name, request):
    (expected, _), (_, saved) = result_of(name, request), result_of(name, request, is_old=True)
    assert_agree(run_saved(CASES[name], *saved), expected, CASES[name])


@pytest.mark.parametrize("name", SAVABLE)
def test_saving_keeps_the_bytes(name, image_folder):
    case = dataclasses.replace(CASES[name], steps=1)
    loaded = run_saved(case, *dali_cases.save(headrace, case, image_folder))
    assert_identical(loaded, dali_cases.run(headrace, case, "cpu", image_folder))


@pytest.mark.parametrize("name", CASES)
def test_the_gpu_gives_the_cpus_bytes(name, image_folder):
    on_cpu, on_gpu = (
        dali_cases.run(headrace, CASES[name], d, image_folder) for d in ("cpu", "gpu")
    )
    for (layout, ours), (cpu_layout, expected) in zip(on_gpu, on_cpu, strict=True):
        assert layout == cpu_layout
        if places := CASES[name].gpu_last_places:
            for a, b in zip(ours, expected, strict=True):
                np.testing.assert_array_max_ulp(a, b, places)
        else:
            assert_same(ours, expected)


@pytest.mark.parametrize("name", [name for name in CASES if "as_(" not in name])
def test_debug_mode_gives_the_same_bytes(name, device, image_folder):
    case = dataclasses.replace(
        CASES[name], steps=min(CASES[name].steps, 2 if CASES[name].conditionals else 3)
    )
    normal, debugged = (
        dali_cases.run(headrace, case, device, image_folder, debug=d) for d in (False, True)
    )
    assert_identical(debugged, normal)
