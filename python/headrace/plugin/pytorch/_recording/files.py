"""What `Image.open` gives while a thread records: Pillow's own object, with another class."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable
from typing import Any

from PIL import PngImagePlugin

from .... import _core
from . import steps
from .images import RecordedImage
from .watching import note_real_pixels, thread

FORMATS = ("JPEG", "PNG", "WEBP", "BMP")
UNUSUAL_FILE = "an unusual file"
_MODES = ("RGB", "L", "P", "RGBA", "LA")


def screen(data: bytes) -> tuple[int, int, int, int, bool, bool] | None:
    """What the library says of a file, if it is safe to decode it later."""
    facts, watch = _core.screen_image(data), thread.watch
    return facts if facts and watch and (facts[-1] or watch.takes_unverified) else None


def _read_last_chunks(image: Any, data: bytes) -> None:
    """Pillow reads a PNG's last chunks only as it decodes it. It is shown them in front instead."""
    first = last = place = 8
    while (name := data[place + 4 : place + 8]) != b"IEND":
        if name == b"IDAT" and last == 8:
            first = place
        place += 12 + int.from_bytes(data[place : place + 4], "big")
        last = place if name == b"IDAT" else last
    whole: Any = image
    if last < place:
        reordered = data[:first] + data[last:place] + data[first : first + 8]
        whole = PngImagePlugin.PngImageFile(io.BytesIO(reordered))
        image.info |= whole.info
    image._text = whole.png.im_text


def _decode_with(factory: Callable[..., Any], data: bytes) -> Any:
    image = factory(io.BytesIO(data), "")
    image.load()
    return image


class _RecordedFile(RecordedImage):
    """Its file is read when Pillow would decode it, so a bad one raises its error at that line."""

    # The factory, the file's name, and the size and mode, which `draft` may change.
    _unread: tuple[Any, ...] | None = None
    fp: Any
    tile: Any

    def _read(self) -> bool:
        if self._unread is None:
            return True
        factory, name, *opened = vars(self).pop("_unread")
        try:
            if opened == [self.size, self.mode] and self._take_file(factory, name):
                return True
        except Exception:  # Pillow is about to meet the same
            pass
        note_real_pixels(UNUSUAL_FILE)
        self.__class__ = self.real_class
        return False

    def _take_file(self, factory: Callable[..., Any], name: str) -> bool:
        self.fp.seek(0)
        data, mode, (width, height) = self.fp.read(), self.mode, self.size
        facts = screen(data)
        if not facts or facts[:2] != (height, width):
            return False
        file = steps.File(name, data, functools.partial(_decode_with, factory, data))
        way = (self.format, mode)

        def decode(channels: int, keeps_indices: bool = False) -> steps.Step:
            return steps.decode(file, (height, width, channels), (*way, channels), keeps_indices)

        if mode in ("RGB", "L", "P"):
            self._step = decode(len(mode), mode == "P")
        if self.format == "PNG":
            _read_last_chunks(self, data)
        elif self.format == "WEBP":
            self.info |= {"timestamp": 0, "duration": 0}
        self._call, self._decode, self.tile = file.call, decode, []
        if self.format != "MPO":  # whose other pictures may still be asked for
            if vars(self).get("_exclusive_fp"):
                self.fp.close()
            self.fp = None
        assert thread.watch
        thread.watch.has_recorded = True
        return True

    def become_real(self, call: str = "") -> None:
        if self._unread is None:
            super().become_real(call)
        else:
            note_real_pixels(call)
            del self._unread
            self.__class__ = self.real_class

    def seek(self, frame: int) -> None:
        if frame != self.tell():
            self.become_real("seek")
            self.seek(frame)


@functools.cache
def _recorded_class(real: type) -> type:
    members = {"real_class": real, "__module__": real.__module__}
    return type(real.__name__, (_RecordedFile, real), members)


def open_image(factory: Callable[..., Any], stream: Any, filename: Any = None) -> Any:
    """Stands in for a format's factory in Pillow's registry."""
    image = factory(stream, filename)
    if (watch := thread.watch) and watch.records:
        is_still = image.format == "MPO" or not getattr(image, "is_animated", False)
        if is_still and image.mode in _MODES:
            image.__class__ = _recorded_class(image.__class__)
            image._unread = (factory, watch.last_file, image.size, image.mode)
        else:
            note_real_pixels(UNUSUAL_FILE)
    return image
