"""Nodes for TorchData's `nodes.Loader`. Its `state_dict` resumes them exactly.

A `map_fn` that draws random numbers needs its generator saved too.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from torchdata.nodes import BaseNode

from .._data import Batch, Tensor

__all__ = ["DictMapper", "Reader", "ToTorch"]

T = TypeVar("T", Tensor, Batch)


class Reader(BaseNode):  # type: ignore[misc]
    """Yields an epoch of `reader_type(**kwargs)` as dicts, with the later nodes' work prefetched.

    Two outputs are named "data" and "label", unless `output_names` says otherwise.
    """

    def __init__(
        self,
        reader_type: Callable[..., Any],
        *,
        batch_size: int | None,
        output_names: Iterable[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self._reader, self._batch_size = reader_type(**kwargs), batch_size
        self._names = None if output_names is None else list(output_names)
        self._epoch: Iterator[Any] = iter(())
        self._has_ended = False  # the epoch's last item has been given

    def reset(self, initial_state: dict[str, Any] | None = None) -> None:
        super().reset(initial_state)
        if initial_state:
            self._reader.set_state(initial_state["reader"])
        self._has_ended = bool(initial_state and initial_state["has_ended"])
        self._epoch = self._reader.next_epoch(self._batch_size, capture=True)

    def next(self) -> dict[str, Any]:
        if self._has_ended:
            raise StopIteration
        item = next(self._epoch)
        self._has_ended = self._reader._is_between_epochs()
        if isinstance(item, dict) and self._names is None:
            return item
        values = list(item.values() if isinstance(item, dict) else item)
        names = self._names or ["data", "label"]
        if len(names) != len(values):
            raise ValueError(f"the reader has {len(values)} output(s), but their names are {names}")
        return dict(zip(names, values, strict=True))

    def get_state(self) -> dict[str, Any]:
        return {"reader": self._reader.get_state(), "has_ended": self._has_ended}

    def get_metadata(self) -> Any:
        return self._reader.get_metadata(self._batch_size)


class _Following(BaseNode):  # type: ignore[misc]
    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source = source

    def reset(self, initial_state: dict[str, Any] | None = None) -> None:
        super().reset(initial_state)
        self._source.reset(initial_state and initial_state["source"])

    def get_state(self) -> dict[str, Any]:
        return {"source": self._source.state_dict()}


class DictMapper(_Following):
    """Replaces one value of each dict with `map_fn(value)`."""

    def __init__(self, source: Any, map_fn: Callable[[Any], Any], key: str = "data") -> None:
        super().__init__(source)
        self._map_fn, self._key = map_fn, key

    def next(self) -> dict[str, Any]:
        item = next(self._source)
        return {**item, self._key: self._map_fn(item[self._key])}


class ToTorch(_Following):
    """Turns each dict into a tuple of PyTorch tensors, which are ready for any stream.

    If any value is on a GPU, the others are moved there too.
    """

    def __init__(self, source: Any, output_stream: Any = None) -> None:
        super().__init__(source)

    def next(self) -> tuple[Any, ...]:
        values = list(next(self._source).values())
        gpus = [value.device for value in values if value.device.device_id is not None]
        moved = [value.to_device(gpus[0]) if gpus else value for value in values]
        return tuple(value.torch() for value in moved)
