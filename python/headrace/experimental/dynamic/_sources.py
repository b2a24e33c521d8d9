"""Data from a Python function or iterable."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

from ..._sources import drawing
from ..._sources.node import _check_source, _cycle_mode, _for_each_output
from . import _making
from ._context import EvalContext
from ._data import Batch
from ._looping import Items
from ._prefetching import Turn


class ExternalSource:
    """Each call gives what `source` gives next, as a tensor or a batch, or a tuple of several.

    At the end of an iterable, `cycle` says whether to raise StopIteration for good ("no"), to start
    again ("quiet"), or to raise it once and then start again ("raise").
    """

    def __init__(
        self,
        source: Any,
        num_outputs: int = 1,
        *,
        cycle: bool | str | None = None,
        device: Any = "cpu",
        layout: Any = None,
        dtype: Any = None,
    ) -> None:
        if source is None or num_outputs < 1:
            raise ValueError("an external source needs a `source`, and at least one output")
        _check_source(source, False)
        self._source, self._cycle, self._device = source, _cycle_mode(source, cycle), device
        self._dtypes = _for_each_output("dtype", dtype, num_outputs)
        self._layouts = _for_each_output("layout", layout, num_outputs)
        self._iterator: Iterator[Any] | None = None
        self._items = Items()

    def _pull(self) -> Any:
        source = self._source
        if not drawing.is_iterable(source):
            return source()
        is_fresh = self._iterator is None
        if self._iterator is None:
            self._iterator = iter(source() if inspect.isgeneratorfunction(source) else source)
        try:
            return next(self._iterator)
        except StopIteration:
            self._iterator = self._iterator if self._cycle == "no" else None
            if self._cycle != "quiet" or is_fresh:
                raise
        return self._pull()

    def _convert(self, data: Any, index: int, batch_size: int | None) -> Any:
        data = _making.adopt(data)
        make = _making.as_batch if isinstance(data, Batch) else _making.as_tensor
        data = make(data, self._dtypes[index], self._device, self._layouts[index])
        if batch_size is None:
            return data
        if not isinstance(data, Batch):
            return Batch.broadcast(data, batch_size)
        if data.batch_size != batch_size:
            raise ValueError(f"the source gave {data.batch_size} samples, not {batch_size}")
        return data

    def _draw(self, batch_size: int | None) -> Turn:
        count = len(self._dtypes)
        try:
            given = self._pull()
            if count == 1:
                return Turn(self._convert(given, 0, batch_size))
            if not isinstance(given, tuple | list) or len(given) != count:
                raise ValueError(f"the source must give a tuple of {count} outputs")
            return Turn(tuple(self._convert(part, i, batch_size) for i, part in enumerate(given)))
        except Exception as error:
            return Turn(error=error)

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """With `batch_size`, a tensor is repeated to a batch, and a batch must have that size."""
        turn = self._items.take(lambda: self._draw(batch_size))
        if turn.error:
            raise turn.error
        return turn.item

    def captured(self, batch_size: int, ctx: EvalContext | None = None) -> Iterator[Any]:
        """Yields an epoch, and starts the work that the loop does on each item ahead of it."""
        return self._items.loop(
            lambda: self._draw(batch_size), lambda turn: turn.error is not None, True, ctx
        )
