"""Ctrl-C at a chosen point inside Headrace's Python, among those where CPython can raise it."""

import os
import sys

import headrace

PACKAGE = os.path.dirname(headrace.__file__)


def interrupted_at(point, action):
    """Runs `action`, and gives whether it was interrupted, and otherwise its result."""
    left, process = point, os.getpid()  # a loader's workers inherit the hook

    def count(frame, event, argument):
        nonlocal left
        is_destructor = frame.f_code.co_name == "_close"  # where Python would ignore it
        if event in ("call", "c_return") and frame.f_code.co_filename.startswith(PACKAGE):
            left -= not is_destructor and os.getpid() == process
            if left < 0:
                raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        return False, action()
    except KeyboardInterrupt:
        return True, None
    finally:
        sys.setprofile(None)


def stop_interrupting():
    """For an action that has its batch, and goes on to look at it."""
    sys.setprofile(None)


def despite_interruption(point, action):
    """The result of `action`, which is tried again if it was interrupted."""
    was_interrupted, result = interrupted_at(point, action)
    return action() if was_interrupted else result
