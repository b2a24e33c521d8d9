"""Batches that belong to no pipeline, and the threads and memory that they share."""

from __future__ import annotations

import functools
import os
from typing import Any

from .. import _core, _graph, tensors
from . import feeding

CURRENT_GPU = -1


@functools.cache
def runtime(threads: int = 0) -> _core.Runtime:
    return _core.runtime_create(threads)


def capacity_for(samples: int) -> int:
    """The batch size to plan for, so that a few plans serve all sizes."""
    return 1 << (samples - 1).bit_length()


def create_op(graph: _core.Graph, capacity: int, gpu: int, on: _core.Runtime) -> _core.Op:
    return _core.op_create(graph, (capacity, 0, gpu, 1, 0, True, 0, False, False), on, 0)


@functools.cache
def _owner(capacity: int, gpu: int | None) -> tuple[_core.Pipeline, _core.Op]:
    """The library makes a batch for a pipeline, so this is one that is never run."""
    source = _graph.Node("external_source", "cpu" if gpu is None else "gpu", [], name="data")
    graph = _graph.lower([source], [_graph.Edge(source, 0)])
    op = create_op(graph, capacity, CURRENT_GPU if gpu is None else gpu, runtime())
    return _core.op_pipeline(op), op


def owner(samples: int, gpu: int | None) -> _core.Pipeline:
    return _owner(capacity_for(samples), gpu)[0]


def _forget_threads() -> None:
    runtime.cache_clear()
    _owner.cache_clear()


os.register_at_fork(after_in_child=_forget_threads)


def gpu_of(array: Any) -> int | None:
    if isinstance(array, tensors.TensorGPU | tensors.TensorListGPU):
        return array.device_id()
    if (gpu := feeding._dlpack_gpu(array)) is not None:
        return gpu
    return _core.current_gpu() if hasattr(array, "__cuda_array_interface__") else None


def make_batch(data: Any, what: str, layout: str | None = None, stream: Any = None) -> _core.Batch:
    """A copy, on the same device, of a list of samples or of an array of them."""
    is_list = isinstance(data, list | tuple | tensors._TensorList)
    shape = [len(data)] if is_list else data.shape() if callable(data.shape) else data.shape
    if not shape or not shape[0]:
        raise ValueError(f"{what}: a batch has at least one sample")
    pipeline = owner(shape[0], gpu_of(data[0] if is_list else data))
    return feeding.make_batch(pipeline, data, what, layout, stream)


def copy_array(array: Any) -> _core.Batch:
    """The short way to a batch of one NumPy array."""
    _dense, sample = feeding._host_sample(array)  # the first keeps the memory alive
    return _core.batch_create(_owner(1, None)[0], [sample], "", _graph.PLACEMENTS["cpu"], 0)


def repeat(batch: _core.Batch, count: int) -> _core.Batch:
    """A batch of so many copies of another's first sample."""
    sample = tensors._wrap(batch)[0]
    return make_batch([sample] * count, "a repeated sample")
