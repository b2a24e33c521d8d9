from __future__ import annotations

import atexit
import dataclasses
import secrets
import warnings
import weakref
from collections.abc import Mapping
from typing import Any, Self

from .. import _core, _graph, tensors, types
from .._calling import suggestion
from .._inputs import Inputs
from ..data_node import DataNode

_GPU_CURRENT, _GPU_AUTO = -1, -2

_built_pipelines: weakref.WeakSet[Pipeline] = weakref.WeakSet()


@atexit.register
def _stop_pipelines() -> None:
    """Threads must not be at work while the GPU driver shuts down."""
    for pipeline in list(_built_pipelines):
        pipeline._running = None


@dataclasses.dataclass
class _Running:
    handle: _core.Pipeline
    gpu: int
    plan: str
    inputs: Inputs
    input_names: list[str]
    readers: dict[str, dict[str, int]]


def _gpu_option(device_id: int | str | None) -> int:
    if device_id == "auto":
        return _GPU_AUTO
    if device_id in (None, -1, types.CPU_ONLY_DEVICE_ID):
        return _GPU_CURRENT
    if isinstance(device_id, str) or device_id is None or device_id < 0:
        raise ValueError(f'`device_id` must be a GPU\'s index, None or "auto", not {device_id!r}')
    return device_id


