"""The functions of `headrace.math`, for tensors and batches."""

import functools as _functools
import inspect as _inspect
from collections.abc import Callable as _Callable
from typing import Any as _Any

from ... import math as _of_nodes
from . import _calling

__all__ = _of_nodes.__all__


def _for_data(function: _Callable[..., _Any]) -> _Callable[..., _Any]:
    signature = _inspect.signature(function)

    @_functools.wraps(function)
    def call(*operands: _Any, **named: _Any) -> _Any:
        return _calling.call(
            function, signature.bind(*operands, **named).args if named else operands, {}
        )

    call.__module__ = __name__
    return call


globals().update({name: _for_data(getattr(_of_nodes, name)) for name in __all__})
