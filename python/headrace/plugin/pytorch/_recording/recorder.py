"""The part of a loader that runs where the samples are fetched, which is usually in a worker.

PyTorch's own iterator and workers run it, in place of the data set and the collate function. So the
data set's code gets the indices, the seeds and the order that it would get without Headrace.
"""

from __future__ import annotations

import collections
import contextlib
import copy
import dataclasses
import gc
import itertools
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset, default_collate, default_convert, get_worker_info
from torch.utils.data._utils.pin_memory import pin_memory

from ....pipeline._skips import Skipped
from .. import _placing
from . import hooks, packing, rules
from .checking import Checker
from .collating import RecordedZeros
from .images import RecordedImage
from .packing import Packed
from .skipping import Request, Skipper
from .tensors import RecordedTensor
from .watching import Cause, Watch, thread

# After so many samples that gained nothing, only one batch in every few is recorded.
_PATIENCE, _BATCHES_BETWEEN_TRIES = 64, 32
_CPU = torch.device("cpu")


def random_states() -> tuple[Any, ...]:
    return torch.get_rng_state().numpy(), random.getstate(), np.random.get_state()


def set_random_states(states: tuple[Any, ...]) -> None:
    torch.set_rng_state(torch.from_numpy(states[0]))
    random.setstate(states[1])
    np.random.set_state(states[2])


@dataclasses.dataclass
class Fetched:
    """What a worker sends for each batch."""

    batch: Any  # a Packed, or else the batch itself
    samples: int
    accelerated: int = 0
    causes: collections.Counter[Cause] = dataclasses.field(default_factory=collections.Counter)
    skipped: list[Skipped] = dataclasses.field(default_factory=list)
    checker: Checker | None = None  # if it has learnt something
    start: tuple[Any, Any] | None = None  # the request and the random states, to fetch it again

    def pin_memory(self) -> Fetched:
        if not isinstance(self.batch, Packed):
            self.batch = pin_memory(self.batch)
        return self


def _recorded_items(sample: Any) -> list[Any]:
    items: list[Any] = []

    def note(item: Any) -> Any:
        items.append(item)
        return item

    packing.map_items(sample, (RecordedTensor, RecordedImage), note)
    return items


def _file_of(item: Any) -> Any:
    notes = item._step if isinstance(item, RecordedImage) else item.memory.value
    return notes and notes.file


