"""Zip archives from Python's zipfile, in the forms that other tools give them."""

import io
import struct
import warnings
import zipfile
import zlib
from unittest import mock


class _Pipe(io.BytesIO):
    """It cannot seek, so each member's sizes follow it in a data descriptor."""

    def seek(self, *arguments):
        raise OSError


def pack(members, method=zipfile.ZIP_DEFLATED, is_streamed=False, is_zip64=False, comment=b""):
    """From a dict, or from pairs, of a name or a ZipInfo and bytes."""
    buffer = _Pipe() if is_streamed else io.BytesIO()
    with (
        mock.patch.object(zipfile, "ZIP64_LIMIT", 0 if is_zip64 else zipfile.ZIP64_LIMIT),
        warnings.catch_warnings(action="ignore"),  # of a name that comes twice
        zipfile.ZipFile(buffer, "w", method) as archive,
    ):
        archive.comment = comment
        for name, data in members.items() if isinstance(members, dict) else members:
            with archive.open(name, "w", force_zip64=is_zip64) as member:
                member.write(data)
    return buffer.getvalue()


def from_windows(members, unicode_name=None):
    """The names are bytes, and the archive does not say how they are encoded."""
    entries = []
    for index, (name, data) in enumerate(members.items()):
        entry = zipfile.ZipInfo(chr(ord("A") + index) * len(name))
        entry.create_system = 0
        if unicode_name:
            field = struct.pack("<BI", 1, zlib.crc32(name)) + unicode_name.encode()
            entry.extra = struct.pack("<HH", 0x7075, len(field)) + field
        entries.append((entry, data))
    packed = pack(entries)
    for (entry, _), name in zip(entries, members, strict=True):
        packed = packed.replace(entry.filename.encode(), name)
    return packed
