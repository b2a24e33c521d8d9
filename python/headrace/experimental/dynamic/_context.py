"""When calls are evaluated, and on which threads."""

from __future__ import annotations

import enum
import functools
import os
import threading
import weakref
from typing import TYPE_CHECKING, Any, Self

from ... import _core
from ..._sources import standalone
from . import _devices

if TYPE_CHECKING:
    from .checkpoint import Checkpoint

_chosen_threads: int | None = None


class EvalMode(enum.Enum):
    """As a context, says when this thread's calls run.

    In `eager`, the default, and `deferred`, a call waits until its result is needed, so that it can
    be fused with later ones. In the two `sync` modes, it runs at once.
    """

    deferred = 0
    eager = 1
    default = 1
    sync_cpu = 2
    sync_full = 3

    @staticmethod
    def current() -> EvalMode:
        return scopes.modes[-1]

    def __enter__(self) -> Self:
        scopes.modes.append(self)
        scopes.runs_at_once = self.value >= EvalMode.sync_cpu.value
        return self

    def __exit__(self, *exception: object) -> None:
        scopes.modes.pop()
        scopes.runs_at_once = scopes.modes[-1].value >= EvalMode.sync_cpu.value


def _checked(threads: int) -> int:
    if not isinstance(threads, int) or threads < 1:
        raise ValueError(f"the number of threads must be a whole number above 0, not {threads!r}")
    return threads


def get_num_threads() -> int:
    """What `set_num_threads` or else DALI_NUM_THREADS says, or one for each usable core."""
    return _default_threads() or _core.usable_cores()


@functools.cache
def _default_threads() -> int:
    text = os.environ.get("DALI_NUM_THREADS", "")
    if text and not _chosen_threads and not text.isdigit():
        raise ValueError(f"DALI_NUM_THREADS must be a whole number, not {text!r}")
    return _chosen_threads or int(text or 0)


def set_num_threads(n: int | None) -> None:
    """For every context that has no threads of its own. None goes back to the default."""
    global _chosen_threads
    _chosen_threads = n if n is None else _checked(n)
    _default_threads.cache_clear()


class ThreadPool:
    """Worker threads. Pools of one size are the same threads, which last as long as the process."""

    def __init__(self, num_threads: int | None = None, *, device_id: int | None = None) -> None:
        self._threads = get_num_threads() if num_threads is None else _checked(num_threads)
        self._device_id = device_id

    @property
    def num_threads(self) -> int:
        return self._threads

    @property
    def device_id(self) -> int | None:
        return self._device_id


class EvalContext:
    """The threads and the GPU for the calls in a `with` block. Leaving it evaluates them."""

    def __init__(
        self,
        *,
        num_threads: int | None = None,
        device_id: int | None = None,
        cuda_stream: Any = None,
        thread_pool: ThreadPool | None = None,
    ) -> None:
        if num_threads is not None and thread_pool is not None:
            raise ValueError("give `num_threads` or `thread_pool`, not both")
        self._pool = thread_pool if num_threads is None else ThreadPool(num_threads)
        self._device = None if device_id is None else _devices.Device("gpu", device_id)
        self._stream = _devices.stream(stream=cuda_stream, device_id=device_id)
        self._pending: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    @staticmethod
    def current() -> EvalContext:
        return scopes.contexts[-1]

    @staticmethod
    def default() -> EvalContext:
        """This thread's, outside any `with`."""
        return scopes.contexts[0]

    def _runtime(self) -> _core.Runtime:
        return standalone.runtime(self._pool.num_threads if self._pool else _default_threads())

    @property
    def thread_pool(self) -> ThreadPool:
        return self._pool or ThreadPool()

    @property
    def num_threads(self) -> int:
        return self.thread_pool.num_threads

    @property
    def device_id(self) -> int | None:
        return (self._device or _devices.Device.current()).device_id

    @property
    def cuda_stream(self) -> _devices.Stream | None:
        return self._stream or _devices.get_current_stream()

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        from .checkpoint import Checkpoint  # which needs this module

        return Checkpoint()

    def evaluate_all(self) -> None:
        """Evaluates the tensors and batches that were made inside `with self`, and still exist."""
        while self._pending:
            self._pending.popitem()[1].evaluate()  # the last first, which is the most fused

    def cached_results(self, invocation: Any) -> None:
        """Has no effect, as in DALI."""

    def cache_results(self, invocation: Any, results: Any) -> None:
        """Has no effect, as in DALI."""

    def __enter__(self) -> Self:
        scopes.contexts.append(self)
        if self._device:
            self._device.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        try:
            if kind is None:
                self.evaluate_all()
        finally:
            scopes.contexts.pop()
            if self._device:
                self._device.__exit__()


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.modes = [EvalMode.default]
        self.runs_at_once = False
        self.contexts = [EvalContext()]


scopes = _Scopes()
