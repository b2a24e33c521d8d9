"""Run a saved pipeline on files, and write each output of each sample as a .npy file."""

import argparse
import io
from pathlib import Path
from typing import Any

import numpy as np

from .. import types
from .._base.files import write_whole
from ..pipeline import _internal
from . import save


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, help="a saved pipeline, or a script with @autoserialize"
    )
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="[NAME=]FILE",
        help="a sample: a .npy file's array, or another file's bytes. Without a name it goes to "
        "the first input. An input's only sample serves all the others' samples",
    )
    parser.add_argument("--output", type=Path, default=Path(), help="the folder to write to")


def _read(path: str) -> Any:
    if not path.lower().endswith(".npy"):
        return Path(path).read_bytes()
    with open(path, "rb") as file:
        try:
            return np.lib.format.read_array(file)
        except Exception as error:  # a damaged header is parsed as Python, and fails in many ways
            raise RuntimeError(f"{path} cannot be read: {error}") from None


def _write(sample: Any, path: Path) -> None:
    if sample.dtype == types.BFLOAT16:
        raise RuntimeError(f"{path} cannot hold bfloat16; cast that output to another type")
    file = io.BytesIO()
    np.save(file, np.asarray(sample.as_cpu()))
    write_whole(path, file.getvalue())
    print(path, sample.shape())


def _sort_inputs(words: list[str], names: list[str]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {name: [] for name in names}
    for word in words:
        name, _, path = word.partition("=")
        if not names:
            raise RuntimeError("the pipeline has no inputs")
        paths[name if path and name in paths else names[0]].append(
            path if path and name in paths else word
        )
    count = max(map(len, paths.values()), default=0)
    if any(len(files) not in (1, count or 1) for files in paths.values()):
        given = ", ".join(f"{name} has {len(files)}" for name, files in paths.items())
        raise RuntimeError(f"each input needs one file, or as many as the others: {given}")
    return {name: files * (count // len(files)) for name, files in paths.items()}


def run(options: argparse.Namespace) -> None:
    pipeline = save.load(options.model, device_id="auto", on_error="raise")
    paths = _sort_inputs(options.inputs, _internal.input_names(pipeline))
    options.output.mkdir(parents=True, exist_ok=True)
    number = 0
    # One at a time, so that an error can name its files. A reader gives one whole batch.
    for files in zip(*paths.values(), strict=True) if paths else [()]:
        inputs = {name: [_read(file)] for name, file in zip(paths, files, strict=True)}
        try:
            outputs = pipeline.run(**inputs)
        except (RuntimeError, TypeError, ValueError) as error:
            raise RuntimeError(": ".join(filter(None, [", ".join(files), str(error)]))) from None
        for samples in zip(*outputs, strict=True):
            for index, sample in enumerate(samples):
                _write(sample, options.output / f"output{index}_{number:05}.npy")
            number += 1
