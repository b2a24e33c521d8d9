"""What readers and external sources share: a queue of items, and the loop over an epoch of them."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ._context import EvalContext
from ._prefetching import DEPTH, Prefetcher, Turn


class Items:
    """Items that were drawn ahead wait here, so that leaving a loop early loses none."""

    def __init__(self) -> None:
        self.waiting: collections.deque[Turn] = collections.deque()
        self._prefetcher = Prefetcher()

    def take(self, draw: Callable[[], Turn]) -> Turn:
        return self.waiting.popleft() if self.waiting else draw()

    def loop(
        self,
        draw: Callable[[], Turn],
        is_last: Callable[[Turn], bool],
        captures: bool,
        context: EvalContext | None,
    ) -> Iterator[Any]:
        """Yields each turn's item, or raises its error, up to the epoch's last turn."""
        with context or contextlib.nullcontext():
            while True:
                if captures:
                    while len(self.waiting) <= DEPTH and not (
                        self.waiting and is_last(self.waiting[-1])
                    ):
                        self.waiting.append(draw())
                    self._prefetcher.start(self.waiting)
                turn = self.take(draw)
                if isinstance(turn.error, StopIteration):
                    return
                if turn.error:
                    raise turn.error
                yield turn.item
                if captures:
                    self._prefetcher.learn(turn)
                if is_last(turn):
                    return
