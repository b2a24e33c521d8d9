"""The two notes that are made of each change to an image. Neither changes once it is made.

A step is what the library will do; include/headrace/replay.h describes each kind. A call is what
the data set asked for, which is made after all if real pixels are needed.

A function here raises NotRecordable for what the library cannot do, or could do only with an error
of more than 1 level.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .watching import require

MOST_PIXELS, MOST_SIDE = 1 << 28, 1 << 24
_LONGEST_CHAIN = 200

Kind = enum.IntEnum(
    "Kind",
    "DECODE PIXELS WINDOW ORIENT PICK RESIZE AFFINE PERSPECTIVE TABLE ADJUST EQUALIZE AUTOCONTRAST "
    "BOX_BLUR FILTER CONVOLVE BLEND UNSHARP STORE PATCH",
    start=0,
)
BRIGHTNESS, CONTRAST, SATURATION, HUE, GRAY = range(5)
PILLOW_FORMULAS, V1_FORMULAS, V2_FORMULAS = range(1, 4)
PILLOW_ARITHMETIC, TORCH_ARITHMETIC, FLOAT_ARITHMETIC = range(3)

Shape = tuple[int, int, int]  # the height, width and channels


class Call:
    __slots__ = ("depth", "function", "inputs")

    def __init__(self, function: Callable[..., Any], *inputs: Call) -> None:
        """`function` must leave its inputs as they are."""
        self.function, self.inputs = function, inputs
        self.depth: int = inputs[0].depth + 1 if inputs else 0
        require(self.depth < _LONGEST_CHAIN)

    def run(self, results: dict[Call, Any] | None = None) -> Any:
        """The result may be shared with other runs."""
        results = {} if results is None else results
        if self not in results:
            results[self] = self.function(*[call.run(results) for call in self.inputs])
        return results[self]


class File:
    def __init__(self, name: str, data: bytes, decode: Callable[[], Any]) -> None:
        self.name, self.data = name, data
        self.is_replayed = False
        decoded: list[Any] = []

        def decode_once() -> Any:
            decoded[:] = decoded or [decode()]
            return decoded[0]

        self.call = Call(decode_once)


class Step:
    __slots__ = ("data", "file", "first", "inputs", "is_exact", "kind", "numbers", "shape", "way")

    def __init__(
        self,
        kind: Kind,
        inputs: tuple[Step, ...],
        shape: Shape,
        numbers: Sequence[float] = (),
        data: bytes = b"",
        way: Any = None,
    ) -> None:
        """Steps of one kind that differ in `way` are each checked against a real run."""
        self.kind, self.inputs, self.shape = kind, inputs, shape
        self.numbers, self.data, self.way = numbers, data, way
        # The first step of the chain, unless this is it. A step that referred to itself would keep
        # its file until the garbage collector came.
        self.first: Step | None = (inputs[0].first or inputs[0]) if inputs else None
        self.file: File | None = inputs[0].file if inputs else None
        self.is_exact: bool = inputs[0].is_exact if inputs else True  # or else within 1 level


def _shape(height: int, width: int, channels: int) -> Shape:
    require(0 < height <= MOST_SIDE and 0 < width <= MOST_SIDE and height * width <= MOST_PIXELS)
    return height, width, channels


def decode(file: File, shape: Shape, way: Any, keeps_indices: bool = False) -> Step:
    step = Step(Kind.DECODE, (), _shape(*shape), (keeps_indices,), file.data, way)
    step.file = file
    return step


def pick(step: Step, rows: Any, columns: Any, fill: Sequence[int] = (0,), way: Any = None) -> Step:
    indices = np.concatenate([rows, columns]).astype(np.int32)
    shape = _shape(len(rows), len(columns), step.shape[2])
    return Step(Kind.PICK, (step,), shape, (*fill, 0, 0)[:3], indices.tobytes(), way)


def _indices(start: int, count: int, extent: int) -> Any:
    indices = np.arange(start, start + count)
    return np.where((indices < 0) | (indices >= extent), -1, indices)


def crop(step: Step, top: int, left: int, height: int, width: int, fill: Any = (0,)) -> Step:
    """What lies outside the image is `fill`."""
    old_height, old_width, channels = step.shape
    shape = _shape(height, width, channels)
    if 0 <= top <= old_height - height and 0 <= left <= old_width - width:
        return step if shape == step.shape else Step(Kind.WINDOW, (step,), shape, (top, left))
    return pick(step, _indices(top, height, old_height), _indices(left, width, old_width), fill)


def pad(step: Step, left: int, right: int, top: int, bottom: int, mode: Any) -> Step:
    """`mode` is one of NumPy's."""
    height, width, _ = step.shape
    rows = np.pad(np.arange(height), (top, bottom), mode)
    return pick(step, rows, np.pad(np.arange(width), (left, right), mode), way=mode)


