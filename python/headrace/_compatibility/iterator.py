"""The private counters of DALI's iterators, for subclasses that replace `reset` with their own.

Such a subclass starts an epoch by winding `_counter` back. Headrace keeps its own count of steps,
so that assignment runs the real `reset`.
"""

import functools
from typing import Any, NoReturn

import numpy as np


class DaliCounters:
    """A base of the iterators. Its methods use their fields."""

    _counter_offset = 0

    def _counted(self: Any) -> int:
        return int(self._step * self.batch_size * (1 if self._reader_name else self._num_gpus))

    def _is_over(self: Any) -> bool:
        return bool(self._has_run_out or (self._has_epochs() and self._step >= self._steps))

    @property
    def _counter(self: Any) -> int:
        """The samples so far in this epoch."""
        counter: int = self._counted() + self._counter_offset
        has_covered = self._is_over() and self._last_batch_policy.name != "DROP"
        return max(counter, self._size) if has_covered else counter

    @_counter.setter
    def _counter(self: Any, counter: int) -> None:
        if self._is_over() and (counter < self._size or self._size < 0):
            self._start_next_epoch()
        self._counter_offset = int(counter) - self._counted()

    @functools.cached_property
    def _counter_per_gpu(self: Any) -> Any:
        return np.zeros(self._shards_num, np.int64)

    @functools.cached_property
    def _shard_sizes_per_gpu(self: Any) -> Any:
        self._count_further(None)
        return np.diff(np.arange(self._shards_num + 1) * self._size_no_pad // self._shards_num)

    @functools.cached_property
    def _shards_id(self: Any) -> Any:
        return np.array(self._first_shards)

    def _get_outputs(self: Any) -> list[Any]:
        """Takes each pipeline's next outputs, and leaves the counting to the caller."""
        counted = self._counted()
        self._gather()
        try:
            return [batches for batches, _ in self._gathered_outputs()]
        finally:
            self._end_step()
            self._counter_offset -= self._counted() - counted

    def _schedule_runs(self: Any, release_outputs: bool = True) -> None:
        for pipe in self._pipes:
            pipe.schedule_run()

    def _end_iteration(self: Any) -> NoReturn:
        if self._auto_reset == "yes":
            self.reset()
        raise StopIteration
