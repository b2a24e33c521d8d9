"""Cutting pipelines' endless batches into epochs, for any framework.

_base/handover.py says what a commit is.
"""

import contextlib
import enum
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

from .._base.handover import Handover, Result
from .._compatibility.iterator import DaliCounters
from ..pipeline import Pipeline, _internal
from ..pipeline._readers import ALL

# Each pipeline's outputs, with how many samples to keep if not all.
Outputs = list[tuple[tuple[Any, ...], int | None]]


class LastBatchPolicy(enum.Enum):
    """What becomes of an epoch's last batch when the shard does not fill it."""

    FILL = 0  # it is whole: padded, or filled from the next epoch
    DROP = 1
    PARTIAL = 2


def _divide_up(value: int, divisor: int) -> int:
    return -(-value // divisor)


def _agreed(values: Sequence[Any], what: str) -> Any:
    if any(value != values[0] for value in values):
        raise ValueError(f"all pipelines must have the same {what}, not {list(values)}")
    return values[0]


class _DaliBaseIterator(DaliCounters):
    """Scripts read DALI's private fields, so those keep their names."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self._pipes = [pipelines] if isinstance(pipelines, Pipeline) else list(pipelines)
        if not self._pipes:
            raise ValueError("an iterator needs at least one pipeline")
        if auto_reset not in (None, False, True, "no", "yes"):
            raise ValueError(f'`auto_reset` must be a bool, "yes" or "no", not {auto_reset!r}')
        if fill_last_batch is not None:
            last_batch_policy = LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL
        if not isinstance(last_batch_policy, LastBatchPolicy):
            raise ValueError(f"`last_batch_policy` is not a LastBatchPolicy: {last_batch_policy!r}")
        if size == 0 or (reader_name and (size > 0 or last_batch_padded)):
            raise ValueError("give `reader_name`, or a `size` above 0 with `last_batch_padded`")
        self.batch_size: int = _agreed([pipe.max_batch_size for pipe in self._pipes], "batch size")
        self._num_gpus = self._devices = len(self._pipes)
        self._size = int(size)
        self._reader_name = reader_name
        self._auto_reset = "yes" if auto_reset in (True, "yes") else "no"
        self._last_batch_policy = last_batch_policy
        self._last_batch_padded = last_batch_padded
        places = [_internal.restored_iterator(pipe) or [0, 0, 0] for pipe in self._pipes]
        # `_step` counts the batches taken in this epoch, and `_earlier_steps` those before it.
        self._epoch, self._step, self._earlier_steps = _agreed(places, "place in its checkpoint")
        self._is_resuming = self._step > 0
        self._has_run_out = False  # a source has ended this epoch
        self._handover = Handover()
        # Of a step that is under way: each pipeline's outputs or error so far, and where it began.
        self._gathered: list[Any] = []
        self._before: Any = None
        self._is_counting = False
        if reader_name:
            self._read_shards(reader_name, steps=0)
        self._plan_epoch()
        for pipe in self._pipes:
            pipe.build()
            if prepare_first_batch:
                pipe.schedule_run()

    def _read_shards(self, reader_name: str, steps: int | None) -> None:
        """A stream is counted only until it is known to last for so many steps, if that is given.

        Its size is then a lower bound, by which those steps are all whole and in the first epoch.
        """
        readers = [_internal.reader(pipe, reader_name) for pipe in self._pipes]
        shards = readers[0].meta(0)["number_of_shards"]
        enough = ALL if steps is None or self._epoch else steps * self.batch_size * shards
        metas = [reader.meta(enough) for reader in readers]
        self._is_counting = any(reader.may_have_more for reader in readers)
        if self._is_counting:
            least = min(meta["epoch_size"] for meta in metas)
            metas = [meta | {"epoch_size": least} for meta in metas]

        def agreed(key: str) -> int:
            return int(_agreed([meta[key] for meta in metas], key))

        self._size_no_pad = agreed("epoch_size")
        self._shards_num = agreed("number_of_shards")
        self._last_batch_padded = bool(agreed("pad_last_batch"))
        self._is_stick_to_shard = bool(agreed("stick_to_shard"))
        self._first_shards = [meta["shard_id"] for meta in metas]

    def _count_further(self, steps: int | None) -> None:
        if self._is_counting and self._reader_name and (steps is None or steps >= self._steps):
            following = self._copy()
            following._read_shards(self._reader_name, steps)
            following._plan_epoch()
            self.__dict__ = following.__dict__  # commit

    def _copy(self) -> "_DaliBaseIterator":
        """Changing a copy, and then taking its fields, means that Ctrl-C changes nothing."""
        copy = object.__new__(_DaliBaseIterator)
        copy.__dict__ = dict(self.__dict__)
        return copy

    @property
    def _size(self) -> int:
        self._count_further(None)
        return self._planned_size

    @_size.setter
    def _size(self, size: int) -> None:
        self._planned_size = size

    def _samples_before(self, first_shard: int, epoch: int) -> int:
        """How many real samples a reader meets in the epochs before `epoch`."""

        def begin(shard: int) -> int:
            return shard * self._size_no_pad // self._shards_num

        if self._is_stick_to_shard:
            return epoch * (begin(first_shard + 1) - begin(first_shard))
        return begin(first_shard + epoch) - begin(first_shard)

    def _plan_reader_epoch(self) -> None:
        batch, epoch, policy = self.batch_size, self._epoch, self._last_batch_policy
        self._real = [
            self._samples_before(shard, epoch + 1) - self._samples_before(shard, epoch)
            for shard in self._first_shards
        ]
        largest = _divide_up(self._size_no_pad, self._shards_num)
        smallest = self._size_no_pad // self._shards_num
        self._steps_to_take = self._steps = _divide_up(largest, batch)
        self._size = largest if self._last_batch_padded else self._steps * batch
        if policy == LastBatchPolicy.DROP:
            self._size, self._steps = smallest, smallest // batch
            if not self._last_batch_padded:
                self._steps_to_take = _divide_up(smallest, batch)
        elif self._last_batch_padded:
            return
        elif policy == LastBatchPolicy.PARTIAL:
            self._steps_to_take = self._steps = _divide_up(max(self._real), batch)
        else:  # every rank goes on until the one that is furthest behind has finished
            needed = max(self._samples_before(s, epoch + 1) for s in range(self._shards_num))
            self._steps_to_take = self._steps = _divide_up(needed, batch) - self._earlier_steps
            self._size = self._steps * batch

    def _plan_sized_epoch(self) -> None:
        batch, policy = self.batch_size, self._last_batch_policy
        stride = batch * self._num_gpus
        self._steps_to_take = self._steps = _divide_up(self._size, stride)
        before_last = (self._steps - 1) * batch
        last = self._size - (self._steps - 1) * stride
        self._real = [before_last + last - index * batch for index in range(self._num_gpus)]
        if policy == LastBatchPolicy.DROP:
            self._steps = self._size // stride
        elif policy == LastBatchPolicy.FILL and not self._last_batch_padded:
            needed = _divide_up((self._epoch + 1) * self._size, stride)
            self._steps_to_take = self._steps = needed - self._earlier_steps

    def _plan_epoch(self) -> None:
        """Sets how many batches are yielded and taken, and each pipeline's real samples."""
        if not self._has_epochs():
            return
        while True:
            if self._reader_name:
                self._plan_reader_epoch()
            else:
                self._plan_sized_epoch()
            if self._steps_to_take > 0 or self._is_counting:
                return
            self._epoch += 1  # earlier batches have already covered it

    def _has_epochs(self) -> bool:
        return bool(self._reader_name) or self._size > 0

    def _place(self) -> Any:
        counts = [self._epoch, self._step, self._earlier_steps]
        return self._before or (counts, [_internal.place(pipe) for pipe in self._pipes])

    def _gather(self) -> None:
        """Advances every pipeline even if one fails, so that the epoch keeps its place."""
        self._before = self._place()
        for pipe in self._pipes[len(self._gathered) :]:
            try:
                self._gathered += [pipe.share_outputs()]
            except StopIteration:
                self._gathered, self._before, self._has_run_out = [], None, True
                raise
            except Exception as error:
                self._gathered += [error]

    def _end_step(self) -> None:
        """Part of the caller's commit."""
        self._gathered, self._before, self._step = [], None, self._step + 1

    def _gathered_outputs(self) -> Outputs:
        for outputs in self._gathered:
            if isinstance(outputs, Exception):
                raise outputs
        if not self._has_epochs() or self._last_batch_policy != LastBatchPolicy.PARTIAL:
            return [(batches, None) for batches in self._gathered]
        # A rank with nothing left keeps one sample, so that no other waits for it.
        left = [max(real - self._step * self.batch_size, 1) for real in self._real]
        return [
            (batches, count if count < self.batch_size else None)
            for batches, count in zip(self._gathered, left, strict=True)
        ]

    def _commit_next(self, convert: Callable[[Outputs], Any]) -> Result:
        self._is_resuming = False
        self._count_further(self._step + 1)
        try:
            if self._has_epochs() and self._step >= self._steps:
                raise StopIteration
            self._gather()
        except StopIteration:
            if self._auto_reset == "yes":
                self.reset()
            raise
        result = Result(self._before)
        try:
            result.value = convert(self._gathered_outputs())
        except Exception as error:
            result.error = error
        self._end_step()  # commit
        self._handover.waiting[result] = None
        return result

    def _next(self, convert: Callable[[Outputs], Any]) -> Any:
        """The next step, in the framework's form."""
        return self._handover.take(lambda: self._handover.first() or self._commit_next(convert))

    def _pass_over_rest(self) -> None:
        """Takes the batches that the last batch's policy drops."""
        with contextlib.suppress(StopIteration):
            while self._has_epochs() and self._step < self._steps_to_take:
                self._gather()
                try:
                    self._gathered_outputs()
                finally:
                    self._end_step()

    def reset(self) -> None:
        """Starts the next epoch. In the middle of one, this only warns."""
        self._start_next_epoch()

    def _start_next_epoch(self) -> None:
        with self._handover.lock.current:
            self._count_further(self._step + 1)
            is_under_way = self._has_epochs() and self._step < self._steps
            if self._handover.waiting or (is_under_way and not self._has_run_out):
                if self._step and self._has_epochs():
                    warnings.warn(
                        "an iterator cannot be reset in the middle of an epoch", stacklevel=3
                    )
                return
            if not self._has_run_out:
                self._pass_over_rest()
            if not self._gathered:
                for pipe in self._pipes:
                    pipe.reset()
            following = self._copy()
            following._earlier_steps += self._step
            following._epoch, following._step, following._has_run_out = self._epoch + 1, 0, False
            following._counter_offset = 0
            following._plan_epoch()
            self.__dict__ = following.__dict__  # commit
            for pipe in self._pipes:
                pipe.schedule_run()

    def checkpoints(self) -> list[bytes]:
        """For each pipeline's `checkpoint=`. An iterator over them then goes on from here."""
        with self._handover.lock.current:
            waiting = self._handover.first()
            counts, places = waiting.before if waiting else self._place()
        return [
            _internal.checkpoint_at(pipe, place, counts)
            for pipe, place in zip(self._pipes, places, strict=True)
        ]

    @staticmethod
    def _require_distinct(names: Sequence[str]) -> None:
        if len(set(names)) != len(names):
            raise ValueError(f"the names in `output_map` must differ: {list(names)}")

    def _name_outputs(self, names: Sequence[str], batches: Sequence[Any]) -> dict[str, Any]:
        if len(batches) != len(names):
            raise ValueError(f"there are {len(batches)} outputs, but `output_map` is {names}")
        return dict(zip(names, batches, strict=True))

    @property
    def size(self) -> int:
        return self._size

    def __len__(self) -> int:
        if not self._has_epochs():
            return 0  # as in DALI
        self._count_further(None)
        return self._steps

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Self:
        if self._has_run_out or (self._step and not self._is_resuming):
            self.reset()
        return self

    def __next__(self) -> Any:
        raise NotImplementedError

    def next(self) -> Any:
        return self.__next__()
