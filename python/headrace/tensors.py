"""What a pipeline returns.

Memory is ready when another library gets its address, and stays valid for as long as anything
refers to it or the GPU still holds work that was queued meanwhile.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core, types
from ._base import timing as _timing

__all__ = ["TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"]

_DLPACK_CPU, _DLPACK_CUDA = 1, 2
_DLPACK_CODES = {"INT": 0, "UINT": 1, "FLOAT": 2, "BFLOAT": 4, "BOOL": 6}
# The code and the bits of each type.
_DLPACK_TYPES = {
    dtype: (code, 8 * types._element_size(dtype))
    for dtype in types.DALIDataType
    if (code := _DLPACK_CODES.get(dtype.name.rstrip("0123456789"))) is not None
}

# Calling the enum is ten times slower.
_TYPES_BY_NUMBER = {dtype.value: dtype for dtype in types.DALIDataType}
_TYPE_STRINGS = {dtype: numpy_type.str for dtype, numpy_type in types._NUMPY_TYPES.items()}


@functools.cache
def _dlpack_device(gpu: int) -> tuple[int, int]:
    is_emulated = _core.describe_gpu(gpu)[-1]
    return (_DLPACK_CPU, 0) if is_emulated else (_DLPACK_CUDA, gpu)


def _stream_handle(stream: Any) -> int:
    """The handle in a PyTorch or CuPy stream, a ctypes pointer or an integer."""
    for attribute in ("cuda_stream", "ptr", "value"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute) or 0)
    return int(stream or 0)


def _await(batch: _core.Batch, clock: _timing.Clock | None) -> None:
    if clock is not None and not _core.batch_is_ready(batch):
        before = clock.switch(_timing.WAITING)
        try:
            _core.batch_wait(batch)
        finally:
            clock.switch(before)


def _to_host(batch: _core.Batch, size: int, clock: _timing.Clock | None) -> _core.Batch:
    if clock is None:
        return _core.batch_to_host(batch, 0, size)
    _await(batch, clock)
    before = clock.switch(_timing.COPYING)
    try:
        return _core.batch_to_host(batch, 0, size)
    finally:
        clock.switch(before)


def _check_same_size(old: types.DALIDataType, new: types.DALIDataType) -> None:
    if types._element_size(old) != types._element_size(new):
        raise ValueError(f"{old.name} cannot be reinterpreted as {new.name}, whose size differs")


def _copy_in(data: Any, cls: type, layout: str | None, stream: Any) -> _core.Batch:
    from ._sources import standalone  # which needs this module

    batch = standalone.make_batch(data, cls.__name__, layout, stream)
    on_gpu = _core.batch_describe(batch)[3] >= 0
    if on_gpu != issubclass(cls, TensorGPU | TensorListGPU):
        raise TypeError(f"{cls.__name__}: the data is {'on the GPU' if on_gpu else 'on the host'}")
    return batch


class _Tensor:
    """A dense view of one sample, or of a whole batch."""

    dtype = types.NO_TYPE

    @classmethod
    def _view(
        cls,
        owner: _TensorList[Any],
        samples: tuple[int, int],
        address: int,
        shape: tuple[int, ...],
        layout: str,
        source: str = "",
    ) -> Self:
        tensor = object.__new__(cls)
        tensor._look_at(owner, samples, address, shape, layout, source)
        return tensor

    def _look_at(
        self,
        owner: _TensorList[Any],
        samples: tuple[int, int],
        address: int,
        shape: tuple[int, ...],
        layout: str,
        source: str,
    ) -> None:
        self._batch, self._gpu, self.dtype = owner._batch, owner._gpu, owner.dtype
        self._samples = samples  # the first, and how many
        self._address = address
        self._shape = shape
        self._layout = layout
        self._source = source

    def shape(self) -> list[int]:
        return list(self._shape)

    def ndim(self) -> int:
        return len(self._shape)

    def layout(self) -> str:
        return self._layout

    def set_layout(self, layout: str | None) -> None:
        if layout and len(layout) != len(self._shape):
            raise ValueError(f"the layout {layout!r} does not fit {len(self._shape)} dimensions")
        self._layout = layout or ""

    def reinterpret(self, new_type: types.DALIDataType) -> None:
        """Takes the same bytes as another type of the same size."""
        _check_same_size(self.dtype, new_type)
        self.dtype = new_type

    def source_info(self) -> str:
        """The file that the sample came from, or an empty string."""
        return self._source

    def get_property(self, key: str) -> str | None:
        return {"layout": self._layout, "source_info": self._source}.get(key)

    def squeeze(self, dim: int | None = None) -> bool:
        """Drops one dimension of extent 1, or all, in place. Says whether any went."""
        axes = range(len(self._shape))
        kept = [
            axis
            for axis in axes
            if self._shape[axis] != 1 or (dim is not None and axis != axes[dim])
        ]
        self._layout = "".join(self._layout[axis] for axis in kept) if self._layout else ""
        self._shape = tuple(self._shape[axis] for axis in kept)
        return len(kept) < len(axes)

    def copy_to_external(
        self,
        ptr: Any,
        cuda_stream: Any = None,
        non_blocking: bool = False,
        use_copy_kernel: bool = False,
    ) -> None:
        """Copies the data to an address. A host tensor needs a host address."""
        size = math.prod(self._shape) * types._element_size(self.dtype)
        to, stream = int(getattr(ptr, "value", ptr) or 0), _stream_handle(cuda_stream)
        if size:
            _core.batch_read(self._batch, self._address, size, to, stream, not non_blocking)

    def data_ptr(self) -> int:
        """The address of the data, which is ready when this returns."""
        _core.batch_export(self._batch)
        return self._address

    def _interface(self) -> dict[str, Any]:
        typestr = _TYPE_STRINGS.get(self.dtype) or np.dtype(types.to_numpy_type(self.dtype)).str
        data = (self.data_ptr(), False)
        return {"shape": self._shape, "typestr": typestr, "data": data, "version": 3}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    def __dlpack__(
        self,
        stream: int | None = None,
        *,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The data is ready on return, so it needs no order on the consumer's `stream`."""
        own = self.__dlpack_device__()
        device = own if dl_device is None else (int(dl_device[0]), dl_device[1])
        batch, address, is_copy = self._batch, self._address, bool(copy) or device != own
        if device != own and (copy is False or device != (_DLPACK_CPU, 0)):
            raise BufferError(f"a tensor on device {own} can only be copied to the host")
        if is_copy:
            make_copy = _core.batch_clone if device == own else _core.batch_to_host
            batch = make_copy(batch, *self._samples)
            address = _core.batch_sample(batch, 0)[0]
        _core.batch_export(batch)
        versioned = max_version is not None and max_version[0] >= 1
        return _core.batch_to_dlpack(
            batch, address, self._shape, _DLPACK_TYPES[self.dtype], device, versioned, is_copy
        )

    def __repr__(self) -> str:
        details = f"shape={self.shape()}, dtype={self.dtype.name}, layout={self._layout!r}"
        return f"{type(self).__name__}({details})"


