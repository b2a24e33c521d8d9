"""One image as part of a tensor.

Whatever PyTorch does to each element by itself is done to a table of the 256 levels instead. So the
values are PyTorch's own, in any type, and the library only has to look them up.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from . import steps
from .steps import Call, Step
from .watching import NotRecordable, require

# A function on a real tensor of the shape (channels, height, width). It must not change its input.
Function = Callable[[Any], Any]
_MOST_SUCCESSORS = 64


def as_bytes(tensor: Any) -> bytes:
    return bytes(tensor.contiguous().flatten().view(torch.uint8).numpy().tobytes())


class Table:
    def __init__(self, values: Any) -> None:
        self.values, self.dtype = values, values.dtype  # (channels, 1, 256)
        self._successors: dict[Any, Table] = {}

    def then(self, key: Any, function: Function) -> Table:
        """Functions with equal keys must be the same."""
        if (table := self._successors.get(key)) is None:
            values = function(self.values)
            require(type(values) is torch.Tensor and values.shape[1:] == (1, 256))
            require(not values.requires_grad and not values.is_complex() and values.is_cpu)
            if len(self._successors) == _MOST_SUCCESSORS:  # an argument is random
                self._successors.clear()
            table = self._successors[key] = Table(values)
        return table

    @functools.cached_property
    def data(self) -> bytes:
        """Empty if each level stays the byte that it is."""
        data = as_bytes(self.values)
        return b"" if data == bytes(range(256)) * len(self.values) else data

    @functools.cached_property
    def level(self) -> float:
        """The largest difference between the values of neighbouring levels."""
        return float(self.values.double().diff().abs().max())

    @functools.cached_property
    def is_gentle(self) -> bool:
        """Whether an error of 1 level in an image is no more than that in its values."""
        values = self.values.double()
        if not self.dtype.is_floating_point:
            return steps.is_gentle(values.flatten(1).numpy())
        rounding = torch.finfo(self.dtype).eps * values.abs().amax(-1)
        evenly = (values.amax(-1) - values.amin(-1)) / 254
        return bool((values.diff().abs().amax(-1) <= evenly + 2 * rounding).all())

    @functools.cached_property
    def is_linear(self) -> bool:
        if self.dtype not in (torch.float32, torch.float64):
            return False
        return bool(self.values.double().diff(n=2).abs().max() <= 1e-3 * self.level)

    def levels_for(self, fill: Sequence[float]) -> list[int]:
        """The level that has the value `fill` in each channel."""
        wanted = torch.tensor(fill, device="cpu").to(self.dtype).reshape(-1, 1, 1)
        is_found, levels = (self.values == wanted).max(-1)
        require(is_found.all())
        return list(levels.flatten().tolist())


@functools.cache
def identity(channels: int) -> Table:
    return Table(torch.arange(256, dtype=torch.uint8, device="cpu").repeat(channels, 1, 1))


class Patch(NamedTuple):
    """Real values that are written over a part of a frame."""

    top: int
    left: int
    height: int
    width: int
    values: Any  # contiguous, with 3 dimensions, of which any may be 1 to be repeated


class Frame(NamedTuple):
    step: Step | None  # None if a patch covers it all
    table: Table
    call: Call  # gives the real (channels, height, width)
    shape: tuple[int, int, int]  # of that
    patches: tuple[Patch, ...] = ()

    def mapped(self, key: Any, function: Function) -> Frame:
        """`function` works on each element by itself, and may treat each channel differently."""
        table, channels = self.table.then(key, function), self.shape[0]
        require(len(table.values) == channels)
        require(self.step is None or self.step.is_exact or table.is_gentle)
        patches = self.patches and tuple(
            patch._replace(values=function(patch.values.expand(channels, -1, -1)).contiguous())
            for patch in self.patches
        )
        return Frame(self.step, table, Call(function, self.call), self.shape, patches)

    def moved(self, move: Callable[[Step], Step], function: Function) -> Frame:
        """`move` gives the same result whether it comes before the table or after it."""
        if self.step is None or self.patches:
            raise NotRecordable
        return frame_of(move(self.step), Call(function, self.call), self.table)

    def with_channels(self, channels: tuple[int, ...]) -> Frame:
        def choose(real: Any) -> Any:
            return real[list(channels)]

        require(len(channels) in (1, 3) and all(0 <= c < self.shape[0] for c in channels))
        moved = self.moved(lambda step: steps.choose_channels(step, channels), choose)
        return moved._replace(table=self.table.then(channels, choose))

    def as_step(self) -> Step:
        """The step that makes the bytes of a uint8 frame."""
        if self.step is None or self.patches or self.table.dtype != torch.uint8:
            raise NotRecordable
        return steps.look_up(self.step, self.table.data) if self.table.data else self.step

    def changed(self, change: Callable[[Step], Step], function: Function) -> Frame:
        """`change` takes the frame's bytes."""
        return frame_of(change(self.as_step()), Call(function, self.call))

    def averaged(self, average: Callable[[Step], Step], function: Function) -> Frame:
        """`average` takes means of neighbours, which a linear table does not disturb."""
        return (self.moved if self.table.is_linear else self.changed)(average, function)

    def patched(self, patch: Patch) -> Frame:
        def paste(real: Any) -> Any:
            result, bottom, right = real.clone(), patch.top + patch.height, patch.left + patch.width
            result[:, patch.top : bottom, patch.left : right] = patch.values
            return result

        if (patch.height, patch.width) == self.shape[1:]:
            return constant_frame(patch.values, self.shape)
        return self._replace(call=Call(paste, self.call), patches=(*self.patches, patch))


def frame_of(step: Step, call: Call, table: Table | None = None) -> Frame:
    height, width, channels = step.shape
    return Frame(step, table or identity(channels), call, (channels, height, width))


def constant_frame(values: Any, shape: tuple[int, int, int]) -> Frame:
    """Nothing may change `values` afterwards."""
    channels, height, width = shape
    require(
        channels in (1, 3) and 0 < height * width <= steps.MOST_SIDE and not values.is_complex()
    )
    table = identity(channels).then(values.dtype, lambda levels: levels.to(values.dtype))
    patch = Patch(0, 0, height, width, values)
    return Frame(None, table, Call(lambda: values.expand(shape)), shape, (patch,))
