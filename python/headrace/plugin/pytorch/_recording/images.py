"""A Pillow image that notes what is done to it.

Every method of Pillow's reaches the pixels through the attribute `im`. Here that attribute makes
the noted calls and turns the object into an ordinary image, so any method that is not recorded
simply works.
"""

from __future__ import annotations

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from . import filters, steps
from .disguise import Disguised
from .steps import Call, Step
from .watching import NotRecordable, note_real_pixels, require

_NEAREST, _BICUBIC = Image.Resampling.NEAREST, Image.Resampling.BICUBIC
# The EXIF orientation that each of Pillow's transpositions undoes.
_ORIENTATIONS = {2: 8, 4: 6, 5: 5, 6: 7}
_FLIPS = {0: (False, True), 1: (True, False), 3: (True, True)}
# What the data set may have changed or may still use, and a real run knows nothing of.
_OWN_ATTRIBUTES = {"info", "filename", "fp", "_fp", "_exif", "_exclusive_fp"}
_BLANK = vars(Image.Image()) | {"_step": None, "_call": None}


def recorded_image(step: Step | None, call: Call, mode: str, size: Any, info: Any) -> RecordedImage:
    image = object.__new__(RecordedImage)
    image.__dict__ = own = _BLANK.copy()
    own["_mode"], own["_size"], own["info"], own["_step"], own["_call"] = (
        mode,
        size,
        info,
        step,
        call,
    )
    return image


def _recording(method: Callable[..., Any]) -> Callable[..., Any]:
    """If the method fails for any reason, Pillow's own does the work or raises its own error."""

    @functools.wraps(method)
    def record(image: RecordedImage, *arguments: Any, **keywords: Any) -> Any:
        if image._read():
            try:
                return method(image, *arguments, **keywords)
            except Exception:
                RecordedImage.become_real(image, method.__name__)
        return getattr(image, method.__name__)(*arguments, **keywords)

    return record


def _on_real_pixels(name: str) -> Callable[..., Any]:
    def call(image: RecordedImage, *arguments: Any) -> Any:
        for operand in (image, *arguments):
            RecordedImage.become_real(operand, name)
        return getattr(image, name)(*arguments)

    return call


@functools.lru_cache(64, typed=True)
def levels_of(mode: str, colour: Any) -> tuple[int, ...]:
    require(mode != "P" or colour is None or isinstance(colour, int))  # it would join the palette
    return tuple(Image.new(mode, (1, 1), 0 if colour is None else colour).tobytes())


@functools.lru_cache(1024)
def _nearest_indices(extent: int, method: str, *arguments: Any) -> Any:
    """Which pixels Pillow takes along an axis, found by letting it work on their indices."""
    indices = Image.fromarray(np.arange(1, extent + 1, dtype=np.int32)[None])
    return np.asarray(getattr(indices, method)(*arguments))[0] - 1


def _fits_fixed_point(matrix: Any, width: int, height: int) -> bool:
    corners = [(x, y) for x in (0, width) for y in (0, height)]
    rows = (matrix[:3], matrix[3:])
    return all(abs(a * x + b * y + c) < 32000 for a, b, c in rows for x, y in corners)


class _Pixels:
    """What `load` returns. Most callers never use it."""

    def __init__(self, image: RecordedImage) -> None:
        self._image = image

    def __getitem__(self, place: Any) -> Any:
        return self._real()[place]

    def __setitem__(self, place: Any, value: Any) -> None:
        self._real()[place] = value

    def _real(self) -> Any:
        RecordedImage.become_real(self._image, "load")
        return self._image.load()


class _Shrinking:
    """Stands for an image in `thumbnail`, which would take the resized one's pixels."""

    def __init__(self, image: RecordedImage) -> None:
        self._image = image
        self.result: Any = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._image, name)

    def resize(self, *arguments: Any, **keywords: Any) -> Any:
        self.result = self._image.resize(*arguments, **keywords)
        return types.SimpleNamespace(im=self._image)