class Recorder:
    def __init__(self, loader: Any, checker: Checker, options: Any) -> None:
        self._dataset, self._collate = loader.dataset, loader.collate_fn
        self._start_worker, self._gives_batches = loader.worker_init_fn, loader._auto_collation
        self._checker, self._options, self._skipper = checker, options, Skipper()
        self._skips = options.on_error == "skip"
        self._is_in_worker = False
        self._fruitless_samples = self._batches = 0
        self._start: tuple[Any, Any] | None = None

    def _begin_batch(self, may_record: bool = True) -> None:
        is_wanted = (
            self._fruitless_samples < _PATIENCE or self._batches % _BATCHES_BETWEEN_TRIES == 0
        )
        records = may_record and is_wanted and not self._checker.has_given_up
        if records or self._skips:
            hooks.install(self)
            # Only a map-style data set can be asked again, should a file turn out to be bad.
            thread.watch = Watch(records, not isinstance(self._dataset, IterableDataset))
        else:
            thread.watch = None
            hooks.remove(self)

    def start_worker(self, number: int) -> None:
        """All that a worker's thread does from here on is fetching."""
        object.__setattr__(get_worker_info(), "dataset", self._dataset)
        thread.watch = None  # it may have been forked in another loader's fetch
        if self._start_worker:
            self._start_worker(number)
        self._is_in_worker = True
        gc.freeze()  # or each batch's notes would make the collector go through all of PyTorch
        self._begin_batch()

    @contextlib.contextmanager
    def recording(self, may_record: bool = True) -> Iterator[None]:
        """For a fetch in the main process."""
        outer = thread.watch
        try:
            self._begin_batch(may_record)
            yield
        finally:
            thread.watch = outer
            hooks.remove(self)

    def _get(self, index: Any) -> Any:
        if thread.watch:
            thread.watch.last_file = ""
        is_batched = self._gives_batches and getattr(self._dataset, "__getitems__", None)
        return self._dataset.__getitems__([index])[0] if is_batched else self._dataset[index]

    def _get_all(self, wanted: Any) -> Any:
        if not self._gives_batches:
            return self._dataset[wanted]
        if getattr(self._dataset, "__getitems__", None):
            return self._dataset.__getitems__(wanted)
        return [self._dataset[index] for index in wanted]

    def _get_skipping(self, request: Request) -> Any:
        if self._gives_batches and getattr(self._dataset, "__getitems__", None):
            with contextlib.suppress(Exception):
                return self._get_all(request.wanted)
        spares, watch = itertools.cycle(request.spares), thread.watch
        samples = [
            self._skipper.get(self._get, index, spares, lambda: watch.last_file if watch else "")
            for index in (request.wanted if self._gives_batches else [request.wanted])
        ]
        return samples if self._gives_batches else samples[0]

    def __getitems__(self, request: Any) -> Any:
        self._start = (request, random_states()) if thread.watch else None
        return (self._get_skipping if type(request) is Request else self._get_all)(request)

    __getitem__ = __getitems__

    def _collate_recorded(self, samples: Any, watch: Watch, fetched: Fetched) -> None:
        each = samples if self._gives_batches and isinstance(samples, list) else [samples]
        items = [_recorded_items(sample) for sample in each]
        files = [[_file_of(item) for item in own] for own in items]
        mode: Any = contextlib.nullcontext()
        if self._collate not in (default_collate, default_convert):
            images = (i for own in items for i in own if rules.is_recorded(i) and i.ndim == 3)
            mode = RecordedZeros({image.shape for image in images})
        watch.is_collating, watch.has_recorded = True, watch.has_recorded or any(items)
        with mode:
            batch = self._collate(samples)
        if watch.has_recorded:
            dtype, memory_format = self._options.dtype, self._options.memory_format
            if dtype or memory_format:
                batch = _placing.place(batch, _CPU, dtype, memory_format)
            batch = packing.pack(
                batch, self._checker, self._is_in_worker, self._options.device.type == "cuda"
            )
        fetched.batch = batch
        if isinstance(batch, Packed):
            fetched.start = self._start
            count = sum(any(file and file.is_replayed for file in own) for own in files)
            if any(items):
                fetched.accelerated = count * fetched.samples // len(each)
            else:  # the collate function has opened the files
                fetched.accelerated = min(fetched.samples, len(batch.program.names))

    def collate(self, samples: Any) -> Fetched:
        is_list = self._gives_batches and isinstance(samples, list)
        fetched, watch = Fetched(None, len(samples) if is_list else 1), thread.watch
        known = (self._checker.passes.total(), self._checker.failures)
        try:
            if watch and watch.records:
                self._collate_recorded(samples, watch, fetched)
            else:
                fetched.batch = self._collate(samples)
            fetched.causes = watch.causes if watch else fetched.causes
            fetched.skipped, self._skipper.skipped = self._skipper.skipped, []
            if known != (self._checker.passes.total(), self._checker.failures):
                fetched.checker = copy.deepcopy(self._checker)
            self._fruitless_samples += fetched.samples
            self._fruitless_samples *= not fetched.accelerated
        finally:
            self._batches += 1
            if self._is_in_worker:
                self._begin_batch()
        return fetched

    def fetch_for_real(self, start: tuple[Any, Any], keeps_drawing: bool) -> Fetched:
        """Makes a batch again, with the random numbers that it had, and without recording."""
        request, states = start
        own = random_states()
        try:
            set_random_states(states)
            with self.recording(may_record=False):
                return self.collate(self.__getitems__(request))
        finally:
            if not keeps_drawing:
                set_random_states(own)
