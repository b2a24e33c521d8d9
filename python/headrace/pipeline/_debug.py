"""Debug mode: the definition runs for every batch, and each node runs as it is made.

All nodes share one runtime. Each gets an `Op` when it is first met, which later batches use again.
"""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core, tensors
from .._graph import CALLBACK, Edge, Node
from .._graph.schema import OPERATORS
from .._sources import feeding
from .._sources.drawing import Drawer
from ._definition import as_outputs
from ._eager import SOURCE, Op, Value, signature, source
from ._pipeline import Pipeline
from ._readers import Reader
from ._running import Running
from ._steps import Names, read_steps

_MERGES = ("_merge", "_select")  # they run a sample that only some of their inputs have


class DebugPipeline(Pipeline):
    def __init__(self, definition: Callable[[], Any], **options: Any) -> None:
        super().__init__(**options)
        if self._error_policy:
            raise ValueError('debug mode stops at a bad sample, so it cannot have on_error="skip"')
        if self._restored:
            raise ValueError("debug mode cannot go on from a checkpoint")
        self._definition = definition
        self._runtime: _core.Runtime | None = None
        # By the operator, the line that calls it, and how often that line has done so in a batch.
        self._ops: dict[tuple[str, str, int], Op] = {}
        self._drawers: list[Drawer] = []
        self._fed: dict[str, collections.deque[Any]] = collections.defaultdict(collections.deque)
        self._last_fed: dict[str, Any] = {}
        self._reader_ops: dict[str, Op] = {}
        self._start = (0, 0)  # the batches and samples so far
        self._has_run = self._is_exhausted = False
        self._ahead: tuple[Any, ...] | None = None
        self._epoch = self._iteration = 0  # of the sources

    def _begin_batch(self) -> None:
        self._values: dict[Edge, Value] = {}
        self._drawn: dict[Any, list[Any]] = {}
        self._used_inputs: set[str] = set()
        self._size: int | None = None
        self._calls: collections.Counter[tuple[str, str]] = collections.Counter()
        self._random_nodes = 0

    def _op(self, node: Node, reader_key: int = 0) -> Op:
        """It is made again only if the node differs from that of the last batch."""
        call = node.operator, node.origin
        self._calls[call] += 1
        place = *call, self._calls[call]
        op = self._ops.get(place)
        is_new = op is None or op.signature != signature(node) or op.key != reader_key
        if op is None or is_new:
            options = self._options()
            self._runtime = self._runtime or _core.runtime_create(options.threads)
            op = self._ops[place] = Op(node, options, self._runtime, reader_key)
        if op.readers or is_new:  # a stream adds warnings as it goes
            self._warn(_core.pipeline_warnings(op.pipeline))
        if node.callback:
            op.callback.function = node.callback.function
        if op.readers:
            self._reader_ops[node.name or ""] = op
        return op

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
        op, stream = self._op(node), node.feeder and node.feeder.cuda_stream
        fed = Value.whole(feeding.make_batch(op.pipeline, data, node.describe(), layout, stream))
        (batch,) = op.run(fed.mask, [fed], 0, self._start)
        self._values[Edge(node, 0)] = Value(batch, fed.mask)

    def _agreed_size(self, owner: str, labels: list[str], values: list[Value]) -> int | None:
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

    def _operands(self, node: Node) -> tuple[list[Value], int | None]:
        """The values of the node's edges, and the batch's size if that is known yet."""
        values = [self._evaluate(edge) for edge in node.edges()]
        labels = [f"input {index}" for index in range(len(node.inputs))]
        labels += [f"`{name}`" for name, value in node.arguments.items() if isinstance(value, Edge)]
        labels += ["its condition"] if node.condition else []
        size = self._agreed_size(node.describe(), labels, values)
        return [value.cut(size or self.max_batch_size) for value in values], size

    def _run_operator(self, node: Node) -> None:
        values, size = self._operands(node)
        chosen = (
            values.pop().truth if node.condition else np.ones(size or self.max_batch_size, bool)
        )
        for value in values[len(node.inputs) if node.operator in _MERGES else 0 :]:
            chosen = chosen & value.mask
        operator, key = OPERATORS.get(node.operator), 0
        is_reader = bool(operator and operator.is_reader)
        if operator and operator.is_random:
            self._random_nodes += 1
            key = _core.random_key(self._seed, self._random_nodes)
        op = self._op(node, key if is_reader else 0)
        batches = op.run(chosen, values, key, self._start) if chosen.any() else None
        can_be_cut = size is None and not is_reader and node.operator != CALLBACK
        for index in range(node.output_count):
            batch = batches[index] if batches else None
            self._values[Edge(node, index)] = Value(batch, chosen, can_be_cut)

    def _adopt(self, node: Node) -> None:
        if node.operator != SOURCE:
            self._run_operator(node)
            return
        data, layout = self._next_data(node)
        if hasattr(data, "__len__"):
            self._check_size(f"{node.describe()}: input 0", len(data))
        self._run_source(node, data, layout)
        self._size = self._size or len(self._values[Edge(node, 0)].mask)

    def _evaluate(self, edge: Edge) -> Value:
        if edge not in self._values:  # it was made outside the definition
            self._adopt(edge.node)
        return self._values[edge]

    def _sized(self, value: Value, size: int | None) -> Any:
        return value.cut(size or len(value.mask)).tensor_list()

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
        edge = source(what, "gpu" if on_gpu else "cpu")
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

    def share_outputs(self, cuda_stream: Any = None) -> tuple[Any, ...]:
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

    def _readers(self) -> dict[str, Reader]:
        if not self._has_run:  # readers exist only once the definition has run
            self._ahead = self._run_definition()
        return {name: op.readers[0] for name, op in self._reader_ops.items()}

    def executor_statistics(self) -> dict[str, dict[str, Any]]:
        names = Names()
        steps = [read_steps(op.pipeline)[-1] for op in self._ops.values()]
        return {names.unique(step.operator): step.statistics() for step in steps}
