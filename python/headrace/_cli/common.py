"""What the commands do alike for images, videos and sounds."""

import os
from collections import Counter
from typing import Any

import numpy as np


def has_extension(name: str, extensions: str) -> bool:
    """`extensions` is like "jpg;png"."""
    return os.path.splitext(name)[1].lower()[1:] in extensions.split(";")


def spread(counts: Counter[Any]) -> dict[str, Any]:
    values = sorted(counts)
    middle = np.searchsorted(np.cumsum([counts[value] for value in values]), counts.total() / 2)
    return {"least": values[0], "median": values[middle], "most": values[-1]} if values else {}
