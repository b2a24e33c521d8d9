"""The records of Caffe and Caffe2, and LMDB databases to hold them."""

import struct

import numpy as np

from writing import _field, _varint

FLOAT, INT32, BYTE, STRING, INT64 = 1, 2, 3, 4, 10


def number(field, value):
    return bytes([field << 3]) + _varint(value)


def datum(data=None, label=None, shape=(), encoded=None):
    """Caffe's record. `shape` has the channels, the height and the width."""
    numbers = [*enumerate(shape, 1), (5, label), (7, encoded)]
    fields = b"".join(number(field, value) for field, value in numbers if value is not None)
    return fields + (b"" if data is None else _field(4, data))


def _tensor(values):
    if isinstance(values, bytes):
        return number(1, 1) + number(2, STRING) + _field(6, values)
    dims = b"".join(number(1, extent) for extent in values.shape)
    if values.dtype == np.uint8:
        return dims + number(2, BYTE) + _field(5, values.tobytes())
    if values.dtype == np.float32:
        return dims + number(2, FLOAT) + _field(3, values.tobytes())
    kind, field = (INT32, 4) if values.dtype == np.int32 else (INT64, 10)
    return dims + number(2, kind) + _field(field, b"".join(map(_varint, values.ravel().tolist())))


def tensors(*items):
    """Caffe2's record, from bytes and from arrays of uint8, float32, int32 or int64."""
    return b"".join(_field(1, _tensor(item)) for item in items)


def database(path, records, **options):
    """Written by the `lmdb` package, from a dict, or from values whose keys are their numbers."""
    import lmdb

    if not isinstance(records, dict):
        records = {b"%08d" % index: value for index, value in enumerate(records)}
    opened = lmdb.open(str(path), sync=False, map_size=2**28, **options)
    with opened, opened.begin(write=True) as transaction:
        for key, value in records.items():
            transaction.put(key, value)
    return path


def small_database(values, version=0, page_bytes=256):
    """The bytes of a data file, made without the package: a branch, and a leaf for each value."""
    header_bytes = 24 if version else 16

    def header(page, kind, last):
        return struct.pack("<Q", page) + bytes(header_bytes - 14) + struct.pack("<HI", kind, last)

    def tree_page(page, kind, nodes):
        base = 0 if version else header_bytes
        end = base + 2 * len(nodes)
        starts = np.cumsum([end, *map(len, nodes[:-1])]).astype("<u2")
        return header(page, kind, end | end << 16) + starts.tobytes() + b"".join(nodes)

    def filled(data):
        return data + bytes(-len(data) % page_bytes)

    pages, children = b"", []
    for index, value in enumerate(values):
        page, key = 3 + len(pages) // page_bytes, b"%08d" % index
        is_large = len(value) > page_bytes // 2
        node = struct.pack("<IHH", len(value), is_large, len(key)) + key
        pages += filled(
            tree_page(page, 2, [node + (struct.pack("<Q", page + 1) if is_large else value)])
        )
        if is_large:
            pages += filled(
                header(page + 1, 4, -(-(header_bytes + len(value)) // page_bytes)) + value
            )
        children.append(struct.pack("<IHH", page, 0, len(key)) + key)
    free = struct.pack("<I36xq", page_bytes, -1)
    main = struct.pack("<6xH24xQQ", 2, len(values), 2)
    commit = struct.pack("<II16x", 0xBEEFC0DE, 3 if version else 1) + free + main
    commit += struct.pack("<QQ", 2 + len(pages) // page_bytes, 1)
    first = [header(0, 8, 0) + commit, header(1, 8, 0) + commit, tree_page(2, 1, children)]
    return b"".join(map(filled, first)) + pages
