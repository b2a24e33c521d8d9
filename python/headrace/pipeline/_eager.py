"""Running one node by itself, on the samples of a batch that a mask chooses."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core, _graph, tensors
from .._base.handover import Result
from .._graph import Edge, Node
from .._graph.python_function import original_exception
from ._options import Options
from ._readers import list_readers

SOURCE = "external_source"
Mask = NDArray[np.bool_]


@dataclasses.dataclass
class Value:
    """A node's output for one batch."""

    batch: _core.Batch | None  # only the samples in `mask`, or None if there are none
    mask: Mask
    can_be_cut: bool = False  # it was made at the largest size, before the batch's size was known

    @staticmethod
    def whole(batch: _core.Batch) -> Value:
        return Value(batch, np.ones(_core.batch_size(batch), bool))

    def cut(self, size: int) -> Value:
        if size == len(self.mask) or not self.can_be_cut:
            return self
        mask = self.mask[:size]
        if self.batch is None or not mask.any():
            return Value(None, mask)
        return Value(_core.batch_clone(self.batch, 0, int(mask.sum())), mask)

    def tensor_list(self) -> Any:
        return None if self.batch is None else tensors._wrap(self.batch)

    @functools.cached_property
    def truth(self) -> Mask:
        """The samples that run with this as their condition."""
        truth = self.mask.copy()
        if self.batch is not None:
            arrays = map(np.asarray, self.tensor_list().as_cpu())
            truth[self.mask] = [array.size != 1 or bool(array.item()) for array in arrays]
        return truth


def source(name: str, device: str) -> Edge:
    return Edge(Node(SOURCE, device, [], name=name), 0)


def _lower_alone(node: Node) -> _core.Graph:
    """A graph of a copy of the node, with a source for each input and per-sample argument."""
    sources: list[Node] = []

    def replace(edge: Edge) -> Edge:
        sources.append(source(str(len(sources)), edge.device).node)
        return Edge(sources[-1], 0)

    copy = dataclasses.replace(
        node,
        inputs=[replace(edge) for edge in node.inputs],
        arguments={k: replace(v) if isinstance(v, Edge) else v for k, v in node.arguments.items()},
        condition=None,
        name=node.name if node.operator == SOURCE else None,
    )
    return _graph.lower([*sources, copy], [Edge(copy, i) for i in range(node.output_count)])


def signature(node: Node) -> tuple[Any, ...]:
    """Two calls of an operator can share an `Op` if this is equal."""
    arguments = [(k, v.device if isinstance(v, Edge) else v) for k, v in node.arguments.items()]
    devices = [edge.device for edge in node.inputs]
    return node.device, devices, arguments, node.output_count


class Op:
    """A node as the library's operator. `key` orders a reader's samples."""

    def __init__(self, node: Node, options: Options, runtime: _core.Runtime, key: int) -> None:
        self._handle = _core.op_create(
            _lower_alone(node), dataclasses.astuple(options), runtime, key
        )
        self.pipeline = _core.op_pipeline(self._handle)  # valid for as long as this object lives
        self.signature, self.key = signature(node), key
        self.callback = node.callback  # the library calls this one, whatever later nodes hold
        pipeline = self.pipeline
        self.readers = list_readers(lambda: pipeline)

    def run(
        self, chosen: Mask, inputs: Sequence[Value], key: int, start: tuple[int, int]
    ) -> list[_core.Batch]:
        """It draws what a pipeline would after `start`'s numbers of batches and samples."""
        operands = [(value.batch, value.mask.tobytes()) for value in inputs]
        result = Result(None)
        try:
            result.value = _core.op_run(self._handle, chosen.tobytes(), operands, key, *start)
        except RuntimeError as error:
            result.error = original_exception(error)
        batches: list[_core.Batch] = result.unwrap()
        return batches
