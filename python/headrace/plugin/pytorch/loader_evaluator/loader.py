"""Timing any loader, or replacing it with batches that cost nothing."""

import itertools
import json
import time
from collections.abc import Iterator
from typing import Any

from ...._base.files import Path, write_whole


class LoaderEvaluator:
    """Iterates as `dataloader` does, and times the wait for each batch.

    With `mode="replay"`, it loads `num_cached_batches` at once and repeats them for an epoch's
    length. A loop that is faster that way was waiting for its data.
    """

    def __init__(
        self,
        dataloader: Any,
        mode: str = "log",
        num_cached_batches: int = 20,
        metrics_file: Path | None = None,
    ) -> None:
        if mode not in ("log", "replay"):
            raise ValueError(f'`mode` must be "log" or "replay", not {mode!r}')
        self.dataloader, self.mode, self.metrics_file = dataloader, mode, metrics_file
        self.num_cached_batches = num_cached_batches
        self.cached_batches: list[Any] = []
        self.batch_times: list[float] = []
        self._total_time = 0.0
        if mode == "replay":
            self.cached_batches = list(itertools.islice(dataloader, num_cached_batches))
            if len(dataloader) and not self.cached_batches:
                raise ValueError("there is no batch to replay")

    def __len__(self) -> int:
        return len(self.dataloader)

    def __iter__(self) -> Iterator[Any]:
        batches = self.dataloader
        if self.mode == "replay":
            batches = itertools.islice(itertools.cycle(self.cached_batches), len(self))
        self.batch_times = []
        start = asked = time.perf_counter()
        try:
            for batch in batches:
                self.batch_times.append(time.perf_counter() - asked)
                yield batch
                asked = time.perf_counter()
        finally:
            self._total_time = time.perf_counter() - start

    def get_metrics(self) -> dict[str, Any]:
        """The last epoch's times, in seconds. It is empty before the first batch."""
        times = self.batch_times
        if not times:
            return {}
        return {
            "mode": self.mode,
            "total_batches": len(times),
            "total_time": self._total_time,
            "avg_batch_time": sum(times) / len(times),
            "min_batch_time": min(times),
            "max_batch_time": max(times),
            "batch_times": list(times),
            "cached_batches": len(self.cached_batches),
            "cache_ready": bool(self.cached_batches),
        }

    def save_metrics(self, filename: Path | None = None) -> None:
        """Writes them as JSON."""
        path = filename or self.metrics_file
        if path is None:
            raise ValueError("give a `filename`, or a `metrics_file` to the constructor")
        write_whole(path, json.dumps(self.get_metrics(), indent=1).encode())

    def print_summary(self) -> None:
        for name, value in self.get_metrics().items():
            if name != "batch_times":
                print(f"{name}: {value}")
