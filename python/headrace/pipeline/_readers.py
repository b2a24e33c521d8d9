"""A reader's size and sharding. One that streams learns its size only by reading."""

from __future__ import annotations

import array
import itertools
from collections.abc import Callable
from typing import NamedTuple

from .. import _core

ALL = 2**63 - 1
_SIGNAL_CHECK_MILLISECONDS = 50


class _Facts(NamedTuple):
    name: str
    fingerprint: int
    samples: int
    shards: int
    shard: int
    pads: int
    sticks: int
    streamed_archives: int
    may_have_more: bool


class Reader:
    """`handle` gives the library's pipeline, and is not kept from going away."""

    def __init__(self, handle: Callable[[], _core.Pipeline], index: int, facts: _Facts) -> None:
        self._handle, self._index, self._facts = handle, index, facts
        self._counts = array.array("q", [-1]) * facts.streamed_archives
        self.name = facts.name
        self.is_streamed = bool(facts.streamed_archives)
        self.data_set = [0 if self.is_streamed else facts.samples, facts.fingerprint]

    def meta(self, enough: int = ALL) -> dict[str, int]:
        """As DALI's `reader_meta`. A size of `enough` or more may be only a lower bound."""
        while self._facts.may_have_more and self._facts.samples < enough:
            handle = self._handle()
            _core.pipeline_count_samples(handle, self._index, enough, _SIGNAL_CHECK_MILLISECONDS)
            self._facts = _Facts(*_core.pipeline_reader(handle, self._index))
        facts = self._facts
        padded = -(-facts.samples // facts.shards) * facts.shards
        return {
            "epoch_size": facts.samples,
            "epoch_size_padded": padded if facts.pads else facts.samples,
            "number_of_shards": facts.shards,
            "shard_id": facts.shard,
            "pad_last_batch": facts.pads,
            "stick_to_shard": facts.sticks,
        }

    @property
    def may_have_more(self) -> bool:
        """Whether the last `meta` gave only a lower bound."""
        return self._facts.may_have_more

    def archive_samples(self) -> list[int]:
        """For each archive of a stream, or -1. A stopped pipeline gives what was last known."""
        try:
            if self.is_streamed:
                _core.pipeline_archive_samples(self._handle(), self._index, self._counts)
        except RuntimeError:
            pass
        return self._counts.tolist()

    def restore(self, counts: list[int]) -> None:
        if counts:
            _core.pipeline_restore_archive_samples(
                self._handle(), self._index, array.array("q", counts)
            )


def list_readers(handle: Callable[[], _core.Pipeline]) -> list[Reader]:
    found = (_core.pipeline_reader(handle(), index) for index in itertools.count())
    return [
        Reader(handle, index, _Facts(*facts))
        for index, facts in enumerate(itertools.takewhile(bool, found))
    ]
