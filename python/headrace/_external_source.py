"""The node through which Python data enters a graph."""

import dataclasses
import inspect
import itertools
from collections.abc import Iterator
from typing import Any

from . import _calling, _sources
from ._graph import Node
from .data_node import DataNode

_unnamed = itertools.count()


@dataclasses.dataclass(eq=False)
class Feeder:
    """How the nodes of one `external_source` call get their data."""

    source: Any
    num_outputs: int | None
    cycle: str
    batch: bool
    batch_info: bool
    blocking: bool
    repeat_last: bool
    cuda_stream: Any
    nodes: list[Node] = dataclasses.field(default_factory=list)

    def split(self, drawn: Any) -> list[Any]:
        """A batch for each node."""
        if self.num_outputs is None:
            return [drawn]
        for item in [drawn] if self.batch else drawn:
            if not isinstance(item, list | tuple) or len(item) != self.num_outputs:
                raise RuntimeError(
                    f"external_source ({self.nodes[0].origin}): the source must give a tuple "
                    f"of {self.num_outputs} outputs"
                )
        return (
            list(drawn) if self.batch else [list(samples) for samples in zip(*drawn, strict=True)]
        )


def _cycle_mode(source: Any, cycle: bool | str | None) -> str:
    modes = {None: "no", False: "no", True: "quiet", "no": "no", "quiet": "quiet", "raise": "raise"}
    if cycle not in modes:
        raise ValueError(f'`cycle` must be "no", "quiet" or "raise", not {cycle!r}')
    if modes[cycle] != "no" and (not _sources.is_iterable(source) or inspect.isgenerator(source)):
        raise ValueError(
            "`cycle` needs a source that can start again: a collection or a generator function"
        )
    return modes[cycle]


def _for_each_output(name: str, value: Any, count: int) -> Iterator[Any]:
    if not isinstance(value, list | tuple):
        return itertools.repeat(value, count)
    if len(value) != count:
        raise ValueError(f"`{name}` has {len(value)} values for {count} output(s)")
    return iter(value)


def external_source(
    source: Any = None,
    num_outputs: int | None = None,
    *,
    cycle: bool | str | None = None,
    name: str | None = None,
    device: str = "cpu",
    layout: Any = None,
    dtype: Any = None,
    ndim: Any = None,
    cuda_stream: Any = None,
    batch: bool | None = None,
    batch_info: bool = False,
    blocking: bool | None = None,
    repeat_last: bool = False,
    no_copy: bool | None = None,
    use_copy_kernel: bool | None = None,
    prefetch_queue_depth: int | None = None,
    bytes_per_sample_hint: Any = None,
) -> Any:
    """Gives batches that come from Python: from `source`, or else from `Pipeline.feed_input`."""
    if source is not None and not callable(source) and not _sources.is_iterable(source):
        raise TypeError(f"`source` must be callable or iterable, not {type(source).__name__}")
    if source is None and num_outputs is not None:
        raise ValueError("`num_outputs` needs a `source`")
    feeder = Feeder(
        source,
        num_outputs,
        _cycle_mode(source, cycle),
        batch is not False,
        batch_info,
        bool(blocking),
        repeat_last,
        cuda_stream,
    )
    count = 1 if num_outputs is None else num_outputs
    stem = name or f"source {next(_unnamed)}"
    outputs: list[DataNode] = []
    for index, (its_layout, its_dtype, its_ndim) in enumerate(
        zip(
            _for_each_output("layout", layout, count),
            _for_each_output("dtype", dtype, count),
            _for_each_output("ndim", ndim, count),
            strict=True,
        )
    ):
        output = _calling.call(
            "external_source",
            name=stem if num_outputs is None else f"{stem}[{index}]",
            device=device,
            layout=its_layout,
            dtype=its_dtype,
            ndim=its_ndim,
        )
        output._edge.node.feeder = feeder
        feeder.nodes.append(output._edge.node)
        outputs.append(output)
    return outputs[0] if num_outputs is None else outputs
