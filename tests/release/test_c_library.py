"""C programs that were written for a release, or built with its header, still work."""

import re
from pathlib import Path

import pytest

from . import fixtures
from .c_programs import EXAMPLES, BuildError, compile_program, run_example, write_header

pytestmark = pytest.mark.usefixtures("compiler")

INCLUDE_FOLDER = Path(__file__).parents[2] / "include"
FIRST = fixtures.FOLDER / "0.1.0/c"


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_prints_the_same(release, name, device, library, in_data_folder, tmp_path):
    expected = fixtures.read_table(release / "c/output.json")[f"{name}: {device}"]
    assert expected[0].count(f"on the {device.upper()}") == 1
    assert run_example(name, device, release / "c", library, tmp_path) == expected


def test_nothing_is_lost_from_the_header_or_the_library(release, library, tmp_path):
    assertions = (release / "c/assertions.c.txt").read_text()
    compile_program(assertions, INCLUDE_FOLDER, tmp_path, library)


def build_with_changes(changes, library, scratch, more_assertions=""):
    header = (FIRST / "headrace.h.txt").read_text()
    for old, new in changes.items():
        assert header.count(old) == 1
        header = header.replace(old, new)
    assertions = (FIRST / "assertions.c.txt").read_text() + more_assertions
    return compile_program(assertions, write_header(header, scratch), scratch, library)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HR_API const char *hr_simd(void);", "", "hr_simd"),
        ("int milliseconds", "long milliseconds", "hr_pipeline_poll has another type"),
        ("hr_error *hr_callback(", "int hr_callback(", "hr_callback has another type"),
        ("HR_ERROR_IO,", "HR_ERROR_NEW, HR_ERROR_IO,", "HR_ERROR_IO has another value"),
        ("bool disable_fusion;", "bool no_fusion;", "disable_fusion"),
        ("uint64_t seed;", "int added; uint64_t seed;", "hr_pipeline_options.seed has moved"),
        ("char name[128];", "char name[127];", "hr_gpu_info.name has moved or changed"),
        ("int32_t ndim;", "float ndim;", "hr_tensor.ndim has moved or changed"),
        ("} hr_edge;", "int added; } hr_edge;", "hr_edge has another size"),
    ],
)
def test_a_loss_from_the_header_is_noticed(old, new, message, library, tmp_path):
    with pytest.raises(BuildError, match=re.escape(message)):
        build_with_changes({old: new}, library, tmp_path)


def test_a_function_that_is_not_exported_is_noticed(library, tmp_path):
    declared = {"hr_simd(void);": "hr_simd(void); HR_API void hr_absent(void);"}
    with pytest.raises(BuildError, match=r"undefined .*hr_absent"):
        build_with_changes(declared, library, tmp_path, "FUNCTION(hr_absent, void (void));")


def test_additions_to_the_header_are_allowed(library, tmp_path):
    additions = {
        "hr_simd(void);": "hr_simd(void); HR_API void hr_added(void);",
        "} hr_step_role;": "HR_ROLE_ADDED } hr_step_role;",
        "} hr_pipeline_options;": "int added; } hr_pipeline_options;",
    }
    assert build_with_changes(additions, library, tmp_path).exists()
