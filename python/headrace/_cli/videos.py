"""Telling a data set of videos from one of images, and what `check` says of videos."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from .common import has_extension, spread

EXTENSIONS = "mp4;m4v;mov;3gp;mkv;webm;avi;ts;mts;m2ts;mpg;mpeg;flv"
PATTERNS = [f"*.{extension}" for extension in EXTENSIONS.split(";")]


def _names_under(root: str) -> Iterator[str]:
    """Class folders are often links, and a link may lead round in a circle."""
    seen = set()
    for folder, subfolders, files in os.walk(root, followlinks=True):
        if (place := os.path.realpath(folder)) in seen:
            subfolders.clear()
        seen.add(place)
        yield from (name for name in files if not name.startswith("."))


def are_videos(paths: list[str], image_extensions: str) -> bool:
    """Whether these files, or those in this local folder, include a video and no image."""
    names = _names_under(paths[0]) if os.path.isdir(paths[0]) else paths
    has_video = False
    for name in names:
        if has_extension(name, image_extensions):
            return False
        has_video |= has_extension(name, EXTENSIONS)
    return has_video


def summarize(facts: Counter[tuple[Any, ...]]) -> dict[str, Any]:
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
