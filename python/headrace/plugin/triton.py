"""Marking the pipeline that Triton is to serve from a `dali.py`."""

import contextlib
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from ..pipeline import Pipeline

__all__ = ["autoserialize"]

_Factory = TypeVar("_Factory", bound=Callable[..., Pipeline])
_marked: list[Callable[..., Pipeline]] = []


def autoserialize(dali_pipeline: _Factory) -> _Factory:
    """Goes above `@pipeline_def`. The function is called without arguments as the model loads."""
    _marked.append(dali_pipeline)
    vars(dali_pipeline)["_is_autoserialize"] = True  # which a decorator above it may copy
    return dali_pipeline


@contextlib.contextmanager
def _blaming(script: str) -> Iterator[None]:
    """Turns whatever a script does wrong into an error that names it, and its line."""
    try:
        yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == script]
        place = script + "".join(lines[-1:])
        if isinstance(error, SystemExit):
            reason = f"it called exit({error.code!r}) before its pipeline was saved"
        else:
            reason = f"{type(error).__name__}: {error}"
        raise RuntimeError(f"{place}: {reason}") from error


def _find_marked(script: str, names: dict[str, Any]) -> Callable[..., Pipeline]:
    """The marked function that a script names, or else one that it imports."""
    marked: dict[int, Callable[..., Pipeline]] = {
        id(v): v
        for v in names.values()
        if callable(v) and "_is_autoserialize" in getattr(v, "__dict__", ())
    }
    marked = marked or {id(function): function for function in _marked}
    if len(marked) != 1:
        raise RuntimeError(
            f"{script} must have one function with @autoserialize, not {len(marked)}"
        )
    return marked.popitem()[1]


def _serialize_script(path: str | os.PathLike[str]) -> bytes:
    """Runs a script, and saves its marked pipeline."""
    script = os.fspath(path)
    _marked.clear()
    sys.path.insert(0, str(Path(script).parent))
    with _blaming(script):
        names = runpy.run_path(script, run_name="model")
    make = _find_marked(script, names)
    with _blaming(script):
        if not isinstance(pipeline := make(), Pipeline):
            raise TypeError(
                f"the function with @autoserialize gave {pipeline!r:.60}, not a Pipeline; "
                "put @pipeline_def below it"
            )
        return pipeline.serialize()