class TensorCPU(_Tensor):
    """An array in host memory. NumPy and DLPack consumers take it without a copy."""

    def __init__(self, b: Any, layout: str | None = None, is_pinned: bool = False) -> None:
        """Copies an array."""
        vars(self).update(vars(_wrap(_copy_in([b], type(self), layout, None))[0]))

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._interface()

    def as_cpu(self) -> TensorCPU:
        return self


class TensorGPU(_Tensor):
    """An array on the GPU. DLPack and CUDA array interface consumers take it without a copy."""

    stream = None  # the data is ready for any stream when its address is taken

    def __init__(
        self, object: Any, layout: str | None = None, device_id: int = -1, stream: Any = None
    ) -> None:
        """Copies an array that is on a GPU."""
        vars(self).update(vars(_wrap(_copy_in([object], type(self), layout, stream))[0]))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._interface()

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack_device(self._gpu)

    def __array__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError("the tensor is on the GPU; bring it to the host with as_cpu()")

    def device_id(self) -> int:
        return self._gpu

    def as_cpu(self) -> TensorCPU:
        """A copy in host memory."""
        batch = _core.batch_to_host(self._batch, *self._samples)
        host = _wrap(batch)
        address = _core.batch_sample(batch, 0)[0]
        return TensorCPU._view(
            host, (0, len(host)), address, self._shape, self._layout, self._source
        )


_TensorType = TypeVar("_TensorType", bound=_Tensor)


