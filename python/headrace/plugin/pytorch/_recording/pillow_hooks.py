"""The functions of Pillow that read pixels, or start from a new image."""

from __future__ import annotations

import functools
import sys
from typing import Any

from PIL import Image

from . import steps
from .hooks import hook
from .images import RecordedImage, recorded_image
from .steps import Call, Kind
from .watching import NotRecordable, note_file, require

_MODES = ("L", "RGB")


@hook("PIL.Image", "open")
@hook("torchvision.io.image", "read_file")
def _note_file(original: Any, source: Any, *rest: Any, **keywords: Any) -> None:
    note_file(source)
    raise NotRecordable


@hook("PIL.ImageOps", "equalize", given=RecordedImage)
def _equalize(original: Any, image: RecordedImage) -> Any:
    return image.after(steps.keeping_shape(Kind.EQUALIZE, image.step(*_MODES)), original)


@hook("PIL.ImageOps", "autocontrast", given=RecordedImage)
def _autocontrast(original: Any, image: RecordedImage, cutoff: Any = 0) -> Any:
    count, percents = image.width * image.height, cutoff if type(cutoff) is tuple else (cutoff,) * 2
    ignored = [int(count * percent // 100) for percent in percents]
    require(len(ignored) == 2 and all(0 <= pixels < count for pixels in ignored))
    step = steps.keeping_shape(Kind.AUTOCONTRAST, image.step(*_MODES), ignored, way=any(ignored))
    return image.after(step, functools.partial(original, cutoff=cutoff))


def _begin_enhancing(adjustment: int, original: Any, enhancer: Any, image: RecordedImage) -> None:
    """The enhancer will blend the image with a degenerate one, which `_blend` recognises."""
    step = image.step("RGB") if adjustment == steps.SATURATION else image.step(*_MODES)
    kind = type(enhancer)

    def degenerate_of(real: Any) -> Any:
        original(twin := object.__new__(kind), real)
        return twin.degenerate

    require("transparency" not in image.info)
    info = image.info.copy() if adjustment == steps.SATURATION else {}
    degenerate = recorded_image(
        None, Call(degenerate_of, image._call), image.mode, image.size, info
    )
    degenerate._degenerate_of = (step, adjustment)
    enhancer.image, enhancer.degenerate = image, degenerate


for _name, _adjustment in (
    ("Brightness", steps.BRIGHTNESS),
    ("Contrast", steps.CONTRAST),
    ("Color", steps.SATURATION),
):
    hook("PIL.ImageEnhance", f"{_name}.__init__", given=RecordedImage, at=1)(
        functools.partial(_begin_enhancing, _adjustment)
    )


@hook("PIL.Image", "blend", given=RecordedImage)
def _blend(original: Any, first: RecordedImage, second: RecordedImage, alpha: Any) -> Any:
    alpha, step = float(alpha), second.step(*_MODES)
    if first._degenerate_of and first._degenerate_of[0] is step:
        step = steps.adjust(step, first._degenerate_of[1], steps.PILLOW_FORMULAS, alpha)
    else:
        step = steps.combine(Kind.BLEND, first.step(*_MODES), step, alpha)
    call = Call(lambda b, a: original(a, b, alpha), second._call, first._call)
    return recorded_image(step, call, first.mode, first.size, first.info.copy())


@hook("PIL.Image", "merge")
def _merge(original: Any, mode: str, bands: Any) -> Any:
    """The bands must be channels of one image, as after `split`."""
    require(mode == "RGB" and type(bands) in (list, tuple))
    require(all(isinstance(band, RecordedImage) for band in bands))
    red, green, blue = parts = [band.step("L") for band in bands]
    require(
        all(part.way == "channels" for part in parts) and red.inputs == green.inputs == blue.inputs
    )
    step = steps.choose_channels(red.inputs[0], [int(part.numbers[0]) for part in parts])
    call = Call(lambda *real: original(mode, real), *(band._call for band in bands))
    return recorded_image(step, call, mode, bands[0].size, bands[0].info.copy())


def _holders(image: Image.Image) -> int:
    return sys.getrefcount(image.im)


@hook("PIL.Image", "Image.paste", given=RecordedImage, at=1)
def _paste(original: Any, canvas: Any, image: RecordedImage, box: Any = None) -> None:
    """On a canvas of one colour, this pads the image, and the canvas becomes a recorded image."""
    left, top, *corner = box or (0, 0)
    require(type(canvas) is Image.Image and isinstance(box, tuple | None))
    require(
        type(left) is type(top) is int and corner in ([], [left + image.width, top + image.height])
    )
    # A drawing context would go on drawing on the old pixels.
    require(_holders(canvas) == _holders(Image.new("L", (1, 1))) and canvas.mode in _MODES)
    ((_, colour),) = canvas.getcolors(1)
    mode, size, fill = canvas.mode, canvas.size, colour if canvas.mode == "RGB" else (colour,)
    step = steps.crop(image.step(mode), -top, -left, canvas.height, canvas.width, fill)

    def paste(real: Any) -> Any:
        original(result := Image.new(mode, size, colour), real, box)
        return result

    call = Call(paste, image._call)
    canvas.im = None
    canvas.__class__, canvas._step, canvas._call = RecordedImage, step, call
