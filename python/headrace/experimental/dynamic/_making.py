"""Making tensors and batches from other data.

Another library's array is always copied, since a call may wait while its owner changes the array.
"""

from __future__ import annotations

import os
from typing import Any, TypeVar

import numpy as np

from ... import fn, tensors, types
from ..._graph import calling, doubles
from ..._sources import standalone
from . import _calling, _data, _types

_Data = TypeVar("_Data", "_data.Tensor", "_data.Batch")


def _python_numbers(data: Any, dtype: Any) -> Any:
    """They have 32 bits, unless they need more or a type is given. NumPy's keep their own type."""
    numbers = doubles.as_array(data)
    if dtype is not None and (wanted := _types.type_id(dtype)) in types._NUMPY_TYPES:
        return np.asarray(data, types.to_numpy_type(wanted))
    first = data
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if hasattr(first, "dtype") and not isinstance(first, types.ScalarConstant):
        return numbers
    return numbers.astype(types.to_numpy_type(calling._constant_type(data, numbers)))


def _as_sample(data: Any, dtype: Any) -> Any:
    """In a form that can be fed."""
    if isinstance(data, np.ndarray):
        return data
    if isinstance(data, _data.Tensor):
        return data._samples()[0]
    if isinstance(data, str | os.PathLike):
        return os.fsencode(data)
    if isinstance(data, int | float | list | tuple | range | types.ScalarConstant):
        return _python_numbers(data, dtype)
    return data


def _converted(data: _Data, dtype: Any, device: Any, layout: str | None, must_copy: bool) -> _Data:
    """`layout` is None where the data already has it."""
    result = data if device is None else data.to_device(device)
    if dtype is not None and (not data._result.batches or data.dtype != _types.dtype(dtype)):
        result = _calling.call(fn.cast, [result], {"dtype": _types.type_id(dtype)})
    if layout is not None and data.layout != layout:
        result = _calling.call(fn.reshape, [result], {"layout": layout})
    return (
        result.to_device(result.device, force_copy=must_copy)
        if result is data and must_copy
        else result
    )


def _make_tensor(
    data: Any, dtype: Any, device: Any, layout: str | None, pad: bool, copies: bool
) -> _data.Tensor:
    if isinstance(data, _data.Tensor):
        return _converted(data, dtype, device, layout, copies)
    if isinstance(data, _data.Batch | tensors._TensorList):
        data = as_batch(data)._dense(pad)._samples().as_tensor()
    made = _data.Tensor._holding(
        standalone.make_batch([_as_sample(data, dtype)], "a tensor", layout)
    )
    return _converted(made, dtype, device, None, False)


def as_tensor(
    data: Any, dtype: Any = None, device: Any = None, layout: str | None = None, pad: bool = False
) -> _data.Tensor:
    """From an array, numbers, text or a batch, whose samples are stacked and with `pad` padded.

    A tensor that needs no change is returned itself.
    """
    return _make_tensor(data, dtype, device, layout, pad, False)


def tensor(
    data: Any, dtype: Any = None, device: Any = None, layout: str | None = None, pad: bool = False
) -> _data.Tensor:
    """Like `as_tensor`, but always a copy."""
    return _make_tensor(data, dtype, device, layout, pad, True)


def _samples_of(data: Any, dtype: Any) -> Any:
    if isinstance(data, _data.Tensor):
        return data._samples()[0]
    if hasattr(data, "shape"):
        return data
    items = list(data)
    samples = [_as_sample(item, dtype) for item in items]
    if samples and all(isinstance(item, int | float | list | tuple) for item in items):
        # Python's numbers take one type, so that [[1], [2.5]] is neither refused nor cut.
        kinds = {sample.dtype for sample in samples if sample.size} or {samples[0].dtype}
        common = np.float32 if np.dtype("float32") in kinds else np.result_type(*kinds)
        samples = [sample.astype(common) for sample in samples]
    return samples


def _make_batch(
    data: Any, dtype: Any, device: Any, layout: str | None, copies: bool
) -> _data.Batch:
    if isinstance(data, tensors._TensorList):
        data = _data.Batch._holding(data._batch)
        data._result.is_exported = True  # its owner can still write to it
    if isinstance(data, _data.Batch):
        return _converted(data, dtype, device, layout, copies)
    made = _data.Batch._holding(standalone.make_batch(_samples_of(data, dtype), "a batch", layout))
    return _converted(made, dtype, device, None, False)


def as_batch(
    tensors: Any, dtype: Any = None, device: Any = None, layout: str | None = None
) -> _data.Batch:
    """From a list of samples, an array whose first dimension is the batch, or a tensor list.

    A batch that needs no change is returned itself.
    """
    return _make_batch(tensors, dtype, device, layout, False)


def batch(
    tensors: Any, dtype: Any = None, device: Any = None, layout: str | None = None
) -> _data.Batch:
    """Like `as_batch`, but always a copy."""
    return _make_batch(tensors, dtype, device, layout, True)


def adopt(data: Any) -> _data.Data:
    """A tensor list becomes a batch, and anything else a tensor."""
    if isinstance(data, _data.Data):
        return data
    return as_batch(data) if isinstance(data, tensors._TensorList) else as_tensor(data)
