"""Files in, augmented batches of tensors out, on the GPU or the CPU."""

from typing import Any as _Any

from . import (
    _core,
    audio,
    auto_aug,
    backend,
    backend_impl,
    distributed,
    external_source,
    fn,
    math,
    ops,
    pipeline,
    plugin_manager,
    tensors,
    tfrecord,
    types,
)
from . import sysconfig as sysconfig  # not in __all__, or `import *` would hide Python's own
from .data_node import DataNode, newaxis
from .pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def

__version__ = _core.version()
__all__ = [
    "DataNode",
    "OperatorConcurrency",
    "Pipeline",
    "StreamPolicy",
    "audio",
    "auto_aug",
    "backend",
    "backend_impl",
    "distributed",
    "external_source",
    "fn",
    "math",
    "newaxis",
    "ops",
    "pipeline",
    "pipeline_def",
    "plugin_manager",
    "tensors",
    "tfrecord",
    "types",
]


def __getattr__(name: str) -> _Any:
    raise AttributeError(f"Headrace does not have {__name__}.{name}")
