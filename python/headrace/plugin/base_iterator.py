"""Cutting pipelines' endless batches into epochs, for any framework."""

import enum
import warnings
from collections.abc import Sequence
from typing import Any, Self

from .. import _checkpoint
from ..pipeline import Pipeline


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


class _DaliBaseIterator:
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
        places = [pipe._restored.get("iterator", [0, 0, 0]) for pipe in self._pipes]
        # The steps are the batches taken in this epoch, and in those before it.
        self._epoch, self._step, self._earlier_steps = _agreed(places, "place in its checkpoint")
        self._is_resuming = self._step > 0
        if reader_name:
            self._read_shards(reader_name)
        self._plan_epoch()
        for pipe in self._pipes:
            pipe.build()
            if prepare_first_batch:
                pipe.schedule_run()

    def _read_shards(self, reader_name: str) -> None:
        metas = [pipe.reader_meta(reader_name) for pipe in self._pipes]

        def agreed(key: str) -> int:
            return int(_agreed([meta[key] for meta in metas], key))

        self._size_no_pad = agreed("epoch_size")
        self._shards_num = agreed("number_of_shards")
        self._last_batch_padded = bool(agreed("pad_last_batch"))
        self._is_stick_to_shard = bool(agreed("stick_to_shard"))
        self._first_shards = [meta["shard_id"] for meta in metas]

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
            if self._steps_to_take > 0:
                return
            self._epoch += 1  # earlier batches have already covered it

    def _has_epochs(self) -> bool:
        return bool(self._reader_name) or self._size > 0

    def _take(self) -> list[tuple[Any, ...]]:
        """Advances every pipeline even if one fails, so that the epoch keeps its place."""
        outputs, failures = [], []
        for pipe in self._pipes:
            try:
                outputs.append(pipe.share_outputs())
            except StopIteration:
                raise
            except Exception as error:
                failures.append(error)
        self._step += 1
        if failures:
            raise failures[0]
        return outputs

    def _next_outputs(self) -> list[tuple[tuple[Any, ...], int | None]]:
        """Each pipeline's outputs, with how many samples to keep if not all."""
        self._is_resuming = False
        try:
            if self._has_epochs() and self._step >= self._steps:
                raise StopIteration
            outputs = self._take()
        except StopIteration:
            if self._auto_reset == "yes":
                self.reset()
            raise
        if not self._has_epochs() or self._last_batch_policy != LastBatchPolicy.PARTIAL:
            return [(batches, None) for batches in outputs]
        # A rank with nothing left keeps one sample, so that no other waits for it.
        left = [max(real - (self._step - 1) * self.batch_size, 1) for real in self._real]
        return [
            (batches, count if count < self.batch_size else None)
            for batches, count in zip(outputs, left, strict=True)
        ]

    def reset(self) -> None:
        """Starts the next epoch. In the middle of one, this only warns."""
        if self._has_epochs() and self._step < self._steps:
            if self._step:
                warnings.warn("an iterator cannot be reset in the middle of an epoch", stacklevel=2)
            return
        try:
            while self._has_epochs() and self._step < self._steps_to_take:
                self._take()
        except StopIteration:
            pass
        self._earlier_steps += self._step
        self._step = 0
        self._epoch += 1
        self._plan_epoch()
        for pipe in self._pipes:
            pipe.reset()
            pipe.schedule_run()

    def checkpoints(self) -> list[bytes]:
        """For each pipeline's `checkpoint=`. An iterator over them then goes on from here."""
        place = {"iterator": [self._epoch, self._step, self._earlier_steps]}
        return [_checkpoint.dump(pipe._state() | place) for pipe in self._pipes]

    def _name_outputs(self, names: Sequence[str], batches: Sequence[Any]) -> dict[str, Any]:
        if len(batches) != len(names):
            raise ValueError(f"there are {len(batches)} outputs, but `output_map` is {names}")
        return dict(zip(names, batches, strict=True))

    @property
    def size(self) -> int:
        return self._size

    def __len__(self) -> int:
        if not self._has_epochs():
            raise TypeError("an iterator without `size` or `reader_name` has no length")
        return self._steps

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Self:
        if self._step and not self._is_resuming:
            self.reset()
        return self

    def __next__(self) -> Any:
        raise NotImplementedError

    def next(self) -> Any:
        return self.__next__()
