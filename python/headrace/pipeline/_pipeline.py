"""The public class. Each of its jobs is a base class, in a file of its own.

Released pickles name this module, and hold the fields of all the base classes. Code outside this
package uses the public methods, and _internal.py for anything else.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import _graph
from .._base.files import Path
from .._compatibility.pipeline import DaliMembers
from . import _saved
from ._inspection import Inspection
from ._saving import Saving
from ._skips import ALWAYS_SKIP


class Pipeline(Inspection, Saving, DaliMembers):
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
        given = {k: v for k, v in locals().items() if k not in ("self", "__class__")}
        super().__init__(given)
        if checkpoint is not None:
            self._restore(checkpoint)

    @staticmethod
    def current() -> Pipeline | None:
        """The pipeline whose graph this thread is defining."""
        pipeline: Pipeline | None = _graph.scopes.pipelines[-1] if _graph.scopes.pipelines else None
        return pipeline

    @classmethod
    def deserialize(
        cls,
        serialized_pipeline: bytes | str | None = None,
        filename: Path | None = None,
        **arguments: Any,
    ) -> Pipeline:
        """From what Headrace or DALI saved. `arguments` replace the saved ones."""
        saved = _saved.load(serialized_pipeline, filename)
        pipeline = Pipeline(**saved.arguments | arguments)
        pipeline._nodes, pipeline._graph_outputs = saved.nodes, saved.outputs
        if saved.always_skips and "on_error" not in arguments:
            pipeline._error_policy = ALWAYS_SKIP
        return pipeline
