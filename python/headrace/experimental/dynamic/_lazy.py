"""Results that are worked out only when they are needed, together with all that they depend on.

A call's random key is drawn when it is made, and its inputs do not change. So when it runs, how
often, and what it is fused with make no difference to its result.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from ... import _core
from . import _context
from ._plans import Job, Shape, Step

# A loop that adds to one total for ever must not build one endless graph.
MOST_WAITING_CALLS = 100
_lock = threading.Lock()  # for each result's `_readers`


class Result:
    """The outputs of one call, or data that came from outside."""

    step: Step | None = None
    operands: Sequence[Value] = ()
    key: tuple[int, int] | None = None
    batches: list[_core.Batch] | None = None
    calls = 0  # about how many wait behind this one, itself included
    uses = 0  # by later calls
    has_run = False  # perhaps without being kept
    is_exported = False  # another library has its address, and may write there
    is_private = False  # a copy that only one call has, so that nothing can export it
    turn: Callable[[], Any] | None = None  # a weak reference to its `Turn` of a captured loop
    repeated: dict[tuple[int, int], Result] | None = None  # by output and batch size
    _readers: list[weakref.ref[Result]] | None = None

    def __init__(self, samples: int, gpu: int | None, on_gpu: Sequence[bool]) -> None:
        self.samples = samples
        self.gpu = gpu  # that it or anything behind it uses
        self.on_gpu = on_gpu  # for each output

    @staticmethod
    def of(batch: _core.Batch) -> Result:
        samples, _, _, gpu, _ = _core.batch_describe(batch)
        result = Result(samples, gpu if gpu >= 0 else None, (gpu >= 0,))
        result.batches = [batch]
        return result

    def depend_on(self, operands: Sequence[Value]) -> bool:
        """Returns whether the call may wait."""
        self.operands, calls, may_wait = operands, 1, True
        for operand, _ in operands:
            operand.uses += 1
            calls += operand.calls
            may_wait &= not operand.is_exported
            if not operand.is_private:
                operand._add_reader(self)
        self.calls = calls
        return may_wait and calls < MOST_WAITING_CALLS

    def _add_reader(self, reader: Result) -> None:
        with _lock:
            if self._readers is None:
                self._readers = []
            elif self.uses % 64 == 0:
                self._readers = [ref for ref in self._readers if _is_waiting(ref())]
            self._readers.append(weakref.ref(reader))

    def export(self) -> None:
        """Runs the calls that wait to read this, before another library can change it."""
        for ref in self._readers or ():
            if reader := ref():
                with contextlib.suppress(RuntimeError):  # it is raised when that one is needed
                    reader.evaluate()
        self.is_exported, self.repeated, self._readers = True, None, None

    def evaluate(self) -> list[_core.Batch]:
        if self.calls == 1:
            _evaluate_alone(self)
        elif self.batches is None:
            _evaluate(self)
        assert self.batches is not None
        return self.batches


Value = tuple[Result, int]  # one of a result's outputs


def _is_waiting(result: Result | None) -> bool:
    return result is not None and result.batches is None


def _gather(
    result: Result,
    waiting: dict[Result, Sequence[Value]],
    uses: dict[Result, int],
    inputs: dict[Value, int],
) -> None:
    """Lists the calls behind a result, each after those that it reads, and numbers their inputs."""
    operands = result.operands
    if result.batches is not None:  # another thread has just finished it
        return
    for operand, _ in operands:
        uses[operand] = uses.get(operand, 0) + 1
        if operand not in waiting:
            _gather(operand, waiting, uses, inputs)
    for value in operands:
        if value[0] not in waiting:
            inputs.setdefault(value, len(inputs))
    waiting[result] = operands


def _evaluate(wanted: Result) -> None:
    waiting: dict[Result, Sequence[Value]] = {}
    uses: dict[Result, int] = {}
    numbers: dict[Value, int] = {}
    _gather(wanted, waiting, uses, numbers)
    if not waiting:
        return
    inputs = list(numbers)
    steps, keys, kept, outputs = [], [], [], []
    for result, operands in waiting.items():
        assert result.step is not None
        steps.append((result.step, tuple([numbers[value] for value in operands])))
        if result.key:
            keys.append(result.key)
        # What other calls will read is kept, though it then cannot be fused away.
        is_kept = result is wanted or result.has_run or result.uses > uses[result]
        for index in range(len(result.on_gpu)):
            if is_kept:
                outputs.append(len(numbers))
            numbers[result, index] = len(numbers)
        if is_kept:
            kept.append(result)
    places = tuple([result.on_gpu[index] for result, index in inputs])
    runtime = _context.scopes.contexts[-1]._runtime()
    shape = Shape(places, tuple(steps), tuple(outputs), wanted.samples, wanted.gpu, runtime)
    job = Job(shape, tuple([result.evaluate()[index] for result, index in inputs]), tuple(keys))
    turn = _turn_of(inputs)
    _finish(kept, turn.run(job) if turn else job.run(), turn)
    for result in waiting:
        result.has_run = True


def _evaluate_alone(wanted: Result) -> None:
    """The short way for a call whose inputs are ready, which needs no search for its graph."""
    step, operands = wanted.step, wanted.operands
    if step is None or wanted.batches is not None:  # another thread has just finished it
        return
    shape = step.alone(wanted.samples, wanted.gpu, _context.scopes.contexts[-1]._runtime())
    inputs = tuple([result.evaluate()[index] for result, index in operands])
    job, turn = Job(shape, inputs, (wanted.key,) if wanted.key else ()), _turn_of(operands)
    _finish([wanted], turn.run(job) if turn else job.run(), turn)


def _turn_of(inputs: Sequence[Value]) -> Any:
    """The turn of a captured loop that may already have run a job with these inputs."""
    turn = None
    for result, _ in inputs:
        if result.is_exported:
            return None
        turn = turn or (result.turn and result.turn())
    return turn


def _finish(results: list[Result], batches: list[_core.Batch], turn: Any) -> None:
    first = 0
    for result in results:
        end = first + len(result.on_gpu)
        if result.batches is None:
            result.turn = weakref.ref(turn) if turn else None
            result.batches = batches[first:end]
        result.operands, result.calls, first = (), 0, end
        if result.gpu is not None and not any(result.on_gpu):
            result.gpu = None
