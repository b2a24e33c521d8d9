"""From a call of an operator to a result that waits."""

from __future__ import annotations

import enum
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import types
from ..._graph import nodes
from ..._sources import standalone
from . import _context, _data, _devices, _making
from ._lazy import Result, Value
from ._plans import Operand, Step
from ._types import DType

MOST_STEPS = 4096
SMALL_BYTES = 256

_steps: dict[tuple[Any, ...], Step] = {}
_PLAIN = (int, str, bytes, enum.Enum, type(None))
_NUMPY = (np.ndarray, np.generic)
_NUMBERS = (int, float, types.ScalarConstant)
_SEQUENCES = (list, tuple)


def _identify(value: Any) -> Any:
    """A key that tells apart all constants, even 1 and 1.0, or 0.0 and -0.0."""
    if isinstance(value, float):
        return value.hex(), type(value)
    if isinstance(value, _PLAIN):
        return value, type(value)
    if isinstance(value, _SEQUENCES):
        return tuple(map(_identify, value)), list
    if isinstance(value, _NUMPY):
        return value.tobytes(), value.shape, value.dtype, type(value)
    if isinstance(value, types.ScalarConstant):
        return _identify(value.value), value.dtype
    if isinstance(value, os.PathLike):
        return os.fspath(value), str
    return value, type(value)


def _constant(value: Any) -> Any:
    """In the form that `fn` takes, and safe from later changes by the caller."""
    if isinstance(value, DType):
        return value.type_id
    if isinstance(value, list | tuple):
        return [_constant(item) for item in value]
    return value.copy() if isinstance(value, np.ndarray) else value


def _is_foreign_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "as_cpu")


def _as_input(value: Any, is_for_batch: bool) -> Any:
    if isinstance(value, _NUMPY):
        if is_for_batch and value.nbytes <= SMALL_BYTES:
            return _small_tensor(value.tobytes(), value.shape, value.dtype)
        copy = Result(1, None, (False,))
        copy.batches, copy.is_private = [standalone.copy_array(value)], True
        return _data.Tensor._of(copy)
    is_ready = isinstance(value, (_data.Data, _NUMBERS))
    return value if is_ready else _making.adopt(value)


@functools.lru_cache(256)
def _small_tensor(data: bytes, shape: tuple[int, ...], dtype: Any) -> _data.Data:
    """Equal arrays become the same tensor, so that a captured loop sees that they do not change."""
    return _making.as_tensor(np.frombuffer(data, dtype).reshape(shape))


os.register_at_fork(after_in_child=_small_tensor.cache_clear)


def _as_argument(value: Any) -> Any:
    if isinstance(value, (*_PLAIN, float, list, tuple, _data.Data, np.ndarray)):
        return value
    return _making.adopt(value) if _is_foreign_array(value) else value


def _repeated(tensor: _data.Data, samples: int) -> Value:
    result, index = tensor._result, tensor._index
    found = (result.repeated or {}).get((index, samples))
    if found is None:
        found = Result.of(standalone.repeat(result.evaluate()[index], samples))
        if not result.is_exported:
            result.repeated = {(index, samples): found}
    return found, 0


def _agreed_size(name: str, batch_size: int | None, given: Sequence[Any]) -> int | None:
    for value in given:
        if isinstance(value, _data.Batch):
            if batch_size not in (None, value._result.samples):
                raise ValueError(
                    f"{name}: the batches have {batch_size} and {value.batch_size} samples"
                )
            batch_size = value._result.samples
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"{name}: `batch_size` must be at least 1, not {batch_size}")
    return batch_size


def _find_step(
    function: Callable[..., Any], count: int, names: tuple[str, ...], given: Sequence[Any]
) -> Step:
    """`given` is `count` inputs, and then the arguments that have these names."""
    origin = nodes._user_line(3)  # past this function and `call`
    key: tuple[Any, ...] = (function, origin, names)
    for value in given:
        is_data = isinstance(value, _data.Data)
        key += (value._result.on_gpu[value._index] if is_data else _identify(value),)
    step = _steps.get(key)
    if step is None:
        parts = [
            Operand(value.device.device_type) if isinstance(value, _data.Data) else _constant(value)
            for value in given
        ]
        step = Step(function, parts[:count], dict(zip(names, parts[count:], strict=True)), origin)
        if len(_steps) >= MOST_STEPS:
            _steps.clear()
        _steps[key] = step
    return step


def _choose_gpu(name: str, asked: int | None, operands: list[Value], uses_gpu: bool) -> int | None:
    """One graph runs on one GPU, so a result that waits for another GPU is finished first."""
    for result, index in operands:
        if result.on_gpu[index]:
            if asked not in (None, result.gpu):
                raise ValueError(
                    f"{name}: an input is on GPU {result.gpu}, not {asked}; move it with to_device"
                )
            asked = result.gpu
    gpu = _devices.current_gpu() if asked is None and uses_gpu else asked
    for result, _ in operands:
        if result.gpu is not None and result.batches is None:
            gpu = result.gpu if gpu is None else gpu
            if result.gpu != gpu:
                result.evaluate()
    return gpu


def call(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    arguments: dict[str, Any],
    batch_size: int | None = None,
    gpu: int | None = None,
    draw: Callable[[], tuple[int, int]] | None = None,
) -> Any:
    """Calls a function of nodes, such as one of `fn`'s, on tensors and batches.

    `draw` gives the key, if the function makes a random node.
    """
    # Plain loops, since each comprehension adds a few percent to the cost of a small call.
    name = function.__name__
    has_batch = batch_size is not None or _data.Batch in map(type, inputs)
    given = []
    for value in inputs:
        given.append(_as_input(value, has_batch))
    if arguments:
        given += map(_as_argument, arguments.values())
    batch_size = _agreed_size(name, batch_size, given)
    step = _find_step(function, len(inputs), tuple(arguments), given)
    samples = batch_size or 1
    operands = []
    for value in given:
        if isinstance(value, _data.Data):
            fits = value._result.samples == samples
            operands.append((value._result, value._index) if fits else _repeated(value, samples))
    result = Result(samples, _choose_gpu(name, gpu, operands, step.uses_gpu), step.on_gpu)
    result.step, result.key = step, draw() if draw else None
    scopes = _context.scopes
    if not result.depend_on(operands) or scopes.runs_at_once:
        result.evaluate()
    kind = _data.Tensor if batch_size is None else _data.Batch
    outputs = []
    for index in range(len(step.on_gpu)):
        outputs.append(output := kind._of(result, index))
        if len(scopes.contexts) > 1:
            scopes.contexts[-1]._pending[id(output)] = output
    return outputs[0] if len(outputs) == 1 else tuple(outputs)
