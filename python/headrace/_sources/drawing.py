"""Drawing batches from the callables and iterables that external sources are given.

_base/handover.py says what a commit is.
"""

import contextlib
import inspect
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from ..types import BatchInfo, SampleInfo


def takes_argument(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a built-in
        return False
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return any(p.kind in positional and p.default is p.empty for p in parameters)


def is_iterable(source: Any) -> bool:
    is_sequence = hasattr(source, "__getitem__") and not callable(source)
    return inspect.isgeneratorfunction(source) or hasattr(source, "__iter__") or is_sequence


class _Items:
    """The items of an iterable. `cycle` is "no", "quiet" or "raise"."""

    def __init__(self, source: Any, cycle: str) -> None:
        self._source = source
        self._cycle = cycle
        self._iterator: Iterator[Any] | None = None
        self._given = 0  # by this iterator
        self._was_interrupted = False

    def _start(self) -> Iterator[Any]:
        is_function = inspect.isgeneratorfunction(self._source)
        iterator: Iterator[Any] = iter(self._source() if is_function else self._source)
        return iterator

    def _start_again(self) -> None:
        """Restarts a generator that Ctrl-C has ended, which would look like the end of the data."""
        iterator = self._start()
        if iterator is self._iterator:
            raise RuntimeError(
                "the source's generator was interrupted, and cannot go on; give the function that "
                "makes it, which can be started again"
            )
        warnings.warn(
            f"an interrupted source is started again, and its first {self._given} item(s) are "
            "passed over",
            stacklevel=1,
        )
        for _ in zip(range(self._given), iterator, strict=False):
            pass
        self._iterator, self._was_interrupted = iterator, False

    def _try_to_add(self, items: list[Any]) -> bool:
        if self._iterator is None:
            self._iterator, self._given = self._start(), 0
        following = map(next, [self._iterator])  # so that no call comes before the commit
        try:
            for item in following:
                items += [item]  # commit
                self._given, self._was_interrupted = self._given + 1, False
                return True
        except BaseException as error:
            is_built_in = not inspect.isfunction(type(self._iterator).__next__)
            self._was_interrupted = is_built_in and not isinstance(error, Exception)
            raise
        if not self._was_interrupted:
            return False
        self._start_again()
        return self._try_to_add(items)

    def add_next(self, items: list[Any]) -> None:
        if self._try_to_add(items):
            return
        if self._cycle != "no":
            self._iterator = None
        if self._cycle != "quiet" or not self._try_to_add(items):
            raise StopIteration


class Caller:
    """Asks a source for items: batches, or with `batch=False` samples."""

    def __init__(self, feeder: Any, batch_size: int) -> None:
        self._source = feeder.source
        self._batch = feeder.batch
        self._batch_info = feeder.batch_info
        self._batch_size = batch_size
        self.has_state = is_iterable(feeder.source)
        self._items = _Items(feeder.source, feeder.cycle)
        self._takes_argument = not self.has_state and takes_argument(feeder.source)
        self.draws_to_pass = 0  # of an iterable, which were used before a checkpoint
        self._passed: list[Any] = []  # of the draw that is being passed over

    def _call(self, epoch: int, iteration: int, index: int) -> Any:
        if not self._takes_argument:
            return self._source()
        if not self._batch:
            position = iteration * self._batch_size + index
            return self._source(SampleInfo(position, index, iteration, epoch))
        return self._source(BatchInfo(iteration, epoch) if self._batch_info else iteration)

    def _pass_used_draws(self, count: int) -> None:
        while self.draws_to_pass:
            with contextlib.suppress(Exception):  # it was raised before the checkpoint
                while len(self._passed) < count:
                    self._items.add_next(self._passed)
            self.draws_to_pass, self._passed = self.draws_to_pass - 1, []

    def fill(self, items: list[Any], epoch: int, iteration: int, indices: range) -> None:
        """Adds to `items` until it has one for each index."""
        if self.draws_to_pass and self.has_state:
            self._pass_used_draws(len(indices))
        for index in indices[len(items) :] if items else indices:
            if self.has_state:
                self._items.add_next(items)
            else:
                items += [self._call(epoch, iteration, index)]


class Drawer:
    """Draws one pipeline's batches from a source."""

    def __init__(self, feeder: Any, batch_size: int) -> None:
        self.caller = Caller(feeder, batch_size)
        self._is_batched = feeder.batch
        self._indices = range(1 if feeder.batch else batch_size)
        self._turn: tuple[int, int] | None = None
        self._draws = 0
        self._items: list[Any] = []
        self._failure: Exception | None = None

    def _fill(self, epoch: int, iteration: int) -> None:
        self.caller.fill(self._items, epoch, iteration, self._indices)

    def draw(self, epoch: int, iteration: int) -> Any:
        """A batch, or with `batch=False` a list of samples. Asked again, it gives the same."""
        if self._turn != (epoch, iteration):
            self._turn, self._items, self._failure = (epoch, iteration), [], None
            self._draws += 1
        if self._failure is None:
            try:
                self._fill(epoch, iteration)
            except Exception as error:
                self._failure = error
        if self._failure is not None:
            raise self._failure
        return self._items[0] if self._is_batched else self._items

    def forget(self) -> None:
        """Lets go of the last batch, which will not be asked for again."""
        self._turn, self._items, self._failure = None, [], None
