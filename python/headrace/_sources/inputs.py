"""Keeping a built pipeline's external sources fed. _base/handover.py says what a commit is."""

from __future__ import annotations

import collections
import dataclasses
import queue
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from .. import _core
from .._base.handover import ProcessLock
from .._graph import Node
from . import feeding
from .drawing import Drawer
from .node import Feeder
from .video import VideoFeeder

_Batches = list[tuple[str, "_core.Batch"]]
# What one call feeds. A video is many batches, for two sources.
Fed: TypeAlias = "_core.Batch | _Batches"


@dataclasses.dataclass(slots=True)
class SourcePlace:
    """Never changed once it is shared. A frozen class or a named tuple is slower to make."""

    epoch: int
    iteration: int
    draws: tuple[int, ...]  # from each source, since that one last ran out


@dataclasses.dataclass(slots=True)
class _Step:
    """One round of calls of the sources, which the consumer has yet to reach."""

    error: Exception | None
    after: SourcePlace


def _one_by_one(fed: Mapping[str, Fed]) -> Iterator[tuple[str, _core.Batch]]:
    for name, given in fed.items():
        yield from given if isinstance(given, list) else [(name, given)]


def drawn_feeders(feeders: Iterable[Feeder]) -> list[Feeder]:
    return [feeder for feeder in dict.fromkeys(feeders) if feeder.source is not None]


def make_drawers(
    feeders: Sequence[Feeder],
    batch_size: int,
    worker_count: int,
    start_method: str,
    pickler: Any,
    place: SourcePlace,
) -> dict[Feeder, Drawer]:
    """Starts the worker processes, if any source is parallel."""
    drawers = {feeder: Drawer(feeder, batch_size) for feeder in feeders}
    if parallel := [feeder for feeder in feeders if feeder.parallel]:
        from .parallel import ParallelDrawer, Workers

        workers = Workers()
        for number, feeder in enumerate(parallel):
            drawers[feeder] = ParallelDrawer(feeder, batch_size, workers, number)
    for drawer, draws in zip(drawers.values(), place.draws, strict=True):
        drawer.caller.draws_to_pass = draws
    if parallel:
        workers.start([drawers[feeder] for feeder in parallel], worker_count, start_method, pickler)
    return drawers


