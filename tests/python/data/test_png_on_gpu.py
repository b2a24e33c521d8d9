"""The GPU's PNG decoder gives the CPU's bytes, or leaves the file to it."""

import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from faulty_images import END, chunk, png
from headrace import fn, types
from helpers import assert_fares_alike, assert_same, decode, encode, picture, pillow_decode

RANDOM = np.random.default_rng(0)
PICTURES = {
    "photo": picture(300, 411),
    "noise": RANDOM.integers(0, 256, (200, 200, 3), np.uint8),
    "flat": np.full((700, 500, 3), 77, np.uint8),
    "mask": picture(40, 60).repeat(15, 0).repeat(13, 1) // 64,
    "repeats from afar": np.tile(picture(27, 400), (9, 1, 1)),
    "long code words": RANDOM.geometric(0.4, (300, 400, 3)).astype(np.uint8),
}
PACKERS = [
    *({"level": level} for level in (0, 1, 6, 9)),
    *({"strategy": s} for s in (zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY)),
    {"memLevel": 9, "strategy": zlib.Z_FILTERED},
    {"wbits": 9, "memLevel": 6},
]


def wrap(pixels, stream):
    header = struct.pack(">IIBBBBB", *pixels.shape[1::-1], 8, 2, 0, 0, 0)
    return png(chunk(b"IHDR", header), chunk(b"IDAT", stream), END)


def deflated(pixels, flush=zlib.Z_NO_FLUSH, **options):
    """Rows are not filtered, so that the picture decides what the stream is like."""
    packer = zlib.compressobj(**options)
    rows = [packer.compress(b"\0" + row.tobytes()) + packer.flush(flush) for row in pixels]
    return b"".join(rows) + packer.flush()


def all_on_gpu(count):
    return {"gpu": count, "cpu": 0, "redone_on_cpu": 0}


@pytest.mark.parametrize("name", PICTURES)
def test_every_kind_of_deflate_block(name):
    pixels = PICTURES[name]
    files = [wrap(pixels, deflated(pixels, **options)) for options in PACKERS]
    images, counts = decode([*files, encode(pixels, "PNG")], "mixed")
    assert_same(images, [pixels] * len(images))
    assert counts == all_on_gpu(len(images))


def test_empty_blocks_are_passed_over_but_endless_ones_go_to_the_cpu():
    pixels = picture(20, 30)
    stream = deflated(pixels, zlib.Z_SYNC_FLUSH)
    padded = stream[:2] + b"\0\0\0\xff\xff" * 9999 + stream[2:]
    images, counts = decode([wrap(pixels, stream), wrap(pixels, padded)], "mixed")
    assert_same(images, [pixels, pixels])
    assert counts == {"gpu": 1, "cpu": 0, "redone_on_cpu": 1}


@pytest.mark.parametrize("dtype", ["UINT8", "UINT16", "FLOAT"])
@pytest.mark.parametrize("colours", ["RGB", "BGR", "GRAY", "YCbCr", "ANY_DATA"])
def test_every_conversion_and_orientation(colours, dtype):
    image = Image.fromarray(picture(37, 50, 4))
    images = [image.convert(mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    images += [image.convert("RGB").quantize(9), Image.fromarray(np.uint16(image)[..., 0] * 251)]
    files = [encode(x, "PNG", orientation=i + 1) for i, x in enumerate(images)]
    options = {"output_type": getattr(types, colours), "dtype": getattr(types, dtype)}
    options |= {"operator": fn.decoders.image_crop, "crop": [20, 25], "crop_pos_x": 0.8}
    ours, counts = decode(files, "mixed", **options)
    assert_same(ours, decode(files, "cpu", **options)[0])
    assert counts == all_on_gpu(len(files))


def test_a_batch_may_mix_formats():
    pixels = picture(30, 40)
    files = [encode(pixels, format) for format in ("PNG", "JPEG", "BMP", "PNG", "JPEG")]
    images, counts = decode(files, "mixed")
    assert_same(images, [pillow_decode(data) for data in files])
    assert counts == {"gpu": 4, "cpu": 1, "redone_on_cpu": 0}


def test_real_photos_stay_on_the_gpu(test_data):
    photos = [
        pillow_decode(path.read_bytes()) for path in sorted(test_data.glob("photos/*/*"))[::25]
    ]
    images, counts = decode([encode(photo, "PNG") for photo in photos], "mixed")
    assert_same(images, photos)
    assert counts == all_on_gpu(len(photos))


def mutants(count):
    """The damage is inside the compressed data, or under it, where no chunk's checksum shows it."""
    random = np.random.default_rng(1)
    pixels = picture(40, 50) // 16
    streams = [deflated(pixels, **options) for options in PACKERS]
    for index in range(count):
        is_under = index % 3 == 0
        data = bytearray(zlib.decompress(streams[0]) if is_under else streams[index % 8 + 1])
        at = int(random.integers(len(data) if index % 2 else 40))
        data[at : at + random.choice([0, 1, 1, 1, 1, 9999])] = random.bytes(1)
        yield wrap(pixels, zlib.compress(data) if is_under else bytes(data))


@pytest.mark.filterwarnings("ignore:.*skipped")
def test_a_damaged_file_fares_the_same_on_both_devices():
    count, sound = int(os.environ.get("HEADRACE_TEST_MUTANTS", 600)), encode(picture(9, 9), "PNG")
    files = [data for mutant in mutants(count) for data in (mutant, sound)]
    kept, counts = assert_fares_alike(files)
    assert min(counts["gpu"] - count, len(files) - kept) > count / 10
