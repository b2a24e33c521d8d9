"""Records what a release does, in a new folder under tests/fixtures/releases.

    python -m tests.release.record SOURCE LIBRARY

The `headrace` that Python imports must be that release's, with PyTorch, torchvision and JAX beside
it. SOURCE is the release's source tree, and LIBRARY is its libheadrace.so.
"""

import argparse
import contextlib
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import headrace

from . import c_programs, data_sets, fixtures
from .cases import augmentation, loader, operators, readers, saving
from .surface import command_line, header, python_names, python_objects
from .surface import operators as library_operators


def record_batches(folder):
    random = operators.CASES | readers.CASES | augmentation.CASES
    for table, cases in (("random", random), ("loader", loader.CASES)):
        lines = {name: case("cpu") for name, case in cases.items()}
        fixtures.write_table(folder / f"{table}.json", lines)


def record_states(folder):
    for table, cases in (
        ("checkpoints", saving.CHECKPOINTS),
        ("pipelines", saving.PIPELINES),
        ("loader-states", loader.STATES),
    ):
        lines = {}
        for name, case in cases.items():
            data, lines[name] = case.save()
            if any(os.fsencode(path) in data for path in (Path.cwd(), Path(__file__).parent)):
                raise ValueError(f"{name} holds a path of this machine")
            fixtures.write_state(folder, name, data)
        fixtures.write_table(folder / f"{table}.json", lines)


def record_names(folder, library):
    described = library_operators.describe(library)
    objects = python_objects.core_objects() | python_objects.pytorch_objects()
    fixtures.write_table(folder / "operators.json", described)
    fixtures.write_table(folder / "python.json", python_names.describe_release(described))
    fixtures.write_table(folder / "objects.json", python_objects.describe(objects))
    fixtures.write_table(folder / "command-line.json", command_line.describe())


def record_c(folder, source, library, scratch):
    folder.mkdir()
    shutil.copy(source / "include/headrace/headrace.h", folder / "headrace.h.txt")
    (folder / "assertions.c.txt").write_text(header.make_assertions(source / "include", scratch))
    (folder / "model.json").write_bytes(c_programs.save_model())
    lines = {}
    for name in c_programs.EXAMPLES:
        shutil.copy(source / f"examples/{name}.c", folder / f"{name}.c.txt")
        for device in ("cpu", "gpu"):
            lines[f"{name}: {device}"] = c_programs.run_example(
                name, device, folder, library, scratch
            )
    fixtures.write_table(folder / "output.json", lines)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", type=Path)
    parser.add_argument("library", type=Path)
    options = parser.parse_args()
    source, library = options.source.resolve(), options.library.resolve()
    target = fixtures.FOLDER / headrace.__version__
    if target.exists():
        parser.error(f"{target} exists, and a release is recorded only once")

    os.environ["HEADRACE_EMULATE_GPU"] = "1"
    # A loader that warns has fallen back to PyTorch's, whose batches are not Headrace's to keep.
    warnings.simplefilter("error", UserWarning)
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        scratch = Path(temporary)
        data_sets.write_all(scratch)
        (folder := scratch / "records").mkdir()
        record_batches(folder)
        record_states(folder)
        record_names(folder, library)
        record_c(folder / "c", source, library, scratch)
        shutil.copytree(folder, target)
    print(f"Recorded {Path(headrace.__file__).parent} in {target}")


if __name__ == "__main__":
    main()
