"""Dynamic mode: operators that are called on data, with no pipeline to define."""

import importlib as _importlib
from typing import Any as _Any

from ..._graph import catalog as _catalog
from . import _operators, capture, checkpoint, math, random
from ._context import EvalContext, EvalMode, ThreadPool, get_num_threads, set_num_threads
from ._data import Batch, Tensor
from ._devices import (
    Device,
    Stream,
    device,
    get_current_stream,
    get_default_stream,
    set_current_stream,
    set_default_stream,
    stream,
)
from ._making import as_batch, as_tensor, batch, tensor
from ._operators import dump_image, imread
from ._sources import ExternalSource
from ._types import (
    DataType,
    DType,
    ImageType,
    InterpType,
    bfloat16,
    bool,
    dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    type_id,
    uint8,
    uint16,
    uint32,
    uint64,
)

__all__ = [
    "Batch",
    "DType",
    "DataType",
    "Device",
    "EvalContext",
    "EvalMode",
    "ExternalSource",
    "ImageType",
    "InterpType",
    "Stream",
    "Tensor",
    "ThreadPool",
    "as_batch",
    "as_tensor",
    "batch",
    "bfloat16",
    "bool",
    "capture",
    "checkpoint",
    "device",
    "dtype",
    "dump_image",
    "float16",
    "float32",
    "float64",
    "get_current_stream",
    "get_default_stream",
    "get_num_threads",
    "imread",
    "int8",
    "int16",
    "int32",
    "int64",
    "math",
    "random",
    "set_current_stream",
    "set_default_stream",
    "set_num_threads",
    "stream",
    "tensor",
    "type_id",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]


def __getattr__(name: str) -> _Any:
    if name == "pytorch":  # it needs TorchData, so it is imported only on demand
        return _importlib.import_module(f"{__name__}.pytorch")
    return _catalog.missing(__name__, name)


_operators.install(__name__)
__all__ += sorted({name.partition(".")[0] for name in _operators.OPERATORS} - {"random"})
