"""Iterators that yield JAX arrays, through DLPack."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from ..pipeline import Pipeline, pipeline_def
from .base_iterator import LastBatchPolicy, _DaliBaseIterator

__all__ = ["DALIGenericIterator", "LastBatchPolicy", "data_iterator"]


def _as_jax(batch: Any, keep: int | None) -> Any:
    array = jax.dlpack.from_dlpack(batch.as_tensor())
    return array if keep is None else array[:keep]


class DALIGenericIterator(_DaliBaseIterator):
    """Yields a dict from the names in `output_map` to arrays.

    With `sharding`, there is a pipeline for each of its local devices, and their batches are the
    parts of one array. Without it, several pipelines' batches are stacked.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: Any = None,
    ) -> None:
        self.output_map = list(output_map)
        super().__init__(
            pipelines,
            size,
            reader_name,
            auto_reset,
            None,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )
        self._sharding = sharding
        if len(self._pipes) > 1 and last_batch_policy == LastBatchPolicy.PARTIAL:
            raise ValueError(
                "the batches of several pipelines cannot be joined if they are partial"
            )
        if sharding is not None and len(sharding.addressable_devices) != len(self._pipes):
            raise ValueError("there must be a pipeline for each of the sharding's local devices")

    def _join(self, parts: list[Any]) -> Any:
        if self._sharding is None:
            return (
                parts[0]
                if len(parts) == 1
                else jax.numpy.stack([jax.device_put(p, parts[0].device) for p in parts])
            )
        devices = sorted(self._sharding.addressable_devices, key=lambda device: device.id)
        shape = (len(parts[0]) * len(self._sharding.device_set), *parts[0].shape[1:])
        return jax.make_array_from_single_device_arrays(
            shape, self._sharding, jax.device_put(parts, devices)
        )

    def __next__(self) -> dict[str, Any]:
        outputs = [
            (self._name_outputs(self.output_map, batches), keep)
            for batches, keep in self._next_outputs()
        ]
        return {
            name: self._join([_as_jax(named[name], keep) for named, keep in outputs])
            for name in self.output_map
        }


def data_iterator(
    pipeline_fn: Callable[..., Any] | None = None, output_map: Sequence[str] = (), **options: Any
) -> Any:
    """Turns a function that returns nodes into one that returns a `DALIGenericIterator`.

    `options` are the iterator's. The result takes the function's and the pipeline's arguments, and
    `checkpoints`. With `sharding`, the function is also given `num_shards` and `shard_id`, and
    `batch_size` is that of all devices together.
    """
    if pipeline_fn is None:
        return functools.partial(data_iterator, output_map=output_map, **options)
    make = pipeline_def(pipeline_fn)
    sharding: Any = options.get("sharding")

    def per_device(device: Any, batch_size: int) -> dict[str, Any]:
        everywhere = sorted(sharding.device_set, key=lambda other: other.id)
        if batch_size % len(everywhere):
            raise ValueError(
                f"a batch of {batch_size} cannot be shared by {len(everywhere)} devices"
            )
        place = {"device_id": device.local_hardware_id} if device.platform == "gpu" else {}
        return {
            "num_shards": len(everywhere),
            "shard_id": everywhere.index(device),
            "batch_size": batch_size // len(everywhere),
            **place,
        }

    @functools.wraps(pipeline_fn)
    def create(
        *arguments: Any, checkpoints: Sequence[bytes] | None = None, **keywords: Any
    ) -> DALIGenericIterator:
        parts: list[dict[str, Any]] = [{}]
        if sharding is not None:
            devices = sorted(sharding.addressable_devices, key=lambda device: device.id)
            parts = [per_device(device, keywords["batch_size"]) for device in devices]
        saved: Sequence[bytes | None] = checkpoints or [None] * len(parts)
        pipelines = [
            make(*arguments, **keywords | part, checkpoint=c)
            for part, c in zip(parts, saved, strict=True)
        ]
        return DALIGenericIterator(pipelines, output_map, **options)

    return create