class RecordedImage(Image.Image, metaclass=Disguised):
    _step: Step | None = None  # None for a mode that the library lacks
    _call: Call
    # For a file's own pixels: gives the step that decodes them to so many channels.
    _decode: Callable[[int], Step] | None = None
    # For the image that ImageEnhance blends another with: that one's step, and the adjustment.
    _degenerate_of: tuple[Step, int] | None = None
    real_class: type = Image.Image

    def _read(self) -> bool:
        """Whether the image is still a recorded one, once its file has been read."""
        return True

    def become_real(self, call: str = "") -> None:
        """It may be given anything."""
        if not isinstance(self, RecordedImage) or not self._read():
            return
        note_real_pixels(call)
        real, is_shared = self._call.run(), not self._call.inputs
        own = vars(self)
        own |= {name: value for name, value in vars(real).items() if name not in _OWN_ATTRIBUTES}
        self.__class__ = self.real_class
        for name in ("_step", "_call", "_decode", "_degenerate_of"):
            own.pop(name, None)
        if is_shared:
            self.im, self.palette = real.im.copy(), real.palette and real.palette.copy()

    @property
    def im(self) -> Any:
        self.become_real()
        self.load()
        return self.im

    @im.setter
    def im(self, pixels: Any) -> None:
        self.become_real()
        self.im = pixels

    __eq__ = _on_real_pixels("__eq__")
    __reduce_ex__ = _on_real_pixels("__reduce_ex__")
    __hash__ = None  # type: ignore[assignment]

    def step(self, *modes: str) -> Step:
        """The step that makes this image, which must have one of the modes if any are given."""
        if not self._read() or self._step is None or (modes and self.mode not in modes):
            raise NotRecordable
        return self._step

    def after(self, step: Step, call: Callable[[Any], Any], mode: str = "") -> RecordedImage:
        size = (step.shape[1], step.shape[0])
        image = recorded_image(
            step, Call(call, self._call), mode or self.mode, size, self.info.copy()
        )
        if self.palette and not mode:
            image.palette = self.palette.copy()
        return image

    def _after_method(self, step: Step, name: str, *arguments: Any) -> RecordedImage:
        return self.after(step, operator.methodcaller(name, *arguments))

    @_recording
    def load(self) -> Any:
        return _Pixels(self)

    @_recording
    def copy(self) -> Any:
        call = Call(Image.Image.copy, self._call)
        image = recorded_image(self._step, call, self.mode, self.size, self.info.copy())
        image.palette, image._decode = self.palette and self.palette.copy(), self._decode
        return image

    __copy__ = copy

    @_recording
    def convert(self, mode: Any = None, matrix: Any = None, *rest: Any, **keywords: Any) -> Any:
        require(matrix is None)
        if mode == self.mode or (mode is None and self.mode != "P"):
            return self.copy()
        require(mode in ("L", "RGB") and "transparency" not in self.info)
        if self.mode == "RGB":
            step = self.step()
        elif self._decode:
            step = self._decode(1 if (self.mode, mode) == ("LA", "L") else 3)
        else:
            step = steps.choose_channels(self.step("L"), (0, 0, 0))
        if mode == "L" and step.shape[2] == 3:
            step = steps.adjust(step, steps.GRAY, steps.PILLOW_FORMULAS, channels=1)
        return self.after(step, operator.methodcaller("convert", mode), mode)

    @_recording
    def getchannel(self, channel: Any) -> Any:
        index = "RGB".index(channel) if channel in ("R", "G", "B") else (0, 1, 2).index(channel)
        step = steps.choose_channels(self.step("RGB"), (index,))
        require("transparency" not in self.info)
        return self.after(step, operator.methodcaller("getchannel", channel), "L")

    @_recording
    def split(self) -> Any:
        require(self.step("RGB") and "transparency" not in self.info)
        return tuple(map(self.getchannel, range(3)))

    def thumbnail(self, *arguments: Any, **keywords: Any) -> None:
        """Pillow's own code chooses the size, and this image becomes the resized one."""
        Image.Image.thumbnail(shrinking := _Shrinking(self), *arguments, **keywords)  # type: ignore[arg-type]
        if isinstance(smaller := shrinking.result, RecordedImage):
            self._step, self._call, self._decode = smaller._step, smaller._call, None
        elif smaller:
            self.im, self.readonly = smaller.im, 0
        self._size = (smaller or self).size

    @_recording
    def crop(self, box: Any = None) -> Any:
        if box is None:
            return self.copy()
        left, top, right, bottom = box = tuple(map(int, map(round, box)))
        require((right - left) * (bottom - top) <= (Image.MAX_IMAGE_PIXELS or steps.MOST_PIXELS))
        step = steps.crop(self.step(), top, left, bottom - top, right - left)
        return self._after_method(step, "crop", box)

    @_recording
    def transpose(self, method: Any) -> Any:
        if method in _FLIPS:
            step = steps.flip(self.step(), *_FLIPS[method])
        else:
            step = steps.orient(self.step(), _ORIENTATIONS[method])
        return self._after_method(step, "transpose", method)

    @_recording
    def resize(
        self, size: Any, resample: Any = None, box: Any = None, reducing_gap: Any = None
    ) -> Any:
        width, height = size = tuple(map(operator.index, size))
        resample = Image.Resampling(_BICUBIC if resample is None else resample)
        whole = (0, 0, *self.size)
        box = whole if box is None else tuple(np.array(box, np.float32).tolist())
        if reducing_gap is not None:  # it must be too wide to take effect
            shrinking = max((box[2] - box[0]) / width, (box[3] - box[1]) / height)
            require(reducing_gap >= 1 and shrinking / reducing_gap < 1.999)
        if size == self.size and box == whole:
            return self.copy()
        if resample == _NEAREST or self.mode == "P":
            rows, columns = (
                _nearest_indices(
                    whole[2 + k], "resize", (size[k], 1), 0, (box[k], 0, box[2 + k], 1)
                )
                for k in (1, 0)
            )
            step = steps.pick(self.step(), rows, columns, way="resize")
        else:
            require(self.height <= 100 * self.width)  # Pillow takes such an image's columns first
            step = steps.resize(self.step(), height, width, resample, steps.PILLOW_ARITHMETIC, box)
        return self._after_method(step, "resize", size, resample, box)

    @_recording
    def transform(
        self,
        size: Any,
        method: Any,
        data: Any = None,
        resample: Any = _NEAREST,
        fill: Any = 1,
        fillcolor: Any = None,
    ) -> Any:
        width, height = size = tuple(map(operator.index, size))
        require(resample in (0, 2, 3))
        data = matrix = tuple(map(float, data))
        if method == Image.Transform.EXTENT:
            left, top, right, bottom = data
            matrix = ((right - left) / width, 0, left, 0, (bottom - top) / height, top)
        else:
            count = {Image.Transform.AFFINE: 6, Image.Transform.PERSPECTIVE: 8}[method]
            require(len(matrix := data[:count]) == count)
        filter, levels = 0 if self.mode == "P" else int(resample), levels_of(self.mode, fillcolor)
        if not filter and len(matrix) == 6 and matrix[1] == matrix[3] == 0:
            rows, columns = (
                _nearest_indices(extent, "transform", (count, 1), 0, (scale, 0, start, 0, 1, 0))
                for extent, count, scale, start in (
                    (self.height, height, *matrix[4:]),
                    (self.width, width, *matrix[:3:2]),
                )
            )
            step = steps.pick(self.step(), rows, columns, levels, "transform")
        else:
            require(filter or len(matrix) == 8 or _fits_fixed_point(matrix, width, height))
            step = steps.warp(self.step(), height, width, filter, levels, matrix)
        return self._after_method(step, "transform", size, method, data, resample, fill, fillcolor)

    def point(self, lut: Any, mode: Any = None) -> Any:
        if callable(lut) and self.mode in ("L", "RGB"):  # it may draw random numbers, so only once
            lut = [lut(level) for level in range(256)] * len(self.mode)
        try:
            require(mode is None or mode == self.mode)
            levels = _as_bytes(lut)
            step = steps.look_up(self.step("L", "RGB"), levels)
            return self._after_method(step, "point", levels)
        except Exception:
            RecordedImage.become_real(self, "point")
        return self.point(lut, mode)

    @_recording
    def filter(self, filter: Any) -> Any:
        step, same_filter = filters.step_for(self.step("L", "RGB"), filter)
        return self._after_method(step, "filter", same_filter)


def _as_bytes(levels: Any) -> bytes:
    """As Pillow reads a table."""
    try:
        return bytes(list(levels))
    except (TypeError, ValueError):
        return bytes(min(max(round(level), 0), 255) for level in levels)
