"""Iterators that yield PyTorch tensors, without a copy and in the current stream's order."""

from collections.abc import Sequence
from typing import Any

import torch

from ...pipeline import Pipeline
from ..base_iterator import LastBatchPolicy, _DaliBaseIterator

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy"]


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
        if len(set(output_map)) != len(output_map):
            raise ValueError(f"the names in `output_map` must differ: {list(output_map)}")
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
        try:
            tensor = torch.from_dlpack(batch.as_tensor())
        except RuntimeError as error:
            raise RuntimeError(f"output {name!r}: {error}") from None
        return tensor if keep is None else tensor[:keep]

    def __next__(self) -> list[dict[str, Any]]:
        results = []
        for batches, keep in self._next_outputs():
            if len(batches) != len(self.output_map):
                raise ValueError(
                    f"there are {len(batches)} outputs, but `output_map` is {self.output_map}"
                )
            pairs = zip(self.output_map, batches, strict=True)
            results.append({name: self._convert(name, batch, keep) for name, batch in pairs})
        return results


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` whose two outputs are named "data" and "label"."""

    def __init__(
        self, pipelines: Pipeline | Sequence[Pipeline], *arguments: Any, **keywords: Any
    ) -> None:
        super().__init__(pipelines, ["data", "label"], *arguments, **keywords)
