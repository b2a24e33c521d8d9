"""The node through which Python data enters a graph."""

import dataclasses
import inspect
import itertools
from typing import Any

from .. import _graph
from .._graph import calling
from .._graph.schema import OPERATORS
from . import drawing

_unnamed = itertools.count()
_HINTS = ["no_copy", "use_copy_kernel", "bytes_per_sample_hint", "seed", "preserve"]


@dataclasses.dataclass(eq=False)
class Feeder:
    """How the nodes of one `external_source` call get their data."""

    source: Any
    num_outputs: int | None
    cycle: str
    batch: bool
    batch_info: bool
    parallel: bool
    prefetch_depth: int
    blocking: bool
    repeat_last: bool
    cuda_stream: Any
    names: list[str]

    def split(self, drawn: Any, what: str) -> list[Any]:
        """A batch for each node."""
        if self.num_outputs is None:
            return [drawn]
        for item in [drawn] if self.batch else drawn:
            is_sequence = isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0
            if not is_sequence or len(item) != self.num_outputs:
                raise RuntimeError(
                    f"{what}: the source must give a tuple of {self.num_outputs} outputs"
                )
        return list(drawn) if self.batch else list(zip(*drawn, strict=True))


def fed_by_name(name: str, repeat_last: bool) -> Feeder:
    return Feeder(None, None, "no", True, False, False, 1, False, repeat_last, None, [name])


def _cycle_mode(source: Any, cycle: bool | str | None) -> str:
    modes = {None: "no", False: "no", True: "quiet", "no": "no", "quiet": "quiet", "raise": "raise"}
    if cycle not in modes:
        raise ValueError(f'`cycle` must be "no", "quiet" or "raise", not {cycle!r}')
    if modes[cycle] != "no" and (not drawing.is_iterable(source) or inspect.isgenerator(source)):
        raise ValueError(
            "`cycle` needs a source that can start again: a collection or a generator function"
        )
    return modes[cycle]


def _for_each_output(name: str, value: Any, count: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"`{name}` has {len(value)} values for {count} output(s)")
    return list(value)


def _check_source(source: Any, parallel: bool) -> None:
    if source is None:
        if parallel:
            raise ValueError("`parallel` needs a `source`")
    elif not callable(source) and not drawing.is_iterable(source):
        raise TypeError(f"`source` must be callable or iterable, not {type(source).__name__}")
    elif parallel and not drawing.is_iterable(source) and not drawing.takes_argument(source):
        raise TypeError("a parallel `source` must take one argument, which says what to give")


def external_source(
    source: Any = None,
    num_outputs: int | None = None,
    *,
    cycle: bool | str | None = None,
    name: str | None = None,
    device: str | None = "cpu",
    layout: Any = None,
    dtype: Any = None,
    ndim: Any = None,
    cuda_stream: Any = None,
    batch: bool | None = None,
    batch_info: bool = False,
    parallel: bool = False,
    prefetch_queue_depth: int | None = None,
    blocking: bool | None = None,
    repeat_last: bool = False,
    **hints: Any,
) -> Any:
    """Gives batches that come from Python: from `source`, or else from `Pipeline.feed_input`."""
    known = [*inspect.signature(external_source).parameters, *_HINTS]
    calling.refuse_unknown("external_source", hints, known)
    _check_source(source, parallel)
    stem = name or f"source {next(_unnamed)}"
    names = [stem] if num_outputs is None else [f"{stem}[{i}]" for i in range(num_outputs)]
    feeder = Feeder(
        source=source,
        num_outputs=num_outputs,
        cycle=_cycle_mode(source, cycle),
        batch=not parallel if batch is None else batch,
        batch_info=batch_info,
        parallel=parallel,
        prefetch_depth=max(prefetch_queue_depth or 1, 1),
        blocking=bool(blocking),
        repeat_last=repeat_last,
        cuda_stream=cuda_stream,
        names=names,
    )
    operator = OPERATORS["external_source"]
    device = calling.choose_device(operator.name, operator.devices, device, [])
    declared = {"layout": layout, "dtype": dtype, "ndim": ndim}
    declared = {key: _for_each_output(key, value, len(names)) for key, value in declared.items()}
    outputs = []
    for index, its_name in enumerate(names):
        arguments = calling.encode_arguments(operator, {k: v[index] for k, v in declared.items()})
        if repeat_last:
            arguments |= calling.encode_arguments(operator, {"repeat_last": True})
        node = _graph.Node(operator.name, device, [], arguments, its_name, feeder=feeder)
        outputs.append(calling.outputs_of(_graph.add(node)))
    return outputs[0] if num_outputs is None else outputs
