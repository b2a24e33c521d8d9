"""From Arrow's arrays to the library's columns."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from .. import _core, types
from .._graph.calling import suggestion

_kinds = pa.types
_BYTES = (
    *(_kinds.is_binary, _kinds.is_large_binary, _kinds.is_fixed_size_binary, _kinds.is_binary_view),
    *(_kinds.is_string, _kinds.is_large_string, _kinds.is_string_view),
)
_NUMBERS = (_kinds.is_integer, _kinds.is_floating, _kinds.is_boolean)
_LISTS = (_kinds.is_list, _kinds.is_large_list, _kinds.is_fixed_size_list)


class UnusableColumnError(Exception):
    """The request is at fault, and not the file, so nothing may be skipped for it."""


def _is_any(tests: tuple[Any, ...], kind: Any) -> bool:
    return any(test(kind) for test in tests)


def find(schema: Any, name: str) -> list[str]:
    """The names of the fields that lead to a column's values."""
    fields, path, rest = {field.name: field.type for field in schema}, [], name
    while True:
        first, _, rest = (rest, "", "") if rest in fields else rest.partition(".")
        if first not in fields:
            hint = suggestion(first, fields) or f"; it has {', '.join(fields) or 'none there'}"
            raise UnusableColumnError(f"it has no column {name!r}{hint}")
        kind = fields[first]
        path.append(first)
        fields = {field.name: field.type for field in kind} if _kinds.is_struct(kind) else {}
        rest = rest or "bytes" * ("bytes" in fields)  # Hugging Face's images and sounds
        if not rest:
            break
    kind = kind.value_type if _kinds.is_dictionary(kind) else kind
    is_list = _is_any(_LISTS, kind) and _is_any(_NUMBERS, kind.value_type)
    if not is_list and not _is_any(_BYTES + _NUMBERS, kind):
        raise UnusableColumnError(
            f"the column {name!r} is {kind}, but only bytes, text, numbers and lists of numbers "
            "can be read"
        )
    return path


def _select(table: Any, path: list[str]) -> Any:
    column = table.column(path[0])
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    for name in path[1:]:  # a null parent makes its fields null
        column = column.flatten()[column.type.get_field_index(name)]
    if _kinds.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if _is_any(_BYTES, column.type):
        column = column.cast(pa.large_binary())
    elif _is_any(_LISTS, column.type):
        column = column.cast(pa.large_list(column.type.value_type))
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def _to_numpy(numbers: Any) -> Any:
    """With 0 for each null."""
    filled = numbers.fill_null(pa.scalar(0).cast(numbers.type)) if numbers.null_count else numbers
    return filled.to_numpy(zero_copy_only=False)


def _find_nulls(array: Any) -> Any:
    return array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None


def hand_over(call: _core.TableCall, table: Any, path: list[str]) -> None:
    """Gives the library one column of a table or a record batch."""
    array = _select(table, path)
    array.validate(full=True)
    offsets, nulls = None, _find_nulls(array)
    if _is_any(_NUMBERS, array.type):
        values = _to_numpy(array)
    else:
        offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, 8 * array.offset)
        is_list = _kinds.is_large_list(array.type)
        values = (
            _to_numpy(array.values)
            if is_list
            else np.frombuffer(array.buffers()[2] or b"", np.uint8)
        )
        if is_list and (holes := _find_nulls(array.values)) is not None:
            # A list with a null in it counts as null.
            has_hole = np.diff(np.concatenate([[0], np.cumsum(holes)])[offsets]) > 0
            nulls = has_hole if nulls is None else nulls | has_hole
    dtype = types.to_dali_type(values.dtype)
    _core.table_add_column(call, len(array), dtype, len(values), values, offsets, None, nulls)


def hand_over_slices(call: _core.TableCall, data: memoryview, bounds: list[int]) -> None:
    """Gives the library a column of bytes. `bounds` has each row's beginning and end, in turn."""
    offsets, ends = np.array(bounds[::2], np.int64), np.array(bounds[1::2], np.int64)
    _core.table_add_column(call, len(ends), types.UINT8, len(data), data, offsets, ends, None)
