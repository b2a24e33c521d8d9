"""The members of DALI's `Pipeline` that describe or steer its executor."""

import contextlib
from collections.abc import Mapping
from typing import Any

from .. import _graph
from .._graph import calling
from ..pipeline._execution import Execution


class DaliMembers(Execution):
    @staticmethod
    def push_current(pipeline: Any) -> Any:
        """What entering `with pipeline` does. Returns the pipeline that was current."""
        pipelines = _graph.scopes.pipelines
        _graph.scopes.enter(pipeline)
        return pipelines[-2] if len(pipelines) > 1 else None

    @staticmethod
    def pop_current() -> None:
        _graph.scopes.leave()

    @property
    def num_outputs(self) -> int:
        return len(self._edges())

    def output_dtype(self) -> list[Any]:
        """What was declared for each output, or None."""
        return list(self._declared("output_dtype", self.num_outputs))

    def output_ndim(self) -> list[int | None]:
        """What was declared for each output, or None."""
        return list(self._declared("output_ndim", self.num_outputs))

    def output_stream(self) -> None:
        """There is none: an output is ready for any stream when its address is taken."""

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return bool(self._restored)

    @property
    def stream_policy(self) -> Any:
        return self._given["stream_policy"]

    @property
    def concurrency(self) -> Any:
        return self._given["concurrency"]

    @property
    def exec_separated(self) -> bool:
        return isinstance(self.prefetch_queue_depth, Mapping)

    def _queue_size(self, key: str) -> int:
        depth = self.prefetch_queue_depth
        return int(depth[key] if self.exec_separated else depth)

    @property
    def cpu_queue_size(self) -> int:
        return self._queue_size("cpu_size")

    @property
    def gpu_queue_size(self) -> int:
        return self._queue_size("gpu_size")

    def add_sink(self, edge: Any) -> None:
        """Has no effect. Only Python functions have side effects, and they always run."""
        calling.as_node(edge, "a sink")

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """The lists are empty, since workers take memory for each batch as they need it."""
        return {"capacities": [], "per_sample_capacities": []}

    def enable_api_check(self, enable: bool) -> None:
        """Has no effect, since the ways to run a pipeline may be mixed."""

    def _check_api_type_scope(self, type: Any) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def _prefetch(self) -> None:
        self.schedule_run()
