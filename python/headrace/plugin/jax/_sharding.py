"""Which devices of a JAX sharding hold which rows of a batch."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils


def _group_by_rows(sharding: Any) -> list[list[Any]]:
    """The devices that hold the same rows. Groups and their members are in the order of ids."""
    axes = getattr(sharding, "spec", getattr(sharding, "shape", ()))
    divisible = (len(sharding.device_set),) * max(len(axes), 1)
    places = sharding.devices_indices_map(divisible)
    groups: dict[int | None, list[Any]] = {}
    for device in sorted(places, key=lambda device: device.id):
        groups.setdefault(places[device][0].start, []).append(device)
    return list(groups.values())


class Shards:
    """A shard of the data set feeds all the devices that hold the same rows of the batch."""

    def __init__(self, sharding: Any) -> None:
        self._sharding = sharding
        groups = _group_by_rows(sharding)
        self.count = len(groups)
        self.span_processes = any(len({d.process_index for d in group}) > 1 for group in groups)
        own = sharding.addressable_devices
        # This process's devices, by the number of their shard.
        self.local: dict[int, list[Any]] = {
            number: [device for device in group if device in own]
            for number, group in enumerate(groups)
            if own.intersection(group)
        }

    def share_out(self, count: int) -> dict[int, list[int]]:
        """Which of `count` pipelines make each local shard's rows."""
        devices = sorted(self._sharding.addressable_devices, key=lambda device: device.id)
        if count == len(self.local):
            return {number: [index] for index, number in enumerate(self.local)}
        if count == len(devices) and not self.span_processes:
            return {n: [devices.index(d) for d in group] for n, group in self.local.items()}
        raise ValueError(
            "there must be a pipeline for each of the sharding's local devices, or one for those "
            f"that hold the same rows: {len(self.local)} in this process, not {count}"
        )

    def agree_on_seed(self, own: int) -> int:
        """The first process's. Every process must call this."""
        words = multihost_utils.broadcast_one_to_all(np.array([own], np.uint64).view(np.uint32))
        return int(np.array(words, np.uint32).view(np.uint64)[0])

    def check_seeds(self, seeds: Sequence[int]) -> None:
        """Takes the seed of each local shard's pipeline. Every process must call this."""
        own = np.zeros((self.count, 2), np.uint64)
        own[list(self.local)] = [(1, seed % 2**64) for seed in seeds]
        words = multihost_utils.process_allgather(own.view(np.uint32))
        for number, row in enumerate(np.array(words, np.uint32).view(np.uint64).swapaxes(0, 1)):
            if len(found := {int(seed) for is_there, seed in row if is_there}) > 1:
                raise ValueError(
                    f"several processes hold the rows of shard {number}, so its pipelines need "
                    f"one `seed`, not {sorted(found)}"
                )

    def _sharding_for(self, ndim: int) -> Any:
        """Labels, say, lack the later axes that the sharding names for images."""
        if len(spec := getattr(self._sharding, "spec", ())) <= ndim:
            return self._sharding
        shorter = jax.sharding.PartitionSpec(*spec[:ndim])
        return jax.sharding.NamedSharding(self._sharding.mesh, shorter)

    def join(self, name: str, rows: dict[int, list[Any]]) -> Any:
        """One array, from the batches that make each local shard's rows."""
        shapes = {part.shape for parts in rows.values() for part in parts}
        if len(shapes) > 1:
            raise ValueError(f"the pipelines give {name!r} different shapes: {sorted(shapes)}")
        blocks = {number: _concatenate(parts) for number, parts in rows.items()}
        length, *sample = next(iter(blocks.values())).shape
        shape = (length * self.count, *sample)
        sharding = self._sharding_for(len(shape))
        try:
            places = sharding.devices_indices_map(shape)
        except ValueError as error:
            raise ValueError(f"{name!r}, of shape {shape}, cannot be sharded: {error}") from None
        devices = [(n, device) for n, group in self.local.items() for device in group]
        pieces = [_cut(blocks[number], places[device]) for number, device in devices]
        return jax.make_array_from_single_device_arrays(
            shape, sharding, jax.device_put(pieces, [device for _, device in devices])
        )


def _concatenate(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return jax.numpy.concatenate([jax.device_put(part, parts[0].device) for part in parts])


def _cut(rows: Any, place: tuple[slice, ...]) -> Any:
    """A device's share of the axes after the first."""
    is_whole = all(axis == slice(None) for axis in place[1:])
    return rows if is_whole else rows[(slice(None), *place[1:])]
