"""Telling a data set of videos from one of images."""

import os
from collections.abc import Iterator

from .common import has_extension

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
