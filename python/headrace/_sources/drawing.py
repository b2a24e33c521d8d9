"""Drawing batches from the callables and iterables that external sources are given."""

import inspect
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


class Caller:
    """Asks a source for one item. `cycle` is "no", "quiet" or "raise"."""

    def __init__(
        self, source: Any, cycle: str, batch: bool, batch_info: bool, batch_size: int
    ) -> None:
        self.source = source
        self._cycle = cycle
        self._batch = batch
        self._batch_info = batch_info
        self._batch_size = batch_size
        self.has_state = is_iterable(source)
        self._takes_argument = not self.has_state and takes_argument(source)
        self._iterator: Iterator[Any] | None = None
        self.items_to_pass = 0  # of an iterable, which were used before a checkpoint

    def _advance(self) -> Any:
        if self._iterator is None:
            is_function = inspect.isgeneratorfunction(self.source)
            self._iterator = iter(self.source() if is_function else self.source)
        return next(self._iterator)

    def _next_item(self) -> Any:
        try:
            return self._advance()
        except StopIteration:
            if self._cycle != "no":
                self._iterator = None
            if self._cycle != "quiet":
                raise
        return self._advance()

    def call(self, epoch: int, iteration: int, index: int) -> Any:
        """One batch, or with `batch=False` its sample `index`."""
        if self.has_state:
            while self.items_to_pass:
                self.items_to_pass -= 1
                self._next_item()
            return self._next_item()
        if not self._takes_argument:
            return self.source()
        if not self._batch:
            return self.source(
                SampleInfo(iteration * self._batch_size + index, index, iteration, epoch)
            )
        return self.source(BatchInfo(iteration, epoch) if self._batch_info else iteration)


class Drawer:
    """One pipeline's place in a source."""

    def __init__(self, feeder: Any, batch_size: int) -> None:
        self.caller = Caller(
            feeder.source, feeder.cycle, feeder.batch, feeder.batch_info, batch_size
        )
        self._is_batched = feeder.batch
        self._items = 1 if feeder.batch else batch_size
        self._iteration = 0
        self._epoch = 0

    @property
    def position(self) -> tuple[int, int]:
        """The epoch and iteration of the next batch."""
        return self._epoch, self._iteration

    def start_at(self, epoch: int, iteration: int) -> None:
        self._epoch, self._iteration = epoch, iteration
        self.caller.items_to_pass = iteration * self._items

    def _draw_items(self) -> list[Any]:
        return [self.caller.call(self._epoch, self._iteration, i) for i in range(self._items)]

    def draw(self) -> Any:
        """The next batch, or with `batch=False` a list of samples. Ctrl-C does not use it up."""
        try:
            items = self._draw_items()
        except Exception:
            self._iteration += 1
            raise
        self._iteration += 1
        return items[0] if self._is_batched else items

    def reset(self) -> None:
        self._iteration = 0
        self._epoch += 1
