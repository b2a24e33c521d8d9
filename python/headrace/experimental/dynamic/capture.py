"""Helpers for a loop with `capture=True`."""

from typing import TypeVar

__all__ = ["invariant"]

_Value = TypeVar("_Value")


def invariant(value: _Value) -> _Value:
    """Returns its argument. Headrace sees for itself which values stay the same."""
    return value
