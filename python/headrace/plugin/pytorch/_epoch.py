"""One loop over a `DataLoader`."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import torch

from ... import distributed as ranks
from . import _order
from ._compiled import Compiled, Recipe

if TYPE_CHECKING:
    from ._loader import DataLoader


def size_of(dataset: Any) -> list[list[int]]:
    return [[len(dataset), 0]] if hasattr(dataset, "__len__") else []


class Progress:
    """The part of a state that an epoch changes."""

    def __init__(self) -> None:
        self.step = self.checksum = self.capacity = 0
        self.is_finished = False
        self.rank = ranks.rank()
        self.sampler_epoch: int | None = None
        self.random: list[Any] = []
        self.graph: list[Any] = []
        self.data: list[Any] = []


class Epoch:
    """It starts at its first batch, since frameworks call `set_epoch` after `iter`."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader
        self._progress = Progress()
        self._compiled: Compiled | None = None
        self._batches: Iterator[Any] | None = None
        self._is_over = self._has_started = False
        self._known_skips = 0

    def _take_saved_state(self) -> dict[str, Any] | None:
        """After a last batch, only the sampler's epoch can show that the script is still in it."""
        saved, self._loader._resumed = self._loader._resumed, None
        epoch = self._progress.sampler_epoch
        is_past = (
            saved and saved["is_finished"] and (epoch is None or epoch != saved["sampler_epoch"])
        )
        if saved and is_past:
            self._replay_past(saved)
        return None if is_past else saved

    def _replay_past(self, saved: dict[str, Any]) -> None:
        """Brings the loader's own generators to where that epoch left them."""
        if len(saved["random"]) > 1 and self._loader.batch_sampler is not None:
            with _order.replaying(self._loader, saved["random"]):
                for _ in _order.Order(self._loader):
                    pass

    def _start_compiled(self, recipe: Recipe, saved: dict[str, Any] | None) -> None:
        progress = self._progress
        self._order = _order.Order(self._loader)
        batches = iter(self._order)
        for _ in itertools.islice(batches, progress.step):
            self._order.consume()
        if saved and saved["rank"] == progress.rank and saved["checksum"] != self._order.checksum:
            raise ValueError(
                "the sampler does not give the order that it gave before the state was saved"
            )
        self._compiled = self._loader._compile(recipe, self._order.capacity)
        self._compiled.start(batches, self._order.first_number + progress.step)
        progress.graph, progress.data = recipe.graph, self._compiled.data
        progress.capacity, progress.checksum = self._order.capacity, self._order.checksum

    def _start_plain(self) -> None:
        with torch.device("cpu"):
            batches = _order.on_cpu(torch.utils.data.DataLoader.__iter__(self._loader))
        for _ in itertools.islice(batches, self._progress.step):
            pass
        self._batches, self._progress.data = batches, size_of(self._loader.dataset)

    def _start(self) -> None:
        loader, progress = self._loader, self._progress
        sampler = _order.epoch_sampler(loader)
        progress.sampler_epoch = getattr(sampler, "epoch", None)
        saved = self._take_saved_state()
        progress.step = saved["step"] if saved else 0
        progress.random = saved["random"] if saved else _order.random_states(loader)
        recipe = loader._recipe()
        with _order.replaying(loader, progress.random) if saved else contextlib.nullcontext():
            if recipe:
                self._start_compiled(recipe, saved)
            else:
                self._start_plain()
        try:
            self._length = len(loader)
        except TypeError:
            self._length = -1
        loader._epoch, self._has_started = progress, True

    def _next_compiled(self, compiled: Compiled) -> Any:
        if not compiled.has_next():
            raise StopIteration
        self._order.consume()
        self._progress.checksum = self._order.checksum
        try:
            images, targets = compiled.take()
        finally:
            if len(compiled.pipeline._built().skips.entries) > self._known_skips:
                self._known_skips = len(skips := compiled.pipeline.skipped())
                self._loader._skipped |= dict.fromkeys(skips)
        settings = compiled.recipe.settings
        is_placed = compiled.has_plain_targets and settings.device.type in ("cpu", "cuda")
        return [images, targets] if is_placed else self._loader._place([images, targets])

    def __next__(self) -> Any:
        if self._is_over:
            raise StopIteration
        is_first = not self._has_started
        if is_first:
            self._start()
        progress = self._progress
        try:
            progress.step += 1
            return (
                self._next_compiled(self._compiled)
                if self._compiled
                else self._loader._place(next(self._batches or iter(())))
            )
        except StopIteration:
            progress.step -= 1
            progress.is_finished = True
            self._close()
            raise
        finally:
            progress.is_finished |= progress.step == self._length
            if is_first and self._loader.distributed:
                self._loader.sampler.set_epoch((progress.sampler_epoch or 0) + 1)

    def _close(self) -> None:
        self._is_over = True
        if self._compiled:
            self._loader._idle, self._compiled = self._compiled, None

    __del__ = _close

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)
