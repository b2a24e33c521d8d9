"""Iterators that yield PyTorch tensors, without a copy and ready for any stream."""

from collections.abc import Sequence
from typing import Any

import torch

from ... import tensors, types
from ...pipeline import Pipeline
from ..base_iterator import LastBatchPolicy, Outputs, _DaliBaseIterator


def as_torch(batch: Any, what: str) -> Any:
    """A batch of one shape, where it is."""
    try:
        return torch.from_dlpack(batch._as_ready_tensor())
    except RuntimeError as error:
        raise RuntimeError(f"{what}: {error}") from None


class DALIGenericIterator(_DaliBaseIterator):
    """Yields a list with a dict for each pipeline, from the names in `output_map` to tensors.

    An epoch is a shard of the reader `reader_name`, or else `size` samples, or else ends when an
    external source does.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self._require_distinct(output_map)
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

    def _convert(self, name: str, batch: Any, keep: int | None) -> Any:
        tensor = as_torch(batch, f"output {name!r}")
        return tensor if keep is None else tensor[:keep]

    def _convert_all(self, outputs: Outputs) -> list[dict[str, Any]]:
        results = []
        for batches, keep in outputs:
            pairs = self._name_outputs(self.output_map, batches).items()
            results.append({name: self._convert(name, batch, keep) for name, batch in pairs})
        return results

    def __next__(self) -> list[dict[str, Any]]:
        results: list[dict[str, Any]] = self._next(self._convert_all)
        return results


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` whose two outputs are named "data" and "label"."""

    def __init__(
        self, pipelines: Pipeline | Sequence[Pipeline], *arguments: Any, **keywords: Any
    ) -> None:
        super().__init__(pipelines, ["data", "label"], *arguments, **keywords)


class DALIRaggedIterator(DALIGenericIterator):
    """A `DALIGenericIterator` whose outputs may have samples of different shapes.

    `output_types` has a tag for each output: one tensor, a list of them, or a sparse COO tensor.
    """

    DENSE_TAG = "dense"
    SPARSE_LIST_TAG = "sparse_list"
    SPARSE_COO_TAG = "sparse_coo"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        *arguments: Any,
        **keywords: Any,
    ) -> None:
        tags = [self.DENSE_TAG, self.SPARSE_LIST_TAG, self.SPARSE_COO_TAG]
        output_types = output_types or [self.DENSE_TAG] * len(output_map)
        if len(output_types) != len(output_map) or not set(output_types) <= set(tags):
            raise ValueError(f"`output_types` must have one of {tags} for each output")
        self._tags = dict(zip(output_map, output_types, strict=True))
        super().__init__(pipelines, output_map, size, reader_name, *arguments, **keywords)

    def _convert(self, name: str, batch: Any, keep: int | None) -> Any:
        if self._tags[name] == self.DENSE_TAG:
            return super()._convert(name, batch, keep)
        samples = [torch.from_dlpack(sample) for sample in batch][:keep]
        if self._tags[name] == self.SPARSE_LIST_TAG:
            return samples
        places = [torch.ones_like(sample[None], dtype=torch.bool).nonzero() for sample in samples]
        for index, place in enumerate(places):
            place[:, 0] = index
        shape = [len(samples), *map(max, zip(*(sample.shape for sample in samples), strict=True))]
        values = torch.cat([sample.flatten() for sample in samples])
        with torch.sparse.check_sparse_tensor_invariants(False):
            return torch.sparse_coo_tensor(torch.cat(places).T, values, shape, device=values.device)


def feed_ndarray(dali_tensor: Any, arr: torch.Tensor, cuda_stream: Any = None) -> torch.Tensor:
    """Copies a tensor, or a uniform batch, into a PyTorch tensor of the same type and shape."""
    if isinstance(dali_tensor, tensors.TensorListCPU | tensors.TensorListGPU):
        dali_tensor = dali_tensor.as_tensor()
    ours, theirs = (
        (dali_tensor.dtype, dali_tensor.shape()),
        (types.to_dali_type(arr.dtype), list(arr.shape)),
    )
    if ours != theirs:
        raise ValueError(f"cannot copy {ours[0].name} {ours[1]} into {theirs[0].name} {theirs[1]}")
    if (
        cuda_stream is None
        or not isinstance(dali_tensor, tensors.TensorGPU)
        or not arr.is_contiguous()
    ):
        return arr.copy_(torch.from_dlpack(dali_tensor))
    dali_tensor.copy_to_external(arr.data_ptr(), cuda_stream, non_blocking=arr.is_cuda)
    return arr
