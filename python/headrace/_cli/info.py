"""Show versions, codecs, SIMD and GPUs."""

import argparse
import platform

import numpy as np

from .. import _core


def _gpus() -> list[str]:
    lines: list[str] = []
    while True:
        index = len(lines)
        try:
            name, memory, major, minor, _ = _core.describe_gpu(index)
        except RuntimeError as error:
            return lines or [f"none: {error}"]
        lines.append(f"{index}: {name}, {memory / 2**30:.0f} GiB, capability {major}.{minor}")
        try:
            _core.gpu_stream(index)  # loads the kernels
        except (RuntimeError, MemoryError) as error:
            lines[index] += f"; unusable: {error}"


def run(options: argparse.Namespace) -> None:
    rows = {
        "Headrace": [_core.version()],
        "Python": [f"{platform.python_version()}, NumPy {np.__version__}"],
        "Codecs": _core.codecs(),
        "CPU": [f"{platform.machine()}, {_core.usable_cores()} cores"],
        "SIMD": [_core.simd()],
        "GPUs": _gpus(),
    }
    for title, lines in rows.items():
        for index, line in enumerate(lines):
            print(f"{'' if index else title:9} {line}")
