"""Tensors and batches: what the operators take and give."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from ... import _core, fn, tensors
from ..._graph import calling
from ..._sources import standalone
from ...data_node import DataNode, _NewAxis, _subscript_arguments
from . import _calling, _devices, _making
from ._lazy import Result
from ._types import DType


def compute(*operands: Any, operation: str) -> Any:
    return calling.call("_arithmetic", *operands, operation=operation)


def _subscript(data: DataNode, **arguments: Any) -> Any:
    return calling.call("_subscript", data, **arguments)


def _arithmetic(operation: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        return _calling.call(
            compute, operands[::-1] if reflected else operands, {"operation": operation}
        )

    return method


class Data:
    """What tensors and batches share. Asking for a shape, a type or a layout evaluates them."""

    _result: Result
    _index: int

    @classmethod
    def _of(cls, result: Result, index: int = 0) -> Self:
        data = object.__new__(cls)
        data._result, data._index = result, index
        return data

    @classmethod
    def _holding(cls, batch: _core.Batch) -> Self:
        return cls._of(Result.of(batch))

    def _samples(self) -> Any:
        return tensors._wrap(self._result.evaluate()[self._index])

    def _exported(self) -> Any:
        samples = self._samples()
        self._result.export()
        return samples

    def evaluate(self) -> Self:
        """Runs what this waits for. An error in any of those calls is raised here."""
        self._result.evaluate()
        return self

    @property
    def device(self) -> _devices.Device:
        return _devices.of_gpu(self._result.gpu if self._result.on_gpu[self._index] else None)

    @property
    def dtype(self) -> DType:
        return DType.from_type_id(self._samples().dtype)

    @property
    def layout(self) -> str | None:
        return self._samples().layout() or None

    @property
    def ndim(self) -> int:
        """That of one sample."""
        return int(self._samples().ndim())

    def to_device(self, device: Any, force_copy: bool = False) -> Self:
        gpu, here = _devices.device(device).device_id, self.device.device_id
        if gpu == here and not force_copy:
            return self
        source = self.cpu() if gpu is not None and here not in (None, gpu) else self
        function = fn.copy if gpu == here else DataNode.cpu if gpu is None else DataNode.gpu
        moved: Self = _calling.call(function, [source], {}, gpu=gpu)
        return moved

    def cpu(self) -> Self:
        return self.to_device(_devices.Device.CPU)

    def gpu(self, index: int | None = None) -> Self:
        is_there = index is None and self._result.on_gpu[self._index]
        return self if is_there else self.to_device(_devices.Device("gpu", index))

    def _sliced(self, key: Any) -> Any:
        parts = list(key) if isinstance(key, tuple) else [key]
        for place in [i for i, part in enumerate(parts) if part is Ellipsis][:1]:
            named = sum(not isinstance(part, _NewAxis | None) for part in parts) - 1
            parts[place : place + 1] = [slice(None)] * (self.ndim - named)
        return _calling.call(_subscript, [self], _subscript_arguments(tuple(parts)))

    __add__, __radd__ = _arithmetic("+"), _arithmetic("+", reflected=True)
    __sub__, __rsub__ = _arithmetic("-"), _arithmetic("-", reflected=True)
    __mul__, __rmul__ = _arithmetic("*"), _arithmetic("*", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("/"), _arithmetic("/", reflected=True)
    __floordiv__, __rfloordiv__ = _arithmetic("//"), _arithmetic("//", reflected=True)
    __mod__, __rmod__ = _arithmetic("%"), _arithmetic("%", reflected=True)
    __pow__, __rpow__ = _arithmetic("**"), _arithmetic("**", reflected=True)
    __and__, __rand__ = _arithmetic("&"), _arithmetic("&", reflected=True)
    __or__, __ror__ = _arithmetic("|"), _arithmetic("|", reflected=True)
    __xor__, __rxor__ = _arithmetic("^"), _arithmetic("^", reflected=True)
    __lshift__, __rlshift__ = _arithmetic("<<"), _arithmetic("<<", reflected=True)
    __rshift__, __rrshift__ = _arithmetic(">>"), _arithmetic(">>", reflected=True)
    __lt__, __le__ = _arithmetic("<"), _arithmetic("<=")
    __gt__, __ge__ = _arithmetic(">"), _arithmetic(">=")
    __eq__, __ne__ = _arithmetic("=="), _arithmetic("!=")
    __neg__, __invert__, __abs__ = _arithmetic("negate"), _arithmetic("~"), _arithmetic("abs")
    __hash__ = object.__hash__

    def __pos__(self) -> Self:
        return self


def _to_torch(tensor: Any, copy: bool) -> Any:
    import torch

    shared = torch.from_dlpack(tensor)
    return shared.clone() if copy else shared


class Tensor(Data):
    """One array. `tensor` and `as_tensor` make these."""

    def __init__(
        self,
        data: Any = None,
        dtype: Any = None,
        device: Any = None,
        layout: str | None = None,
        batch: Batch | None = None,
        index_in_batch: int = 0,
        invocation_result: None = None,  # DALI's own calls give this
        copy: bool = False,
    ) -> None:
        make = _making.tensor if copy else _making.as_tensor
        made = make(data if batch is None else batch.select(index_in_batch), dtype, device, layout)
        self._result, self._index = made._result, made._index

    @property
    def shape(self) -> tuple[int, ...]:
        return _core.batch_sample(self._result.evaluate()[self._index], 0)[1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.bytes

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def _on_host(self) -> Any:
        """An array that is only to be read."""
        return self._samples().as_cpu().at(0)

    def item(self) -> Any:
        return self._on_host().item()

    def torch(self, copy: bool = False) -> Any:
        return _to_torch((self._samples() if copy else self._exported())[0], copy)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if self._result.on_gpu[self._index]:
            raise TypeError("the tensor is on the GPU; bring it to the host with cpu()")
        if copy:
            return np.array(self._on_host(), dtype)
        return np.asarray(self._exported()[0], dtype)

    @property
    def __cuda_array_interface__(self) -> Any:
        if not self._result.on_gpu[self._index]:
            raise AttributeError("a tensor on the host has no __cuda_array_interface__")
        return self._exported()[0].__cuda_array_interface__

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        return self._exported()[0].__dlpack__(stream, **options)

    def __dlpack_device__(self) -> Any:
        return self._samples()[0].__dlpack_device__()

    def __getitem__(self, key: Any) -> Any:
        return self._sliced(key)

    def __iter__(self) -> Iterator[Tensor]:
        if not self.shape:
            raise TypeError("a tensor without dimensions cannot be iterated")
        return iter(_making.as_batch(self) if self.shape[0] else ())

    def __bool__(self) -> bool:
        return bool(self._on_host())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __repr__(self) -> str:
        return f"Tensor({_text(self._samples()[0])}, {_details(self)})"


def _text(sample: Any) -> str:
    is_printable = DType.from_type_id(sample.dtype).name != "bfloat16"
    return np.array2string(np.asarray(sample.as_cpu()), threshold=50) if is_printable else "..."


def _details(data: Tensor | Batch) -> str:
    return f"dtype={data.dtype}, layout={data.layout!r}, device={data.device}, shape={data.shape}"


class _Slicer:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __getitem__(self, key: Any) -> Any:
        return self._batch._sliced(key)


class _Samples(Sequence[Any]):
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __len__(self) -> int:
        return self._batch.batch_size

    def __getitem__(self, key: Any) -> Any:
        chosen = self._batch.select(key)
        return _Samples(chosen) if isinstance(chosen, Batch) else chosen


class Batch(Data):
    """Samples of one type and rank. `batch` and `as_batch` make these."""

    __array_ufunc__ = None  # so that `array * batch` comes here

    def __init__(
        self,
        tensors: Any = None,
        dtype: Any = None,
        device: Any = None,
        layout: str | None = None,
        invocation_result: None = None,  # DALI's own calls give this
        copy: bool = False,
    ) -> None:
        made = (_making.batch if copy else _making.as_batch)(tensors, dtype, device, layout)
        self._result, self._index = made._result, made._index

    @staticmethod
    def broadcast(sample: Any, batch_size: int, device: Any = None, dtype: Any = None) -> Batch:
        """So many copies of one sample."""
        one = _making.as_tensor(sample, dtype, device)
        return Batch._holding(standalone.repeat(one._samples()._batch, batch_size))

    @property
    def batch_size(self) -> int:
        return self._result.samples

    @property
    def shape(self) -> list[tuple[int, ...]]:
        return list(self._samples().shape())

    @property
    def tensors(self) -> Sequence[Any]:
        """The samples. Each is copied as it is taken."""
        return _Samples(self)

    @property
    def slice(self) -> _Slicer:
        """`batch.slice[...]` indexes within each sample. An index may itself be a batch."""
        return _Slicer(self)

    def select(self, sample_range: Any) -> Any:
        """A copy of one sample, as a tensor, or of a slice or list of them, as a batch."""
        samples, places = self._samples(), range(self.batch_size)
        if isinstance(sample_range, slice):
            sample_range = places[sample_range]
        if isinstance(sample_range, list | tuple | range):
            return Batch._holding(
                standalone.make_batch([samples[i] for i in sample_range], "select")
            )
        return Tensor._holding(
            _core.batch_clone(samples._batch, places[operator.index(sample_range)], 1)
        )

    def _dense(self, pad: bool) -> Batch:
        if pad and not self._samples().is_dense_tensor():
            padded: Batch = _calling.call(fn.pad, [self], {})
            return padded
        return self

    def torch(self, copy: bool | None = None, pad: bool = False) -> Any:
        """The samples as one tensor. With `pad`, zeros bring them to one shape."""
        dense = self._dense(pad and copy is not False)
        return _to_torch((dense._samples() if copy else dense._exported()).as_tensor(), bool(copy))

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.select, range(self.batch_size))

    def __bool__(self) -> bool:
        raise TypeError("a batch has no single truth value; look at each of its tensors")

    def __repr__(self) -> str:
        shown = [_text(sample) for sample in list(self._samples())[:4]]
        return f"Batch([{', '.join(shown)}{', ...' * (self.batch_size > 4)}], {_details(self)})"
