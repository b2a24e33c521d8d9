"""A pipeline as a `tf.data.Dataset`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from ...pipeline import Pipeline, _internal

# For each external source's name, a function that starts its batches again, and their layout.
Feeds = Mapping[str, tuple[Callable[[], Iterator[Any]], str | None]]


def dataset_options() -> Any:
    """The data set needs no special options, so these are the default ones."""
    return tf.data.Options()


def fit(array: Any, wanted: Any, index: int) -> Any:
    """Adds or drops axes of extent 1, to match the declared shape."""
    if wanted.is_compatible_with(array.shape):
        return array
    extents = [extent for extent in array.shape if extent != 1]
    shape = []
    for place, extent in enumerate(wanted):
        is_needed = len(extents) >= sum(later != 1 for later in wanted[place:])
        takes = extents and extent != 1 and (extent is not None or is_needed)
        shape.append(extents.pop(0) if takes else 1)
    if extents or not wanted.is_compatible_with(shape):
        raise ValueError(
            f"output {index} has the shape {array.shape}, which cannot become {wanted}"
        )
    return array.reshape(shape)


def _batches(pipeline: Pipeline, feeds: Feeds, shapes: list[Any]) -> Iterator[tuple[Any, ...]]:
    sources = {name: (start(), layout) for name, (start, layout) in feeds.items()}

    def feed() -> bool:
        batches = {name: next(source, None) for name, (source, _) in sources.items()}
        if any(batch is None for batch in batches.values()):
            return False
        for name, batch in batches.items():
            pipeline.feed_input(name, batch, sources[name][1])
        return True

    owed = sum(feed() for _ in range(pipeline.input_feed_count("")))
    while owed:
        try:
            outputs = pipeline.run()
        except StopIteration:
            pipeline.reset()
            return
        if len(outputs) != len(shapes):
            raise ValueError(f"there are {len(outputs)} outputs, but {len(shapes)} `output_dtypes`")
        owed += feed() - 1
        yield tuple(fit(batch.as_cpu().as_array(), shapes[i], i) for i, batch in enumerate(outputs))


def make_dataset(
    pipeline: Pipeline, dtypes: Any, shapes: Any, feeds: Feeds, options: dict[str, Any]
) -> Any:
    """Each iteration runs a fresh copy with these options, unless the pipeline calls Python."""
    if dtypes is None:
        raise TypeError("`output_dtypes` is required")
    is_single = not isinstance(dtypes, tuple | list)
    dtypes, shapes = ([dtypes], [shapes]) if is_single else (dtypes, shapes or [None] * len(dtypes))
    shapes = [tf.TensorShape(shape) for shape in shapes]
    signature = tuple(tf.TensorSpec(*pair) for pair in zip(shapes, dtypes, strict=True))
    saved = None if _internal.calls_python(pipeline) else pipeline.serialize()

    def generate() -> Iterator[Any]:
        if saved is None and feeds:
            _internal.discard_fed(pipeline)
        copy = pipeline if saved is None else Pipeline.deserialize(saved, **options)
        return (outputs[0] if is_single else outputs for outputs in _batches(copy, feeds, shapes))

    return tf.data.Dataset.from_generator(
        generate, output_signature=signature[0] if is_single else signature
    )


class DALIDataset:
    """Makes a `tf.data.Dataset` of a pipeline's outputs. With a reader, it has no end.

    As in DALI, `batch_size`, `num_threads` and `device_id` replace the pipeline's own.
    """

    def __new__(
        cls,
        pipeline: Pipeline,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        batch_size: int = 1,
        num_threads: int = 4,
        device_id: int | str | None = 0,
        exec_separated: bool = False,
        exec_dynamic: bool | None = False,
        prefetch_queue_depth: int = 2,
        cpu_prefetch_queue_depth: int = 2,
        gpu_prefetch_queue_depth: int = 2,
        dtypes: Any = None,
        shapes: Any = None,
        _feeds: Feeds | None = None,
    ) -> Any:
        options = {"batch_size": batch_size, "num_threads": num_threads, "device_id": device_id}
        options["prefetch_queue_depth"] = prefetch_queue_depth
        return make_dataset(
            pipeline,
            dtypes if output_dtypes is None else output_dtypes,
            shapes if output_shapes is None else output_shapes,
            _feeds or {},
            options,
        )
