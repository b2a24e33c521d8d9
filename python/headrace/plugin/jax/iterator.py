"""Iterators that yield JAX arrays, through DLPack."""

import functools
import secrets
from collections.abc import Callable, Sequence
from typing import Any

import jax

from ... import _core
from ...pipeline import Pipeline, pipeline_def
from ..base_iterator import LastBatchPolicy, Outputs, _DaliBaseIterator
from ._sharding import Shards
from .integration import _as_jax

__all__ = ["DALIGenericIterator", "data_iterator", "default_num_threads_value"]


def default_num_threads_value() -> int:
    return _core.usable_cores()


class DALIGenericIterator(_DaliBaseIterator):
    """Yields a dict from the names in `output_map` to arrays.

    With `sharding`, the pipelines' batches are the parts of one array. There is a pipeline for each
    local device, in the order of their ids, or one for all those that hold the same rows. Without
    it, several pipelines' batches are stacked. With `pmap_compatible`, the arrays always start with
    an axis for the pipelines.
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
        pmap_compatible: bool | None = None,
    ) -> None:
        self._has_device_axis = bool(pmap_compatible)
        self._require_distinct(output_map)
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
        self._shards = None if sharding is None else Shards(sharding)
        if len(self._pipes) > 1 and last_batch_policy == LastBatchPolicy.PARTIAL:
            raise ValueError(
                "the batches of several pipelines cannot be joined if they are partial"
            )
        if self._shards:
            self._pipes_of_shards = self._shards.share_out(len(self._pipes))
            if self._shards.span_processes:
                self._shards.check_seeds([pipe.seed for pipe in self._pipes])

    def _join(self, name: str, parts: list[Any]) -> Any:
        if self._shards:
            rows = {n: [parts[i] for i in pipes] for n, pipes in self._pipes_of_shards.items()}
            array = self._shards.join(name, rows)
            shape = (self._shards.count, -1, *array.shape[1:])
            return array.reshape(shape) if self._has_device_axis else array
        if len(parts) == 1 and not self._has_device_axis:
            return parts[0]
        return jax.numpy.stack([jax.device_put(part, parts[0].device) for part in parts])

    def _convert_all(self, outputs: Outputs) -> dict[str, Any]:
        parts = [(self._name_outputs(self.output_map, batches), keep) for batches, keep in outputs]
        return {
            name: self._join(name, [_as_jax(named[name], keep) for named, keep in parts])
            for name in self.output_map
        }

    def __next__(self) -> dict[str, Any]:
        arrays: dict[str, Any] = self._next(self._convert_all)
        return arrays


def _arguments_by_shard(shards: Shards, batch_size: int | None) -> list[dict[str, Any]]:
    if batch_size is None:
        raise TypeError("with `sharding`, give `batch_size` as a keyword")
    if batch_size % shards.count:
        raise ValueError(
            f"a batch of {batch_size} cannot be shared by {shards.count} devices on its first axis"
        )
    common = {"num_shards": shards.count, "batch_size": batch_size // shards.count}
    return [
        {"shard_id": number, **common}
        | ({"device_id": device.local_hardware_id} if device.platform == "gpu" else {})
        for number, (device, *_) in shards.local.items()
    ]


def data_iterator(
    pipeline_fn: Callable[..., Any] | None = None, output_map: Sequence[str] = (), **options: Any
) -> Any:
    """Turns a function that returns nodes into one that returns a `DALIGenericIterator`.

    `options` are the iterator's. The result takes the function's and the pipeline's arguments, and
    `checkpoints`. With `sharding`, the function is also given `num_shards` and `shard_id`, and
    `batch_size` is that of all devices together. Devices that hold the same rows share a shard.
    A list of `devices` stands for a sharding over them, and implies `pmap_compatible`.
    """
    return _decorate(DALIGenericIterator, pipeline_fn, output_map=output_map, **options)


def _decorate(
    kind: type[DALIGenericIterator],
    pipeline_fn: Callable[..., Any] | None,
    devices: Sequence[Any] | None = None,
    **options: Any,
) -> Any:
    if pipeline_fn is None:
        return functools.partial(_decorate, kind, devices=devices, **options)
    if devices is not None:
        if options.get("sharding") is not None:
            raise ValueError("give `sharding` or `devices`, not both")
        mesh = jax.sharding.Mesh(devices, ("device",))
        options["sharding"] = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("device"))
        options["pmap_compatible"] = options.get("pmap_compatible") is not False
    sharding: Any = options.get("sharding")

    @functools.wraps(pipeline_fn)
    def create(
        *arguments: Any, checkpoints: Sequence[bytes] | None = None, **keywords: Any
    ) -> DALIGenericIterator:
        parts: list[dict[str, Any]] = [{}]
        make = pipeline_def(pipeline_fn)
        if sharding is not None:
            shards = Shards(sharding)
            parts = _arguments_by_shard(shards, keywords.get("batch_size"))
            if shards.span_processes:
                make = pipeline_def(pipeline_fn, seed=shards.agree_on_seed(secrets.randbits(53)))
        saved: Sequence[bytes | None] = checkpoints or [None] * len(parts)
        if len(saved) != len(parts):
            raise ValueError(f"there are {len(saved)} checkpoints for {len(parts)} pipeline(s)")
        pipelines = [
            make(*arguments, **keywords | part, checkpoint=c)
            for part, c in zip(parts, saved, strict=True)
        ]
        return kind(pipelines, **options)

    return create
