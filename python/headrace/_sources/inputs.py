"""Keeping a built pipeline's external sources fed."""

from __future__ import annotations

import collections
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import _core, _feeding
from .._graph import Node
from .drawing import Drawer
from .node import Feeder


def make_drawers(
    feeders: Iterable[Feeder],
    batch_size: int,
    worker_count: int,
    start_method: str,
    pickler: Any,
    position: Sequence[int],
) -> dict[Feeder, Drawer]:
    """Starts the worker processes, if any source is parallel."""
    drawn = [feeder for feeder in dict.fromkeys(feeders) if feeder.source is not None]
    drawers = {feeder: Drawer(feeder, batch_size) for feeder in drawn}
    if parallel := [feeder for feeder in drawn if feeder.parallel]:
        from .parallel import ParallelDrawer, Workers

        workers = Workers()
        for number, feeder in enumerate(parallel):
            drawers[feeder] = ParallelDrawer(feeder, batch_size, workers, number)
    for drawer in drawers.values():
        drawer.start_at(*position)
    if parallel:
        workers.start([drawers[feeder] for feeder in parallel], worker_count, start_method, pickler)
    return drawers


class Inputs:
    """Sources are called ahead of the consumer, on its thread.

    What a source raises waits its turn, so it reaches the caller with the batch that it stands
    for, whatever the prefetch depth.
    """

    def __init__(
        self,
        pipeline: _core.Pipeline,
        nodes: dict[str, Node],
        drawers: dict[Feeder, Drawer],
        batch_size: int,
        depth: int,
    ) -> None:
        self._pipeline = pipeline
        self._nodes = nodes
        self._drawers = drawers
        self._batch_size = batch_size
        self._depth = depth
        self._outcomes: collections.deque[Exception | None] = collections.deque()
        self._positions: collections.deque[tuple[int, int]] = collections.deque(maxlen=depth)
        self._drawn: dict[Feeder, Any] = {}  # kept if Ctrl-C comes between two sources
        self._queued = dict.fromkeys(nodes, 0)
        self._last: dict[str, _core.Batch] = {}
        self._lock = threading.Lock()
        self._arrival = threading.Condition(self._lock)
        self._described = {name: node.describe() for name, node in nodes.items()}
        self.needs_feeding = any(node.feeder.source is None for node in nodes.values())

    def _convert(self, name: str, data: Any, layout: str | None, stream: Any) -> _core.Batch:
        what = self._described[name]
        batch = _feeding.make_batch(self._pipeline, data, what, layout, stream)
        if (size := _core.batch_describe(batch)[0]) > self._batch_size:
            raise RuntimeError(
                f"{what}: it has {size} samples, but a batch has from 1 to {self._batch_size}"
            )
        return batch

    def _send(self, name: str, batch: _core.Batch) -> None:
        _core.pipeline_feed_batch(self._pipeline, name, batch)
        with self._lock:
            self._queued[name] += 1
            if self._nodes[name].feeder.blocking:
                self._arrival.notify_all()

    def feed(self, name: str, data: Any, layout: str | None, stream: Any) -> None:
        node = self._nodes[name]
        if node.feeder.source is not None:
            raise RuntimeError(f"{node.describe()}: it has a `source`, so it cannot also be fed")
        batch = self._convert(name, data, layout, stream)
        self._send(name, batch)
        if node.feeder.repeat_last:
            self._last[name] = batch

    def _draw_from(self, feeder: Feeder) -> dict[str, _core.Batch] | Exception:
        what = next(filter(None, map(self._described.get, feeder.names)))
        try:
            parts = zip(feeder.names, feeder.split(self._drawers[feeder].draw(), what), strict=True)
            return {
                name: self._convert(name, data, None, feeder.cuda_stream)
                for name, data in parts
                if name in self._nodes
            }
        except Exception as error:
            return error

    def _draw_batch(self) -> None:
        """Every source moves on, so that they stay in step. If one fails, none is fed."""
        for feeder in self._drawers:
            if feeder not in self._drawn:
                self._drawn[feeder] = self._draw_from(feeder)
        results, self._drawn = list(self._drawn.values()), {}
        for result in results:
            if isinstance(result, Exception):
                raise result
        for batches in results:
            for name, batch in batches.items():
                self._send(name, batch)

    def top_up(self, setup: Callable[[], None]) -> None:
        """Calls `setup` and the sources until enough batches are on their way."""
        while len(self._outcomes) < self._depth and not any(self._outcomes):
            position = self._drawers_position()
            try:
                setup()
                self._draw_batch()
            except Exception as error:
                self._outcomes.append(error)
            else:
                self._outcomes.append(None)
            self._positions.append(position)

    def _drawers_position(self) -> tuple[int, int]:
        return next((drawer.position for drawer in self._drawers.values()), (0, 0))

    def position(self) -> tuple[int, int]:
        """The sources' epoch and iteration for the batch that the consumer gets next."""
        waiting = len(self._outcomes)
        return self._positions[-waiting] if waiting else self._drawers_position()

    def forget(self) -> None:
        """After the library has thrown away what was fed."""
        self._outcomes.clear()
        self._queued = dict.fromkeys(self._nodes, 0)

    def begin_batch(self) -> None:
        """Raises what a source raised for the next batch, or sees that it has its inputs."""
        if isinstance(self._outcomes[0], StopIteration):
            raise StopIteration
        if self._outcomes[0] is not None:
            raise self._outcomes.popleft()  # type: ignore[misc]
        for name, node in self._nodes.items():
            if not self._queued[name] and name in self._last:
                self._send(name, self._last[name])
            if not self._queued[name] and not node.feeder.blocking:
                raise RuntimeError(f"{node.describe()}: it has not been fed; call feed_input first")
            with self._lock:
                while not self._queued[name]:
                    self._arrival.wait()

    def end_batch(self) -> None:
        self._outcomes.popleft()
        with self._lock:
            for name in self._queued:
                self._queued[name] -= 1

    def is_empty(self) -> bool:
        return all(self._outcomes)

    def reset(self) -> None:
        """Starts the next epoch, if the sources have run out."""
        if self._outcomes and isinstance(self._outcomes[-1], StopIteration):
            self._outcomes.pop()
            self._positions.pop()
            for drawer in self._drawers.values():
                drawer.reset()
