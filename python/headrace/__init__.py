"""Files in, augmented batches of tensors out, on the GPU or the CPU."""

from . import _core, fn, tensors, types
from .data_node import DataNode
from .pipeline import Pipeline, pipeline_def

__version__ = _core.version()
__all__ = ["DataNode", "Pipeline", "fn", "pipeline_def", "tensors", "types"]
