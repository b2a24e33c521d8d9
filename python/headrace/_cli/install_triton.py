"""Install the Triton backend into a server's folder of backends."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from .. import _core

_LIBRARY = "libtriton_headrace.so"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("backends", type=Path, help="such as /opt/tritonserver/backends")


def _replace(source: Path, folder: Path) -> None:
    """A running server keeps the file that it has mapped."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / source.name).unlink(missing_ok=True)
    shutil.copy(source, folder)


def run(options: argparse.Namespace) -> None:
    package, folder = Path(_core.__file__).parent, options.backends / "headrace"
    _replace(package / _LIBRARY, folder)
    for library in package.parent.glob("headrace.libs/*"):  # a wheel's own, which it finds there
        _replace(library, options.backends / "headrace.libs")
    (folder / "python-path").write_bytes(os.fsencode(sys.executable))
    print(f"Installed {folder / _LIBRARY}")
