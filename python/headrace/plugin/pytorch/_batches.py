"""Batches from a compiled pipeline. _base/handover.py says what a commit is.

`peek` gives the next batch or its error, and gives the same again until `advance`. If an
interruption has cost a batch, `is_broken` says so, and the epoch starts over at its present step.
"""

from __future__ import annotations

import collections
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ...pipeline import _internal
from ._compiled import Compiled
from ._order import Order


def add_to_checksum(checksum: int, indices: list[int]) -> int:
    return zlib.crc32(np.array(indices, "<i8").tobytes(), checksum)


class CompiledBatches:
    def __init__(
        self,
        compiled: Compiled,
        order: Order,
        step: int,
        excess_of_bad: int,
        place: Callable[[Any], Any],
    ) -> None:
        self.compiled = compiled
        self.is_broken = False
        self._order = order
        self._place = place
        self._number = order.first_number + step  # of the next batch to feed
        self._fed: collections.deque[list[int]] = collections.deque()
        self._taken: Any = None
        _internal.seek(compiled.pipeline, self._number, excess_of_bad)
        self._top_up(compiled.ahead)
        compiled.pipeline.schedule_run()

    def _top_up(self, count: int) -> None:
        self.is_broken = True
        try:
            while (
                len(self._fed) < count and (indices := next(self._order.batches, None)) is not None
            ):
                self.compiled.feed(indices, self._order.replacements(self._number, len(indices)))
                self._fed.append(indices)
                self._number += 1
        except Exception:
            self.is_broken = False
            raise
        self.is_broken = False

    def peek(self) -> Any:
        if self._taken is None:
            self._top_up(self.compiled.ahead)
            if not self._fed:
                raise StopIteration
            try:
                self._taken = self.compiled.pipeline.run()
            except Exception as error:
                self._taken = error
        self._top_up(self.compiled.ahead + 1)
        if isinstance(self._taken, Exception):
            return self._taken
        try:
            batch = self.compiled.convert(self._taken)
            return batch if self.compiled.is_placed else self._place(batch)
        except Exception as error:
            return error

    def facts(self, checksum: int) -> dict[str, int]:
        """What the next batch changes in the state."""
        excess_of_bad = _internal.excess_of_bad(self.compiled.pipeline)
        checksum = add_to_checksum(checksum, self._fed[0])
        return {"checksum": checksum, "excess_of_bad": excess_of_bad}

    def advance(self) -> None:
        """Part of the caller's commit."""
        del self._fed[0]
        self._taken = None
