"""Enumerations and small classes that have no effect in Headrace."""

import dataclasses
import enum
from collections.abc import Callable
from typing import Any


class StreamPolicy(enum.Enum):
    UNSPECIFIED = enum.auto()
    SINGLE = enum.auto()
    PER_BACKEND = enum.auto()
    PER_OPERATOR = enum.auto()


class OperatorConcurrency(enum.Enum):
    UNSPECIFIED = enum.auto()
    NONE = enum.auto()
    BACKEND = enum.auto()
    FULL = enum.auto()


class PipelineAPIType(enum.Enum):
    BASIC = 0
    ITERATOR = 1
    SCHEDULED = 2


class TensorLayout(str):
    """A layout is a plain string here."""


@dataclasses.dataclass(frozen=True)
class CUDAStream:
    """A stream's handle, for any `cuda_stream` argument."""

    ptr: Any = 0


class NeverIterable(type):
    """For a class whose `__iter__` is None. Release 0.1.0 had a method there, which only raised."""

    @property
    def __iter__(cls) -> Callable[[Any], Any]:
        return iter
