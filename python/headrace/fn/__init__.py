"""The operators, as functions that add a node to a graph. They are made from the descriptors."""

from typing import Any as _Any

from .._graph import catalog as _catalog
from .._graph import lacking as _lacking


def __getattr__(name: str) -> _Any:
    return _catalog.missing(__name__, name)


for _name, _function in _catalog.FUNCTIONS.items():
    _catalog.install(f"{__name__}.{_name}", _function)
for _name in _lacking.AREAS:
    _catalog.make_modules(f"{__name__}.{_name}")
