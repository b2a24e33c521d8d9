"""Putting other samples in the place of those whose files are bad."""

from __future__ import annotations

import collections
import itertools
import random
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ....pipeline._skips import Skipped

_POOL, _MOST_ATTEMPTS, _MOST_EXCESS = 1024, 32, 16


class Request(NamedTuple):
    wanted: Any  # what the sampler gave: a batch of indices, or with `batch_size=None` one
    spares: list[Any]


class SamplerWithSpares:
    """The spares come from the sampler's own indices of this epoch, so none is held out."""

    def __init__(self, sampler: Any, gives_batches: bool) -> None:
        self._sampler, self._gives_batches = sampler, gives_batches

    def __len__(self) -> int:
        return len(self._sampler)

    def __iter__(self) -> Iterator[Request]:
        return self._requests(iter(self._sampler))

    def _requests(self, items: Iterator[Any]) -> Iterator[Request]:
        pool: collections.deque[Any] = collections.deque(maxlen=_POOL)
        ahead: collections.deque[tuple[Any, int]] = collections.deque()
        count_ahead = 0
        for step in itertools.count():
            while count_ahead < _POOL // 2 and (following := [*itertools.islice(items, 1)]):
                indices = [*following[0]] if self._gives_batches else following
                ahead.append((following[0], len(indices) or 1))
                count_ahead += ahead[-1][1]
                pool += indices
            if not ahead:
                return
            wanted, count = ahead.popleft()
            count_ahead -= count
            spares = random.Random(step).choices(pool, k=count + _MOST_ATTEMPTS) if pool else []
            yield Request(wanted, spares)


def is_from_bad_file(error: Exception) -> bool:
    """A mistake in the data set's code is not."""
    modules = [
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    is_decoding = any(name.startswith("torchvision.io.") for name in modules)
    is_pillows = any(
        name.startswith("PIL.") and name.endswith(("File", "Plugin")) for name in modules
    )
    return is_decoding or is_pillows or isinstance(error, OSError) or "Bomb" in type(error).__name__


class Skipper:
    def __init__(self) -> None:
        self.skipped: list[Skipped] = []
        self._excess_of_bad = 0

    def get(
        self,
        get: Callable[[Any], Any],
        index: Any,
        spares: Iterator[Any],
        last_file: Callable[[], str],
    ) -> Any:
        for attempt in itertools.count():
            try:
                sample = get(index)
            except Exception as error:
                if not is_from_bad_file(error):
                    raise
                source = getattr(error, "filename", None) or last_file() or f"sample {index}"
                self.skipped.append(Skipped(str(source), str(error)))
                self._excess_of_bad += attempt > 0
                if attempt == _MOST_ATTEMPTS or self._excess_of_bad >= _MOST_EXCESS:
                    raise RuntimeError(f"most of the data set is bad: {source}: {error}") from error
                index = next(spares)
            else:
                self._excess_of_bad = max(self._excess_of_bad - (attempt > 0), 0)
                return sample
        raise AssertionError
