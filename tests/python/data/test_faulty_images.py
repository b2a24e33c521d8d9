"""Whole pixels are read whatever surrounds them, and damaged ones are not read silently."""

import io
import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import faulty_images
from faulty_images import (
    COLOURS,
    DATA,
    END,
    HEADER,
    INDEX_DATA,
    INDEXED,
    LITERALS,
    PALETTE,
    PIXELS,
    ROWS,
    STREAM,
    TEXT,
    chunk,
    gif,
    gif_blocks,
    png,
    png_fields,
)
from headrace import fn, types
from helpers import apply, assert_same, decode, encode, picture, pillow_decode

pytestmark = pytest.mark.filterwarnings("ignore:Palette images with Transparency")
FILES = faulty_images.read_by_pillow()


def one(data, **arguments):
    return decode([data], "cpu", **arguments)[0][0]


@pytest.mark.parametrize("name", FILES)
def test_pixels_crops_and_shapes_are_pillows(name, decoder):
    files, expected = [FILES[name]], pillow_decode(FILES[name])
    assert_same(decode(files, decoder)[0], [expected])
    slices, _ = decode(files, decoder, fn.decoders.image_slice, start=[3, 5], shape=[9, 7])
    assert_same(slices, [expected[5:12, 3:12]])
    assert tuple(apply(fn.peek_image_shape, files)[0][:2]) == expected.shape[:2]


@pytest.mark.parametrize("name", [name for name in FILES if "alphas" in name or "control" in name])
def test_alpha_and_indices_are_pillows(name):
    image = Image.open(io.BytesIO(FILES[name]))
    assert_same([one(FILES[name], palette_indices=True)], [np.asarray(image)[..., None]])
    assert_same([one(FILES[name], output_type=types.ANY_DATA)], [np.asarray(image.convert("RGBA"))])


def test_check_passes_them_and_reports_a_missing_palette(tmp_path, python):
    (tmp_path / "set").mkdir()
    for name, data in FILES.items():
        (tmp_path / f"set/{name}.dib").write_bytes(data)
    report = json.loads(python("-m", "headrace", "check", "set", "--json").stdout)
    assert (sum(report["formats"].values()), report["bad"]) == (len(FILES), [])
    damaged = sorted(item["source"].split("PNG ")[1] for item in report["damaged"])
    assert damaged == ["empty palette.dib", "late palette.dib", "no palette.dib"]


def test_whole_pngs_that_even_pillow_refuses(decoder):
    halves = chunk(b"IDAT", STREAM[:99]), chunk(b"IDAT", STREAM[99:])
    files = [
        png(HEADER, chunk(b"tEXt", b"a\0b", 0), DATA, END),
        png(HEADER, chunk(b"ABCD", b"", 0), chunk(b"PLTE", COLOURS[:3], 0), DATA, END),
        png(HEADER, halves[0], TEXT, halves[1], END),
        png(HEADER, chunk(b"tRNS", b"\1"), DATA, END),
    ]
    assert_same(decode(files, decoder)[0], [PIXELS] * len(files))
    expected = pillow_decode(png(INDEXED, PALETTE, INDEX_DATA, END))
    assert_same([one(png(INDEXED, chunk(b"PLTE", COLOURS), INDEX_DATA, END))], [expected])


def test_a_large_png_is_repaired():
    pixels = picture(300, 400)
    data = encode(pixels, "PNG")
    assert data.count(b"IDAT") > 2
    assert_same([one(data[:33] + chunk(b"ABCD") + data[33:])], [pixels])


WRONG_CHECKSUMS = {
    "IDAT": png(HEADER, chunk(b"IDAT", STREAM, 0), END),
    "IHDR": png(chunk(b"IHDR", png_fields(2), 0), DATA, END),
    "Adler": png(HEADER, chunk(b"IDAT", STREAM[:-4] + bytes(4)), END),
    "Adler apart": png(HEADER, chunk(b"IDAT", STREAM[:-4]), chunk(b"IDAT", bytes(4)), END),
    "PLTE": png(INDEXED, chunk(b"PLTE", COLOURS[:48], 0), INDEX_DATA, END),
}


