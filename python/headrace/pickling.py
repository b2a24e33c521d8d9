"""How sources reach workers that are spawned. Lambdas and local functions go by value."""

import types
from collections.abc import Callable
from typing import Any

from cloudpickle import dumps, loads

__all__ = ["dumps", "loads", "pickle_by_value"]


def pickle_by_value(function: Any = None, *, fun: Any = None) -> Callable[..., Any]:
    """Makes a module's function go by value too, so that a worker need not import the module.

    `fun` is DALI's name for the argument.
    """
    function = function or fun
    if not isinstance(function, types.FunctionType):
        raise TypeError("only a plain function can be pickled by value")
    function.__qualname__ = f"<locals>.{function.__qualname__}"  # so that it cannot be looked up
    return function
