"""Finding and reading the row groups of Parquet files, and the record batches of Arrow files."""

from __future__ import annotations

import collections
import contextlib
import io
import struct
import threading
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .. import _core
from . import columns, pages

_MOST_KEPT = 1024
_MOST_HEADER_BYTES = 1 << 26


class _File(io.RawIOBase):
    """The file of one call, as pyarrow reads it."""

    def __init__(self, call: _core.TableCall, size: int) -> None:
        self.call, self.size, self._place = call, size, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = (0, self._place, self.size)[whence] + offset
        return self._place

    def _check_range(self, offset: int, size: int) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise ValueError(f"it is truncated or damaged: it has no {size} bytes at {offset}")

    def read_at(self, offset: int, size: int) -> Any:
        """Into pyarrow's pool, whose memory is used again and so costs no page faults."""
        self._check_range(offset, size)
        buffer = pa.allocate_buffer(size)
        _core.table_read(self.call, offset, buffer)
        return buffer

    def load(self, offset: int, size: int) -> memoryview:
        """As hr_table_load, so the result may not be used after the next load or this call."""
        self._check_range(offset, size)
        return _core.table_load(self.call, offset, size)

    def read(self, size: int = -1) -> Any:
        left = max(self.size - self._place, 0)
        buffer = self.read_at(self._place, left if size < 0 else min(size, left))
        self._place += len(buffer)
        return buffer

    read_buffer = read


class _FoundInPlaceError(Exception):
    """Stops pyarrow, which has nothing left to do."""


class _ChunkFile(_File):
    """The file, for a column of bytes. pyarrow's first read is of the column's whole chunk."""

    def __init__(self, file: _File, rows: int, has_levels: bool) -> None:
        super().__init__(file.call, file.size)
        self._rows, self._has_levels, self._has_loaded = rows, has_levels, False

    def read_at(self, offset: int, size: int) -> Any:
        if self._has_loaded:
            return super().read_at(offset, size)
        data, self._has_loaded = self.load(offset, size), True
        if bounds := pages.find_values(data, self._rows, self._has_levels):
            columns.hand_over_slices(self.call, data, bounds)
            raise _FoundInPlaceError
        return pa.py_buffer(data)


class _Parquet:
    """It never asks pyarrow about a column chunk, which aborts the process if that is damaged."""

    def __init__(self, file: _File, names: list[str]) -> None:
        parsed = pq.ParquetFile(file)
        self._metadata = parsed.metadata
        self._paths = [columns.find(parsed.schema_arrow, name) for name in names]
        leaves = list(parsed.schema)
        counts = collections.Counter(leaf.path for leaf in leaves)
        # For each column of bytes, whether it has definition levels.
        self._byte_columns = {
            leaf.path: leaf.max_definition_level > 0
            for leaf in leaves
            if leaf.physical_type == "BYTE_ARRAY" and counts[leaf.path] == 1
        }

    def row_groups(self) -> Iterator[tuple[int, int]]:
        groups = list(map(self._metadata.row_group, range(self._metadata.num_row_groups)))
        if sum(group.num_rows for group in groups) < self._metadata.num_rows:
            raise ValueError("it is damaged: its row groups have fewer rows than it has")
        return ((group.num_rows, max(group.total_byte_size, 0)) for group in groups)

    def _hand_over_column(self, file: _File, index: int, path: list[str]) -> None:
        name = ".".join(path)
        if name in self._byte_columns:
            rows = self._metadata.row_group(index).num_rows
            file = _ChunkFile(file, rows, self._byte_columns[name])
        # Every read must come from this thread, which is the one that the library can cancel.
        parsed = pq.ParquetFile(
            file, metadata=self._metadata, pre_buffer=False, page_checksum_verification=True
        )
        columns.hand_over(file.call, parsed.read_row_group(index, [name], use_threads=False), path)

    def hand_over(self, file: _File, index: int) -> None:
        for path in self._paths:
            with contextlib.suppress(_FoundInPlaceError):
                self._hand_over_column(file, index, path)


