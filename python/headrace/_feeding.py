"""Turning what users feed into the library's batches."""

from __future__ import annotations

import dataclasses
import math
import os
from typing import Any

import numpy as np

from . import _core, types
from ._graph import PLACEMENTS
from .tensors import TensorGPU, _stream_handle, _Tensor, _TensorList


@dataclasses.dataclass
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


def _view_own(tensor: _Tensor) -> _View:
    source = os.fsencode(tensor.source_info()) or None
    on_gpu = isinstance(tensor, TensorGPU)
    shape = tuple(tensor.shape())
    return _View(tensor, tensor.data_ptr(), tensor.dtype, shape, on_gpu, 0, tensor.layout(), source)


def _view_torch(tensor: Any) -> _View:
    import torch

    if tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"a tensor on {tensor.device} cannot be read")
    tensor = tensor.resolve_neg().contiguous()
    stream = torch.cuda.current_stream(tensor.device).cuda_stream if tensor.is_cuda else 0
    dtype = types.to_dali_type(tensor.dtype)
    return _View(tensor, tensor.data_ptr(), dtype, tuple(tensor.shape), tensor.is_cuda, stream)


def _is_dense(interface: dict[str, Any]) -> bool:
    shape, size = interface["shape"], np.dtype(interface["typestr"]).itemsize
    strides = enumerate(interface.get("strides") or ())
    return all(shape[i] < 2 or stride == math.prod(shape[i + 1 :]) * size for i, stride in strides)


def _view_cuda(array: Any) -> _View:
    if not _is_dense(array.__cuda_array_interface__):
        if type(array).__module__.partition(".")[0] != "cupy":
            raise ValueError("an array on the GPU must be contiguous")
        array = array.copy(order="C")
    interface = array.__cuda_array_interface__
    dtype, shape = types.to_dali_type(interface["typestr"]), tuple(interface["shape"])
    return _View(array, interface["data"][0], dtype, shape, True, interface.get("stream") or 0)


def _view_host(data: Any) -> _View:
    if isinstance(data, bytes | bytearray):
        data = np.frombuffer(data, np.uint8)
    array = np.asarray(data, order="C")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return _View(array, array.ctypes.data, types.to_dali_type(array.dtype), array.shape)


def _view(data: Any) -> _View:
    if isinstance(data, np.ndarray):
        return _view_host(data)
    if isinstance(data, _Tensor):
        return _view_own(data)
    if any(base.__module__ == "torch" for base in type(data).__mro__):
        return _view_torch(data)
    return _view_cuda(data) if hasattr(data, "__cuda_array_interface__") else _view_host(data)


def _split(whole: _View) -> tuple[_core.Sample, int, int]:
    """The first sample along an array's first dimension, how many there are, and their stride."""
    if not whole.shape:
        raise ValueError("a batch must be a list of samples, or an array with a batch dimension")
    shape = whole.shape[1:]
    stride = math.prod(shape) * types._element_size(whole.dtype)
    return (whole.address, whole.dtype, shape, None), whole.shape[0], stride


def _convert(pipeline: _core.Pipeline, data: Any, layout: str | None, stream: Any) -> _core.Batch:
    if isinstance(data, _TensorList):
        if not layout or layout == data.layout():
            return data._batch
        data = list(data)
    if isinstance(data, list | tuple):
        views = [_view(sample) for sample in data]
        samples: list[_core.Sample] = [(v.address, v.dtype, v.shape, v.source) for v in views]
        layout = layout or (views[0].layout if views else "")
        repeats, stride = 1, 0
    else:
        views = [_view(data)]
        first, repeats, stride = _split(views[0])
        samples = [first]
        layout = layout or views[0].layout[1:]
    if len({view.on_gpu for view in views}) > 1:
        raise ValueError("a batch cannot mix samples on the GPU and in host memory")
    where = PLACEMENTS["gpu" if views and views[0].on_gpu else "cpu"]
    handle = views[0].stream if views and stream is None else _stream_handle(stream)
    return _core.batch_create(pipeline, samples, layout, where, handle, repeats, stride)


def make_batch(
    pipeline: _core.Pipeline, data: Any, what: str, layout: str | None = None, stream: Any = None
) -> _core.Batch:
    """A copy of `data`, unless it is a pipeline's output. `what` names it in errors."""
    try:
        return _convert(pipeline, data, layout, stream)
    except (TypeError, ValueError, RuntimeError) as error:
        raise RuntimeError(f"{what}: {error}") from None
