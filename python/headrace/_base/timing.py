"""What the consumer's thread spends its time on."""

import collections
import time

CONSUMER, SOURCES, WAITING, COPYING = (
    "consumer",
    "Python sources",
    "waiting for a batch",
    "copying to the host",
)


class Clock:
    """Charges all the time since its first `switch` to one activity or another."""

    def __init__(self) -> None:
        self.totals = dict.fromkeys((WAITING, SOURCES, COPYING, CONSUMER), 0)  # nanoseconds
        self.spans: collections.deque[tuple[str, int, int]] = collections.deque(maxlen=4096)
        self.batches = 0
        self._activity = CONSUMER
        self._since = 0

    def switch(self, activity: str) -> str:
        """Begins an activity, and returns the previous one."""
        now, ended = time.monotonic_ns(), self._activity
        if self._since:
            self.totals[ended] += now - self._since
            self.spans.append((ended, self._since, now))
        self._activity, self._since = activity, now
        return ended
