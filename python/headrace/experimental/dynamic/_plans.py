"""Turning calls into graphs, and keeping the library's plans for them.

A *step* is a call without its data. A *shape* says how some steps and inputs are connected. A loop
has the same shape each time round, so it is planned only once.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ... import _core, _graph
from ..._sources import standalone
from ...data_node import DataNode
from ...pipeline import Pipeline

MOST_PLANS = 256  # for each thread


@dataclasses.dataclass(frozen=True)
class Operand:
    """Stands for a tensor or a batch among a step's inputs and arguments."""

    device: str


@contextlib.contextmanager
def _collecting_nodes() -> Iterator[list[_graph.Node]]:
    """Keeps the nodes out of any pipeline or branch that this thread is defining."""
    with Pipeline(seed=0) as collector:
        yield collector._nodes


def _source(device: str, number: int) -> DataNode:
    node = _graph.add(_graph.Node("external_source", device, [], name=str(number)))
    return DataNode(_graph.Edge(node, 0))


class Step:
    """One of `fn`'s functions with its constants, at one line. Making it checks the arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Sequence[Any],
        arguments: dict[str, Any],
        origin: str,
    ) -> None:
        self._function, self._inputs, self._arguments = function, inputs, arguments
        self._origin = origin
        operands = [value for value in (*inputs, *arguments.values()) if isinstance(value, Operand)]
        with _collecting_nodes() as nodes:
            outputs = self.add([_source(o.device, i) for i, o in enumerate(operands)], nodes)
        _graph.lower(nodes, [output._edge for output in outputs])
        self.on_gpu = [output.device == "gpu" for output in outputs]
        self.uses_gpu = any(node.device != "cpu" for node in nodes)
        self._places = tuple(operand.device == "gpu" for operand in operands)
        self._alone: Shape | None = None

    def alone(self, samples: int, gpu: int | None, runtime: _core.Runtime) -> Shape:
        """The shape of a graph that has only this step."""
        shape = self._alone
        if shape is None or shape[3:] != (samples, gpu, runtime):
            count = len(self._places)
            steps = ((self, tuple(range(count))),)
            outputs = tuple(range(count, count + len(self.on_gpu)))
            shape = self._alone = Shape(self._places, steps, outputs, samples, gpu, runtime)
        return shape

    def add(self, operands: list[DataNode], nodes: list[_graph.Node]) -> list[DataNode]:
        """Makes the step's nodes, which the current pipeline appends to `nodes`."""
        rest, first = iter(operands), len(nodes)
        inputs = [next(rest) if isinstance(value, Operand) else value for value in self._inputs]
        arguments = {
            name: next(rest).cpu() if isinstance(value, Operand) else value
            for name, value in self._arguments.items()
        }
        if arguments.get("device") == "cpu":
            inputs = [value.cpu() if isinstance(value, DataNode) else value for value in inputs]
        outputs = self._function(*inputs, **arguments)
        for node in nodes[first:]:
            node.origin = self._origin
        return outputs if isinstance(outputs, list) else [outputs]


class Shape(NamedTuple):
    """A value is numbered by its place among the inputs and then the outputs of each step."""

    inputs: tuple[bool, ...]  # whether each is on the GPU
    steps: tuple[tuple[Step, tuple[int, ...]], ...]  # each with its operands' numbers
    outputs: tuple[int, ...]
    samples: int
    gpu: int | None
    runtime: _core.Runtime


def _plan(shape: Shape) -> _core.Op:
    with _collecting_nodes() as nodes:
        values = [_source("gpu" if on_gpu else "cpu", i) for i, on_gpu in enumerate(shape.inputs)]
        for step, operands in shape.steps:
            values += step.add([values[number] for number in operands], nodes)
    graph = _graph.lower(nodes, [values[number]._edge for number in shape.outputs])
    gpu = standalone.CURRENT_GPU if shape.gpu is None else shape.gpu
    return standalone.create_op(graph, shape.samples, gpu, shape.runtime)


class _Plans(threading.local):
    """Only one thread at a time may run a plan, so each has its own."""

    def __init__(self) -> None:
        self.by_shape: dict[Shape, _core.Op] = {}  # the most recently used is last


_plans = _Plans()
os.register_at_fork(after_in_child=lambda: _plans.by_shape.clear())


class Job(NamedTuple):
    """Everything that decides some results."""

    shape: Shape
    inputs: tuple[_core.Batch, ...]
    keys: tuple[tuple[int, int], ...]  # for each random step, its generator's seed and count

    def run(self) -> list[_core.Batch]:
        plans, shape = _plans.by_shape, self.shape
        plan = plans.pop(shape, None) or _plan(shape)
        plans[shape] = plan
        if len(plans) > MOST_PLANS:
            del plans[next(iter(plans))]
        return _core.op_run_whole(plan, shape.samples, self.inputs, self.keys)
