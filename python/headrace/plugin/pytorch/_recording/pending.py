"""A batch between its fetch and its turn. Ctrl-C cannot leave it locked, as it could a Future."""

from __future__ import annotations

import atexit
import os
import queue
from typing import Any

from .packing import Packed
from .recorder import Fetched


class Pending:
    """A batch that has been fetched, or an error. A thread of its own may be replaying it."""

    def __init__(self, fetched: Fetched | Exception, owed_requests: list[None] | None) -> None:
        self.fetched = fetched
        self.is_started = self.is_reported = False
        self.owed_requests = owed_requests  # to the sampler, which were put off until its turn
        self.outcome: list[Any] = []  # the replay's result or error
        self.ready: list[Any] = []  # the batch or its error
        self._ended: queue.SimpleQueue[None] = queue.SimpleQueue()

    @property
    def needs_replay(self) -> bool:
        return isinstance(self.fetched, Fetched) and isinstance(self.fetched.batch, Packed)

    def run(self, replay: Any) -> None:
        try:
            self.outcome += [replay()]
        except Exception as error:
            self.outcome += [error]
        self._ended.put(None)

    def run_beside(self, replay: Any) -> None:
        try:
            _running[self] = None
            self.run(replay)
        finally:
            _running.pop(self, None)

    def wait(self) -> Any:
        while not self.outcome:
            self._ended.get()
        return self.outcome[0]


_running: dict[Pending, None] = {}
os.register_at_fork(after_in_child=_running.clear)


@atexit.register
def _await_replays() -> None:
    for pending in [*_running]:
        pending.wait()