class _TensorList(Generic[_TensorType]):
    """A batch: samples of one type and rank, packed back to back."""

    _tensor_type: type[_TensorType]
    dtype = types.NO_TYPE

    def _hold(
        self, batch: _core.Batch, description: _core.Description, clock: _timing.Clock | None = None
    ) -> None:
        self._batch = batch
        self._clock = clock
        self._size, dtype, self._layout, self._gpu, self._uniform = description
        self.dtype = _TYPES_BY_NUMBER[dtype]

    def _copy(self, data: Any, layout: str | None, stream: Any = None) -> None:
        batch = _copy_in(data, type(self), layout, stream)
        self._hold(batch, _core.batch_describe(batch))

    @classmethod
    def from_dlpack_list(
        cls,
        list_of_objects: Sequence[Any],
        layout: str | None = None,
        stream: Any = None,
        contiguous: bool = False,
    ) -> Self:
        """Copies a list of arrays."""
        batch = object.__new__(cls)
        batch._copy(list(list_of_objects), layout, stream)
        return batch

    @classmethod
    def broadcast(cls, tensor: Any, num_samples: int) -> Self:
        """A batch of so many copies of one tensor."""
        return cls.from_dlpack_list([tensor] * num_samples)

    def _change_samples(self, change: Callable[[_Tensor], None]) -> None:
        """Others may hold the library's batch, so the changed samples go to a new one."""
        samples = list(self)
        for sample in samples:
            change(sample)
        self._copy(samples, None)

    def set_layout(self, layout: str | None) -> None:
        self._change_samples(lambda sample: sample.set_layout(layout))

    def reinterpret(self, new_type: types.DALIDataType) -> None:
        """Takes the same bytes as another type of the same size."""
        self._change_samples(lambda sample: sample.reinterpret(new_type))

    def reset(self) -> None:
        """Lets go of the samples, and leaves the list empty."""
        vars(self).update(_batch=None, _size=0, _layout="", dtype=types.NO_TYPE)

    def ndim(self) -> int:
        return self[0].ndim()

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> _TensorType:
        position = index + self._size if -self._size <= index < 0 else index
        address, shape, source = _core.batch_sample(self._batch, position)
        return self._tensor_type._view(
            self, (position, 1), address, shape, self._layout, source or ""
        )

    def __iter__(self) -> Iterator[_TensorType]:
        return (self[index] for index in range(self._size))

    def shape(self) -> list[tuple[int, ...]]:
        return [_core.batch_sample(self._batch, index)[1] for index in range(self._size)]

    def layout(self) -> str:
        return self._layout

    def is_dense_tensor(self) -> bool:
        """Whether all samples have one shape."""
        return self._uniform

    def data_ptr(self) -> int:
        return self[0].data_ptr()

    def as_tensor(self) -> _TensorType:
        """The whole batch as one array, without a copy."""
        address, shape, _ = _core.batch_sample(self._batch, 0)
        if not self._uniform:
            other = next(other for other in self.shape() if other != shape)
            raise RuntimeError(
                f"the batch is not one array: it has samples of shape {shape} and {other}"
            )
        layout = "N" + self._layout if self._layout else ""
        return self._tensor_type._view(self, (0, self._size), address, (self._size, *shape), layout)

    def _as_ready_tensor(self) -> _TensorType:
        """For a framework. The profile then counts the wait as the pipeline's."""
        _await(self._batch, self._clock)
        return self.as_tensor()

    def as_reshaped_tensor(self, new_shape: Sequence[int]) -> _TensorType:
        """All the batch's elements as one array of the given shape, without a copy."""
        elements = sum(math.prod(shape) for shape in self.shape())
        if math.prod(new_shape) != elements or min(new_shape, default=0) < 0:
            raise ValueError(f"{elements} elements do not make the shape {tuple(new_shape)}")
        address = _core.batch_sample(self._batch, 0)[0]
        return self._tensor_type._view(self, (0, self._size), address, tuple(new_shape), "")

    def copy_to_external(self, ptr: Any, *arguments: Any, **keywords: Any) -> None:
        """Copies the samples, back to back, as a tensor's `copy_to_external` does."""
        elements = sum(math.prod(shape) for shape in self.shape())
        self.as_reshaped_tensor([elements]).copy_to_external(ptr, *arguments, **keywords)

    def as_cpu(self) -> TensorListCPU:
        """The batch in host memory: a copy, unless it is there already."""
        if isinstance(self, TensorListCPU):
            return self
        return _wrap(_to_host(self._batch, self._size, self._clock)).as_cpu()

    def __repr__(self) -> str:
        details = f"{self._size} samples, dtype={self.dtype.name}, layout={self._layout!r}"
        return f"{type(self).__name__}({details})"


class TensorListCPU(_TensorList[TensorCPU]):
    """A batch in host memory."""

    _tensor_type = TensorCPU

    def __init__(
        self, b: Any, layout: str | None = None, is_pinned: bool = False, contiguous: bool = True
    ) -> None:
        """Copies a list of samples, or an array whose first dimension is the batch."""
        self._copy(b, layout)

    def at(self, index: int) -> NDArray[Any]:
        """One sample as a NumPy array, without a copy."""
        return np.asarray(self[index])

    def as_array(self) -> NDArray[Any]:
        """The whole batch as a NumPy array, without a copy."""
        return np.asarray(self.as_tensor())


class TensorListGPU(_TensorList[TensorGPU]):
    """A batch on the GPU."""

    _tensor_type = TensorGPU
    stream = None  # the data is ready for any stream when its address is taken

    def __init__(
        self,
        object: Any,
        layout: str | None = None,
        device_id: int = -1,
        stream: Any = None,
        contiguous: bool = True,
    ) -> None:
        """Copies a list of samples on a GPU, or an array whose first dimension is the batch."""
        self._copy(object, layout, stream)

    def at(self, index: int) -> TensorGPU:
        return self[index]

    def device_id(self) -> int:
        return self._gpu


def _wrap(batch: _core.Batch, clock: _timing.Clock | None = None) -> TensorListCPU | TensorListGPU:
    description = _core.batch_describe(batch)
    on_gpu = description[3] >= 0
    wrapped = object.__new__(TensorListGPU) if on_gpu else object.__new__(TensorListCPU)
    wrapped._hold(batch, description, clock if on_gpu else None)
    return wrapped
