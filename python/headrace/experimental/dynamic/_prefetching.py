"""Running a captured loop's work ahead of it.

A *turn* is one pass through the loop's body. Once some turns have run the same jobs, other threads
run those jobs on the next turns' data, with the random keys that will be drawn if the generators
keep their pace. The body still makes every call, and a result that is ready is used only for a job
that is exactly the same. So a wrong guess costs time, and never changes a result.
"""

from __future__ import annotations

import collections
import concurrent.futures
import contextlib
import os
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from ... import _core
from ._data import Data
from ._plans import Job, Shape

DEPTH = 3  # how many turns run ahead


class Recipe(NamedTuple):
    """A job, apart from its turn's data.

    An input is a batch from outside the loop, or a number. That counts the turn's own batches: its
    data, and then the outputs of each job.
    """

    shape: Shape
    inputs: tuple[int | _core.Batch, ...]
    keys: tuple[tuple[int, int], ...]

    def after(self, later: Recipe) -> Recipe | None:
        """What follows this and then `later`, if those differ only in their counts of draws."""
        seeds, later_seeds = ([seed for seed, _ in r.keys] for r in (self, later))
        if (self.shape, self.inputs, seeds) != (later.shape, later.inputs, later_seeds):
            return None
        pairs = zip(self.keys, later.keys, strict=True)
        return later._replace(keys=tuple((seed, 2 * b - a) for (seed, a), (_, b) in pairs))


# For each of a turn's jobs, its recipe or, where it cannot be foreseen, its number of outputs.
Forecast = list[Recipe | int]


def _run_ahead(forecast: Forecast, data: list[_core.Batch]) -> dict[Job, list[_core.Batch]]:
    batches: list[Any] = list(data)
    done = {}
    for recipe in forecast:
        if isinstance(recipe, int):
            batches += [None] * recipe
            continue
        inputs = tuple(batches[i] if isinstance(i, int) else i for i in recipe.inputs)
        job = Job(recipe.shape, inputs, recipe.keys)
        try:
            if None not in inputs:
                done[job] = job.run()
        except RuntimeError:
            break  # the loop meets the error itself, if it makes this call
        batches += done.get(job) or [None] * len(recipe.shape.outputs)
    return done


class Turn:
    """One item of a loop. `place` is for whoever made the item."""

    def __init__(self, item: Any = None, error: Exception | None = None, place: Any = None) -> None:
        self.item, self.error, self.place = item, error, place
        parts = (
            item.values() if isinstance(item, dict) else item if isinstance(item, tuple) else [item]
        )
        self.data = [part for part in parts if isinstance(part, Data)]
        self.recipes: list[Recipe] = []
        self.forecast: Forecast = []
        self.ahead: concurrent.futures.Future[dict[Job, list[_core.Batch]]] | None = None
        self.batches: list[_core.Batch] = []

    def capture(self) -> None:
        if not self.batches:
            self.batches = [part._result.evaluate()[part._index] for part in self.data]
            for part in self.data:
                part._result.turn = weakref.ref(self)

    def run(self, job: Job) -> list[_core.Batch]:
        own = {batch: number for number, batch in enumerate(self.batches)}
        recipe = Recipe(job.shape, tuple(own.get(batch, batch) for batch in job.inputs), job.keys)
        ready = self.ahead.result() if self.ahead and recipe in self.forecast else {}
        outputs = ready.pop(job, None) or job.run()
        self.recipes.append(recipe)
        self.batches = self.batches + outputs
        return outputs


class Prefetcher:
    """Learns from the turns that have ended, and starts the work of those that are to come."""

    def __init__(self) -> None:
        self._history: collections.deque[list[Recipe]] = collections.deque(maxlen=3)
        self._threads: tuple[int, concurrent.futures.ThreadPoolExecutor] | None = None

    def learn(self, turn: Turn) -> None:
        self._history.append(turn.recipes)

    def _forecasts(self, count: int) -> list[Forecast]:
        """A job is foreseen only if the last guess for it would have been right."""
        forecasts: list[Forecast] = [[] for _ in range(count)]
        for first, before, last in (
            zip(*self._history, strict=False) if len(self._history) == 3 else ()
        ):
            is_steady = first.after(before) == last
            for forecast in forecasts:
                following = before.after(last) if is_steady else None
                forecast.append(following or len(last.shape.outputs))
                before, last = last, following or last
        return forecasts

    def _submit(self, turn: Turn) -> None:
        if self._threads is None or self._threads[0] != os.getpid():
            count = DEPTH + 1  # with the turn that is about to begin
            self._threads = os.getpid(), concurrent.futures.ThreadPoolExecutor(count, "headrace")
        turn.ahead = self._threads[1].submit(_run_ahead, turn.forecast, turn.batches)

    def start(self, turns: Sequence[Turn]) -> None:
        """`turns` are the next ones, in order."""
        for turn, forecast in zip(turns, self._forecasts(len(turns)), strict=True):
            turn.capture()
            if forecast == turn.forecast or not turn.data:
                continue
            if turn.ahead:
                turn.ahead.cancel()
            turn.ahead, turn.forecast = None, forecast
            if any(isinstance(recipe, Recipe) for recipe in forecast):
                # Python's pools take no work once the main thread has ended.
                with contextlib.suppress(RuntimeError):
                    self._submit(turn)
