"""Turning what users feed into the library's batches."""

from __future__ import annotations

import collections
import dataclasses
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core, types
from .._base.handover import ProcessLock
from .._graph import PLACEMENTS
from ..tensors import _DLPACK_CUDA, _DLPACK_TYPES, TensorGPU, _stream_handle, _Tensor, _TensorList

_SEQUENCES = (list, tuple)
_BYTES = (bytes, bytearray)
_HOST_ARRAYS = (np.ndarray, *_BYTES)


@dataclasses.dataclass(slots=True)
class _View:
    """Dense memory, and what keeps it alive."""

    owner: Any
    address: int
    dtype: types.DALIDataType
    shape: tuple[int, ...]
    on_gpu: bool = False
    stream: int = 0
    layout: str = ""
    source: bytes | None = None
    is_ordered_by_us: bool = False  # we chose `stream` for its writing, not the user


class Originals:
    """Keeps arrays alive while the GPU copies them, so that their memory is not used again."""

    def __init__(self) -> None:
        self._copies: collections.deque[tuple[_core.Batch, list[_View]]] = collections.deque()
        self._lock = ProcessLock()

    def keep(self, batch: _core.Batch, views: list[_View]) -> None:
        self._copies.append((batch, views))
        self.release_copied()

    def release_copied(self) -> None:
        if self._copies:
            with self._lock.current:
                while self._copies and _core.batch_is_ready(self._copies[0][0]):
                    self._copies.popleft()


def _view_own(tensor: _Tensor) -> _View:
    source = os.fsencode(tensor.source_info()) or None
    on_gpu = isinstance(tensor, TensorGPU)
    shape = tuple(tensor.shape())
    return _View(tensor, tensor.data_ptr(), tensor.dtype, shape, on_gpu, 0, tensor.layout(), source)


def _view_torch(tensor: Any, await_writer: Callable[[], None]) -> _View:
    import torch

    if tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"a tensor on {tensor.device} cannot be read")
    if is_copied := tensor.is_cuda and (tensor.is_neg() or not tensor.is_contiguous()):
        await_writer()
    tensor = tensor.resolve_neg().contiguous()
    stream = torch.cuda.current_stream(tensor.device).cuda_stream if tensor.is_cuda else 0
    dtype, shape = types.to_dali_type(tensor.dtype), tuple(tensor.shape)
    return _View(
        tensor, tensor.data_ptr(), dtype, shape, tensor.is_cuda, stream, is_ordered_by_us=is_copied
    )


def _is_dense(shape: Sequence[int], strides: Sequence[int] | None, unit: int) -> bool:
    return all(
        shape[axis] < 2 or stride == math.prod(shape[axis + 1 :]) * unit
        for axis, stride in enumerate(strides or ())
    )


def _view_cuda(array: Any, interface: dict[str, Any], await_writer: Callable[[], None]) -> _View:
    size = np.dtype(interface["typestr"]).itemsize
    if is_copied := not _is_dense(interface["shape"], interface.get("strides"), size):
        if type(array).__module__.partition(".")[0] != "cupy":
            raise ValueError("an array on the GPU must be contiguous")
        await_writer()
        array = array.copy(order="C")
        interface = array.__cuda_array_interface__
    dtype, shape = types.to_dali_type(interface["typestr"]), tuple(interface["shape"])
    stream = interface.get("stream") or 0
    return _View(
        array, interface["data"][0], dtype, shape, True, stream, is_ordered_by_us=is_copied
    )


def _dlpack_gpu(array: Any) -> int | None:
    try:
        kind, index = array.__dlpack_device__()
    except (AttributeError, BufferError):  # the second is for an array on several devices
        return None
    return int(index) if kind == _DLPACK_CUDA else None


def _view_dlpack(array: Any, gpu: int) -> _View:
    """The producer makes our stream wait until the array has been written."""
    stream = _core.gpu_stream(gpu)
    capsule = array.__dlpack__(stream=stream)
    address, element, shape, strides = _core.dlpack_describe(capsule)
    dtypes = [dtype for dtype, known in _DLPACK_TYPES.items() if (*known, 1) == element]
    if not dtypes:
        raise TypeError(f"there is no type for {getattr(array, 'dtype', element)}")
    if not _is_dense(shape, strides, 1):
        raise ValueError("an array on the GPU must be contiguous")
    return _View(capsule, address, dtypes[0], tuple(shape), True, stream, is_ordered_by_us=True)


def _host_sample(data: Any) -> tuple[Any, tuple[int, types.DALIDataType, tuple[int, ...], None]]:
    """A dense array in the machine's byte order, and its description."""
    array = (
        np.frombuffer(data, np.uint8) if isinstance(data, _BYTES) else np.asarray(data, order="C")
    )
    dtype = types._FROM_NUMPY.get(array.dtype)
    if dtype is None:
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        dtype = types.to_dali_type(array.dtype)
    return array, (_core.address_of(array), dtype, array.shape, None)


