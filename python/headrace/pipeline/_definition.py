"""Defining a pipeline's graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from .. import _graph
from .._graph import calling
from ._options import Configuration
from ._running import Running


def as_outputs(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple | list) else [result]


class Definition(Configuration):
    """The part of `Pipeline` that collects its nodes and outputs."""

    def __init__(self, given: dict[str, Any]) -> None:
        super().__init__(given)
        self._nodes: list[_graph.Node] = []
        self._graph_outputs: list[_graph.Edge] | None = None
        self._running: Running | None = None  # once it is built, after which the graph is fixed

    def __enter__(self) -> Self:
        _graph.scopes.enter(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _graph.scopes.leave()

    # Debug mode overrides the next three.

    def _adopt(self, node: _graph.Node) -> None:
        self._nodes.append(node)

    def _value_of(self, edge: _graph.Edge) -> Any:
        raise RuntimeError("get() works only inside a pipeline with debug=True")

    def _take_batch(self, value: Any, what: str) -> _graph.Edge | None:
        return None

    def _output_edges(self, outputs: Sequence[Any]) -> list[_graph.Edge]:
        edges = [calling.as_node(value, f"output {i}")._edge for i, value in enumerate(outputs)]
        for index, edge in enumerate(edges):
            node = edge.node.inputs[0].node if edge.node.operator == _graph.TRANSFER else edge.node
            if node.condition:
                raise RuntimeError(f"output {index}, {node.describe()}, exists in only one branch")
        return edges

    def set_outputs(self, *outputs: Any) -> None:
        if self._running is not None:
            raise RuntimeError("the pipeline has been built, so its outputs cannot change")
        self._graph_outputs = self._output_edges(outputs)

    def define_graph(self) -> Any:
        """A subclass returns its output nodes from this."""
        raise RuntimeError("the pipeline has no graph: call set_outputs or override define_graph")

    def _edges(self) -> list[_graph.Edge]:
        if self._graph_outputs is None:
            with self:
                self.set_outputs(*as_outputs(self.define_graph()))
        return self._graph_outputs or []

    def _all_nodes(self) -> list[_graph.Node]:
        """Those made inside the pipeline, and those made elsewhere that it depends on."""
        edges = self._edges()
        return _graph.with_ancestors(self._nodes + [edge.node for edge in edges])
