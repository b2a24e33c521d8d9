"""Giving each batch to exactly one caller, from any thread and wherever Ctrl-C strikes.

CPython raises KeyboardInterrupt, and switches threads, only as a function begins, after a call of a
built-in and at the end of a loop's round. Statements with none of these between them therefore take
effect together or not at all. A comment marks each such group as a commit. Everything that leads up
to a commit may be run again after an interruption, and then gives the same result.
"""

from __future__ import annotations

import _thread
import dataclasses
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any


class _CarefulLock(_thread.RLock):  # type: ignore[misc]
    """Python 3.14 may raise KeyboardInterrupt between a built-in `__enter__` and the block, which
    would leave the lock held. Here no call comes between taking it and the block."""

    def __enter__(self) -> bool:  # type: ignore[override]
        for is_taken in map(self.acquire, [True]):
            return is_taken
        return False


_Lock = _CarefulLock if sys.version_info >= (3, 14) else _thread.RLock


class ProcessLock:
    """A reentrant lock that is free in a copy and in the child of a fork."""

    def __init__(self) -> None:
        self.current = _Lock()
        _locks.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return ProcessLock, ()


_locks: weakref.WeakSet[ProcessLock] = weakref.WeakSet()


def _free_locks() -> None:
    for lock in _locks:
        lock.current = _Lock()


os.register_at_fork(after_in_child=_free_locks)


@dataclasses.dataclass(eq=False, slots=True)
class Result:
    before: Any  # where to resume so that this result comes next
    value: Any = None
    error: BaseException | None = None  # raised in place of the value
    is_answer: bool = False  # it was made from the inputs of one `run(name=...)` call

    def unwrap(self) -> Any:
        """Returns the value or raises the error. No other caller may hold this result."""
        try:
            if self.error is not None:
                raise self.error
            return self.value
        finally:
            self.error = None  # avoids a cycle through the traceback, which holds this frame


class Handover:
    """Holds results from their commit until a caller has them."""

    def __init__(self) -> None:
        self.lock = ProcessLock()
        self.waiting: dict[Result, None] = {}  # an ordered set

    def first(self) -> Result | None:
        waiting = [*self.waiting]
        return waiting[0] if waiting else None

    def take(self, choose: Callable[[], Result]) -> Any:
        """`choose` runs under the lock. It returns a waiting result, which it may first commit."""
        result = None
        try:
            with self.lock.current:
                result = choose()
                del self.waiting[result]
        except BaseException:
            if result is not None:
                self.waiting[result] = None
            raise
        if result.error is None:
            return result.value
        try:
            raise result.error
        finally:
            del result  # avoids a cycle through the traceback, which holds this frame
