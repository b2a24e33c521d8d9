"""Batches from PyTorch's own iterator, whose workers record the images for this process to make.

_batches.py says what `peek`, `advance` and `is_broken` mean.
"""

from __future__ import annotations

import _thread
import collections
import contextlib
import functools
import os
import traceback
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import IterableDataset, IterDataPipe, MapDataPipe
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data.dataloader import DataLoader as TorchLoader

from ... import _core
from ... import distributed as ranks
from . import _placing
from ._recording.checking import Checker
from ._recording.packing import Packed
from ._recording.pending import Pending
from ._recording.recorder import Fetched, Recorder
from ._recording.replayer import Replayer
from ._recording.report import Report
from ._recording.skipping import SamplerWithSpares, is_from_bad_file

_MOST_AHEAD = 2  # batches that are replayed before their turn
_CPU = torch.device("cpu")
plain_iterator = TorchLoader.__iter__  # `use_everywhere` replaces it


class Recording:
    """What a loader keeps between its epochs."""

    def __init__(self, options: Any, is_for_own_loader: bool = True) -> None:
        """`options` has the loader's `device`, `dtype`, `memory_format` and `on_error`."""
        self.options, self.is_for_own_loader = options, is_for_own_loader
        self.report, self.checker = Report(), Checker()
        self._replayer: Replayer | None = None
        self._settings: Any = None
        self._process = 0
        self._iterator: Any = None  # PyTorch's, if its workers are persistent

    def _can_use(self, gpu: int) -> bool:
        """PyTorch may be able to use a GPU that Headrace cannot, and then it moves the batches."""
        try:
            _core.gpu_stream(gpu)
        except RuntimeError as error:
            self.report.warn_once("gpu", f"Headrace makes the batches on the CPU: {error}")
            return False
        return True

    def replayer(self, threads: int, gpu: int | None, pins_memory: bool) -> Replayer:
        settings = (threads, gpu, pins_memory)
        if not self._replayer or (self._settings, self._process) != (settings, os.getpid()):
            if gpu is not None and not self._can_use(gpu):
                gpu, pins_memory = None, False
            self._replayer = Replayer(threads, gpu, pins_memory)
            self._settings, self._process = settings, os.getpid()
        return self._replayer

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_replayer": None, "_iterator": None}


@functools.cache
def _tape_stream(device: Any) -> Any:
    return torch.cuda.Stream(device, priority=-1)


def _on_cpu() -> Any:
    """Samplers and data sets must not follow the default device. The mode slows every call."""
    return contextlib.nullcontext() if torch.empty(0).is_cpu else _CPU


def _stand_in(loader: Any, recorder: Recorder, skips: bool) -> Any:
    """A loader like the user's, with the recorder in its place. PyTorch forbids changing one."""
    stand_in = object.__new__(TorchLoader)
    own = vars(stand_in)
    own |= vars(loader) | {"collate_fn": recorder.collate, "worker_init_fn": recorder.start_worker}
    if not isinstance(loader.dataset, IterableDataset | MapDataPipe):
        own["dataset"] = recorder
        if skips:
            name = "batch_sampler" if loader._auto_collation else "sampler"
            own[name] = SamplerWithSpares(own[name], loader._auto_collation)
    return stand_in


