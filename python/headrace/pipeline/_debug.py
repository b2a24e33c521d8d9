"""Debug mode: the definition runs for every batch, and each node runs as it is made.

A node runs as a pipeline of its own, so there is no second way to execute an operator.
"""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core, tensors
from .._graph import CALLBACK, TRANSFER, Edge, Node
from .._graph.schema import OPERATORS
from .._sources import feeding
from .._sources.drawing import Drawer
from ._definition import as_outputs
from ._pipeline import Pipeline
from ._running import Running
from ._steps import read_steps, unique

_SOURCE = "external_source"


@dataclasses.dataclass
class _Value:
    batch: Any  # only the samples in `mask`, or None if there are none
    mask: np.ndarray[Any, Any]
    can_be_cut: bool = False  # it was made at the largest size, before the batch's size was known

    def cut(self, size: int) -> _Value:
        count = int(self.mask[:size].sum())
        if size == len(self.mask) or not self.can_be_cut:
            return self
        return _Value(list(self.batch)[:count] if count else None, self.mask[:size])

    def filled(self) -> Any:
        """A whole batch, with any sample standing in for those that are left out."""
        if self.mask.all():
            return self.batch
        return [self.batch[int(index)] for index in np.maximum(np.cumsum(self.mask) - 1, 0)]

    def truth(self) -> Any:
        if self.batch is None:
            return self.mask
        arrays = [np.asarray(sample.as_cpu()) for sample in self.filled()]
        return self.mask & np.array([array.size != 1 or bool(array.item()) for array in arrays])


@dataclasses.dataclass
class _Runner:
    """The pipeline of the node that comes at one place in the definition."""

    key: Any
    running: Running
    callback: Any
    next_start: tuple[int, int]


def _source(name: str, device: str) -> Edge:
    return Edge(Node(_SOURCE, device, [], name=name), 0)


def _isolate(node: Node, earlier_random_nodes: int) -> tuple[list[Node], list[Edge]]:
    """A graph in which the node reads sources "0", "1"..., under the condition "mask"."""
    stand_ins = [_source(str(index), edge.device) for index, edge in enumerate(node.edges())]
    unused = iter(stand_ins)
    mask = _source("mask", "cpu")
    twin = dataclasses.replace(
        node,
        inputs=[next(unused) for _ in node.inputs],
        arguments={
            k: next(unused) if isinstance(v, Edge) else v for k, v in node.arguments.items()
        },
        condition=None if node.operator in (TRANSFER, _SOURCE) else mask,
        name="0" if node.operator == _SOURCE else None,
    )
    # Unused random nodes still take a number, so this one gets the stream that it would have had.
    padding = [Node("random.coin_flip", "cpu", []) for _ in range(earlier_random_nodes)]
    outputs = [Edge(twin, index) for index in range(node.output_count)]
    return [*padding, mask.node, *(edge.node for edge in stand_ins), twin], outputs or [mask]


