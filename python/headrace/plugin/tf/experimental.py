"""A data set whose pipeline is fed by other data sets."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from ...pipeline import Pipeline
from ._dataset import DALIDataset

__all__ = ["DALIDatasetWithInputs", "Input"]


@dataclasses.dataclass(frozen=True)
class Input:
    """A `tf.data.Dataset` of samples or, with `batch`, of batches."""

    dataset: Any
    layout: str | None = None
    batch: bool | None = False

    def _batches(self, size: int) -> Iterator[Any]:
        items = self.dataset.as_numpy_iterator()
        if self.batch:
            yield from items
            return
        while samples := list(itertools.islice(items, size)):
            yield samples


class DALIDatasetWithInputs(DALIDataset):
    """`input_datasets` maps external sources' names to their data. It ends with the shortest."""

    def __new__(
        cls,
        pipeline: Pipeline,
        *arguments: Any,
        input_datasets: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> Any:
        feeds = {}
        for name, given in (input_datasets or {}).items():
            source = given if isinstance(given, Input) else Input(given)
            feeds[name] = (
                functools.partial(source._batches, keywords.get("batch_size", 1)),
                source.layout,
            )
        return super().__new__(cls, pipeline, *arguments, _feeds=feeds, **keywords)
