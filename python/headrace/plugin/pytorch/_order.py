"""An epoch's order of samples, in a way that can be replayed."""

from __future__ import annotations

import collections
import contextlib
import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import BatchSampler

_UNUSED = object()


def _samplers(loader: Any) -> list[Any]:
    return [loader.sampler, getattr(loader.batch_sampler, "sampler", None), loader.batch_sampler]


def epoch_sampler(loader: Any) -> Any:
    """The one that has `set_epoch`, if any."""
    return next(
        (s for s in _samplers(loader) if hasattr(s, "set_epoch") and hasattr(s, "epoch")), None
    )


def _generators(loader: Any) -> list[Any]:
    """PyTorch's global one comes first."""
    own = (getattr(holder, "generator", None) for holder in [loader, *_samplers(loader)])
    return [
        torch.default_generator,
        *dict.fromkeys(g for g in own if isinstance(g, torch.Generator)),
    ]


def random_states(loader: Any) -> list[Any]:
    return [generator.get_state() for generator in _generators(loader)]


@contextlib.contextmanager
def replaying(loader: Any, states: list[Any]) -> Iterator[None]:
    """The global generator is the script's, so it is put back afterwards."""
    generators, before = _generators(loader), torch.get_rng_state()
    if len(generators) != len(states):
        raise ValueError("the state is from a loader with other generators")
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(state.cpu())
    try:
        yield
    finally:
        torch.set_rng_state(before)


def on_cpu(items: Iterable[Any]) -> Iterator[Any]:
    """Samplers and data sets make tensors, which must not follow the default device."""
    with torch.device("cpu"):
        iterator = iter(items)
    while True:
        with torch.device("cpu"):
            item = next(iterator, _UNUSED)
        if item is _UNUSED:
            return
        yield item


class Order:
    """Batches of indices. It draws the same random numbers as PyTorch's loader does."""

    def __init__(self, loader: Any) -> None:
        seed = torch.empty((), dtype=torch.int64, device="cpu").random_(generator=loader.generator)
        self.first_number = int(seed) % 2**40
        sampler = loader.batch_sampler
        batches = (list(map(int, batch)) for batch in on_cpu(sampler))
        is_plain = type(sampler) is BatchSampler
        first = list(
            batches
            if hasattr(sampler, "__len__") and not is_plain
            else itertools.islice(batches, 1)
        )
        largest = max(map(len, first), default=1)
        self.capacity = sampler.batch_size if is_plain else 1 << (largest - 1).bit_length()
        self._batches = itertools.chain(first, batches)
        self._unconsumed: collections.deque[list[int]] = collections.deque()
        self.checksum = 0  # of the batches that were consumed

    def __iter__(self) -> Iterator[list[int]]:
        for batch in self._batches:
            self._unconsumed.append(batch)
            yield batch

    def consume(self) -> None:
        self.checksum = zlib.crc32(
            np.array(self._unconsumed.popleft(), "<i8").tobytes(), self.checksum
        )
