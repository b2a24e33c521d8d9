"""What `headrace check` does for videos."""

import argparse
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._graph import calling
from . import data_sets
from .check_images import picture_lines
from .common import Medium, listed, spread

_BATCH = 8  # each file is in memory whole


def _inspect(options: argparse.Namespace) -> tuple[Any, Any, Any]:
    videos, labels = data_sets.read(*data_sets.identify(options), options, name="reader")
    facts, codec, _ = calling.call("_inspect_video", videos, work="decode")
    return facts, codec, labels


def _summarize(facts: Counter[tuple[Any, ...]]) -> dict[str, Any]:
    """`facts` counts the rows of `_inspect_video`, each with the codec's name at its end."""
    rows = np.array([row[:-1] for row in facts.elements()]).reshape(facts.total(), 7)
    frames, heights, widths, seconds, keyframes, turned, bits = rows.T
    return {
        "decoded": facts.total(),
        "formats": dict(Counter(row[-1] for row in facts.elements()).most_common()),
        "pixels": dict(Counter(f"{depth:.0f} bits" for depth in bits).most_common()),
        "height": spread(Counter(map(int, heights))),
        "width": spread(Counter(map(int, widths))),
        "frames": spread(Counter(map(int, frames))),
        "seconds": spread(Counter(seconds.round(2).tolist())),
        "frames_a_keyframe": spread(Counter(map(round, frames / np.maximum(keyframes, 1)))),
        "turned": int(turned.sum()),
    }


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield from picture_lines(report)
    yield f"Frames:   {listed(report['frames'])}"
    yield f"Seconds:  {listed(report['seconds'])}"
    yield f"GOP:      {listed(report['frames_a_keyframe'])} frames a keyframe"
    yield f"Turned:   {report['turned']:,} by their display matrix"


VIDEOS = Medium("video", _BATCH, _inspect, _summarize, _lines, text_is_fact=True)
