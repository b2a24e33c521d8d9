"""Building, feeding and running a pipeline."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from .. import _core, _graph
from .._base import timing
from .._base.handover import ProcessLock
from .._graph.calling import suggestion
from .._sources.inputs import Inputs, SourcePlace, drawn_feeders, make_drawers
from ..data_node import DataNode
from . import _checkpoint
from ._definition import Definition
from ._options import whole_number
from ._running import Running


class Execution(Definition):
    """The part of `Pipeline` that makes batches."""

    _warned: frozenset[str] = frozenset()

    def __init__(self, given: dict[str, Any]) -> None:
        super().__init__(given)
        self._building = ProcessLock()
        self._source_drawers: Any = None

    @property
    def device_id(self) -> int | None:
        """The GPU's index. A name builds the pipeline, and gives None on the CPU."""
        device_id: int | str | None = self._given["device_id"]
        if isinstance(device_id, str):
            gpu = self._built().gpu
            return gpu if gpu >= 0 else None
        return device_id

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` from this, which runs once before each batch."""

    def start_py_workers(self) -> None:
        """Starts the processes of parallel sources. `build` does this too.

        A forked worker cannot use a GPU that its parent has touched, so call this early if it must.
        """
        with self._building.current:
            if self._source_drawers is not None:
                return
            needed = [edge.node for edge in self._edges()]
            needed += [node for node in self._nodes if node.callback]
            feeders = drawn_feeders(n.feeder for n in _graph.with_ancestors(needed) if n.feeder)
            self._source_drawers = make_drawers(
                feeders,
                self._options().batch_size,
                whole_number("py_num_workers", self.py_num_workers),
                self.py_start_method,
                self._given["py_callback_pickler"],
                self._first_source_place(len(feeders)),
            )

    def _first_source_place(self, sources: int) -> SourcePlace:
        epoch, iteration = self._restored.get("sources", (0, 0))
        draws = self._restored.get("draws", [iteration] * sources)
        if len(draws) != sources:
            raise ValueError(
                f"the checkpoint is from another graph: it had {len(draws)} Python source(s), and "
                f"this has {sources}"
            )
        return SourcePlace(epoch, iteration, tuple(draws))

    def _warn(self, messages: list[str]) -> None:
        """Each only once, since in debug mode every operator may give the same."""
        for message in messages:
            if message not in self._warned:
                self._warned |= {message}
                warnings.warn(message, stacklevel=3)

    def _hand_to_library(self) -> Running:
        edges, options, saved = self._edges(), self._options(), self._restored
        nodes = self._all_nodes()
        if saved:
            _checkpoint.compare_graphs(saved["graph"], _checkpoint.describe_graph(nodes))
        self.start_py_workers()
        running = Running(nodes, edges, options)
        self._sources = {node.name: node for node in nodes if node.feeder and node.name}
        running.inputs = Inputs(
            running.handle,
            {name: self._sources[name] for name in running.input_names},
            self._source_drawers,
            options.batch_size,
            options.depth,
            self._first_source_place(len(self._source_drawers)),
        )
        if saved:
            _checkpoint.compare_data(saved["data"], running.data_sets)
            readers = _checkpoint.describe_readers(nodes)
            _checkpoint.compare_graphs(saved.get("readers", readers), readers)
            for reader, counts in zip(running.readers, saved.get("archives", []), strict=False):
                reader.restore(counts)
            batch, sample = saved["position"]
            running.seek(batch, sample, saved.get("excess_of_bad", 0))
        return running

    def build(self) -> None:
        """Plans the graph and starts the threads. The first `run` does this too."""
        if self._running is not None:
            return
        with self._building.current:
            if self._running is None:
                self._running = self._hand_to_library()
                self._warn(self._running.warnings)

    def _built(self) -> Running:
        if self._running is None:
            self.build()
        assert self._running is not None
        return self._running

    def _convert_inputs(
        self, running: Running, inputs: Mapping[Any, Any], layout: str | None, stream: Any
    ) -> dict[str, _core.Batch]:
        """Leaves out the sources that no output depends on."""
        running.check_open()
        batches = {}
        for name in inputs:
            if name in running.input_names:
                batches[name] = running.inputs.convert(name, inputs[name], layout, stream)
            elif name not in self._sources:
                hint = suggestion(name or "", self._sources)
                raise RuntimeError(f"the pipeline has no external source named {name!r}{hint}")
        return batches

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queues one batch for an external source.

        `data` is a list of samples, an array whose first dimension is the batch, or another
        pipeline's output. Arrays are copied before this returns, or in their stream's order.
        """
        running = self._built()
        name = data_node if isinstance(data_node, str) else data_node._edge.node.name
        before = running.clock.switch(timing.SOURCES)
        try:
            running.inputs.feed(self._convert_inputs(running, {name: data}, layout, cuda_stream))
        finally:
            running.clock.switch(before)

    def input_feed_count(self, input_name: str) -> int:
        """How many batches to feed ahead for full speed. `run` needs only one."""
        return self._options().depth

    def schedule_run(self) -> None:
        """Starts making batches, without waiting for one."""
        self._built().schedule(self.iter_setup)

    def _next(self, inputs: Callable[[], dict[str, _core.Batch]] | None = None) -> tuple[Any, ...]:
        feeds_itself = type(self).iter_setup is not Execution.iter_setup
        return self._built().next(self.iter_setup, feeds_itself, self._checked, inputs)

    def share_outputs(self, cuda_stream: Any = None) -> tuple[Any, ...]:
        """Waits for the next batch of each output. They are safe on any stream."""
        return self._next()

    def release_outputs(self) -> None:
        """Does nothing, since outputs live for as long as they are referred to."""

    def outputs(self, cuda_stream: Any = None) -> tuple[Any, ...]:
        return self.share_outputs()

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[Any, ...]:
        """Feeds the named sources, and returns the next batch of each output.

        After an error in a sample, the next call goes on with the next batch. Threads may share a
        pipeline: each call is given the outputs for its own inputs.
        """
        if not pipeline_inputs:
            return self.share_outputs()
        return self._next(
            functools.partial(
                self._convert_inputs, self._built(), pipeline_inputs, None, cuda_stream
            )
        )

    def reset(self) -> None:
        """Starts the next epoch of external sources that have no batch left."""
        self._built().reset(self.iter_setup)

    def empty(self) -> bool:
        """Whether no batch is on its way."""
        return self._running is None or self._running.is_empty()
