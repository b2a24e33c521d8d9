"""A graph that has been handed to the library."""

from __future__ import annotations

import atexit
import dataclasses
import weakref
from typing import Any

from .. import _core, _graph, tensors
from .._clock import Clock
from .._python_function import original_exception
from ._skips import SkipLog

_alive: weakref.WeakSet[Running] = weakref.WeakSet()


@atexit.register
def _stop_all() -> None:
    """Threads must not be at work while Python and the GPU driver shut down."""
    for running in list(_alive):
        for holder in filter(None, (running.inputs, running)):  # a traceback may keep either
            vars(holder).clear()


@dataclasses.dataclass(frozen=True)
class Options:
    batch_size: int
    threads: int
    gpu: int
    depth: int
    seed: int
    fuse: bool
    on_error: int
    first_batch: int = 0
    first_sample: int = 0


def _reader_meta(samples: int, shards: int, shard: int, pads: int, sticks: int) -> dict[str, int]:
    return {
        "epoch_size": samples,
        "epoch_size_padded": -(-samples // shards) * shards if pads else samples,
        "number_of_shards": shards,
        "shard_id": shard,
        "pad_last_batch": pads,
        "stick_to_shard": sticks,
    }


class Running:
    inputs: Any = None

    def __init__(
        self, nodes: list[_graph.Node], outputs: list[_graph.Edge], options: Options
    ) -> None:
        self.handle = _core.pipeline_create(
            _graph.lower(nodes, outputs), dataclasses.astuple(options)
        )
        self.nodes = nodes  # they keep their Python functions alive
        self.gpu, self.plan, self.input_names, readers, self.warnings, self.output_slots = (
            _core.pipeline_describe(self.handle)
        )
        self.readers = {name: _reader_meta(*facts) for name, _, *facts in readers}
        self.data_sets = [[samples, fingerprint] for _, fingerprint, samples, *_ in readers]
        self.reader_names = [name for name, *_ in readers]
        self.clock = Clock()
        self.skips = SkipLog()
        self.skips.add(_core.pipeline_skipped(self.handle), 0)
        self._is_skipping = bool(options.on_error)
        _alive.add(self)

    def take(self) -> tuple[Any, ...]:
        try:
            return tuple(
                tensors._wrap(batch, self.clock) for batch in _core.pipeline_run(self.handle)
            )
        except RuntimeError as error:
            failure = original_exception(error)
        finally:
            if self._is_skipping:
                self.skips.add(_core.pipeline_skipped(self.handle), self.clock.batches - 1)
        try:
            raise failure
        finally:
            del failure  # the traceback holds this frame