class RecordedBatches:
    def __init__(self, loader: Any, recording: Recording) -> None:
        self.is_broken = self._is_on_gpu = False
        self._recording, self._dataset, options = recording, loader.dataset, recording.options
        self._form = (options.device, options.dtype, options.memory_format)
        self._has_workers = loader.num_workers > 0
        self._threads = loader.num_workers or ranks._cores()
        self._pins_memory = (
            loader.pin_memory and options.device == _CPU and torch.cuda.is_available()
        )
        self._recorder = Recorder(loader, recording.checker, options)
        # The other half of the batches that PyTorch prefetches keeps the workers busy. Without
        # workers, fetching ahead would draw random numbers before the script's own step does.
        self._most_ahead = min(_MOST_AHEAD, loader.num_workers * (loader.prefetch_factor or 0) // 2)
        is_in_order = getattr(loader, "in_order", True)
        self._has_sampler = is_in_order and not isinstance(loader.dataset, IterableDataset)
        self._pending: collections.deque[Pending] = collections.deque()
        skips = options.on_error == "skip"
        if skips and isinstance(loader.dataset, IterableDataset | IterDataPipe | MapDataPipe):
            message = "bad files are not skipped, since this data set cannot be asked for another"
            recording.report.warn_once("iterable", f"Headrace: {message}")
        stand_in = _stand_in(loader, self._recorder, skips)
        # Another library's loader may be iterated without Headrace later, so it keeps no workers.
        keeper = loader if recording.is_for_own_loader else recording
        stand_in._iterator = keeper._iterator
        with _on_cpu():
            self._batches: Iterator[Any] = plain_iterator(stand_in)
        keeper._iterator = stand_in._iterator

    def go_to(self, step: int) -> None:
        """The batches before it are recorded, to draw their random numbers, but not replayed."""
        # A sampler may draw its random numbers only as its first batch is asked for.
        self._fetch()
        for passed in range(1, step + 1):
            if isinstance(self._pending[0].fetched, StopIteration):
                break
            self.advance()
            if passed < step:
                self._fetch()

    def _fetch(self, owed: list[None] | None = None) -> None:
        self.is_broken = True
        try:
            with (
                _on_cpu(),
                contextlib.nullcontext() if self._has_workers else self._recorder.recording(),
            ):
                self._pending += [Pending(next(self._batches), owed)]
        except Exception as error:
            self._pending += [Pending(error, owed)]
        except BaseException as error:
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            self.is_broken = not (self._has_workers and frame.f_code.co_name in ("select", "wait"))
            raise
        self.is_broken = False

    def _start(self, pending: Pending) -> None:
        """After an interruption it may start a replay twice, and either result will do."""
        if pending.is_started or not pending.needs_replay:
            return
        assert isinstance(pending.fetched, Fetched)
        device, packed, pins = self._form[0], pending.fetched.batch, self._pins_memory
        gpu = device.index if device.type == "cuda" else None
        if gpu is None and (device.type == "cuda" or pins):
            gpu = torch.cuda.current_device()
        replayer = self._recording.replayer(self._threads, gpu, pins)
        self._is_on_gpu = replayer.is_on_gpu

        def replay() -> Any:
            outputs = replayer.run(packed.program)
            if replayer.is_on_gpu:
                return outputs
            batch = packed.unpack(outputs, _CPU)
            if not pins:
                return batch
            with torch.cuda.device(gpu):  # a new thread would open the first GPU
                return pin_memory(batch)

        if self._has_workers:
            _thread.start_new_thread(pending.run_beside, (replay,))
        else:
            pending.run(replay)
        pending.is_started = True

    def _fetch_early(self) -> bool:
        """Takes a batch before its turn, if the workers have been asked for one.

        PyTorch would now ask the sampler for more, which may draw from the script's own random
        numbers. That is put off until the batch's turn.
        """
        iterator: Any = self._batches
        if not self._has_sampler:
            self._fetch()
        elif getattr(iterator, "_rcvd_idx", 0) < getattr(iterator, "_send_idx", 0):
            owed: list[None] = []
            iterator._try_put_index = lambda: owed.append(None)
            try:
                self._fetch(owed)
            finally:
                del iterator._try_put_index
        else:
            return False
        return True

    def _top_up(self) -> None:
        if not self._pending:
            self._fetch()
        while owed := self._pending[0].owed_requests:
            self.is_broken = True
            owed.pop()
            with _on_cpu():
                self._batches._try_put_index()  # type: ignore[attr-defined]
            self.is_broken = False
        while True:
            self._start(last := self._pending[-1])
            is_full = len(self._pending) > self._most_ahead
            if is_full or not last.needs_replay or not self._fetch_early():
                return

    def _unpack_on_gpu(self, packed: Packed, outputs: list[Any]) -> Any:
        """The tape has a stream of its own, so that it need not wait for the model."""
        device = outputs[0].device
        if not packed.instructions:
            return packed.unpack(outputs, device)
        with torch.cuda.stream(stream := _tape_stream(device)):
            batch = packed.unpack(outputs, device)
        stream.synchronize()
        return batch

    def _finish(self, pending: Pending) -> Any:
        fetched = pending.fetched
        assert isinstance(fetched, Fetched)
        if not pending.needs_replay:
            return fetched.batch
        outcome = pending.wait()
        if not isinstance(outcome, Exception):
            self.is_broken = self._is_on_gpu  # the tape changes the outputs as it runs
            return self._unpack_on_gpu(fetched.batch, outcome) if self._is_on_gpu else outcome
        if not (fetched.start and is_from_bad_file(outcome)):
            raise outcome
        self.is_broken = True
        with _on_cpu():  # so that the data set's own code meets the bad file
            again = self._recorder.fetch_for_real(fetched.start, not self._has_workers)
        pending.fetched = again.pin_memory() if self._pins_memory else again
        return again.batch

    def peek(self) -> Any:
        self._top_up()
        pending, report = self._pending[0], self._recording.report
        if isinstance(pending.fetched, StopIteration):
            report.warn(self._dataset, True, self._recording.is_for_own_loader)
            raise StopIteration
        if isinstance(pending.fetched, Exception):
            return pending.fetched
        if not pending.ready:
            try:
                pending.ready = [_placing.place(self._finish(pending), *self._form)]
            except Exception as error:
                pending.ready = [error]
            self.is_broken = False
        if not pending.is_reported:
            pending.is_reported = True
            report.add(pending.fetched)
            if pending.fetched.checker:
                self._recording.checker.learn_from(pending.fetched.checker)
        report.warn(self._dataset, False, self._recording.is_for_own_loader)
        return pending.ready[0]

    def facts(self, checksum: int) -> dict[str, int]:
        return {}

    def advance(self) -> None:
        """Part of the caller's commit."""
        del self._pending[0]
