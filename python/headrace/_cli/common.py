"""What the commands do alike for images, videos and sounds."""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

MOST_LISTED = 10


class Medium(NamedTuple):
    """What `check` needs to know of images, videos or sounds."""

    name: str
    batch_size: int
    # Reads with a reader named "reader". Gives nodes for each sample's facts, for a text, and for
    # its labels or None. The text says what damage the sample has, unless it is one more fact.
    inspect: Callable[[argparse.Namespace], tuple[Any, Any, Any]]
    summarize: Callable[[Counter[tuple[Any, ...]]], dict[str, Any]]  # from how often each row came
    lines: Callable[[dict[str, Any]], Iterator[str]]  # of a report, for people
    text_is_fact: bool = False


def has_extension(name: str, extensions: str) -> bool:
    """`extensions` is like "jpg;png"."""
    return os.path.splitext(name)[1].lower()[1:] in extensions.split(";")


def spread(counts: Counter[Any]) -> dict[str, Any]:
    values = sorted(counts)
    middle = np.searchsorted(np.cumsum([counts[value] for value in values]), counts.total() / 2)
    return {"least": values[0], "median": values[middle], "most": values[-1]} if values else {}


def listed(counts: Mapping[str, int]) -> str:
    more = f", and {len(counts) - MOST_LISTED:,} more" if len(counts) > MOST_LISTED else ""
    return ", ".join(f"{name} {n:,}" for name, n in list(counts.items())[:MOST_LISTED]) + more
