"""TIFF files in the forms that Pillow reads but cannot write."""

import struct
import zlib

import numpy as np

from helpers import encode

REVERSED_BITS = bytes(int(f"{value:08b}"[::-1], 2) for value in range(256))


def assemble(tags, pieces, order="<", big=False):
    """`tags` has numbers or bytes, or None for a tag to leave out. `pieces` are strips or tiles."""
    offset, wide = ("Q", 8) if big else ("I", 4)
    starts = 2 * wide + np.cumsum([0, *map(len, pieces)])
    places = (324, 325) if 322 in tags else (273, 279)
    tags = dict(zip(places, (starts[:-1], list(map(len, pieces))), strict=True)) | tags
    tags = {tag: values for tag, values in sorted(tags.items()) if values is not None}
    lists, entries = b"", b""
    for tag, values in tags.items():
        kind, letter = (
            (1, "B") if isinstance(values, bytes) else (3, "H") if max(values) < 2**16 else (4, "I")
        )
        field = struct.pack(f"{order}{len(values)}{letter}", *values)
        if len(field) > wide:
            field, lists = struct.pack(order + offset, starts[-1] + len(lists)), lists + field
        entries += struct.pack(f"{order}HH{offset}{wide}s", tag, kind, len(values), field)
    version = struct.pack(order + "HHH", 43, 8, 0) if big else struct.pack(order + "H", 42)
    directory = struct.pack(order + offset, starts[-1] + len(lists))
    count = struct.pack(order + ("Q" if big else "H"), len(tags))
    head = (b"II" if order == "<" else b"MM") + version + directory
    return b"".join([head, *pieces, lists, count, entries, bytes(wide)])


def _pack(samples, bits, order):
    if bits == 8 * samples.itemsize:
        return samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    digits = samples[..., None] >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(samples), -1), axis=1).tobytes()


def tiff(
    pixels, photometric, planar=False, tile=None, *, bits=None, order="<", big=False, tags=None
):
    """From HWC samples. Of `tags`, deflate compression, rows a strip and fill order are applied."""
    height, width, samples = pixels.shape
    bits = bits or 8 * pixels.itemsize
    tags = (
        {256: [width], 257: [height], 258: [bits] * samples, 262: [photometric], 277: [samples]}
        | {284: [1 + planar], 339: ["uif".index(pixels.dtype.kind) + 1] * samples}
        | ({322: [tile], 323: [tile]} if tile else {278: [height]})
        | (tags or {})
    )
    planes = np.split(pixels, samples, 2) if planar else [pixels]
    if tile:
        planes = [np.pad(plane, [(0, tile), (0, tile), (0, 0)]) for plane in planes]
    rows, columns = (tile, tile) if tile else (tags[278][0], width)
    corners = [(y, x) for y in range(0, height, rows) for x in range(0, width, columns)]
    pieces = [
        _pack(plane[y : y + rows, x : x + columns], bits, order)
        for plane in planes
        for y, x in corners
    ]
    if tags.get(259) == [8]:
        pieces = [zlib.compress(piece) for piece in pieces]
    if tags.get(266) == [2]:
        pieces = [piece.translate(REVERSED_BITS) for piece in pieces]
    return assemble(tags, pieces, order, big)


def _ycbcr_tags(pixels):
    return {256: [pixels.shape[1]], 257: [pixels.shape[0]], 258: [8] * 3, 262: [6], 277: [3]}


def subsampled_tiff(pixels, across, down, tags=None):
    """Deflated YCbCr. Each block has its lumas, and then the chromas of its first pixel."""
    padded = np.pad(pixels, [(0, -len(pixels) % down), (0, -pixels.shape[1] % across), (0, 0)])
    lumas = [padded[y::down, x::across, 0] for y in range(down) for x in range(across)]
    blocks = np.dstack([*lumas, padded[::down, ::across, 1:]])
    tags = _ycbcr_tags(pixels) | {259: [8], 530: [across, down]} | (tags or {})
    return assemble(tags, [zlib.compress(blocks.tobytes())])


def jpeg_tiff(pixels, subsampling, is_old=False):
    """One strip, which is a whole JPEG. `subsampling` is Pillow's number for it."""
    jpeg = encode(pixels, subsampling=subsampling)
    tags = _ycbcr_tags(pixels) | {259: [7], 530: [[1, 1], [2, 1], [2, 2]][subsampling]}
    return assemble(tags | ({259: [6], 513: [8], 514: [len(jpeg)]} if is_old else {}), [jpeg])