class Inputs:
    """Sources are called ahead of the consumer, on its thread.

    What a source raises waits its turn, so the caller gets it in place of the batch that failed,
    whatever the prefetch depth. Any thread may feed; only the consuming thread may do the rest.
    """

    def __init__(
        self,
        pipeline: _core.Pipeline,
        nodes: dict[str, Node],
        drawers: dict[Feeder, Drawer],
        batch_size: int,
        depth: int,
        place: SourcePlace,
    ) -> None:
        self._pipeline = pipeline
        self._nodes = nodes
        self._drawers = drawers
        self._batch_size = batch_size
        self._depth = depth
        self._described = {name: node.describe() for name, node in nodes.items()}
        self._described_feeders = {
            feeder: next(filter(None, map(self._described.get, feeder.names))) for feeder in drawers
        }
        self._steps: collections.deque[_Step] = collections.deque()
        self.place = place  # before the batch that the consumer gets next

        self._lock = ProcessLock()  # for feeding
        self._outbox: _Batches = []  # what the library has yet to be given
        self._fed = {name: 0 for name, node in nodes.items() if node.feeder.source is None}
        self._used = 0  # how many fed batches of each source have been consumed
        self._last: dict[str, _core.Batch] = {}
        self._repeating = {name for name in self._fed if nodes[name].feeder.repeat_last}
        self._blocking = {name for name in self._fed if nodes[name].feeder.blocking}
        self._arrivals: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._originals = feeding.Originals()
        self.needs_feeding = bool(self._fed)
        self.owes_answer = False  # the inputs of a `run(name=...)` still await their outputs

    def close(self) -> None:
        del self._pipeline

    def _convert(self, name: str, data: Any, layout: str | None, stream: Any) -> _core.Batch:
        what = self._described[name]
        batch = feeding.make_batch(self._pipeline, data, what, layout, stream, self._originals)
        if (size := _core.batch_size(batch)) > self._batch_size:
            raise RuntimeError(
                f"{what}: it has {size} samples, but a batch has from 1 to {self._batch_size}"
            )
        return batch

    def convert(self, name: str, data: Any, layout: str | None, stream: Any) -> Fed:
        if name not in self._fed:
            raise RuntimeError(
                f"{self._described[name]}: it has a `source`, so it cannot also be fed"
            )
        batch = self._convert(name, data, layout, stream)
        if isinstance(feeder := self._nodes[name].feeder, VideoFeeder):
            return feeder.cut(self._pipeline, batch, self._batch_size, self._described[name])
        return batch

    def feed(self, batches: Mapping[str, Fed], wants_answer: bool = False) -> None:
        """Queues all of the batches or none."""
        with self._lock.current:
            fed, last, outbox = {**self._fed}, {**self._last}, [*self._outbox]
            for name, batch in _one_by_one(batches):
                fed[name] += 1
                outbox += [(name, batch)]
                if name in self._repeating:
                    last[name] = batch
                if name in self._blocking and self._arrivals.empty():
                    self._arrivals.put(None)
            self._fed, self._last, self._outbox = fed, last, outbox  # commit
            self.owes_answer |= wants_answer
            _core.pipeline_feed(self._pipeline, outbox)

    def _convert_drawn(self, feeder: Feeder, drawn: Any) -> _Batches:
        if feeder.num_outputs is None:
            name = feeder.names[0]
            return [(name, self._convert(name, drawn, None, feeder.cuda_stream))]
        outputs = feeder.split(drawn, self._described_feeders[feeder])
        batches = []
        for number, name in enumerate(feeder.names):
            if name in self._nodes:
                batches += [(name, self._convert(name, outputs[number], None, feeder.cuda_stream))]
        return batches

    def _draw_step(self, place: SourcePlace) -> None:
        """Every source moves on, so that they stay in step. If one fails, none is fed."""
        step = _Step(None, SourcePlace(place.epoch, place.iteration + 1, ()))
        batches: _Batches = []
        for number, (feeder, drawer) in enumerate(self._drawers.items()):
            draws = place.draws[number] + 1
            try:
                batches += self._convert_drawn(feeder, drawer.draw(place.epoch, place.iteration))
            except Exception as error:
                if isinstance(error, StopIteration):
                    draws = 0
                if step.error is None:
                    step.error = error
            step.after.draws += (draws,)
        with self._lock.current:
            self._outbox += batches if step.error is None else []  # commit
            self._steps += [step]
            _core.pipeline_feed(self._pipeline, self._outbox)
        for drawer in self._drawers.values():
            drawer.forget()

    def top_up(self, setup: Callable[[], None], depth: int | None = None) -> None:
        """Calls `setup` and the sources until enough batches are on their way."""
        steps = self._steps
        while len(steps) < (depth or self._depth) and not (steps and steps[-1].error is not None):
            place = steps[-1].after if steps else self.place
            try:
                setup()
            except Exception as error:
                steps.append(_Step(error, place))
                continue
            if self._drawers:
                self._draw_step(place)
            else:
                steps.append(_Step(None, SourcePlace(place.epoch, place.iteration + 1, ())))

    def forget(self) -> None:
        """Drops the queued steps, after the library has thrown away what was fed."""
        with self._lock.current:
            self._fed = dict.fromkeys(self._fed, self._used)
            self._steps, self._outbox, self.owes_answer = collections.deque(), [], False

    def next_error(self) -> Exception | None:
        """What a source raised for the next batch. The end of the data stays until `reset`."""
        error = self._steps[0].error
        if isinstance(error, StopIteration):
            raise StopIteration
        return error

    def check_fed(self, coming: Iterable[str] = ()) -> None:
        for name, count in self._fed.items():
            feeder = self._nodes[name].feeder
            fed_as = feeder.names[0] if isinstance(feeder, VideoFeeder) else name
            is_there = count > self._used or fed_as in coming or name in self._last
            if not is_there and name not in self._blocking:
                raise RuntimeError(
                    f"{self._described[name]}: it has not been fed; call feed_input first"
                )

    def await_inputs(self) -> None:
        """Sees that the library has every input of the next batch."""
        self._originals.release_copied()
        while self._outbox or (self.needs_feeding and self._used in self._fed.values()):
            with self._lock.current:
                lacking = [name for name, count in self._fed.items() if count == self._used]
                repeated = {name: self._last[name] for name in lacking if name in self._last}
                self.feed(repeated)
            if len(lacking) > len(repeated):
                self.check_fed()
                self._arrivals.get()

    def end_step(self) -> None:
        """Part of the caller's commit."""
        step = self._steps[0]
        del self._steps[0]
        self.place = step.after
        if step.error is None:
            self._used, self.owes_answer = self._used + 1, False

    def is_empty(self) -> bool:
        return all(step.error is not None for step in list(self._steps))

    def reset(self, setup: Callable[[], None]) -> None:
        """Starts the next epoch, if the consumer has had the last batch of this one."""
        if self.place.iteration:
            self.top_up(setup, 1)  # only the next draw shows whether the epoch has ended
        if self._steps and isinstance(self._steps[0].error, StopIteration):
            after = self._steps[0].after
            place = SourcePlace(after.epoch + 1, 0, after.draws)
            del self._steps[0]  # commit
            self.place = place
