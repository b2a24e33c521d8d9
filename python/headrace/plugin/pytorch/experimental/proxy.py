"""DALI's proxy: a data set of any kind hands its decoding to a pipeline.

In a worker, `server.proxy` only notes its arguments. Those notes are collated like any sample, and
in the main process they are fed to the pipeline and replaced with its outputs.
"""

from __future__ import annotations

import collections
import dataclasses
import itertools
import os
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

_servers, _calls = itertools.count(), itertools.count()


@dataclasses.dataclass(eq=False)
class DALIPipelineRunRef:
    """The inputs for one run of the pipeline: those of one call, until they are collated."""

    batch_id: tuple[int, int, int]  # the numbers of the server, the process and its first call
    calls: list[dict[str, Any]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(eq=False)
class DALIOutputSampleRef:
    """Stands for one output of a call of the proxy."""

    proxy: _Proxy
    pipe_run_ref: DALIPipelineRunRef
    output_idx: int
    sample_idx: int


@dataclasses.dataclass(eq=False)
class DALIOutputBatchRef:
    """Stands for one output of a batch of calls."""

    pipe_run_ref: DALIPipelineRunRef
    output_idx: int


def _collate(samples: list[DALIOutputSampleRef], *, collate_fn_map: Any = None) -> Any:
    calls = [sample.pipe_run_ref.calls[sample.sample_idx] for sample in samples]
    run = DALIPipelineRunRef(samples[0].pipe_run_ref.batch_id, calls)
    return DALIOutputBatchRef(run, samples[0].output_idx)


default_collate_fn_map[DALIOutputSampleRef] = _collate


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
        call = {k: v if isinstance(v, bytes) else np.asarray(v) for k, v in inputs.items()}
        run = DALIPipelineRunRef((self.server, os.getpid(), next(_calls)), [call])
        outputs = tuple(DALIOutputSampleRef(self, run, i, 0) for i in range(self.output_count))
        return outputs[0] if len(outputs) == 1 else outputs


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

    def _runs_in(self, data: Any) -> list[DALIPipelineRunRef]:
        """Outputs of the same calls come from one run."""
        runs = [leaf.pipe_run_ref for leaf in _pytree.tree_leaves(data) if self._is_ours(leaf)]
        return list({run.batch_id: run for run in runs}.values())

    def _is_ours(self, leaf: Any) -> bool:
        is_output = isinstance(leaf, DALIOutputSampleRef | DALIOutputBatchRef)
        return is_output and leaf.pipe_run_ref.batch_id[0] == self.proxy.server

    def _feed(self, data: Any) -> None:
        for run in self._runs_in(data):
            for name in self.proxy.names:
                self._pipeline.feed_input(name, [call[name] for call in run.calls])
        self._pipeline.schedule_run()

    def _fulfil(self, data: Any) -> Any:
        results = {run.batch_id: self._pipeline.run() for run in self._runs_in(data)}

        def replace(leaf: Any) -> Any:
            if not self._is_ours(leaf):
                return leaf
            batch = results[leaf.pipe_run_ref.batch_id][leaf.output_idx]
            tensor = as_torch(batch, f"output {leaf.output_idx}")
            return tensor if isinstance(leaf, DALIOutputBatchRef) else tensor[leaf.sample_idx]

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
