"""Iterators that yield Paddle's dense tensors, without a copy."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from .. import tensors
from ..pipeline import Pipeline
from .base_iterator import LastBatchPolicy, Outputs, _DaliBaseIterator

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "LastBatchPolicy",
    "feed_ndarray",
    "lod_tensor_clip",
    "recursive_length",
    "to_paddle_type",
]

_TYPE_NAMES = {"FLOAT16": "FP16", "BFLOAT16": "BF16", "FLOAT": "FP32", "FLOAT64": "FP64"}


def to_paddle_type(tensor: Any) -> Any:
    """The `VarType` of a tensor or a batch."""
    name = tensor.dtype.name
    return getattr(paddle.framework.core.VarDesc.VarType, _TYPE_NAMES.get(name, name))


def feed_ndarray(dali_tensor: Any, ptr: int, cuda_stream: Any = None) -> int:
    """Copies a tensor to an address on its own device."""
    dali_tensor.copy_to_external(ptr, cuda_stream)
    return ptr


def recursive_length(tensor: Any, lod_level: int) -> list[list[int]]:
    """For each of a batch's first `lod_level` axes, the length of every sequence along it."""
    shapes = tensor.shape()
    return [
        [shape[level] for shape in shapes for _ in range(int(np.prod(shape[:level])))]
        for level in range(lod_level)
    ]


def _dense(data: Any, lengths: list[list[int]]) -> Any:
    dense = paddle.framework.core.DenseTensor()
    dense._share_data_with(data)
    if lengths:
        dense.set_recursive_sequence_lengths(lengths)
    return dense


def lod_tensor_clip(lod_tensor: Any, size: int) -> Any:
    """The first `size` samples of a dense tensor, which may hold sequences."""
    lengths = []
    for offsets in lod_tensor.lod():
        lengths.append([end - begin for begin, end in itertools.pairwise(offsets[: size + 1])])
        size = offsets[size]
    return _dense(lod_tensor._slice(0, size), lengths)


def _convert(batch: Any, lod_level: int, keep: int | None) -> Any:
    lengths = recursive_length(batch, lod_level)
    if lod_level:
        if len(inner := {shape[lod_level:] for shape in batch.shape()}) > 1:
            raise RuntimeError(f"the samples differ in shape past their first {lod_level} axes")
        tensor: tensors._Tensor = batch.as_reshaped_tensor([sum(lengths[-1]), *inner.pop()])
    else:
        tensor = batch._as_ready_tensor()
    shared = paddle.from_dlpack(tensor)
    dense = _dense(shared.value().get_tensor(), lengths)
    return dense if keep is None else lod_tensor_clip(dense, keep)


class DALIGenericIterator(_DaliBaseIterator):
    """Yields a list with a dict for each pipeline, from the names in `output_map` to tensors.

    An entry of `output_map` may be a pair of a name and a number of axes that hold sequences. The
    samples are then joined along those, and the tensor's `lod` says where each begins.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str | tuple[str, int]],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        pairs = [(entry, 0) if isinstance(entry, str) else entry for entry in output_map]
        self._require_distinct([name for name, _ in pairs])
        self._levels = dict(pairs)
        self.output_map = list(output_map)
        super().__init__(
            pipelines,
            size,
            reader_name,
            auto_reset,
            fill_last_batch,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )

    def _convert_all(self, outputs: Outputs) -> list[dict[str, Any]]:
        return [
            {
                name: _convert(batch, self._levels[name], keep)
                for name, batch in self._name_outputs(list(self._levels), batches).items()
            }
            for batches, keep in outputs
        ]

    def __next__(self) -> list[dict[str, Any]]:
        results: list[dict[str, Any]] = self._next(self._convert_all)
        return results


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` whose two outputs are named "data" and "label"."""

    def __init__(
        self, pipelines: Pipeline | Sequence[Pipeline], *arguments: Any, **keywords: Any
    ) -> None:
        super().__init__(pipelines, ["data", "label"], *arguments, **keywords)
