"""DALI's proxy: a data set of any kind hands its decoding to a pipeline.

In a worker, `server.proxy` only notes its arguments. Those notes are collated like any sample, and
in the main process they are fed to the pipeline and replaced with its outputs.
"""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import torch
from torch.utils import _pytree
from torch.utils.data._utils.collate import default_collate_fn_map

from ...._base.handover import ProcessLock
from ....pipeline import Pipeline, _internal
from .._iterators import as_torch

__all__ = ["DALIServer", "DataLoader"]

_servers = itertools.count()


@dataclasses.dataclass(eq=False)
class _Call:
    server: int
    inputs: dict[str, Any]


@dataclasses.dataclass(eq=False)
class _Promise:
    """An output for one call or, once collated, for a batch of them."""

    calls: list[_Call]
    output: int
    is_batch: bool = False


# DALI's names for what travels from the workers, for `isinstance` in a `collate_fn`.
DALIOutputSampleRef = DALIOutputBatchRef = _Promise
DALIPipelineRunRef = _Call


def _collate(samples: list[_Promise], *, collate_fn_map: Any = None) -> _Promise:
    return _Promise([sample.calls[0] for sample in samples], samples[0].output, True)


default_collate_fn_map[_Promise] = _collate


@dataclasses.dataclass
class _Proxy:
    """It holds no pipeline, so a worker process may have it."""

    server: int
    names: list[str]
    output_count: int

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if len(arguments) > len(self.names) or sorted(
            [*self.names[: len(arguments)], *keywords]
        ) != sorted(self.names):
            raise TypeError(f"the proxy takes the pipeline's inputs: {', '.join(self.names)}")
        inputs = dict(zip(self.names, arguments, strict=False)) | keywords
        # As arrays, or else each tensor would travel through a shared-memory file of its own.
        call = _Call(
            self.server,
            {k: v if isinstance(v, bytes) else np.asarray(v) for k, v in inputs.items()},
        )
        promises = tuple(_Promise([call], output) for output in range(self.output_count))
        return promises[0] if len(promises) == 1 else promises


class DALIServer:
    """Runs a pipeline whose inputs are named external sources.

    Batches always run in the loader's order, so `deterministic` changes nothing. There is no
    thread to start, but leaving the `with` block throws away what is still on its way.
    """

    def __init__(self, pipeline: Pipeline, deterministic: bool = False) -> None:
        names = _internal.input_names(pipeline)
        if not names or _internal.has_python_sources(pipeline):
            raise ValueError(
                "the pipeline's inputs must be external sources with a name and no `source`"
            )
        if _internal.skips_bad_samples(pipeline):
            raise ValueError(
                'on_error="skip" would leave a batch shorter than the rest of its samples'
            )
        self._pipeline = pipeline
        self._lock = ProcessLock()
        self._owner: object = None  # the loop whose batches have been fed
        self.proxy = _Proxy(next(_servers), names, _internal.output_count(pipeline))

    def _runs_in(self, data: Any) -> list[list[_Call]]:
        """Outputs of the same calls come from one run."""
        promises = [leaf for leaf in _pytree.tree_leaves(data) if self._is_ours(leaf)]
        return list({promise.calls[0]: promise.calls for promise in promises}.values())

    def _is_ours(self, leaf: Any) -> bool:
        return isinstance(leaf, _Promise) and leaf.calls[0].server == self.proxy.server

    def _feed(self, data: Any) -> None:
        for calls in self._runs_in(data):
            for name in self.proxy.names:
                self._pipeline.feed_input(name, [call.inputs[name] for call in calls])
        self._pipeline.schedule_run()

    def _fulfil(self, data: Any) -> Any:
        results = {calls[0]: self._pipeline.run() for calls in self._runs_in(data)}

        def replace(leaf: Any) -> Any:
            if not self._is_ours(leaf):
                return leaf
            tensor = as_torch(results[leaf.calls[0]][leaf.output], f"output {leaf.output}")
            return tensor if leaf.is_batch else tensor[0]

        return _pytree.tree_map(replace, data)

    def produce_data(self, obj: Any) -> Any:
        """Replaces what the proxy returned, anywhere in lists, tuples and dicts, with tensors."""
        return next(_Loop(self, [obj]))

    def start_thread(self) -> None:
        """Does nothing."""

    def stop_thread(self) -> None:
        """Throws away the batches that are on their way."""
        with self._lock.current:
            self._owner = None
            _internal.discard_fed(self._pipeline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop_thread()


class _Loop:
    """Feeds batches ahead, and feeds them again after an error, Ctrl-C or another loop's turn."""

    def __init__(self, server: DALIServer, items: Iterable[Any]) -> None:
        self._server = server
        self._items = iter(items)
        self._waiting: collections.deque[Any] = collections.deque()
        self._token = object()

    def __iter__(self) -> Self:
        return self

    def _feed_ahead(self, has_turn: bool) -> None:
        server = self._server
        if not has_turn:
            server.stop_thread()
            for data in self._waiting:
                server._feed(data)
        room = server._pipeline.input_feed_count("") + 1 - len(self._waiting)
        for data in itertools.islice(self._items, room):
            self._waiting += [data]
            try:
                server._feed(data)
            except Exception:
                self._waiting.pop()
                raise

    def __next__(self) -> Any:
        server = self._server
        with server._lock.current:
            has_turn, server._owner = server._owner is self._token, None
            self._feed_ahead(has_turn)
            if not self._waiting:
                raise StopIteration
            try:
                result = server._fulfil(self._waiting[0])
            except Exception:
                del self._waiting[0]
                raise
            del self._waiting[0]
            server._owner = self._token
            return result


class DataLoader(torch.utils.data.DataLoader):  # type: ignore[misc]
    """PyTorch's loader, whose batches have the server's outputs in place of its proxy's."""

    def __init__(self, dali_server: DALIServer, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.dali_server = dali_server

    def ensure_server_listening(self) -> None:
        """Does nothing, since the server has no thread."""

    def __iter__(self) -> Iterator[Any]:
        return _Loop(self.dali_server, super().__iter__())