@pytest.mark.parametrize("name", WRONG_CHECKSUMS)
def test_a_wrong_checksum_on_the_pixels_needs_allow_truncated(name, decoder):
    files = [WRONG_CHECKSUMS[name]]
    with pytest.raises(RuntimeError, match=r"wrong checksum on its .*`allow_truncated`"):
        decode(files, decoder, fn.decoders.image_slice, shape=[1, 1])
    clean = png(INDEXED, PALETTE, INDEX_DATA, END) if name == "PLTE" else png(HEADER, DATA, END)
    assert_same(decode(files, decoder, allow_truncated=True)[0], [pillow_decode(clean)])


def broken_stream(rows):
    """It has a block of an unknown type after `rows`."""
    compressor = zlib.compressobj()
    return compressor.compress(rows) + compressor.flush(zlib.Z_FULL_FLUSH) + b"\7" * 9


TEN_ROWS = ROWS[: 10 * (1 + PIXELS[0].size)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (png(HEADER, chunk(b"IDAT", zlib.compress(TEN_ROWS)), END), "PNG is truncated"),
        (png(HEADER, chunk(b"IDAT", broken_stream(TEN_ROWS)), END), "pixels are damaged"),
        (png(HEADER, chunk(b"IDAT", zlib.compress(TEN_ROWS + b"\x09" * 638)), END), "filter"),
        (gif(gif_blocks([16, *LITERALS[:190], 17])), "GIF is truncated"),
        (gif(gif_blocks([16, *LITERALS[:190]]), after=b"\0," + bytes(999)), "GIF is truncated"),
    ],
    ids=["few rows", "broken stream", "unknown filter", "early end code", "early last block"],
)
def test_missing_rows_need_allow_truncated(data, message):
    with pytest.raises(RuntimeError, match=message):
        decode([data], "cpu", fn.decoders.image_slice, shape=[1, 1])
    whole = pillow_decode(gif()) if data.startswith(b"GIF") else PIXELS
    image = one(data, allow_truncated=True)
    assert_same([image[:10]], [whole[:10]])
    assert not image[10:].any()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (png(DATA, HEADER, END), "no header before its pixels"),
        (png(HEADER, END), "truncated before its pixels"),
        (png(chunk(b"IHDR", png_fields(2)[:12]), DATA, END), "header is too short"),
        (png(chunk(b"IHDR", png_fields(2, 4)), DATA, END), "4 bits with colour type 2"),
        (gif(gif_blocks([16, 1, 2, 25, *LITERALS])), "pixels are damaged"),
        (gif(b"\x0d\1\1"), "code size is 13"),
        (gif(before=b";"), "ends before any image data"),
        (FILES["DIB 24 bits"][:600], "BMP is truncated"),
        (np.int32([40, 5, 3, 0, 0] * 20).tobytes(), "not an image"),
        (np.int32([12, 13, 14, 15] * 20).tobytes(), "not an image"),
        (struct.pack("<IiiHH", 40, 5, 3, 1, 7) + bytes(200), "not an image"),
        (struct.pack("<IiiHH", 41, 5, 3, 1, 24) + bytes(200), "not an image"),
        (b"Pf\n1 1\n-1\n" + bytes(4), "PFM float map"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, message):
    with pytest.raises(RuntimeError, match=message):
        one(data)


def test_a_gif_that_fills_its_code_table():
    random = np.random.default_rng(0)
    noisy = encode(random.integers(0, 256, (200, 300), np.uint8), "GIF")
    flat = encode(np.zeros((900, 900), np.uint8), "GIF")
    literals = random.integers(0, 16, 90 * 90).tolist()
    never_cleared = gif(gif_blocks([16, *literals, 17])).replace(b"\x13\0\x15\0", b"Z\0Z\0", 2)
    files = [noisy, flat, never_cleared]
    assert_same(decode(files, "cpu")[0], [pillow_decode(data) for data in files])


def test_a_dib_passes_over_a_palette_that_it_does_not_need():
    plain = FILES["DIB 24 bits"]
    data = plain[:32] + struct.pack("<II", 3, 0) + COLOURS[:12] + plain[40:]
    assert_same([one(data)], [PIXELS])


def test_a_comment_may_also_end_a_number_in_a_pnm():
    files = [b"P6 19#a\n21#b\n255#c\n" + PIXELS.tobytes(), b"P6 19 21 255#c\n" + PIXELS.tobytes()]
    assert_same(decode(files, "cpu")[0], [PIXELS] * 2)
