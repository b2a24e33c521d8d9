"""Element-wise functions of nodes and constants. They broadcast and promote as arithmetic does."""

from collections.abc import Callable
from typing import Any

from ._graph.calling import call
from .data_node import DataNode

__all__ = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "clamp",
    "cos",
    "cosh",
    "exp",
    "fabs",
    "floor",
    "fpow",
    "log",
    "log2",
    "log10",
    "max",
    "min",
    "pow",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


def _compute(operation: str, *operands: Any) -> DataNode:
    node: DataNode = call("_arithmetic", *operands, operation=operation)
    return node


def min(left: Any, right: Any) -> DataNode:
    return _compute("min", left, right)


def max(left: Any, right: Any) -> DataNode:
    return _compute("max", left, right)


def clamp(value: Any, lo: Any, hi: Any) -> DataNode:
    """Where `lo` is above `hi`, the result is `hi`."""
    return _compute("clamp", value, lo, hi)


def pow(base: Any, exponent: Any) -> DataNode:
    return _compute("**", base, exponent)


def fpow(base: Any, exponent: Any) -> DataNode:
    """`pow`, in floating point."""
    return _compute("fpow", base, exponent)


def atan2(x: Any, y: Any) -> DataNode:
    """The angle whose tangent is x / y."""
    return _compute("atan2", x, y)


def _unary(name: str) -> Callable[..., DataNode]:
    def function(input: Any) -> DataNode:
        return _compute(name, input)

    function.__name__ = function.__qualname__ = name
    return function


abs = _unary("abs")
# These turn integers into float32.
fabs, floor, ceil = map(_unary, ["fabs", "floor", "ceil"])
sqrt, rsqrt, cbrt = map(_unary, ["sqrt", "rsqrt", "cbrt"])
exp, log, log2, log10 = map(_unary, ["exp", "log", "log2", "log10"])
sin, cos, tan, asin, acos, atan = map(_unary, ["sin", "cos", "tan", "asin", "acos", "atan"])
sinh, cosh, tanh = map(_unary, ["sinh", "cosh", "tanh"])
asinh, acosh, atanh = map(_unary, ["asinh", "acosh", "atanh"])


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Headrace does not have {__name__}.{name}")