def _view_host(data: Any) -> _View:
    array, (address, dtype, shape, _) = _host_sample(data)
    return _View(array, address, dtype, shape)


def _view(data: Any, await_writer: Callable[[], None]) -> _View:
    """`await_writer` is called before a strided array on the GPU is made dense."""
    if isinstance(data, _HOST_ARRAYS):
        return _view_host(data)
    if isinstance(data, _Tensor):
        return _view_own(data)
    if any(base.__module__ == "torch" for base in type(data).__mro__):
        return _view_torch(data, await_writer)
    interface = getattr(data, "__cuda_array_interface__", None)
    if not (interface and interface.get("stream")) and (gpu := _dlpack_gpu(data)) is not None:
        return _view_dlpack(data, gpu)
    return _view_cuda(data, interface, await_writer) if interface else _view_host(data)


def _await_stream(pipeline: _core.Pipeline, stream: int) -> None:
    nothing: _core.Sample = (0, types.UINT8, (0,), None)
    _core.batch_wait(_core.batch_create(pipeline, [nothing], "", PLACEMENTS["gpu"], stream))


def _split(whole: _View) -> tuple[_core.Sample, int, int]:
    """The first sample along an array's first dimension, how many there are, and their stride."""
    if not whole.shape:
        raise ValueError("a batch must be a list of samples, or an array with a batch dimension")
    shape = whole.shape[1:]
    stride = math.prod(shape) * types._element_size(whole.dtype)
    return (whole.address, whole.dtype, shape, None), whole.shape[0], stride


def _copy_from_gpu(
    pipeline: _core.Pipeline,
    views: list[_View],
    stream: Any,
    originals: Originals | None,
    copy: Callable[[int], _core.Batch],
) -> _core.Batch:
    """Copies on the user's stream, or else the first array's, and waits for any other writer."""
    chosen = views[0].stream if stream is None else _stream_handle(stream)
    others = {view.stream for view in views if stream is None or view.is_ordered_by_us} - {chosen}
    for other in others:
        _await_stream(pipeline, other)
    batch = copy(chosen)
    # Only on the arrays' own stream does the copy come before whatever writes them next.
    if originals is None or others or any(view.is_ordered_by_us for view in views):
        _core.batch_wait(batch)
    else:
        originals.keep(batch, views)
    return batch


def _copy_host_arrays(
    pipeline: _core.Pipeline, data: Sequence[Any], layout: str | None
) -> _core.Batch | None:
    """The fast path for the usual batch. None if a sample is not a NumPy array or bytes."""
    arrays = []  # these keep the memory alive
    samples: list[_core.Sample] = []
    for item in data:
        if not isinstance(item, _HOST_ARRAYS):
            return None
        array, sample = _host_sample(item)
        arrays.append(array)
        samples.append(sample)
    return _core.batch_create(pipeline, samples, layout or "", PLACEMENTS["cpu"], 0)


def _convert(
    pipeline: _core.Pipeline,
    data: Any,
    layout: str | None,
    stream: Any,
    originals: Originals | None,
) -> _core.Batch:
    def await_writer() -> None:
        if stream is not None:
            _await_stream(pipeline, _stream_handle(stream))

    if isinstance(data, _TensorList):
        data = list(data)
    if isinstance(data, _SEQUENCES):
        views = [_view(sample, await_writer) for sample in data]
        samples: list[_core.Sample] = [(v.address, v.dtype, v.shape, v.source) for v in views]
        letters = layout or (views[0].layout if views else "")
        repeats, stride = 1, 0
    else:
        views = [_view(data, await_writer)]
        first, repeats, stride = _split(views[0])
        samples = [first]
        letters = layout or views[0].layout[1:]
    if len({view.on_gpu for view in views}) > 1:
        raise ValueError("a batch cannot mix samples on the GPU and in host memory")
    on_gpu = bool(views) and views[0].on_gpu

    def copy(handle: int) -> _core.Batch:
        where = PLACEMENTS["gpu" if on_gpu else "cpu"]
        return _core.batch_create(pipeline, samples, letters, where, handle, repeats, stride)

    return _copy_from_gpu(pipeline, views, stream, originals, copy) if on_gpu else copy(0)


def make_batch(
    pipeline: _core.Pipeline,
    data: Any,
    what: str,
    layout: str | None = None,
    stream: Any = None,
    originals: Originals | None = None,
) -> _core.Batch:
    """A copy of `data`, unless it is a pipeline's output. `what` names it in errors.

    With `originals`, a copy on the GPU may still be under way.
    """
    if isinstance(data, _TensorList) and (not layout or layout == data.layout()):
        return data._batch
    try:
        batch = _copy_host_arrays(pipeline, data, layout) if isinstance(data, _SEQUENCES) else None
        return batch or _convert(pipeline, data, layout, stream, originals)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise RuntimeError(f"{what}: {error}") from None
