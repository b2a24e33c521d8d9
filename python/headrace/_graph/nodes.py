"""Nodes as Python objects, and their translation to the library's graph.

A node belongs to no pipeline. A pipeline finds its nodes by walking back from its outputs.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import os
import sys
import threading
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .. import _core

PLACEMENTS = {None: 0, "cpu": 1, "gpu": 2, "mixed": 3}
DEVICES = {number: device for device, number in PLACEMENTS.items() if device}
TRANSFER = "transfer"
CALLBACK = "callback"

_serials = itertools.count()


@functools.lru_cache(1024)
def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "headrace"


def _user_line(depth: int = 1) -> str:
    """The nearest line outside Headrace, looking outwards from the frame at `depth`."""
    frame = sys._getframe(depth)
    while _is_ours(frame.f_globals.get("__name__", "")) and (caller := frame.f_back):
        frame = caller
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Edge(NamedTuple):
    node: Node
    output: int

    @property
    def device(self) -> str:
        return "cpu" if self.node.device == "cpu" else "gpu"

    @property
    def name(self) -> str:
        node = self.node
        if node.operator == TRANSFER:
            return node.inputs[0].name
        stem = node.name or f"__{node.operator}_{node.serial}"
        return stem if node.output_count == 1 else f"{stem}[{self.output}]"


Argument = bytes | list[bytes] | Edge


@dataclasses.dataclass(eq=False)
class Node:
    operator: str
    device: str
    inputs: list[Edge]
    arguments: dict[str, Argument] = dataclasses.field(default_factory=dict)
    name: str | None = None
    output_count: int = 1
    condition: Edge | None = None
    feeder: Any = None  # how an external source gets its data
    callback: Any = None  # the Callback of a Python function
    origin: str = dataclasses.field(default_factory=_user_line)
    serial: int = dataclasses.field(default_factory=lambda: next(_serials))

    def edges(self) -> list[Edge]:
        others = [*self.arguments.values(), self.condition]
        return self.inputs + [edge for edge in others if isinstance(edge, Edge)]

    def describe(self) -> str:
        """The node's name and origin, in the form that the library's errors use."""
        name = f' "{self.name}"' if self.name else ""
        return f"{self.operator}{name} ({self.origin})"


def default_device(operator: str, inputs: Iterable[Edge]) -> str:
    """Where a node runs if it names no device."""
    return DEVICES[_core.choose_placement(operator, any(edge.device == "gpu" for edge in inputs))]


def count_outputs(operator: str, input_count: int, arguments: Mapping[str, Argument]) -> int:
    constants = [(name, value) for name, value in arguments.items() if not isinstance(value, Edge)]
    return _core.count_outputs(operator, input_count, constants)


class _Scopes(threading.local):
    """What this thread is defining: pipelines, and the conditions of the branches it is in."""

    def __init__(self) -> None:
        self.pipelines: list[Any] = []
        self.conditions: list[Edge] = []
        self._outer_conditions: list[list[Edge]] = []

    def enter(self, pipeline: Any) -> None:
        """A pipeline that is defined inside a branch is not part of that branch."""
        self._outer_conditions.append(self.conditions)
        if not self.pipelines or self.pipelines[-1] is not pipeline:
            self.conditions = []
        self.pipelines.append(pipeline)

    def leave(self) -> None:
        self.pipelines.pop()
        self.conditions = self._outer_conditions.pop()


scopes = _Scopes()


def add(node: Node) -> Node:
    """Puts a new node in the current branch and pipeline."""
    # Other nodes without inputs give each sample the same with or without the condition.
    depends_on_branch = node.edges() or node.operator == "batch_permutation"
    if scopes.conditions and depends_on_branch and node.operator != TRANSFER:
        node.condition = scopes.conditions[-1]
    if scopes.pipelines:
        scopes.pipelines[-1]._adopt(node)
    return node


def with_ancestors(nodes: Iterable[Node]) -> list[Node]:
    """The nodes and all that they depend on, in the order that they were made."""
    found = set(nodes)
    pending = list(found)
    while pending:
        for edge in pending.pop().edges():
            if edge.node not in found:
                found.add(edge.node)
                pending.append(edge.node)
    return sorted(found, key=lambda node: node.serial)


def lower(nodes: list[Node], outputs: list[Edge]) -> _core.Graph:
    graph = _core.graph_create()
    numbers: dict[Node, int] = {}

    def number(edge: Edge | None) -> tuple[int, int]:
        return (numbers[edge.node], edge.output) if edge else (0, 0)

    for node in nodes:
        placement = PLACEMENTS[node.device]
        inputs = [number(edge) for edge in node.inputs]
        if node.operator == TRANSFER:
            numbers[node] = _core.graph_add_transfer(graph, inputs[0], placement)
            continue
        arguments = [
            (name, number(value) if isinstance(value, Edge) else value)
            for name, value in node.arguments.items()
        ]
        numbers[node] = _core.graph_add_node(
            graph,
            (node.operator, node.name, os.fsencode(node.origin), placement),
            inputs,
            arguments,
            number(node.condition),
            (node.callback.number if node.callback else 0, node.output_count),
        )
    for edge in outputs:
        _core.graph_add_output(graph, number(edge))
    return graph
