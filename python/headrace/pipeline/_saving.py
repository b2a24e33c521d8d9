"""Saving, loading and pickling a pipeline."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from .. import _core, _graph
from .._base.files import Path, write_whole
from .._base.handover import ProcessLock
from . import _checkpoint, _saved
from ._checkpointing import Checkpointing
from ._definition import as_outputs
from ._options import DECLARATIONS


class Saving(Checkpointing):
    """The part of `Pipeline` that turns its graph into bytes, and back."""

    def _nodes_without_python(self, action: str) -> list[_graph.Node]:
        nodes = self._all_nodes()
        for node in nodes:
            if node.callback or (node.feeder and node.feeder.source is not None):
                raise TypeError(
                    f"a pipeline that calls Python cannot be {action}: {node.describe()}"
                )
        return nodes

    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: Path | None = None
    ) -> bytes:
        """The graph and the options as JSON, which C and Triton load too. No GPU is needed."""
        if define_graph is not None:
            with self:
                self.set_outputs(*as_outputs(define_graph()))
        graph = _graph.lower(self._nodes_without_python("saved"), self._edges())
        columns = [self._declared(option, len(self._edges())) for option in DECLARATIONS]
        for index, (dtype, ndim, layout) in enumerate(zip(*columns, strict=True)):
            _core.graph_declare_output(
                graph, index, -1 if dtype is None else dtype, -1 if ndim is None else ndim, layout
            )
        data = _core.graph_save(graph, dataclasses.astuple(self._options()))
        if filename is not None:
            write_whole(filename, data)
        return data

    def deserialize_and_build(self, serialized_pipeline: bytes | str) -> None:
        """Takes the saved graph, and those of its options that were not given here."""
        if self._running is not None:
            raise RuntimeError("the pipeline has been built, so its graph cannot change")
        saved = _saved.load(serialized_pipeline, None)
        self._nodes, self._graph_outputs = saved.nodes, saved.outputs
        if self._is_unseeded() and (seed := saved.arguments["seed"]) is not None:
            self._seed = self._given["seed"] = seed
        for name in ("batch_size", "num_threads", "device_id", *DECLARATIONS):
            if self._given[name] in (None, -1):
                self._given[name] = saved.arguments.get(name)
        self.build()

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on from the same place, without the batches that were fed."""
        nodes = self._nodes_without_python("pickled")
        unbuilt: dict[str, Any] = {
            "_running": None,
            "_source_drawers": None,
            "_profiled_before": None,
            "_building": None,
        }
        if self._running is not None:
            unbuilt["_restored"] = _checkpoint.load(self.checkpoint())
        # The nodes come first and in order, so that pickle need not recurse along the graph.
        return {"_nodes": nodes} | vars(self) | unbuilt | {"_nodes": nodes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _building=ProcessLock())
