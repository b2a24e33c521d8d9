"""A pipeline as an operation of a TensorFlow graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ...pipeline import Pipeline
from ._dataset import fit


def serialize_pipeline(pipeline: Pipeline) -> bytes:
    return pipeline.serialize()


def _sparse_parts(batch: Any) -> list[Any]:
    """The indices, the values and the shape of a `tf.SparseTensor`."""
    samples = [np.asarray(sample) for sample in batch]
    indices = [np.argwhere(np.ones((1, *sample.shape), bool)) for sample in samples]
    for number, places in enumerate(indices):
        places[:, 0] = number
    shape = np.array([len(samples), *np.max(batch.shape(), axis=0)], np.int64)
    return [np.concatenate(indices), np.concatenate([s.ravel() for s in samples]), shape]


def DALIIteratorWrapper(
    pipeline: Pipeline | None = None,
    serialized_pipeline: bytes | None = None,
    sparse: Sequence[bool] = (),
    shapes: Sequence[Any] = (),
    dtypes: Sequence[Any] = (),
    batch_size: int = -1,
    prefetch_queue_depth: int = 2,
    exec_dynamic: bool | None = None,
    **kwargs: Any,
) -> list[Any]:
    """Gives a tensor for each output. Every run of the graph takes the next batch."""
    options = {
        name: value for name, value in kwargs.items() if name in ("num_threads", "device_id")
    }
    options |= {"batch_size": batch_size} if batch_size > 0 else {}
    saved = serialized_pipeline if pipeline is None else pipeline.serialize()
    copy = Pipeline.deserialize(saved, prefetch_queue_depth=prefetch_queue_depth, **options)
    if copy.num_outputs != len(dtypes):
        raise ValueError(f"there are {copy.num_outputs} outputs, but {len(dtypes)} `dtypes`")
    is_sparse = [*sparse, *[False] * len(dtypes)][: len(dtypes)]
    wanted = [tf.TensorShape(shape or None) for shape in [*shapes, *[None] * len(dtypes)]]

    def run() -> list[Any]:
        arrays = []
        for index, batch in enumerate(output.as_cpu() for output in copy.run()):
            arrays += (
                _sparse_parts(batch)
                if is_sparse[index]
                else [fit(batch.as_array(), wanted[index], index)]
            )
        return arrays

    kinds = [
        [tf.int64, dtype, tf.int64] if is_sparse[i] else [dtype] for i, dtype in enumerate(dtypes)
    ]
    parts = iter(tf.nest.flatten(tf.numpy_function(run, [], tf.nest.flatten(kinds), stateful=True)))
    return [
        tf.SparseTensor(next(parts), next(parts), next(parts))
        if is_sparse[index]
        else tf.ensure_shape(next(parts), wanted[index])
        for index in range(len(dtypes))
    ]


def DALIIterator() -> Callable[..., list[Any]]:
    return DALIIteratorWrapper


DALIRawIterator = DALIIterator
