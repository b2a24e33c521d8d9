"""Whether this thread is recording, and what has made it fall back on real pixels."""

from __future__ import annotations

import collections
import os
import sys
import sysconfig
import threading
from types import FrameType
from typing import Any, NamedTuple

_LIBRARIES = ("headrace", "PIL", "numpy", "torch", "torchvision", "functools", "copy")
_PATHS = (str, bytes, os.PathLike)
_INSTALLED = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


class NotRecordable(Exception):
    """The call must be made on real pixels."""


def require(condition: object) -> None:
    if not condition:
        raise NotRecordable


class Cause(NamedTuple):
    place: str  # the user's file and line
    call: str  # what needed the pixels


class Watch:
    """What a thread has met since its last batch."""

    def __init__(self, records: bool, takes_unverified: bool = False) -> None:
        self.records = records  # or else it only notes the names of files
        self.takes_unverified = takes_unverified  # files that may turn out to be bad only later
        self.causes: collections.Counter[Cause] = collections.Counter()
        self.has_recorded = self.is_collating = False
        self.last_file = ""


class _Thread(threading.local):
    watch: Watch | None = None


thread = _Thread()


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _find_cause(call: str) -> Cause:
    """The innermost line of the user's own. Without one, a library's line must do."""
    frame: FrameType | None = sys._getframe(1)
    place = ""
    while frame and frame.f_code.co_name not in ("_next_data", "_worker_loop"):
        file, package = frame.f_code.co_filename, _package(frame)
        if package in _LIBRARIES:
            call = call or ("" if package == "headrace" else frame.f_code.co_name)
        elif not file.startswith(_INSTALLED) and "site-packages" not in file:
            return Cause(f"{file}:{frame.f_lineno}", call)
        else:
            place = place or f"{file}:{frame.f_lineno}"
        frame = frame.f_back
    return Cause(place, call)


def note_file(source: Any) -> None:
    """So that a bad one can be named. `source` is a path, or a stream."""
    if thread.watch:
        name = source if isinstance(source, _PATHS) else getattr(source, "name", "")
        thread.watch.last_file = os.fsdecode(name) if isinstance(name, _PATHS) else ""


def note_real_pixels(call: str = "", images: int = 1) -> None:
    """Without `call`, the innermost function of Pillow or PyTorch is named."""
    if (watch := thread.watch) and watch.records:
        watch.causes[_find_cause(call)] += images
