"""Python functions as operators. A pipeline's threads call them, one batch at a time, in order."""

from __future__ import annotations

import contextlib
import itertools
import re
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import _core, tensors
from .._sources import feeding
from . import calling, nodes

_numbers = itertools.count(1)
_callbacks: weakref.WeakValueDictionary[int, Callback] = weakref.WeakValueDictionary()
_TICKET = re.compile(r" \[exception (\d+)\.(\d+)\]$")


def _own_copy(tensor: Any) -> Any:
    """A NumPy array, or on the GPU a CuPy one, that the function may keep or change."""
    if tensor.__dlpack_device__()[0] == tensors._DLPACK_CPU:
        return np.array(tensor.as_cpu())
    import cupy

    return cupy.from_dlpack(tensor).copy()


class Callback:
    """Gives a function NumPy or CuPy arrays. A subclass gives it those of another framework."""

    def __init__(
        self, function: Callable[..., Any], per_batch: bool, layouts: Sequence[str]
    ) -> None:
        self.function = function
        self._per_batch = per_batch
        self._layouts = layouts  # one for each output
        self.number = next(_numbers)
        self.exceptions: dict[int, BaseException] = {}
        _callbacks[self.number] = self

    def _device_of(self, batches: list[Any]) -> contextlib.AbstractContextManager[Any]:
        kind, index = batches[0][0].__dlpack_device__() if batches else (tensors._DLPACK_CPU, 0)
        if kind == tensors._DLPACK_CPU:
            return contextlib.nullcontext()
        import cupy

        device: contextlib.AbstractContextManager[Any] = cupy.cuda.Device(index)
        return device

    def _own_copy(self, batch: Any) -> Any:
        """The batch in a form that the function may keep or change."""
        return [_own_copy(sample) for sample in batch]

    def _results(self, *inputs: Any) -> Sequence[Any]:
        result, count = self.function(*inputs), len(self._layouts)
        if count == 0 or (count == 1 and not isinstance(result, tuple)):
            return [result][:count]
        if not isinstance(result, tuple | list) or len(result) != count:
            raise TypeError(f"the function must return {count} output(s), as `num_outputs` says")
        return result

    def run(
        self, pipeline: _core.Pipeline, samples: int, handles: list[_core.Batch]
    ) -> list[_core.Batch]:
        batches = [tensors._wrap(handle) for handle in handles]
        with self._device_of(batches):
            inputs = [self._own_copy(batch) for batch in batches]
            if self._per_batch:
                outputs = self._results(*inputs)
            else:
                rows = [self._results(*(batch[i] for batch in inputs)) for i in range(samples)]
                outputs = list(zip(*rows, strict=True))
            return [
                feeding.make_batch(pipeline, output, f"output {index}", self._layouts[index])
                for index, output in enumerate(outputs)
            ]


def _dispatch(
    number: int, pipeline: _core.Pipeline, samples: int, inputs: list[_core.Batch]
) -> list[_core.Batch] | str:
    callback = _callbacks.get(number)
    if callback is None:
        return "its pipeline has been dropped"
    try:
        return callback.run(pipeline, samples, inputs)
    except BaseException as error:
        ticket = next(_numbers)
        callback.exceptions[ticket] = error
        return f"the Python function failed [exception {number}.{ticket}]"


_core.set_dispatcher(_dispatch)


def original_exception(error: Exception) -> BaseException:
    """What a Python function raised, if that is what the library's error stands for."""
    match = _TICKET.search(str(error))
    callback = _callbacks.get(int(match[1])) if match else None
    if not match or not callback:
        return error
    original = callback.exceptions.pop(int(match[2]), error)
    original.add_note(str(error)[: match.start()])
    return original


def python_function(
    *inputs: Any,
    function: Callable[..., Any],
    num_outputs: int = 1,
    batch_processing: bool = False,
    output_layouts: str | Sequence[str] | None = None,
    device: str | None = None,
    name: str | None = None,
    **hints: Any,
) -> Any:
    """Calls `function` on each sample, or with `batch_processing` on lists of them.

    It gets NumPy arrays, or CuPy ones on the GPU, and is called even if its outputs are not used.
    """
    return add_callback(
        "python_function",
        Callback,
        inputs,
        function,
        num_outputs,
        batch_processing,
        output_layouts,
        device,
        name,
        hints,
    )


def add_callback(
    operator: str,
    kind: type[Callback],
    inputs: Sequence[Any],
    function: Callable[..., Any],
    num_outputs: int,
    per_batch: bool,
    output_layouts: str | Sequence[str] | None,
    device: str | None,
    name: str | None,
    hints: Iterable[str],
) -> Any:
    calling.refuse_unknown(operator, hints, ["seed", "preserve", "bytes_per_sample_hint"])
    if not callable(function):
        raise TypeError(f"{operator}: `function` must be callable, not {function!r:.80}")
    if output_layouts is None or isinstance(output_layouts, str):
        output_layouts = [output_layouts or ""] * num_outputs
    layouts = [*output_layouts, *[""] * num_outputs][:num_outputs]
    edges = calling.input_edges(operator, inputs)
    device = calling.choose_device(operator, ["cpu", "gpu"], device, edges)
    callback = kind(function, per_batch, layouts)
    node = nodes.Node(nodes.CALLBACK, device, edges, {}, name, num_outputs, callback=callback)
    return calling.outputs_of(nodes.add(node))
