"""Install the Triton backend into a server's folder of backends."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from .. import _core
from .._base.files import write_whole

_LIBRARY = "libtriton_headrace.so"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("backends", type=Path, help="such as /opt/tritonserver/backends")


def _replace(source: Path, folder: Path) -> None:
    """A running server keeps the file that it has mapped."""
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / source.name, source.read_bytes())
    shutil.copymode(source, folder / source.name)


def run(options: argparse.Namespace) -> None:
    package, folder = Path(_core.__file__).parent, options.backends / "headrace"
    _replace(package / _LIBRARY, folder)
    for library in package.parent.glob("headrace.libs/*"):  # a wheel's own, which it finds there
        _replace(library, options.backends / "headrace.libs")
    for module in package.glob("libheadrace_media.so"):  # a source build's
        _replace(module, folder)
    for library in package.parent.glob("headrace_media/*.so*"):
        _replace(library, options.backends / "headrace_media")
    write_whole(folder / "python-path", os.fsencode(sys.executable))
    print(f"Installed {folder / _LIBRARY}")
