"""Drawing batches from the callables and iterables that external sources are given."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from .types import BatchInfo, SampleInfo


def takes_argument(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a built-in
        return False
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return any(p.kind in positional and p.default is p.empty for p in parameters)


def is_iterable(source: Any) -> bool:
    return (
        inspect.isgeneratorfunction(source)
        or hasattr(source, "__iter__")
        or (hasattr(source, "__getitem__") and not callable(source))
    )


class Items:
    """Gives an iterable's items. `cycle` is "no", "quiet" or "raise"."""

    def __init__(self, source: Any, cycle: str) -> None:
        self._source = source
        self._cycle = cycle
        self._iterator: Iterator[Any] | None = None

    def _next(self) -> Any:
        if self._iterator is None:
            is_function = inspect.isgeneratorfunction(self._source)
            self._iterator = iter(self._source() if is_function else self._source)
        return next(self._iterator)

    def __call__(self) -> Any:
        try:
            return self._next()
        except StopIteration:
            if self._cycle != "no":
                self._iterator = None
            if self._cycle != "quiet":
                raise
        return self._next()


class Drawer:
    """One pipeline's place in a source."""

    def __init__(
        self, source: Any, cycle: str, batch: bool, batch_info: bool, batch_size: int
    ) -> None:
        self._function: Callable[..., Any] = Items(source, cycle) if is_iterable(source) else source
        self._takes_argument = takes_argument(self._function)
        self.batch = batch
        self._batch_info = batch_info
        self.batch_size = batch_size
        self._iteration = 0
        self._epoch = 0

    def call(self, epoch: int, iteration: int, index: int) -> Any:
        """One batch, or with `batch=False` its sample `index`."""
        if not self._takes_argument:
            return self._function()
        if not self.batch:
            position = iteration * self.batch_size + index
            return self._function(SampleInfo(position, index, iteration, epoch))
        return self._function(BatchInfo(iteration, epoch) if self._batch_info else iteration)

    def draw(self) -> Any:
        """The next batch, or with `batch=False` a list of samples."""
        iteration = self._iteration
        self._iteration += 1
        if self.batch:
            return self.call(self._epoch, iteration, 0)
        return [self.call(self._epoch, iteration, index) for index in range(self.batch_size)]

    def reset(self) -> None:
        self._iteration = 0
        self._epoch += 1
