"""A graph that has been handed to the library. _base/handover.py says what a commit is."""

from __future__ import annotations

import atexit
import dataclasses
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any

from .. import _core, _graph, tensors
from .._base import timing
from .._base.handover import Handover, Result
from .._graph.python_function import original_exception
from .._sources.inputs import SourcePlace
from ._options import Options
from ._readers import list_readers
from ._skips import SkipLog

_alive: weakref.WeakSet[Running] = weakref.WeakSet()


class _StoppedError(RuntimeError):
    """A pipeline was used after `_stop_all`."""


@atexit.register
def _stop_all() -> None:
    """Threads must not be at work while Python and the GPU driver shut down."""
    # A daemon thread that is still using a pipeline gets an error, which is not worth a traceback.
    report = threading.excepthook
    threading.excepthook = lambda raised: raised.exc_type is _StoppedError or report(raised)
    for running in list(_alive):
        running.close()


@dataclasses.dataclass(slots=True)
class Place:
    """All that a checkpoint needs to know of the batches so far."""

    batch: int
    sample: int
    excess_of_bad: int
    sources: SourcePlace


class Running:
    inputs: Any = None

    def __init__(
        self, nodes: list[_graph.Node], outputs: list[_graph.Edge], options: Options
    ) -> None:
        self._handle: _core.Pipeline | None = _core.pipeline_create(
            _graph.lower(nodes, outputs), dataclasses.astuple(options)
        )
        self.nodes = nodes  # they keep their Python functions alive
        self.gpu, self.plan, self.input_names, self.output_slots = _core.pipeline_describe(
            self.handle
        )
        self.warnings = _core.pipeline_warnings(self.handle)
        weak_self = weakref.proxy(self)  # a cycle would keep the threads until the next collection
        self.readers = list_readers(lambda: weak_self.handle)
        self.data_sets = [reader.data_set for reader in self.readers]
        self._has_streams = any(reader.is_streamed for reader in self.readers)
        self.clock = timing.Clock()
        self.skips = SkipLog()
        self.skips.add(_core.pipeline_skipped(self.handle), 0)
        self._is_skipping = bool(options.on_error)
        self._handover = Handover()
        self._progress = (0, 0, 0)  # after the last result that was committed
        self._taken: list[list[_core.Batch] | Exception] = []  # from the library, until its commit
        _alive.add(self)

    def check_open(self) -> _core.Pipeline:
        if self._handle is None:
            raise _StoppedError(
                "the pipeline was stopped as Python began to exit; an atexit handler that uses it "
                "must be registered after headrace is imported"
            )
        return self._handle

    handle = property(check_open)

    def close(self) -> None:
        """Ends the threads. Checkpoints and the readers' sizes are still available afterwards."""
        for reader in self.readers:
            reader.archive_samples()
        self._handle = None
        if self.inputs is not None:
            self.inputs.close()

    def warn_of_streams(self, stacklevel: int) -> None:
        """A stream finds what is odd about its archives only as it reads them."""
        for message in _core.pipeline_warnings(self.handle) if self._has_streams else ():
            if message not in self.warnings:
                self.warnings.append(message)
                warnings.warn(message, stacklevel=stacklevel)

    def place(self) -> Place:
        """The place before the next result. It takes no lock, so a signal handler may call it."""
        waiting, progress, sources = [*self._handover.waiting], self._progress, self.inputs.place
        if waiting:
            progress, sources = waiting[0].before
        return Place(*progress, sources)

    def seek(self, batch: int, sample: int, excess_of_bad: int | None = None) -> None:
        with self._handover.lock.current:
            progress = batch, sample, self._progress[2] if excess_of_bad is None else excess_of_bad
            _core.pipeline_resume(self.handle, *progress)
            self._progress, self._taken = progress, []
            self._handover.waiting.clear()
            if self.inputs is not None:
                self.inputs.forget()

    def schedule(self, setup: Callable[[], None]) -> None:
        with self._handover.lock.current:
            self.check_open()
            self.inputs.top_up(setup)
            _core.pipeline_start(self.handle)

    def reset(self, setup: Callable[[], None]) -> None:
        with self._handover.lock.current:
            self.check_open()
            if not self._handover.waiting:
                self.inputs.reset(setup)

    def is_empty(self) -> bool:
        return self.inputs.is_empty() and not self._handover.waiting

    def _receive(self, check: Callable[[Any], Any]) -> Result:
        """Waits for the library's next batch."""
        if not self._taken:
            handle = self.check_open()
            self.inputs.await_inputs()
            self.clock.switch(timing.WAITING)
            _core.pipeline_run(handle, self._taken)
        if self._is_skipping:
            self.skips.add(_core.pipeline_skipped(self.handle), self.clock.batches)
        if isinstance(taken := self._taken[0], Exception):
            return Result(None, error=original_exception(taken))
        outputs: tuple[Any, ...] = ()
        for batch in taken:
            outputs += (tensors._wrap(batch, self.clock),)
        try:
            return Result(None, check(outputs))
        except RuntimeError as error:
            return Result(None, error=error.with_traceback(None))

    def _commit_next(
        self, setup: Callable[[], None], feeds_itself: bool, check: Callable[[Any], Any]
    ) -> Result:
        """Makes the next result, and leaves it waiting in the handover.

        If every sample of a batch was skipped, it goes on to the next batch. That is reported as an
        error only when the caller has to feed that next batch.
        """
        inputs = self.inputs
        while True:
            self.clock.switch(timing.SOURCES)
            inputs.top_up(setup)
            error = inputs.next_error()
            result = self._receive(check) if error is None else Result(None, error=error)
            result.before = self._progress, inputs.place
            result.is_answer = inputs.owes_answer
            is_passed_over = isinstance(result.error, _core.AllSkippedError) and (
                feeds_itself or not inputs.needs_feeding
            )
            progress = _core.pipeline_progress(self.check_open())
            inputs.end_step()  # commit
            self._progress, self._taken = progress, []
            self.clock.batches += error is None
            if not is_passed_over:
                self._handover.waiting[result] = None
                return result

    def _ask(self, setup: Callable[[], None], convert: Callable[[], Any]) -> None:
        """Queues the inputs of `run(name=...)`, unless another source has failed for this batch."""
        self.clock.switch(timing.SOURCES)
        batches = convert()
        self.inputs.top_up(setup)
        if self.inputs.next_error() is None:
            self.inputs.check_fed(batches)
            self.inputs.feed(batches, wants_answer=True)

    def next(
        self,
        setup: Callable[[], None],
        feeds_itself: bool,
        check: Callable[[Any], Any],
        convert_inputs: Callable[[], dict[str, _core.Batch]] | None,
    ) -> tuple[Any, ...]:
        """The next outputs, after `check` has seen them. `setup` is called ahead of each batch."""
        waiting = self._handover.waiting

        def choose() -> Result:
            self.check_open()
            try:
                if convert_inputs is not None:
                    # The answer to a call that was interrupted must not go to this one.
                    while self.inputs.owes_answer:
                        self._commit_next(setup, feeds_itself, check)
                    for result in [*waiting]:
                        if result.is_answer:
                            del waiting[result]
                    self._ask(setup, convert_inputs)
                for result in [*waiting]:
                    if not (convert_inputs and result.is_answer):
                        return result
                result = self._commit_next(setup, feeds_itself, check)
                if self._is_skipping and result.error is None:
                    self.skips.warn()
                if self._has_streams:
                    self.warn_of_streams(stacklevel=8)
                return result
            finally:
                self.clock.switch(timing.CONSUMER)

        outputs: tuple[Any, ...] = self._handover.take(choose)
        return outputs
