from __future__ import annotations

import dataclasses
import functools
import operator
import os
import secrets
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from .. import _core, _graph, distributed, types
from .._base import timing
from .._base.files import read_at_most, write_whole
from .._base.handover import ProcessLock
from .._graph import calling
from .._graph.calling import suggestion
from .._sources.inputs import Inputs, SourcePlace, drawn_feeders, make_drawers
from ..data_node import DataNode
from . import _checkpoint, _profile, _saved, _steps
from ._running import Options, Place, Running
from ._skips import ALWAYS_SKIP, POLICIES, Skipped

_Path = str | os.PathLike[str]
_GPU_CURRENT, _GPU_AUTO, _GPU_NONE = -1, -2, -3
_MOST_SAVED_BYTES = 1 << 30
_DECLARATIONS: dict[str, Callable[[Any], Any]] = {
    "output_dtype": lambda batch: batch.dtype,
    "output_ndim": lambda batch: batch[0].ndim(),
    "output_layout": lambda batch: batch.layout(),
}


def as_outputs(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple | list) else [result]


def _option(name: str) -> Any:
    return property(lambda self: self._given[name])


def _whole_number(name: str, value: Any) -> int:
    """The library checks the range of a number that it can be given."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be a whole number, not {value!r:.80}") from None
    if abs(number) >= 2**31:
        raise ValueError(f"`{name}` is {number}, which is out of range")
    return number


def _gpu_option(device_id: int | str | None) -> int:
    if device_id == "cpu":
        return _GPU_NONE
    if device_id == "auto":
        return _GPU_AUTO
    if device_id == "rank":
        gpu = distributed.local_gpu()
        return _GPU_AUTO if gpu is None else gpu
    if device_id in (None, -1, types.CPU_ONLY_DEVICE_ID):
        return _GPU_CURRENT
    if isinstance(device_id, str) or (index := _whole_number("device_id", device_id)) < 0:
        raise ValueError(
            f'`device_id` must be a GPU\'s index, None, "auto", "rank" or "cpu", not {device_id!r}'
        )
    return index


class ReaderContents(NamedTuple):
    classes: list[str]  # by label, for a folder or COCO's categories
    left_out: int  # files and members that were found, and are not read
    left_out_names: list[str]  # the first 1,000


class Pipeline:
    """A graph of operators, and the threads that run it ahead of its consumer.

    batch_size: The most samples in a batch.
    num_threads: CPU workers. The default is one for each usable core.
    device_id: A GPU's index; None for the current GPU, which is touched only if the graph needs
        one; "auto", which runs the same graph on the CPU when there is no GPU; "rank", which is
        the same but takes the GPU of `torchrun`'s local rank; or "cpu", which never uses a GPU.
    seed: Fixes every random operator. The default is a random seed.
    prefetch_queue_depth: How many batches are made ahead.
    checkpoint: What `checkpoint` gave, or its file as a Path, to go on from there with its seed.
    py_num_workers, py_start_method, py_callback_pickler: For parallel external sources.
    output_dtype, output_ndim, output_layout: What the outputs are checked against.
    fuse: Merges neighbouring operators. It never changes a result.
    on_error: With "raise", a bad sample costs its batch. With "skip", a good sample takes its
        place, or a batch that was fed goes on without it; see `skipped`.

    DALI's other arguments tune its executor, and are ignored.
    """

    _pins_outputs = False

    def __init__(
        self,
        batch_size: int = -1,
        num_threads: int = -1,
        device_id: int | str | None = None,
        seed: int | None = None,
        exec_pipelined: bool = True,
        prefetch_queue_depth: int | Mapping[str, int] = 2,
        exec_async: bool = True,
        bytes_per_sample: int = 0,
        set_affinity: bool = False,
        max_streams: int | None = None,
        default_cuda_stream_priority: int | None = None,
        *,
        enable_memory_stats: bool = False,
        enable_checkpointing: bool = False,
        checkpoint: Any = None,
        py_num_workers: int = 1,
        py_start_method: str = "fork",
        py_callback_pickler: Any = None,
        output_dtype: Any = None,
        output_ndim: Any = None,
        output_layout: Any = None,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: Any = None,
        concurrency: Any = None,
        fuse: bool = True,
        on_error: str = "raise",
    ) -> None:
        self._given = {name: value for name, value in locals().items() if name != "self"}
        if py_start_method not in ("fork", "spawn"):
            raise ValueError(
                f'`py_start_method` must be "fork" or "spawn", not {py_start_method!r}'
            )
        if on_error not in POLICIES:
            raise ValueError(f'`on_error` must be "raise" or "skip", not {on_error!r}')
        self._error_policy = POLICIES[on_error]
        _gpu_option(device_id)
        if isinstance(seed, str | bytes):
            raise TypeError(f"`seed` must be a whole number, not {seed!r:.80}")
        self._seed = secrets.randbits(53) if seed is None or seed < 0 else int(seed)
        self._building = ProcessLock()
        self._restored: dict[str, Any] = {}
        self._nodes: list[_graph.Node] = []
        self._graph_outputs: list[_graph.Edge] | None = None
        self._source_drawers: Any = None
        self._running: Running | None = None
        self._profiled_before: _profile.Totals | None = None
        if checkpoint is not None:
            self._restore(checkpoint)

    batch_size = max_batch_size = _option("batch_size")
    num_threads = _option("num_threads")
    exec_pipelined = _option("exec_pipelined")
    exec_async = _option("exec_async")
    exec_dynamic = _option("exec_dynamic")
    prefetch_queue_depth = _option("prefetch_queue_depth")
    set_affinity = _option("set_affinity")
    enable_checkpointing = _option("enable_checkpointing")
    max_streams = _option("max_streams")
    default_cuda_stream_priority = _option("default_cuda_stream_priority")
    enable_memory_stats = _option("enable_memory_stats")
    py_num_workers = _option("py_num_workers")
    py_start_method = _option("py_start_method")

    @property
    def device_id(self) -> int | None:
        """The GPU's index. A name builds the pipeline, and gives None on the CPU."""
        device_id: int | str | None = self._given["device_id"]
        if isinstance(device_id, str):
            gpu = self._built().gpu
            return gpu if gpu >= 0 else None
        return device_id

    @property
    def seed(self) -> int:
        return self._seed

    @staticmethod
    def current() -> Pipeline | None:
        """The pipeline whose graph this thread is defining."""
        pipeline: Pipeline | None = _graph.scopes.pipelines[-1] if _graph.scopes.pipelines else None
        return pipeline

    def __enter__(self) -> Self:
        _graph.scopes.pipelines.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _graph.scopes.pipelines.pop()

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

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` from this, which runs once before each batch."""

    def _is_unseeded(self) -> bool:
        seed = self._given["seed"]
        return (seed is None or seed < 0) and not self._restored

    def _options(self) -> Options:
        depth = self.prefetch_queue_depth if self.exec_pipelined else 1
        depth = max(depth.values()) if isinstance(depth, Mapping) else depth
        if _whole_number("prefetch_queue_depth", depth) < 1:
            raise ValueError("`prefetch_queue_depth` must be at least 1")
        return Options(
            _whole_number("batch_size", self.max_batch_size),
            max(_whole_number("num_threads", self.num_threads or 0), 0),
            _gpu_option(self._given["device_id"]),
            depth,
            self._seed,
            self._given["fuse"],
            self._error_policy,
            self._pins_outputs,
            self._is_unseeded(),
        )

    def _edges(self) -> list[_graph.Edge]:
        if self._graph_outputs is None:
            with self:
                self.set_outputs(*as_outputs(self.define_graph()))
        return self._graph_outputs or []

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
                _whole_number("py_num_workers", self.py_num_workers),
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

    def _warn(self, running: Running) -> None:
        for message in running.warnings:
            warnings.warn(message, stacklevel=3)

    def _hand_to_library(self) -> Running:
        edges, options, saved = self._edges(), self._options(), self._restored
        nodes = _graph.with_ancestors(self._nodes + [edge.node for edge in edges])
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
                self._warn(self._running)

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

    def _declared(self, option: str, count: int) -> Sequence[Any]:
        """An option's value for each output."""
        wanted = self._given[option]
        values = wanted if isinstance(wanted, list | tuple) else [wanted] * count
        if len(values) != count:
            raise RuntimeError(f"`{option}` has {len(values)} values for {count} output(s)")
        return values

    def _checked(self, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        for option, read in _DECLARATIONS.items():
            if self._given[option] is None:
                continue
            for index, wanted in enumerate(self._declared(option, len(outputs))):
                if wanted is not None and (found := read(outputs[index])) != wanted:
                    raise RuntimeError(
                        f"output {index} has {found!r}, but `{option}` says {wanted!r}"
                    )
        return outputs

    def _next(self, inputs: Callable[[], dict[str, _core.Batch]] | None = None) -> tuple[Any, ...]:
        feeds_itself = type(self).iter_setup is not Pipeline.iter_setup
        return self._built().next(self.iter_setup, feeds_itself, self._checked, inputs)

    def share_outputs(self) -> tuple[Any, ...]:
        """Waits for the next batch of each output."""
        return self._next()

    def release_outputs(self) -> None:
        """Does nothing, since outputs live for as long as they are referred to."""

    def outputs(self) -> tuple[Any, ...]:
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

    def _readers(self) -> dict[str, dict[str, int]]:
        return self._built().readers

    def _check_reader_name(self, name: str) -> None:
        if name not in (readers := self._readers()):
            hint = suggestion(name, readers)
            raise RuntimeError(f"the pipeline has no reader named {name!r}{hint}")

    def reader_meta(self, name: str | None = None) -> Any:
        """A reader's size and sharding or, without a name, a dict of every reader's."""
        if name is None:
            return {reader: dict(meta) for reader, meta in self._readers().items()}
        self._check_reader_name(name)
        return dict(self._readers()[name])

    def reader_contents(self, name: str | None = None) -> ReaderContents:
        """What a reader found besides its samples. The default is the first reader."""
        running = self._built()
        name = next(iter(running.reader_names), "") if name is None else name
        self._check_reader_name(name)
        index = running.reader_names.index(name)
        return ReaderContents(*_core.pipeline_reader_contents(running.handle, index))

    def skipped(self) -> list[Skipped]:
        """The source and reason of the bad samples in the batches so far, each once."""
        return list(self._built().skips.entries)

    def epoch_size(self, name: str | None = None) -> Any:
        """The samples in all of a reader's shards, with padding, or a dict of every reader's."""
        if name is None:
            return {reader: self.epoch_size(reader) for reader in self._readers()}
        return self.reader_meta(name)["epoch_size_padded"]

    def explain(self) -> str:
        """The plan: each step with its device, what was fused into it, and every copy."""
        return self._built().plan

    def decoder_statistics(self) -> dict[str, int]:
        """How many of the images returned so far were decoded where.

        "redone_on_cpu" counts those in which the GPU found damage, or that it gave up on.
        """
        return _core.pipeline_decoder_statistics(self._built().handle)

    def executor_statistics(self) -> dict[str, dict[str, Any]]:
        """For each operator: its device, calls, seconds of host and GPU time, and output memory.

        "fused" lists the members of its chain, of which the last is charged with the work.
        """
        return {step.name: step.statistics() for step in _steps.read_steps(self._built().handle)}

    def profile(self, *, trace: _Path | None = None, reset: bool = False) -> _profile.Profile:
        """Where the time has gone, since the start or the last `reset`. Print the result.

        trace: Where to write the latest batches as a Chrome trace.
        reset: The next profile starts from here, which leaves out a warm-up.
        """
        running = self._built()
        totals = _profile.Totals.read(running.handle, running.clock)
        if self._profiled_before:
            totals.subtract(self._profiled_before)
        if reset:
            self._profiled_before = _profile.Totals.read(running.handle, running.clock)
        if trace is not None:
            _profile.write_trace(running.handle, running.clock, trace)
        return _profile.make_profile(totals)

    def save_graph_to_dot_file(
        self,
        filename: _Path,
        show_tensors: bool = False,
        show_ids: bool | None = None,
        use_colors: bool = False,
    ) -> None:
        """Draws the plan for Graphviz. `show_tensors` numbers the edges as `explain` does."""
        running = self._built()
        steps = _steps.read_steps(running.handle)
        text = _steps.to_dot(steps, running.output_slots, show_tensors, use_colors)
        write_whole(filename, text.encode(errors="replace"))

    def _nodes_without_python(self, action: str) -> list[_graph.Node]:
        edges = self._edges()
        nodes = _graph.with_ancestors(self._nodes + [edge.node for edge in edges])
        for node in nodes:
            if node.callback or (node.feeder and node.feeder.source is not None):
                raise TypeError(
                    f"a pipeline that calls Python cannot be {action}: {node.describe()}"
                )
        return nodes

    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: _Path | None = None
    ) -> bytes:
        """The graph and the options as JSON, which C and Triton load too. No GPU is needed."""
        if define_graph is not None:
            with self:
                self.set_outputs(*as_outputs(define_graph()))
        graph = _graph.lower(self._nodes_without_python("saved"), self._edges())
        columns = [self._declared(option, len(self._edges())) for option in _DECLARATIONS]
        for index, (dtype, ndim, layout) in enumerate(zip(*columns, strict=True)):
            _core.graph_declare_output(
                graph, index, -1 if dtype is None else dtype, -1 if ndim is None else ndim, layout
            )
        data = _core.graph_save(graph, dataclasses.astuple(self._options()))
        if filename is not None:
            write_whole(filename, data)
        return data

    @classmethod
    def deserialize(
        cls,
        serialized_pipeline: bytes | str | None = None,
        filename: _Path | None = None,
        **arguments: Any,
    ) -> Pipeline:
        """From what Headrace or DALI saved. `arguments` replace the saved ones."""
        if (serialized_pipeline is None) == (filename is None):
            raise ValueError("give either `serialized_pipeline` or `filename`")
        try:
            data = serialized_pipeline
            if filename is not None:
                data = read_at_most(filename, _MOST_SAVED_BYTES, "a saved pipeline")
            nodes, outputs, saved, always_skips = _saved.read(
                data.encode() if isinstance(data, str) else bytes(data or b"")
            )
        except (RuntimeError, ValueError) as error:
            raise RuntimeError(f"{filename}: {error}" if filename else error) from None
        pipeline = Pipeline(**saved | arguments)
        pipeline._nodes, pipeline._graph_outputs = nodes, outputs
        if always_skips and "on_error" not in arguments:
            pipeline._error_policy = ALWAYS_SKIP
        return pipeline

    def deserialize_and_build(self, serialized_pipeline: bytes | str) -> None:
        """Takes the saved graph, and those of its options that were not given here."""
        if self._running is not None:
            raise RuntimeError("the pipeline has been built, so its graph cannot change")
        loaded = Pipeline.deserialize(serialized_pipeline)
        self._nodes, self._graph_outputs = loaded._nodes, loaded._graph_outputs
        if self._is_unseeded():
            self._seed, self._given["seed"] = loaded._seed, loaded._given["seed"]
        for name in ("batch_size", "num_threads", "device_id", *_DECLARATIONS):
            if self._given[name] in (None, -1):
                self._given[name] = loaded._given[name]
        self.build()

    def _restore(self, checkpoint: bytes | _Path) -> None:
        self._restored = _checkpoint.load(checkpoint)
        self._seed = self._restored["seed"]
        if (size := self._restored["batch_size"]) != self.max_batch_size:
            raise ValueError(f"the checkpoint is for batches of {size}, not {self.max_batch_size}")

    def _place(self) -> Place | None:
        return self._built().place()

    def _state(self, place: Place | None = None) -> dict[str, Any]:
        running = self._built()
        place = place or running.place()
        sources = place.sources
        return {
            "seed": self._seed,
            "batch_size": int(self.max_batch_size),
            "position": [place.batch, place.sample],
            "excess_of_bad": place.excess_of_bad,
            "sources": [sources.epoch, sources.iteration],
            "draws": sources.draws,
            "data": running.data_sets,
            "graph": _checkpoint.describe_graph(running.nodes),
            "readers": _checkpoint.describe_readers(running.nodes),
        }

    def checkpoint(self, filename: _Path | None = None) -> bytes:
        """The place after the last batch that was returned, whatever has been prefetched."""
        data = _checkpoint.dump(self._state())
        if filename is not None:
            write_whole(filename, data)
        return data

    def _seek(self, batch: int, sample: int, excess_of_bad: int | None = None) -> None:
        """For a pipeline without callable sources. What was fed is thrown away."""
        self._built().seek(batch, sample, excess_of_bad)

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
