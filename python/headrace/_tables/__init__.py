"""Parses the files of `readers.parquet` with pyarrow.

The library calls `parse` on threads of its own. It does the reading, so files may be anywhere.
"""

from __future__ import annotations

from .. import _core


def parse(
    call: _core.TableCall, columns: list[str], file: int, size: int, row_group: int
) -> tuple[bool, str] | None:
    """As hr_table_callback. A failure gives whether the file is damaged, and the reason."""
    try:
        from . import files
        from .columns import UnusableColumnError
    except ImportError as error:
        return False, f"it needs pyarrow, which `pip install headrace[parquet]` adds: {error}"
    try:
        files.parse(call, columns, file, size, row_group)
    except MemoryError:
        raise
    except Exception as error:
        reason = str(error).encode(errors="replace").decode().replace("\0", " ").strip()
        return not isinstance(error, UnusableColumnError), reason or type(error).__name__
    return None
