"""The operators, as functions that add a node to a graph. They are made from the descriptors."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .. import _calling, _external_source
from .._schema import OPERATORS, Operator


def _function(operator: Operator) -> Callable[..., Any]:
    def function(*inputs: Any, **arguments: Any) -> Any:
        return _calling.call(operator.name, *inputs, **arguments)

    lines = [f"{p.name}: {p.help}" for p in operator.parameters.values() if not p.is_ignored]
    function.__doc__ = "\n".join([operator.help, "", *lines])
    function.__name__ = function.__qualname__ = operator.name.rpartition(".")[2]
    return function


def _missing(module: str, name: str) -> Any:
    known = [known for known in vars(sys.modules[module]) if not known.startswith("_")]
    raise AttributeError(
        f"Headrace does not have {module}.{name}{_calling.suggestion(name, known)}"
    )


def __getattr__(name: str) -> Any:
    return _missing(__name__, name)


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        parent, _, leaf = name.rpartition(".")
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["__getattr__"] = functools.partial(_missing, name)
        setattr(_module(parent), leaf, sys.modules[name])
    return sys.modules[name]


def _install(name: str, function: Callable[..., Any]) -> None:
    parent, _, leaf = f"{__name__}.{name}".rpartition(".")
    setattr(_module(parent), leaf, function)


for _operator in OPERATORS.values():
    _install(_operator.name, _function(_operator))
_install("external_source", _external_source.external_source)
