"""Element-wise functions of nodes and constants. They broadcast and promote as arithmetic does."""

from typing import Any

from ._calling import call
from .data_node import DataNode

__all__ = ["clamp", "max", "min", "pow"]


def _compute(operation: str, *operands: Any) -> DataNode:
    node: DataNode = call("_arithmetic", *operands, operation=operation)
    return node


def min(left: Any, right: Any) -> DataNode:
    return _compute("min", left, right)


def max(left: Any, right: Any) -> DataNode:
    return _compute("max", left, right)


def clamp(value: Any, lo: Any, hi: Any) -> DataNode:
    return _compute("clamp", value, lo, hi)


def pow(base: Any, exponent: Any) -> DataNode:
    return _compute("**", base, exponent)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Headrace does not have {__name__}.{name}")