def _reader_meta(samples: int, shards: int, shard: int, pads: int, sticks: int) -> dict[str, int]:
    return {
        "epoch_size": samples,
        "epoch_size_padded": -(-samples // shards) * shards if pads else samples,
        "number_of_shards": shards,
        "shard_id": shard,
        "pad_last_batch": pads,
        "stick_to_shard": sticks,
    }


class Pipeline:
    """A graph of operators, and the threads that run it ahead of its consumer.

    batch_size: The most samples in a batch.
    num_threads: CPU workers. The default is one for each usable core.
    device_id: A GPU's index; None for the current GPU, which is touched only if the graph needs
        one; or "auto", which runs the same graph on the CPU when there is no GPU.
    seed: Fixes every random operator. The default is a random seed.
    prefetch_queue_depth: How many batches are made ahead.
    fuse: Merges neighbouring operators. It never changes a result.

    DALI's other arguments tune its executor, and are ignored.
    """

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
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: Any = None,
        concurrency: Any = None,
        fuse: bool = True,
    ) -> None:
        self._max_batch_size = batch_size
        self._num_threads = num_threads
        self._device_id = device_id
        self._gpu_option = _gpu_option(device_id)
        self._seed = secrets.randbits(53) if seed is None or seed < 0 else int(seed)
        self._exec_pipelined = exec_pipelined
        self._exec_async = exec_async
        self._prefetch_queue_depth = prefetch_queue_depth
        self._fuse = fuse
        self._nodes: list[_graph.Node] = []
        self._graph_outputs: list[DataNode] | None = None
        self._running: _Running | None = None

    @property
    def max_batch_size(self) -> int:
        return self._max_batch_size

    @property
    def batch_size(self) -> int:
        return self._max_batch_size

    @property
    def num_threads(self) -> int:
        return self._num_threads

    @property
    def device_id(self) -> int | None:
        """The GPU's index. With "auto", this builds the pipeline, and is None on the CPU."""
        if isinstance(self._device_id, str):
            gpu = self._built().gpu
            return gpu if gpu >= 0 else None
        return self._device_id

    @property
    def seed(self) -> int:
        return self._seed

    @property
    def prefetch_queue_depth(self) -> int | Mapping[str, int]:
        return self._prefetch_queue_depth

    @staticmethod
    def current() -> Pipeline | None:
        """The pipeline whose graph this thread is defining."""
        pipeline: Pipeline | None = _graph.scopes.stack[-1] if _graph.scopes.stack else None
        return pipeline

    def __enter__(self) -> Self:
        _graph.scopes.stack.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _graph.scopes.stack.pop()

    def _adopt(self, node: _graph.Node) -> None:
        self._nodes.append(node)

    def set_outputs(self, *outputs: Any) -> None:
        if self._running is not None:
            raise RuntimeError("the pipeline has been built, so its outputs cannot change")
        for index, output in enumerate(outputs):
            if not isinstance(output, DataNode):
                raise TypeError(f"output {index} must be a DataNode, not {type(output).__name__}")
        self._graph_outputs = list(outputs)

    def define_graph(self) -> Any:
        """A subclass returns its output nodes from this."""
        raise RuntimeError("the pipeline has no graph: call set_outputs or override define_graph")

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` from this, which runs once before each batch."""

    def _depth(self) -> int:
        depth = self._prefetch_queue_depth
        if not self._exec_pipelined:
            return 1
        return max(depth.values()) if isinstance(depth, Mapping) else depth

    def build(self) -> None:
        """Plans the graph and starts the threads. The first `run` does this too."""
        if self._running is not None:
            return
        if self._graph_outputs is None:
            with self:
                outputs = self.define_graph()
                self.set_outputs(*(outputs if isinstance(outputs, tuple | list) else [outputs]))
        if self._depth() < 1:
            raise ValueError("`prefetch_queue_depth` must be at least 1")
        edges = [output._edge for output in self._graph_outputs or []]
        nodes = _graph.with_ancestors(self._nodes + [edge.node for edge in edges])
        handle = _core.pipeline_create(
            _graph.lower(nodes, edges),
            self._max_batch_size,
            max(self._num_threads or 0, 0),
            self._gpu_option,
            self._depth(),
            self._seed,
            self._fuse,
        )
        gpu, plan, live_names, readers, messages = _core.pipeline_describe(handle)
        sources = {node.name: node for node in nodes if node.feeder and node.name}
        live = {name: sources[name] for name in live_names}
        self._running = _Running(
            handle,
            gpu,
            plan,
            Inputs(handle, live, self._max_batch_size, self._depth()),
            list(sources),
            {name: _reader_meta(*facts) for name, *facts in readers},
        )
        self._unused_sources = sources.keys() - live.keys()
        _built_pipelines.add(self)
        for message in messages:
            warnings.warn(message, stacklevel=2)

    def _built(self) -> _Running:
        self.build()
        assert self._running is not None
        return self._running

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
        if name is None or name not in running.input_names:
            hint = suggestion(name or "", running.input_names)
            raise RuntimeError(f"the pipeline has no external source named {name!r}{hint}")
        if name not in self._unused_sources:
            running.inputs.feed(name, data, layout, cuda_stream)

    def schedule_run(self) -> None:
        """Starts making batches, without waiting for one."""
        running = self._built()
        running.inputs.top_up(self.iter_setup)
        _core.pipeline_start(running.handle)

    def share_outputs(self) -> tuple[Any, ...]:
        """Waits for the next batch of each output."""
        running = self._built()
        running.inputs.top_up(self.iter_setup)
        running.inputs.begin_batch()
        _core.pipeline_wait(running.handle)
        running.inputs.end_batch()
        return tuple(tensors._wrap(batch) for batch in _core.pipeline_run(running.handle))

    def release_outputs(self) -> None:
        """Does nothing, since outputs live for as long as they are referred to."""

    def outputs(self) -> tuple[Any, ...]:
        return self.share_outputs()

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[Any, ...]:
        """Feeds the named sources, and returns the next batch of each output.

        A bad sample raises and costs its batch; the next call goes on from there.
        """
        for name, data in pipeline_inputs.items():
            self.feed_input(name, data, cuda_stream=cuda_stream)
        return self.share_outputs()

    def reset(self) -> None:
        """Starts the next epoch of external sources that have raised StopIteration."""
        self._built().inputs.reset()

    def empty(self) -> bool:
        """Whether no batch is on its way."""
        return self._running is None or self._running.inputs.is_empty()

    def reader_meta(self, name: str | None = None) -> Any:
        """A reader's size and sharding or, without a name, a dict of every reader's."""
        readers = self._built().readers
        if name is None:
            return {reader: dict(meta) for reader, meta in readers.items()}
        if name not in readers:
            raise RuntimeError(
                f"the pipeline has no reader named {name!r}{suggestion(name, readers)}"
            )
        return dict(readers[name])

    def epoch_size(self, name: str | None = None) -> Any:
        """The samples in all of a reader's shards, with padding, or a dict of every reader's."""
        if name is None:
            return {reader: self.epoch_size(reader) for reader in self._built().readers}
        return self.reader_meta(name)["epoch_size_padded"]

    def explain(self) -> str:
        """The plan: each step with its device, what was fused into it, and every copy."""
        return self._built().plan

    def decoder_statistics(self) -> dict[str, int]:
        """How many of the images returned so far were decoded where.

        "redone_on_cpu" counts those in which the GPU found damage, or that it gave up on.
        """
        return _core.pipeline_decoder_statistics(self._built().handle)
