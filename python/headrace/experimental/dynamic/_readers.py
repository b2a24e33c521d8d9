"""Readers as objects. Each is a small pipeline, so it reads ahead and resumes as one does."""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._graph import catalog
from ...pipeline import Pipeline, _internal
from . import _devices
from ._context import EvalContext
from ._data import Batch, Tensor
from ._looping import Items
from ._prefetching import Turn

_STATE_VERSION = 1


class _Place(NamedTuple):
    """Where a reader was before an item."""

    pipeline: Any
    epoch: int
    step: int
    ends_epoch: bool


class Reader:
    """Takes the arguments of its operator in `fn.readers`."""

    _operator: str

    def __init__(
        self,
        max_batch_size: int | None = None,
        name: str | None = None,
        device: Any = "cpu",
        *,
        batch_size: int | None = None,
        enable_checkpointing: bool = False,
        num_inputs: int = 0,
        **arguments: Any,
    ) -> None:
        self._gpu = _devices.device(device).device_id
        self._name = name or "reader"
        self._outputs = catalog.FUNCTIONS[self._operator](
            name=self._name, device="cpu" if self._gpu is None else "gpu", **arguments
        )
        self._usual_size = batch_size or max_batch_size
        self._size: int | None = None  # None while it gives single tensors
        self._pipeline: Pipeline | None = None
        self._has_read = False
        self._seed = secrets.randbits(53)
        self._restored: dict[str, Any] | None = None
        self._items = Items()
        self._epoch = self._step = 0  # of the next item to be drawn

    def _start(self, batch_size: int | None) -> Pipeline:
        size = batch_size or self._usual_size
        if self._pipeline is not None and size == self._size:
            return self._pipeline
        if self._has_read:
            raise ValueError(
                f"the reader began with batch_size={self._size}, which cannot become {size}"
            )
        pipeline = Pipeline(
            size or 1,
            EvalContext.current().num_threads,
            self._gpu if self._gpu is not None else _devices.Device.current().device_id,
            self._seed,
            checkpoint=self._restored["pipeline"].encode() if self._restored else None,
        )
        outputs = self._outputs
        pipeline.set_outputs(
            *(
                outputs.values()
                if isinstance(outputs, dict)
                else outputs
                if isinstance(outputs, list)
                else [outputs]
            )
        )
        if pipeline.device_id is not None:
            _internal.pin_outputs(pipeline)  # for a decoder on the GPU
        pipeline.build()
        self._pipeline, self._size = pipeline, size
        return pipeline

    def _is_last_step(self, pipeline: Pipeline) -> bool:
        """A stream is counted only as far as the answer needs."""
        reader, size = _internal.reader(pipeline, self._name), self._size or 1
        shards, taken = reader.meta(0)["number_of_shards"], (self._step + 1) * size
        meta = reader.meta((taken + 1) * shards)
        if meta["pad_last_batch"]:
            return taken >= meta["epoch_size_padded"] // shards
        shard = (meta["shard_id"] + (0 if meta["stick_to_shard"] else self._epoch)) % shards
        return (
            taken
            >= (shard + 1) * meta["epoch_size"] // shards - shard * meta["epoch_size"] // shards
        )

    def _draw(self) -> Turn:
        pipeline = self._pipeline
        assert pipeline is not None
        self._has_read = True
        place = _Place(
            _internal.place(pipeline), self._epoch, self._step, self._is_last_step(pipeline)
        )
        try:
            kind = Tensor if self._size is None else Batch
            item = tuple(kind._holding(batch._batch) for batch in pipeline.run())
            is_named = isinstance(self._outputs, dict)
            turn = Turn(
                dict(zip(self._outputs, item, strict=True)) if is_named else item, place=place
            )
        except (RuntimeError, OSError) as error:
            turn = Turn(error=error, place=place)
        self._epoch, self._step = (
            (place.epoch + 1, 0) if place.ends_epoch else (place.epoch, place.step + 1)
        )
        return turn

    def next_epoch(
        self, batch_size: int | None = None, ctx: EvalContext | None = None, capture: bool = False
    ) -> Iterator[Any]:
        """Yields the rest of this epoch: tuples of batches or, without a size, of tensors.

        With `capture`, the work that the loop does on each item is started ahead of it.
        """
        self._start(batch_size)
        return self._items.loop(self._draw, lambda turn: turn.place.ends_epoch, capture, ctx)

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """The next item, in any epoch."""
        self._start(batch_size)
        turn = self._items.take(self._draw)
        if turn.error:
            raise turn.error
        return turn.item[0] if isinstance(turn.item, tuple) and len(turn.item) == 1 else turn.item

    def get_metadata(self, batch_size: int | None = None) -> Any:
        """As a pipeline's `reader_meta`."""
        return (self._pipeline or self._start(batch_size)).reader_meta(self._name)

    def _next_place(self, pipeline: Pipeline) -> _Place:
        waiting = self._items.waiting
        place: _Place = (
            waiting[0].place
            if waiting
            else _Place(_internal.place(pipeline), self._epoch, self._step, False)
        )
        return place

    def _is_between_epochs(self) -> bool:
        return self._pipeline is None or self._next_place(self._pipeline).step == 0

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """The place after the last item that was given, whatever has been read ahead."""
        if self._pipeline is None or not self._has_read:
            return json.dumps(
                self._restored or {"reader": _STATE_VERSION, "pipeline": None, "seed": self._seed}
            )
        place = self._next_place(self._pipeline)
        checkpoint = _internal.checkpoint_at(
            self._pipeline, place.pipeline, [place.epoch, place.step, 0]
        )
        return json.dumps(
            {
                "reader": _STATE_VERSION,
                "pipeline": checkpoint.decode(),
                "place": [place.epoch, place.step],
            }
        )

    def set_state(self, state: Any) -> None:
        """Goes on from what `get_state` gave, with the same batch size."""
        try:
            saved = json.loads(str(state))
            is_known = saved["reader"] == _STATE_VERSION and isinstance(
                saved["pipeline"], str | None
            )
            epoch, step = map(int, saved["place"]) if saved["pipeline"] else (0, 0)
            seed = self._seed if saved["pipeline"] else int(saved["seed"])
        except (ValueError, TypeError, KeyError, RecursionError):
            is_known = False
        if not is_known:
            raise ValueError(f"{state!r:.80} is not the state of one of this version's readers")
        self._restored = saved if saved["pipeline"] else None
        self._pipeline, self._has_read, self._items = None, False, Items()
        self._seed, self._epoch, self._step = seed, epoch, step


def make_class(operator: str) -> type[Reader]:
    name = catalog.class_name(operator).rpartition(".")[2]
    members = {
        "_operator": operator,
        "__doc__": catalog.FUNCTIONS[operator].__doc__,
        "__module__": f"{__package__}.readers",
    }
    return type(name, (Reader,), members)
