"""Save the pipeline that a script marks with @autoserialize, or convert one that DALI saved."""

import argparse
from pathlib import Path

from .._base.files import write_whole
from ..pipeline import Pipeline
from ..plugin.triton import _serialize_script


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a script, or a saved pipeline")
    parser.add_argument("output", type=Path)


def load(model: Path, **arguments: object) -> Pipeline:
    if model.suffix == ".py":
        return Pipeline.deserialize(_serialize_script(model), None, **arguments)
    return Pipeline.deserialize(None, model, **arguments)


def run(options: argparse.Namespace) -> None:
    write_whole(options.output, load(options.model).serialize())
