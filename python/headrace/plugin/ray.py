"""A pipeline as a stage of Ray Data."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core
from ..pipeline import Pipeline, _internal

__all__ = ["Stage", "map_pipeline"]


def _column(batch: Any) -> Any:
    host = batch.as_cpu()
    if host.is_dense_tensor():
        return host.as_array()
    column = np.empty(len(host), object)
    for index in range(len(host)):
        column[index] = host.at(index)
    return column


class Stage:
    """For `Dataset.map_batches`, or inside an actor that also runs a model.

    inputs: For each external source, the column that feeds it.
    outputs: A column for each output.

    The other columns pass through. With `on_error="skip"`, a bad row is left out of them too.
    """

    def __init__(
        self, pipeline: Pipeline, inputs: Mapping[str, str], outputs: Sequence[str]
    ) -> None:
        self._pipeline, self._inputs, self._outputs = pipeline, dict(inputs), list(outputs)
        names, count = _internal.input_names(pipeline), _internal.output_count(pipeline)
        if sorted(inputs) != sorted(names) or len(outputs) != count:
            raise ValueError(f"the pipeline has the inputs {names} and {count} output(s)")

    def _samples(self, rows: Mapping[str, Any], source: str) -> Any:
        samples = rows[self._inputs[source]]
        if samples.dtype.kind not in "OUS":
            return samples
        # Files, paths, or arrays of different shapes.
        return [sample.encode() if isinstance(sample, str) else sample for sample in samples]

    def tensors(self, batch: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Gives parts of at most the pipeline's batch size, whose outputs are tensor lists."""
        pipeline, size = self._pipeline, self._pipeline.max_batch_size
        total = len(batch[next(iter(self._inputs.values()))])
        parts = [
            {k: v[start : start + size] for k, v in batch.items()}
            for start in range(0, total, size)
        ]
        for number, part in enumerate(parts):
            feeds = {source: self._samples(part, source) for source in self._inputs}
            if number == 0:  # random numbers follow the data, so that no two actors repeat them
                first = np.asarray(next(iter(feeds.values()))[0])
                _internal.seek(pipeline, zlib.crc32(first.tobytes()) << 8)
            for source, samples in feeds.items():
                pipeline.feed_input(source, samples)
        for part in parts:
            try:
                outputs = pipeline.run()
            except _core.AllSkippedError:
                continue
            bad = [index for index, _, _ in _internal.last_skipped(pipeline)]
            kept = {
                k: np.delete(v, bad, 0) for k, v in part.items() if k not in self._inputs.values()
            }
            yield kept | dict(zip(self._outputs, outputs, strict=True))

    def __call__(self, batch: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        for part in self.tensors(batch):
            yield part | {name: _column(part[name]) for name in self._outputs}


def map_pipeline(
    dataset: Any,
    pipeline: Pipeline,
    inputs: Mapping[str, str],
    outputs: Sequence[str],
    **options: Any,
) -> Any:
    """Runs a copy of the pipeline in each of Ray's actors. `options` go to `map_batches`.

    Without `compute` or `concurrency` among them, the actors grow in number with the work.
    """
    from ray.data import ActorPoolStrategy  # `Stage` works without Ray

    if options.get("compute") is None and options.get("concurrency") is None:
        options["compute"] = ActorPoolStrategy(min_size=1)
    settings = {"batch_size": 4 * pipeline.max_batch_size, "batch_format": "numpy", **options}
    return dataset.map_batches(Stage, fn_constructor_args=(pipeline, inputs, outputs), **settings)
