"""Turning what users feed into what the library takes."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from . import _core, types
from ._graph import PLACEMENTS
from .tensors import _TensorList


@dataclasses.dataclass
class Feed:
    """One batch, ready for the library: its own batch, or addresses and what owns them."""

    batch: _core.Batch | None = None
    samples: list[_core.Sample] = dataclasses.field(default_factory=list)
    owners: list[Any] = dataclasses.field(default_factory=list)
    layout: str = ""
    on_gpu: bool = False
    stream: int = 0

    def send(self, pipeline: _core.Pipeline, name: str) -> None:
        if self.batch is not None:
            _core.pipeline_feed_batch(pipeline, name, self.batch)
        else:
            where = PLACEMENTS["gpu" if self.on_gpu else "cpu"]
            _core.pipeline_feed(pipeline, name, self.samples, self.layout, where, self.stream)


def _is_torch(data: Any) -> bool:
    return type(data).__module__.partition(".")[0] == "torch"


def _add_torch(feed: Feed, tensor: Any) -> None:
    import torch

    tensor = tensor.contiguous()
    feed.owners.append(tensor)
    feed.samples.append((tensor.data_ptr(), types.to_dali_type(tensor.dtype), tuple(tensor.shape)))
    feed.on_gpu = tensor.is_cuda
    if tensor.is_cuda:
        feed.stream = torch.cuda.current_stream(tensor.device).cuda_stream


def _add_cuda(feed: Feed, array: Any) -> None:
    interface = array.__cuda_array_interface__
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    for axis, stride in enumerate(interface.get("strides") or ()):
        if shape[axis] > 1 and stride != math.prod(shape[axis + 1 :]) * dtype.itemsize:
            raise ValueError("an array on the GPU must be contiguous")
    feed.owners.append(array)
    feed.samples.append((interface["data"][0], types.to_dali_type(dtype), shape))
    feed.on_gpu = True
    feed.stream = interface.get("stream") or 0


def _add_host(feed: Feed, data: Any) -> None:
    if isinstance(data, bytes | bytearray):
        data = np.frombuffer(data, np.uint8)
    array = np.asarray(data, order="C")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    feed.owners.append(array)
    feed.samples.append((array.ctypes.data, types.to_dali_type(array.dtype), array.shape))
    feed.on_gpu = False


def _add(feed: Feed, data: Any) -> None:
    was_on_gpu = feed.on_gpu
    if isinstance(data, np.ndarray):
        _add_host(feed, data)
    elif _is_torch(data):
        _add_torch(feed, data)
    elif hasattr(data, "__cuda_array_interface__"):
        _add_cuda(feed, data)
    else:
        _add_host(feed, data)
    if len(feed.samples) > 1 and feed.on_gpu != was_on_gpu:
        raise ValueError("a batch cannot mix samples on the GPU and in host memory")


def _split(whole: _core.Sample, most: int) -> list[_core.Sample]:
    """The samples along an array's first dimension."""
    address, dtype, shape = whole
    if not shape:
        raise ValueError("a batch must be a list of samples, or an array with a batch dimension")
    _check_size(shape[0], most)
    element = (
        2
        if dtype == types.BFLOAT16
        else np.dtype(types.to_numpy_type(types.DALIDataType(dtype))).itemsize
    )
    inner = shape[1:]
    stride = math.prod(inner) * element
    return [(address + index * stride, dtype, inner) for index in range(shape[0])]


def _check_size(size: int, most: int) -> None:
    if not 1 <= size <= most:
        raise ValueError(f"it was fed {size} samples, but a batch has from 1 to {most}")


def _convert(data: Any, layout: str | None, most: int) -> Feed:
    if isinstance(data, _TensorList):
        _check_size(len(data), most)
        if not layout or layout == data.layout():
            return Feed(data._batch)
        data = list(data)
    feed = Feed(layout=layout or "")
    if isinstance(data, list | tuple):
        _check_size(len(data), most)
        for sample in data:
            _add(feed, sample)
        kinds = {(dtype, len(shape)) for _, dtype, shape in feed.samples}
        if len(kinds) > 1:
            found = (f"{ndim}-D {types.DALIDataType(dtype).name}" for dtype, ndim in sorted(kinds))
            raise ValueError(f"a batch cannot mix {' and '.join(found)} samples")
    else:
        _add(feed, data)
        feed.samples = _split(feed.samples[0], most)
    return feed


def prepare(data: Any, what: str, layout: str | None, most: int, stream: Any = None) -> Feed:
    """Checks a batch of at most `most` samples. `what` names its destination in errors."""
    try:
        feed = _convert(data, layout, most)
    except (TypeError, ValueError) as error:
        raise RuntimeError(f"{what}: {error}") from error
    if stream is not None:
        feed.stream = stream_handle(stream)
    return feed


def stream_handle(stream: Any) -> int:
    """The handle in a PyTorch or CuPy stream, a ctypes pointer or an integer."""
    for attribute in ("cuda_stream", "ptr", "value"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute) or 0)
    return int(stream or 0)
