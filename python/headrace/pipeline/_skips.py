"""The samples that a pipeline has passed over."""

import warnings
from typing import NamedTuple

POLICIES = {"raise": 0, "skip": 1}
ALWAYS_SKIP = 2
_MOST_KEPT = 100_000


class Skipped(NamedTuple):
    source: str
    reason: str


class SkipLog:
    """Each source and reason is kept once, however many epochs meet it."""

    def __init__(self) -> None:
        self.entries: dict[Skipped, None] = {}
        self.has_warned = False

    def add(self, skips: list[tuple[int, str | None, str]], batch: int) -> None:
        for index, source, reason in skips[: _MOST_KEPT - len(self.entries)]:
            self.entries[Skipped(source or f"sample {index} of batch {batch}", reason)] = None

    def warn(self) -> None:
        if self.entries and not self.has_warned:
            self.has_warned = True
            source, reason = next(iter(self.entries))
            cause = reason if source in reason else f"{source}: {reason}"
            message = f"bad data is being skipped ({cause}); pipeline.skipped() lists it all"
            warnings.warn(message, stacklevel=8)
