"""Taking a pipeline's checkpoint, and going on from one. _checkpoint.py has the format."""

from __future__ import annotations

from typing import Any

from .._base.files import Path, write_whole
from . import _checkpoint
from ._execution import Execution
from ._running import Place


class Checkpointing(Execution):
    """The part of `Pipeline` that knows its place in the data."""

    def _restore(self, checkpoint: bytes | Path) -> None:
        self._restored = _checkpoint.load(checkpoint)
        self._seed = self._restored["seed"]
        if (size := self._restored["batch_size"]) != self.max_batch_size:
            raise ValueError(f"the checkpoint is for batches of {size}, not {self.max_batch_size}")

    def _place(self) -> Place | None:
        return self._built().place()

    def _state(self, place: Place | None = None) -> dict[str, Any]:
        running = self._built()
        place = place or running.place()
        sources = place.sources
        archives = [reader.archive_samples() for reader in running.readers]
        return {
            "seed": self._seed,
            "batch_size": int(self.max_batch_size),
            "position": [place.batch, place.sample],
            "excess_of_bad": place.excess_of_bad,
            "sources": [sources.epoch, sources.iteration],
            "draws": sources.draws,
            "data": running.data_sets,
            "graph": _checkpoint.describe_graph(running.nodes),
            "readers": _checkpoint.describe_readers(running.nodes),
        } | ({"archives": archives} if any(archives) else {})

    def checkpoint(self, filename: Path | None = None) -> bytes:
        """The place after the last batch that was returned, whatever has been prefetched."""
        data = _checkpoint.dump(self._state())
        if filename is not None:
            write_whole(filename, data)
        return data
