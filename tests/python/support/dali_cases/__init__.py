"""Graphs that run unchanged on DALI and on Headrace."""

from . import (
    arithmetic,
    audio,
    auto_aug,
    boxes,
    clips,
    core,
    edges,
    images,
    random,
    sensors,
    tensors,
    volumes,
)
from .kit import CASES, results, run, save

__all__ = [
    "CASES",
    "arithmetic",
    "audio",
    "auto_aug",
    "boxes",
    "clips",
    "core",
    "edges",
    "images",
    "random",
    "results",
    "run",
    "save",
    "sensors",
    "tensors",
    "volumes",
]
