"""An epoch's order of samples, in a way that can be replayed."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils.data import BatchSampler, RandomSampler, SequentialSampler

_UNUSED = object()
_REPLACEMENTS_A_SAMPLE = 32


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
def replaying(
    loader: Any, states: list[Any], epoch: int | None = None, is_replay: bool = True
) -> Iterator[None]:
    """Puts the generators and the sampler as they were when an epoch began.

    The global generator is the script's, so after a replay it is put back.
    """
    generators, before = _generators(loader), torch.get_rng_state()
    if len(generators) != len(states):
        raise ValueError("the state is from a loader with other generators")
    sampler = epoch_sampler(loader)
    its_epoch = getattr(sampler, "epoch", None)
    is_in_other_epoch = epoch is not None and epoch != its_epoch
    try:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state.cpu())
        if is_in_other_epoch:
            sampler.set_epoch(epoch)
        yield
    finally:
        if is_replay:
            torch.set_rng_state(before)
        if is_in_other_epoch:
            sampler.set_epoch(its_epoch)


def _on_cpu(items: Iterable[Any]) -> Iterator[Any]:
    """Samplers make tensors, which must not follow the default device."""
    with torch.device("cpu"):
        iterator = iter(items)
    while True:
        with torch.device("cpu"):
            item = next(iterator, _UNUSED)
        if item is _UNUSED:
            return
        yield item


def _may_give_any_sample(loader: Any) -> bool:
    sampler = loader.batch_sampler.sampler if type(loader.batch_sampler) is BatchSampler else None
    is_whole = type(sampler) in (SequentialSampler, RandomSampler)
    return is_whole and len(sampler.data_source) == len(loader.dataset)  # type: ignore[union-attr]


class Order:
    """Batches of indices. It draws the same random numbers as PyTorch's loader does."""

    def __init__(self, loader: Any) -> None:
        seed = torch.empty((), dtype=torch.int64, device="cpu").random_(generator=loader.generator)
        self.first_number = int(seed) % 2**40
        sampler = loader.batch_sampler
        batches = (list(map(int, batch)) for batch in _on_cpu(sampler))
        is_plain = type(sampler) is BatchSampler
        first = list(
            batches
            if hasattr(sampler, "__len__") and not is_plain
            else itertools.islice(batches, 1)
        )
        largest = max(map(len, first), default=1)
        self.capacity = sampler.batch_size if is_plain else 1 << (largest - 1).bit_length()
        self.batches: Iterator[list[int]] = itertools.chain(first, batches)
        self._allowed: Any = None  # as replacements, unless all samples are
        if loader.on_error == "skip" and not _may_give_any_sample(loader):
            self._find_allowed(len(loader.dataset))
        self.limits_replacements = self._allowed is not None

    def _find_allowed(self, size: int) -> None:
        """A sampler may be endless, so this looks only as far ahead as the data set is long."""
        seen: list[list[int]] = []
        count = 0
        while count < size and (batch := next(self.batches, None)) is not None:
            seen.append(batch)
            count += len(batch) or 1
        self.batches = itertools.chain(seen, self.batches)
        indices = np.fromiter(itertools.chain.from_iterable(seen), np.int64)
        allowed = np.unique(indices[(indices >= -size) & (indices < size)] % size)
        self._allowed = allowed if 0 < len(allowed) < size else None

    def replacements(self, number: int, count: int) -> Any:
        """For each sample of batch `number`, some of those that the sampler gives in this epoch."""
        if self._allowed is None:
            return None
        random = np.random.RandomState(divmod(number, 2**32))  # whose streams never change
        return random.choice(self._allowed, (count, _REPLACEMENTS_A_SAMPLE))
