"""The contents of a recorded tensor's memory: frames, or what PyTorch's operations make of them.

A value never changes. An operation that works in place gives the memory a new value.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch

from .frames import Frame
from .steps import File

_serials = itertools.count()


class Frames:
    """Frames of one shape and type, back to back."""

    __slots__ = ("frames", "is_interleaved")
    depth = 0

    def __init__(self, frames: tuple[Frame, ...], is_interleaved: bool = False) -> None:
        self.frames, self.is_interleaved = frames, is_interleaved

    @property
    def dtype(self) -> Any:
        return self.frames[0].table.dtype

    @property
    def count(self) -> int:
        """Of elements."""
        return len(self.frames) * math.prod(self.frames[0].shape)

    @property
    def strides(self) -> tuple[int, int, int]:
        """Of a channel, a row and a pixel."""
        channels, height, width = self.frames[0].shape
        return (
            (1, width * channels, channels) if self.is_interleaved else (height * width, width, 1)
        )

    @property
    def is_exact(self) -> bool:
        return all(frame.step is None or frame.step.is_exact for frame in self.frames)

    @property
    def file(self) -> File | None:
        return next((frame.step.file for frame in self.frames if frame.step), None)

    def run(self) -> Any:
        """The real elements, in memory of their own."""
        shape, flat = self.frames[0].shape, torch.empty(self.count, dtype=self.dtype, device="cpu")
        for index, frame in enumerate(self.frames):
            flat.as_strided(shape, self.strides, index * math.prod(shape)).copy_(frame.call.run())
        return flat


class View(NamedTuple):
    """A tensor over a value's elements. On a tape, the value is given by its number."""

    value: Any
    size: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int

    def of(self, flat: Any) -> Any:
        return flat.as_strided(self.size, self.stride, flat.storage_offset() + self.offset)


@dataclasses.dataclass(eq=False, slots=True)
class Operation:
    name: str  # of an ATen operator, with its overload
    arguments: Any  # the positional ones and the keywords, with views and real tensors among them
    inputs: list[Any]  # the values of those views
    result: View | None  # its size and strides, or None if it changes its first argument
    dtype: Any
    count: int
    is_exact: bool
    depth: int
    file: File | None
    serial: int = dataclasses.field(default_factory=_serials.__next__)


Value = Frames | Operation


def replace_leaves(tree: Any, kind: Any, replace: Callable[[Any], Any]) -> Any:
    """In the arguments of an operator."""
    if isinstance(tree, kind):
        return replace(tree)
    if type(tree) in (list, tuple):
        return type(tree)([replace_leaves(item, kind, replace) for item in tree])
    if type(tree) is dict:
        return {name: replace_leaves(item, kind, replace) for name, item in tree.items()}
    return tree


class Instruction(NamedTuple):
    name: str
    arguments: Any
    result: View | None
    last_uses: list[int]  # the values that nothing later needs


def write_tape(wanted: Iterable[Value]) -> tuple[list[Frames], list[Instruction], dict[Value, int]]:
    """Gives the frames that are needed, the instructions, and each value's number.

    The frames are numbered first, and then each instruction's result.
    """
    kept = dict.fromkeys(wanted)
    found, waiting = dict(kept), list(kept)
    while waiting:
        if isinstance(value := waiting.pop(), Operation):
            fresh = {item: None for item in value.inputs if item not in found}
            found |= fresh
            waiting += fresh
    leaves = [value for value in found if isinstance(value, Frames)]
    operations = sorted((v for v in found if isinstance(v, Operation)), key=lambda v: v.serial)
    in_order: list[Value] = [*leaves, *operations]
    numbers = {value: number for number, value in enumerate(in_order)}
    last_users = {item: operation for operation in operations for item in operation.inputs}
    instructions = [
        Instruction(
            operation.name,
            replace_leaves(operation.arguments, View, lambda v: v._replace(value=numbers[v.value])),
            operation.result,
            [numbers[v] for v in operation.inputs if last_users[v] is operation and v not in kept],
        )
        for operation in operations
    ]
    return leaves, instructions, numbers


@functools.cache
def _operator(name: str) -> Any:
    packet, overload = name.split(".")
    return getattr(getattr(torch.ops.aten, packet), overload)


def run_tape(values: list[Any], instructions: list[Instruction], device: Any) -> None:
    """`values` has the frames' elements, and gains each result's."""

    def resolve(item: Any) -> Any:
        if isinstance(item, View):
            return item.of(values[item.value])
        return device if isinstance(item, torch.device) else item.to(device)

    for name, arguments, result, last_uses in instructions:
        positional, keywords = replace_leaves(
            arguments, (View, torch.Tensor, torch.device), resolve
        )
        if result is None:
            target = arguments[0][0]
            flat = (
                values[target.value] if target.value in last_uses else values[target.value].clone()
            )
            _operator(name)(target.of(flat), *positional[1:], **keywords)
        else:
            made = _operator(name)(*positional, **keywords)
            if made.stride() != result.stride:
                made = made.new_empty_strided(result.size, result.stride).copy_(made)
            flat = made.as_strided((made.numel(),), (1,))
        values.append(flat)
        for number in last_uses:
            values[number] = None


def run_for_real(value: Value) -> tuple[Any, int]:
    """The elements, and the number of images that went into them."""
    leaves, instructions, numbers = write_tape([value])
    values = [leaf.run() for leaf in leaves]
    run_tape(values, instructions, torch.device("cpu"))
    return values[numbers[value]], sum(bool(f.step) for leaf in leaves for f in leaf.frames)
