"""Keeping a built pipeline's external sources fed."""

from __future__ import annotations

import collections
import threading
from collections.abc import Callable
from typing import Any

from . import _core, _feeding
from ._external_source import Feeder
from ._graph import Node
from ._sources import Drawer


def _describe(node: Node) -> str:
    return f'external_source "{node.name}" ({node.origin})'


class Inputs:
    """Sources are called ahead of the consumer, on its thread.

    What a source raises waits its turn, so it reaches the caller with the batch that it stands
    for, whatever the prefetch depth.
    """

    def __init__(
        self, pipeline: _core.Pipeline, nodes: dict[str, Node], batch_size: int, depth: int
    ) -> None:
        self._pipeline = pipeline
        self._nodes = nodes
        self._batch_size = batch_size
        self._depth = depth
        self._drawers: dict[Feeder, Drawer] = {}
        for feeder in (node.feeder for node in nodes.values()):
            if feeder.source is not None and feeder not in self._drawers:
                self._drawers[feeder] = Drawer(
                    feeder.source, feeder.cycle, feeder.batch, feeder.batch_info, batch_size
                )
        self._outcomes: collections.deque[Exception | None] = collections.deque()
        self._queued = dict.fromkeys(nodes, 0)
        self._last: dict[str, _feeding.Feed] = {}
        self._arrival = threading.Condition()

    def _send(self, name: str, feed: _feeding.Feed) -> None:
        feed.send(self._pipeline, name)
        with self._arrival:
            self._queued[name] += 1
            self._arrival.notify_all()

    def feed(self, name: str, data: Any, layout: str | None, stream: Any) -> None:
        node = self._nodes[name]
        if node.feeder.source is not None:
            raise RuntimeError(f"{_describe(node)}: it has a `source`, so it cannot also be fed")
        feed = _feeding.prepare(data, _describe(node), layout, self._batch_size, stream)
        self._send(name, feed)
        if node.feeder.repeat_last:
            self._last[name] = feed

    def _draw_batch(self) -> None:
        """Feeds every source or, if one fails, none."""
        feeds = {}
        for feeder, drawer in self._drawers.items():
            for node, data in zip(feeder.nodes, feeder.split(drawer.draw()), strict=True):
                if node.name in self._nodes:
                    feeds[node.name] = _feeding.prepare(
                        data, _describe(node), None, self._batch_size, feeder.cuda_stream
                    )
        for name, feed in feeds.items():
            self._send(name, feed)

    def top_up(self, setup: Callable[[], None]) -> None:
        """Calls `setup` and the sources until enough batches are on their way."""
        while len(self._outcomes) < self._depth and not any(self._outcomes):
            try:
                setup()
                self._draw_batch()
            except Exception as error:
                self._outcomes.append(error)
            else:
                self._outcomes.append(None)

    def begin_batch(self) -> None:
        """Raises what a source raised for the next batch, or sees that it has its inputs."""
        outcome = self._outcomes[0]
        if isinstance(outcome, StopIteration):
            raise StopIteration
        if outcome is not None:
            self._outcomes.popleft()
            raise outcome
        for name, node in self._nodes.items():
            if not self._queued[name] and name in self._last:
                self._send(name, self._last[name])
            with self._arrival:
                while not self._queued[name] and node.feeder.blocking:
                    self._arrival.wait()
            if not self._queued[name]:
                raise RuntimeError(f"{_describe(node)}: it has not been fed; call feed_input first")

    def end_batch(self) -> None:
        self._outcomes.popleft()
        with self._arrival:
            for name in self._queued:
                self._queued[name] -= 1

    def is_empty(self) -> bool:
        return all(self._outcomes)

    def reset(self) -> None:
        """Starts the next epoch, if the sources have run out."""
        if self._outcomes and isinstance(self._outcomes[-1], StopIteration):
            self._outcomes.pop()
            for drawer in self._drawers.values():
                drawer.reset()