class DebugPipeline(Pipeline):
    def __init__(self, definition: Callable[[], Any], **options: Any) -> None:
        super().__init__(**options)
        if self._error_policy:
            raise ValueError('debug mode stops at a bad sample, so it cannot have on_error="skip"')
        if self._restored:
            raise ValueError("debug mode cannot go on from a checkpoint")
        self._definition = definition
        self._runners: dict[int, _Runner] = {}
        self._drawers: list[Drawer] = []
        self._fed: dict[str, collections.deque[Any]] = collections.defaultdict(collections.deque)
        self._last_fed: dict[str, Any] = {}
        self._reader_metas: dict[str, dict[str, int]] = {}
        self._start = (0, 0)  # the batches and samples so far
        self._has_run = self._is_exhausted = False
        self._ahead: tuple[Any, ...] | None = None
        self._epoch = self._iteration = 0  # of the sources

    def _begin_batch(self) -> None:
        self._values: dict[Edge, _Value] = {}
        self._drawn: dict[Any, list[Any]] = {}
        self._used_inputs: set[str] = set()
        self._size: int | None = None
        self._node_number = self._random_nodes = 0

    def _runner(self, node: Node, is_reader: bool) -> _Runner:
        constants = {k: None if isinstance(v, Edge) else v for k, v in node.arguments.items()}
        devices = [edge.device for edge in node.edges()]
        key = (
            node.operator,
            node.device,
            node.origin,
            constants,
            devices,
            node.output_count,
            self._random_nodes,
        )
        start = (self._start[0], self._start[1] if is_reader else 0)
        runner = self._runners.get(self._node_number)
        if runner is None or runner.key != key:
            options = dataclasses.replace(self._options(), depth=1)
            running = Running(*_isolate(node, self._random_nodes), options)
            runner = _Runner(key, running, node.callback, (0, 0))
            self._runners[self._node_number] = runner
            self._warn(running)
        if runner.next_start != start:
            runner.running.seek(*start)
            runner.next_start = start
        self._node_number += 1
        if node.callback:
            runner.callback.function = node.callback.function
        if is_reader:
            self._reader_metas[node.name or ""] = runner.running.readers[""]
        return runner

    def _run_node(
        self,
        node: Node,
        runner: _Runner,
        feeds: dict[str, Any],
        layout: str | None = None,
        stream: Any = None,
    ) -> tuple[Any, ...]:
        handle = runner.running.handle
        batches = [
            (name, feeding.make_batch(handle, feeds[name], node.describe(), layout, stream))
            for name in runner.running.input_names
        ]
        done, position = runner.next_start
        runner.next_start = (
            done + 1,
            position + (len(feeds["mask"]) if runner.running.readers else 0),
        )
        _core.pipeline_feed(handle, batches)
        return runner.running.take()

    def _check_size(self, what: str, size: int) -> None:
        if size > self.max_batch_size:
            raise RuntimeError(
                f"{what} has {size} samples, but the largest batch has {self.max_batch_size}"
            )

    def _next_data(self, node: Node) -> tuple[Any, str | None]:
        feeder, name = node.feeder, node.name or ""
        if feeder.source is None:
            if self._fed[name]:
                self._last_fed[name] = self._fed[name][0]
                self._used_inputs.add(name)
            elif not feeder.repeat_last or name not in self._last_fed:
                raise RuntimeError(f"{node.describe()}: it has not been fed; call feed_input first")
            data, layout = self._last_fed[name]
            return data, layout
        if feeder not in self._drawn:
            if len(self._drawn) == len(self._drawers):  # the first batch's source object is kept
                self._drawers.append(Drawer(feeder, self.max_batch_size))
            self._drawn[feeder] = feeder.split(
                self._drawers[len(self._drawn)].draw(self._epoch, self._iteration), node.describe()
            )
        return self._drawn[feeder][feeder.names.index(name)], None

    def _run_source(self, node: Node, data: Any, layout: str | None) -> None:
        (batch,) = self._run_node(
            node,
            self._runner(node, False),
            {"0": data},
            layout,
            node.feeder and node.feeder.cuda_stream,
        )
        self._values[Edge(node, 0)] = _Value(batch, np.ones(len(batch), bool))

    def _agreed_size(self, owner: str, labels: list[str], values: list[_Value]) -> int | None:
        sizes = [
            (label, len(v.mask))
            for label, v in zip(labels, values, strict=True)
            if not v.can_be_cut
        ]
        for label, size in sizes:
            if size != sizes[0][1]:
                raise RuntimeError(
                    f"{owner}: {label} has {size} samples, but {sizes[0][0]} has {sizes[0][1]}"
                )
        return sizes[0][1] if sizes else self._size

    def _run_operator(self, node: Node) -> None:
        operator = OPERATORS.get(node.operator)
        is_reader = bool(operator and operator.is_reader)
        values = [self._evaluate(edge) for edge in node.edges()]
        labels = [f"input {index}" for index in range(len(node.inputs))]
        labels += [f"`{name}`" for name, value in node.arguments.items() if isinstance(value, Edge)]
        known = self._agreed_size(
            node.describe(), [*labels, "its condition"][: len(values)], values
        )
        values = [value.cut(known or self.max_batch_size) for value in values]
        mask = np.ones(known or self.max_batch_size, bool)
        for value in values[len(node.inputs) if node.operator in ("_merge", "_select") else 0 :]:
            mask &= value.mask
        if node.condition:
            mask &= values[-1].truth()
        runner = self._runner(node, is_reader)
        self._random_nodes += bool(operator and operator.is_random)
        batches: Any = [None] * node.output_count
        if mask.any():
            any_value = next((value for value in values if value.batch is not None), None)
            present: list[Any] = [
                value if value.batch is not None else any_value for value in values
            ]
            feeds = {
                str(i): v.batch if node.operator == TRANSFER else v.filled()
                for i, v in enumerate(present)
            }
            batches = self._run_node(node, runner, {**feeds, "mask": mask})
        can_be_cut = known is None and not is_reader and node.operator != CALLBACK
        for index in range(node.output_count):
            self._values[Edge(node, index)] = _Value(batches[index], mask, can_be_cut)

    def _adopt(self, node: Node) -> None:
        if node.operator != _SOURCE:
            self._run_operator(node)
            return
        data, layout = self._next_data(node)
        if hasattr(data, "__len__"):
            self._check_size(f"{node.describe()}: input 0", len(data))
        self._run_source(node, data, layout)
        self._size = self._size or len(self._values[Edge(node, 0)].mask)

    def _evaluate(self, edge: Edge) -> _Value:
        if edge not in self._values:  # it was made outside the definition
            self._adopt(edge.node)
        return self._values[edge]

    def _sized(self, value: _Value, size: int | None) -> Any:
        batch = value.cut(size or len(value.mask)).batch
        if not isinstance(batch, list):
            return batch
        device = "gpu" if isinstance(batch[0], tensors.TensorGPU) else "cpu"
        source = _source("0", device)
        handle = Running([source.node], [source], self._options()).handle
        return tensors._wrap(feeding.make_batch(handle, batch, "a batch"))

    def _value_of(self, edge: Edge) -> Any:
        return self._sized(self._evaluate(edge), self._size)

    def _take_batch(self, value: Any, what: str) -> Edge | None:
        is_list = (
            isinstance(value, list)
            and bool(value)
            and all(hasattr(v, "shape") and not np.isscalar(v) for v in value)
        )
        if not is_list and not isinstance(value, tensors._TensorList):
            return None
        self._check_size(what, len(value))
        on_gpu = (
            isinstance(value[0], tensors.TensorGPU)
            or getattr(value[0], "is_cuda", False)
            or type(value[0]).__module__ == "cupy"
        )
        edge = _source(what, "gpu" if on_gpu else "cpu")
        self._run_source(edge.node, value, None)
        return edge

    def build(self) -> None:
        """There is nothing to build before the definition runs."""

    def _built(self) -> Running:
        raise RuntimeError("a pipeline with debug=True has no plan; run it without debug")

    def schedule_run(self) -> None:
        """Nothing runs ahead."""

    def feed_input(
        self,
        data_node: Any,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        if isinstance(data, np.ndarray):
            data = data.copy()
        elif isinstance(data, list | tuple):
            data = [sample.copy() if isinstance(sample, np.ndarray) else sample for sample in data]
        self._fed[data_node if isinstance(data_node, str) else data_node._edge.node.name].append(
            (data, layout)
        )

    def _run_definition(self) -> tuple[Any, ...]:
        self._begin_batch()
        is_interrupted = False
        try:
            with self:
                edges = self._output_edges(as_outputs(self._definition()))
                values = [self._evaluate(edge) for edge in edges]
            size = self._agreed_size(
                "the pipeline", [f"output {i}" for i in range(len(edges))], values
            )
            return self._checked(tuple(self._sized(value, size) for value in values))
        except StopIteration:
            self._is_exhausted = True
            raise
        except BaseException as error:
            is_interrupted = not isinstance(error, Exception)
            raise
        finally:
            if not is_interrupted:
                self._end_batch()
            self._values, self._drawn, self._has_run = {}, {}, True

    def _end_batch(self) -> None:
        for name in self._used_inputs:
            self._fed[name].popleft()
        self._iteration += 1
        if not self._is_exhausted:
            self._start = (self._start[0] + 1, self._start[1] + (self._size or self.max_batch_size))

    def share_outputs(self) -> tuple[Any, ...]:
        with self._building.current:
            if self._is_exhausted:
                raise StopIteration
            outputs, self._ahead = self._ahead, None
            return outputs or self._run_definition()

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[Any, ...]:
        with self._building.current:
            lengths = {name: len(self._fed[name]) for name in pipeline_inputs}
            for name, data in pipeline_inputs.items():
                self.feed_input(name, data, cuda_stream=cuda_stream)
            try:
                return self.share_outputs()
            finally:
                for name, length in lengths.items():
                    if len(self._fed[name]) > length:  # it must not be the next call's input
                        self._fed[name].pop()

    def reset(self) -> None:
        if self._is_exhausted:
            self._is_exhausted = False
            self._epoch, self._iteration = self._epoch + 1, 0

    def _place(self) -> None:
        """Debug mode has no checkpoints."""

    def _readers(self) -> dict[str, dict[str, int]]:
        if not self._has_run:  # readers exist only once the definition has run
            self._ahead = self._run_definition()
        return self._reader_metas

    def executor_statistics(self) -> dict[str, dict[str, Any]]:
        statistics: dict[str, dict[str, Any]] = {}
        for runner in self._runners.values():
            step = read_steps(runner.running.handle)[-1]
            statistics[unique(step.operator, statistics)] = step.statistics()
        return statistics
