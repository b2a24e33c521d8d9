"""Finding large values, such as images, where they lie in a Parquet column's pages.

`datasets` stores them with neither compression nor a dictionary. pyarrow takes four times as long
to copy such a column out of its pages as the library takes to read it.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import Any

_LEAST_MEAN_BYTES = 4096  # below this, pyarrow's copying is faster than a loop in Python
_LENGTH = struct.Struct("<I")

# The types of Thrift's compact protocol.
_TRUE, _FALSE, _INTEGERS, _BINARY, _STRUCT = 1, 2, (4, 5, 6), 8, 12
_MOST_DEPTH = 3
# The numbers in parquet.thrift: of PageHeader's fields, and then of those of its data pages.
_UNCOMPRESSED_SIZE, _SIZE, _CRC, _VERSION_1, _VERSION_2 = 2, 3, 4, 5, 8
_VALUES, _ENCODING_1, _LEVEL_ENCODING_1, _ENCODING_2, _LEVEL_BYTES_2 = 1, 2, 3, 4, 5
_PLAIN, _RLE = 0, 3


def _read_varint(data: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    raise ValueError("a number does not end")


def _read_struct(data: memoryview, at: int, depth: int = 1) -> tuple[dict[int, Any], int]:
    """The integers and structs by their fields' numbers, and where the struct ends."""
    fields: dict[int, Any] = {}
    number = 0
    while data[at]:
        step, kind = divmod(data[at], 16)
        number, at = number + step, at + 1
        if not step:
            raise ValueError("the fields are out of order")
        if kind == _STRUCT and depth < _MOST_DEPTH:
            fields[number], at = _read_struct(data, at, depth + 1)
        elif kind in _INTEGERS:
            zigzag, at = _read_varint(data, at)
            fields[number] = (zigzag >> 1) ^ -(zigzag & 1)
        elif kind == _BINARY:
            at = sum(_read_varint(data, at))
        elif kind not in (_TRUE, _FALSE):
            raise ValueError("a field's type is unknown")
    return fields, at + 1


def _list_pages(data: memoryview, has_levels: bool) -> Iterator[tuple[int, int, int]]:
    """Each page's count of values, and where they begin and end. Its levels only mark nulls."""
    end = 0
    while end < len(data):
        header, begin = _read_struct(data, end)
        end = begin + header[_SIZE]
        if header[_SIZE] != header[_UNCOMPRESSED_SIZE] or not begin <= end <= len(data):
            raise ValueError("a page is compressed, or does not fit")
        if _CRC in header and zlib.crc32(data[begin:end]) != header[_CRC] % 2**32:
            raise ValueError("a page's checksum is wrong")
        if page := header.get(_VERSION_2):
            is_known, levels = page[_ENCODING_2] == _PLAIN, page[_LEVEL_BYTES_2]
        else:
            page = header[_VERSION_1]
            is_known = (page[_ENCODING_1], page[_LEVEL_ENCODING_1]) == (_PLAIN, _RLE)
            levels = _LENGTH.size + _LENGTH.unpack_from(data, begin)[0] if has_levels else 0
        if not is_known or levels < 0:
            raise ValueError("a page's encoding is another")
        yield page[_VALUES], begin + levels, end


def find_values(data: memoryview, rows: int, has_levels: bool) -> list[int] | None:
    """Where each row's value begins and ends in a column chunk, in turn.

    None unless the values are large, and they and their lengths fill the pages exactly. That rules
    out nulls, compression and damaged lengths, which are left to pyarrow.
    """
    if len(data) < _LEAST_MEAN_BYTES * rows:
        return None
    bounds: list[int] = []
    try:
        for count, at, end in _list_pages(data, has_levels):
            if len(bounds) + 2 * count > 2 * rows:
                return None
            for _ in range(count):
                begin = at + _LENGTH.size
                at = begin + _LENGTH.unpack_from(data, at)[0]
                bounds += begin, at
            if at != end:
                return None
    except (ValueError, LookupError, TypeError, struct.error):
        return None
    return bounds if len(bounds) == 2 * rows else None
