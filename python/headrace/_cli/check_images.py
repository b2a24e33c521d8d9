"""What `headrace check` does for images."""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .. import _core, types
from .._graph import calling
from . import data_sets
from .common import Medium, listed, spread


def _inspect(options: argparse.Namespace) -> tuple[Any, Any, Any]:
    images, labels = data_sets.read(*data_sets.identify(options), options, name="reader")
    facts, damage = calling.call("_inspect_image", images, max_pixels=options.max_pixels)
    return facts, damage, labels


def _summarize(facts: Counter[tuple[int, ...]]) -> dict[str, Any]:
    codecs = [description.partition(":")[0] for description in _core.codecs()]
    formats: Counter[str] = Counter()
    pixels: Counter[str] = Counter()
    heights: Counter[int] = Counter()
    widths: Counter[int] = Counter()
    turned = 0
    for (codec, height, width, channels, dtype, orientation), count in facts.items():
        formats[codecs[codec]] += count
        pixels[f"{channels} x {types.DALIDataType(dtype).name.lower()}"] += count
        heights[height] += count
        widths[width] += count
        turned += count * (orientation != 1)
    return {
        "decoded": facts.total(),
        "formats": dict(formats.most_common()),
        "pixels": dict(pixels.most_common()),
        "height": spread(heights),
        "width": spread(widths),
        "turned_by_exif": turned,
    }


def picture_lines(report: dict[str, Any]) -> Iterator[str]:
    """Those that images and videos share."""
    yield f"Formats:  {listed(report['formats'])}"
    yield f"Pixels:   {listed(report['pixels'])}"
    yield f"Height:   {listed(report['height'])}"
    yield f"Width:    {listed(report['width'])}"


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield from picture_lines(report)
    yield f"Turned:   {report['turned_by_exif']:,} by their EXIF orientation"


IMAGES = Medium("image", 128, _inspect, _summarize, _lines)
