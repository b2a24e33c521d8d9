"""From Python's numbers to the doubles that the library takes, without rounding an integer."""

from typing import Any

import numpy as np

from .. import types

_EXACT_LIMIT = 2**53
_LOW_BITS = 2**11 - 1  # without these, a double holds any 64-bit integer
# A double rounds these up, and storing it in their own type brings them back.
_LARGEST = (2**63 - 1, 2**64 - 1)


class InexactError(ValueError):
    """An integer would lose bits."""


def _rounded(numbers: Any) -> list[int]:
    """The integers in an array that a double would change."""
    if numbers.dtype.kind not in "iu" or numbers.dtype.itemsize < 8:
        return []
    large = numbers[np.abs(numbers.astype(np.float64)) >= _EXACT_LIMIT]
    return [number for number in large.tolist() if float(number) != number]


def _recover_integers(value: Any, numbers: Any) -> Any:
    """NumPy makes floats of a list that has integers on both sides of 2^63, or beside a float."""
    items = np.asarray(value, object).ravel()
    integers = [int(item) for item in items if isinstance(item, int | np.integer)]
    if len(integers) == len(items) and min(integers) >= 0 and max(integers) < 2**64:
        return np.array(integers, np.uint64).reshape(numbers.shape)
    for integer in integers:
        if not -(2**63) <= integer < 2**64:
            raise InexactError(f"an integer may have 64 bits, not {integer.bit_length()}")
        if float(integer) != integer:
            raise InexactError(f"{integer} would be rounded to share a type with its neighbours")
    return numbers


def as_array(value: Any) -> Any:
    value = value.value if isinstance(value, types.ScalarConstant) else value
    numbers = np.asarray(value)
    kind = numbers.dtype.kind
    if isinstance(value, int | list | tuple) and (
        kind == "O" or (numbers.dtype == np.float64 and (np.abs(numbers) >= _EXACT_LIMIT).any())
    ):
        numbers = _recover_integers(value, numbers)
    if numbers.dtype.kind not in "biuf":
        raise TypeError(f"expected numbers, not {value!r:.80}")
    return numbers


def as_doubles(value: Any) -> bytes:
    """An operator's argument."""
    numbers = as_array(value)
    for number in _rounded(numbers):
        if number not in _LARGEST:
            raise InexactError(f"{number} would be rounded, since an argument keeps 53 bits")
    data: bytes = numbers.astype(np.float64).tobytes()
    return data


def split_constant(numbers: Any, dtype: int) -> tuple[Any, Any]:
    """A constant's elements as doubles, and the low bits that those lack, or None."""
    if dtype in (types.INT64, types.UINT64):
        limits = np.iinfo(np.int64 if dtype == types.INT64 else np.uint64)
        if any(limits.min < number < limits.max for number in _rounded(numbers)):
            whole = np.clip(numbers.astype(object), limits.min, limits.max)
            return (whole & ~_LOW_BITS).astype(np.float64), (whole & _LOW_BITS).astype(np.float64)
    return numbers.astype(np.float64), None