def _find_field(data: bytes, table: int, index: int) -> int | None:
    """Where a field of a FlatBuffers table lies, or None if it has its default."""
    layout = table - struct.unpack_from("<i", data, table)[0]
    if layout < 0 or 4 + 2 * index >= struct.unpack_from("<H", data, layout)[0]:
        return None
    offset: int = struct.unpack_from("<H", data, layout + 4 + 2 * index)[0]
    return table + offset if offset else None


def _read_field(data: bytes, table: int, index: int, code: str) -> int:
    place = _find_field(data, table, index)
    return struct.unpack_from(code, data, place)[0] if place else 0


class _Arrow:
    """pyarrow reads a message's body to get past it, so the headers are walked here."""

    _SCHEMA, _RECORD_BATCH = 1, 3

    def __init__(self, file: _File, names: list[str], start: int) -> None:
        self._batches: list[tuple[int, int, int]] = []  # each one's offset, bytes and rows
        self._schema = None
        for offset, size, kind, rows in self._messages(file, start):
            if kind == self._SCHEMA:
                self._schema = pa.ipc.read_schema(file.read_at(offset, size))
            elif kind == self._RECORD_BATCH:
                self._batches.append((offset, size, rows))
            else:
                raise columns.UnusableColumnError("Arrow files with dictionaries cannot be read")
        if self._schema is None:
            raise ValueError("it has no schema")
        self._paths = [columns.find(self._schema, name) for name in names]

    def _messages(self, file: _File, offset: int) -> Iterator[tuple[int, int, int, int]]:
        while offset < file.size:
            marker, length = struct.unpack("<iI", file.read_at(offset, 8))
            if marker != -1 or length > _MOST_HEADER_BYTES:
                raise ValueError(f"it is damaged: no message starts at byte {offset}")
            if not length:
                return
            data = file.read_at(offset + 8, length).to_pybytes()
            message = struct.unpack_from("<I", data)[0]
            kind, body = _read_field(data, message, 1, "B"), _read_field(data, message, 3, "<Q")
            header = (_find_field(data, message, 2) or 0) + _read_field(data, message, 2, "<I")
            rows = _read_field(data, header, 0, "<q") if kind == self._RECORD_BATCH else 0
            if offset + 8 + length + body > file.size:
                raise ValueError(f"it is truncated: the message at byte {offset} does not end")
            yield offset, 8 + length + body, kind, rows
            offset += 8 + length + body

    def row_groups(self) -> Iterator[tuple[int, int]]:
        return ((rows, size) for _, size, rows in self._batches)

    def hand_over(self, file: _File, index: int) -> None:
        offset, size, _ = self._batches[index]
        batch = pa.ipc.read_record_batch(pa.py_buffer(file.load(offset, size)), self._schema)
        batch.validate(full=True)
        for path in self._paths:
            columns.hand_over(file.call, batch, path)


_tables: dict[int, _Parquet | _Arrow] = {}  # the latest last
_lock = threading.Lock()


def _open(file: _File, names: list[str]) -> _Parquet | _Arrow:
    start = file.read_at(0, min(file.size, 64)).to_pybytes()
    if start.startswith(b"PAR1"):
        return _Parquet(file, names)
    if start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return _Arrow(file, names, start.find(b"\xff\xff\xff\xff"))
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("the file is a Git LFS pointer, not a Parquet or Arrow file")
    raise ValueError("the file is not a Parquet or Arrow file" if start else "the file is empty")


def parse(call: _core.TableCall, names: list[str], number: int, size: int, row_group: int) -> None:
    file = _File(call, size)
    table = _tables.get(number) or _open(file, names)
    with _lock:
        _tables.pop(number, None)
        _tables[number] = table
        if len(_tables) > _MOST_KEPT:
            del _tables[next(iter(_tables))]
    if row_group < 0:
        for rows, group_size in table.row_groups():
            _core.table_add_row_group(call, rows, group_size)
    else:
        table.hand_over(file, row_group)