def flip(step: Step, rows: bool, columns: bool) -> Step:
    return Step(Kind.WINDOW, (step,), step.shape, (0, 0, rows, columns), way="flip")


def orient(step: Step, orientation: int) -> Step:
    """Undoes an EXIF orientation."""
    height, width, channels = step.shape
    if orientation == 1:
        return step
    shape = (width, height, channels) if orientation >= 5 else step.shape
    return Step(Kind.ORIENT, (step,), shape, (orientation,), way=orientation)


def resize(
    step: Step, height: int, width: int, filter: int, arithmetic: int, box: Any = None
) -> Step:
    old_height, old_width, channels = step.shape
    left, top, right, bottom = box = box or (0, 0, old_width, old_height)
    require(0 <= left <= right - 1 <= old_width - 1 and 0 <= top <= bottom - 1 <= old_height - 1)
    require(step.is_exact)
    shape, way = _shape(height, width, channels), (filter, arithmetic)
    result = Step(Kind.RESIZE, (step,), shape, (*way, *box), way=way)
    result.is_exact = arithmetic != FLOAT_ARITHMETIC
    return result


def warp(
    step: Step, height: int, width: int, filter: int, fill: Any, matrix: Sequence[float]
) -> Step:
    """Six coefficients are an affine transform, and eight a perspective."""
    require(all(abs(value) <= 1 << 20 for value in matrix) and (step.is_exact or not filter))
    kind = Kind.AFFINE if len(matrix) == 6 else Kind.PERSPECTIVE
    numbers = (filter, *(*fill, 0, 0)[:3], *matrix)
    return Step(kind, (step,), _shape(height, width, step.shape[2]), numbers, way=filter)


def choose_channels(step: Step, channels: Sequence[int]) -> Step:
    return Step(Kind.TABLE, (step,), (*step.shape[:2], len(channels)), channels, way="channels")


def is_gentle(tables: Any) -> bool:
    """Whether a table of integers keeps an error of 1 level, and does not make a mask's labels."""
    return bool(abs(np.diff(tables.astype(float))).max() <= 1 and np.ptp(tables, 1).min() >= 64)


def look_up(step: Step, levels: bytes) -> Step:
    """`levels` has 256 for each channel."""
    require(len(levels) == 256 * step.shape[2])
    require(step.is_exact or is_gentle(np.frombuffer(levels, np.uint8).reshape(-1, 256)))
    return Step(Kind.TABLE, (step,), step.shape, (0, 1, 2), levels)


def adjust(
    step: Step, adjustment: int, formulas: int, amount: float = 0, channels: int = 0
) -> Step:
    require(step.is_exact and abs(amount) <= 1e6)
    shape, way = (*step.shape[:2], channels or step.shape[2]), (adjustment, formulas)
    return Step(Kind.ADJUST, (step,), shape, (*way, amount), way=way)


def keeping_shape(
    kind: Kind, step: Step, numbers: Sequence[float] = (), data: bytes = b"", way: Any = None
) -> Step:
    """A step that would widen an earlier error."""
    require(step.is_exact)
    return Step(kind, (step,), step.shape, numbers, data, way)


def combine(kind: Kind, first: Step, second: Step, *numbers: float) -> Step:
    require(first.is_exact and second.is_exact and first.shape == second.shape)
    require((first.first or first) is (second.first or second) and max(map(abs, numbers)) <= 1e6)
    return Step(kind, (first, second), first.shape, numbers)


def gaussian_blur(step: Step, sizes: Sequence[int], sigmas: Sequence[float]) -> Step:
    """torchvision's, with the width first. Its sums may round the other way."""
    weights: list[float] = []
    for size, sigma, extent in zip(sizes[::-1], sigmas[::-1], step.shape[:2], strict=True):
        require(size % 2 == 1 and 0 < size < min(2 * extent, 256) and sigma > 0)
        bell = [math.exp(-0.5 * ((k - size // 2) / sigma) ** 2) for k in range(size)]
        total = sum(bell)
        weights += [value / total for value in bell]
    result = keeping_shape(
        Kind.CONVOLVE, step, sizes[::-1], np.array(weights, np.float32).tobytes()
    )
    result.is_exact = False
    return result
