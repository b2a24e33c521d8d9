"""Files in, augmented batches of tensors out, on the GPU or the CPU."""

from typing import Any as _Any

from . import (
    _core,
    auto_aug,
    backend,
    distributed,
    fn,
    math,
    ops,
    pipeline,
    tensors,
    tfrecord,
    types,
)
from .data_node import DataNode, newaxis
from .pipeline import Pipeline, pipeline_def

__version__ = _core.version()
__all__ = [
    "DataNode",
    "Pipeline",
    "auto_aug",
    "backend",
    "distributed",
    "fn",
    "math",
    "newaxis",
    "ops",
    "pipeline",
    "pipeline_def",
    "tensors",
    "tfrecord",
    "types",
]


def __getattr__(name: str) -> _Any:
    raise AttributeError(f"Headrace does not have {__name__}.{name}")
