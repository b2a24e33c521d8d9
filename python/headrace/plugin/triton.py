"""Marking the pipeline that Triton is to serve from a `dali.py`."""

import os
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ..pipeline import Pipeline

__all__ = ["autoserialize"]

_Factory = TypeVar("_Factory", bound=Callable[..., Pipeline])
_marked: list[Callable[..., Pipeline]] = []


def autoserialize(dali_pipeline: _Factory) -> _Factory:
    """Goes above `@pipeline_def`. The function is called without arguments as the model loads."""
    _marked.append(dali_pipeline)
    vars(dali_pipeline)["_is_autoserialize"] = True  # which a decorator above it may copy
    return dali_pipeline


def _serialize_script(path: str | os.PathLike[str]) -> bytes:
    """Runs a script, and saves the marked pipeline that it names, or else one that it imports."""
    _marked.clear()
    sys.path.insert(0, str(Path(path).parent))
    names = runpy.run_path(os.fspath(path), run_name="model")
    marked = {
        id(v): v
        for v in names.values()
        if callable(v) and "_is_autoserialize" in getattr(v, "__dict__", ())
    }
    marked = marked or {id(function): function for function in _marked}
    if len(marked) != 1:
        raise RuntimeError(f"{path} must have one function with @autoserialize, not {len(marked)}")
    pipeline: Pipeline = marked.popitem()[1]()
    return pipeline.serialize()
