"""Every image format, against Pillow and the pixels that were encoded."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageFile

import writing
from headrace import fn, types
from helpers import apply, assert_same, decode, encode, picture, pillow_decode
from tiff_writing import tiff

PIXELS = picture(37, 45, 4)
FILES = writing.images_of_every_kind(PIXELS)
WIDE = np.asarray(Image.open(io.BytesIO(FILES["PNG-I;16"])))
NARROW = {name: data for name, data in FILES.items() if "I;16" not in name}


def one(data, **arguments):
    return decode([data], "cpu", **arguments)[0][0]


def test_every_kind_matches_pillow(decoder):
    images, _ = decode(list(NARROW.values()), decoder)
    assert_same(images, [pillow_decode(data) for data in NARROW.values()])


@pytest.mark.parametrize("name", [name for name in NARROW if name.split("-")[1] in ("LA", "RGBA")])
def test_alpha_is_kept_on_request(name):
    expected = np.asarray(Image.open(io.BytesIO(FILES[name])))
    assert_same([one(FILES[name], output_type=types.ANY_DATA)], [expected])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation_in_every_format_with_crops_and_shapes(format, decoder):
    files = [encode(PIXELS[..., :3], format, orientation) for orientation in range(1, 9)]
    stored = pillow_decode(encode(PIXELS[..., :3], format))
    turns = [stored, stored[:, ::-1], stored[::-1, ::-1], stored[::-1]]
    expected = turns + [np.swapaxes(turns[i], 0, 1) for i in (0, 3, 2, 1)]
    assert_same(decode(files, decoder)[0], expected)
    sliced, _ = decode(files, decoder, fn.decoders.image_slice, start=[3, 5], shape=[20, 11])
    assert_same(sliced, [image[5:16, 3:23] for image in expected])
    assert [s.tolist() for s in apply(fn.peek_image_shape, files)] == [
        list(e.shape) for e in expected
    ]
    assert_same(decode(files, decoder, adjust_orientation=False)[0], [stored] * 8)


def test_orientation_in_jpeg_2000():
    exif = Image.Exif()
    exif[0x112] = 6
    contents = b"uuidJpgTiffExif->JP2" + exif.tobytes()[6:]
    data = FILES["JPEG2000-RGB"] + struct.pack(">I", 4 + len(contents)) + contents
    assert_same([one(data)], [np.rot90(PIXELS[..., :3], -1)])


def test_crops_equal_cropping_afterwards(decoder):
    files = list(FILES.values())
    crop = {"crop": [16, 21], "crop_pos_x": 0.8, "crop_pos_y": 0.9}
    expected = apply(lambda f: fn.crop(fn.decoders.image(f), **crop), files, fuse=False)
    assert_same(decode(files, decoder, fn.decoders.image_crop, **crop)[0], expected)
    assert_same(
        apply(lambda f: fn.crop(fn.decoders.image(f, device=decoder), **crop), files), expected
    )


@pytest.mark.parametrize("quality", [5, 60, 100])
def test_any_window_of_a_webp_has_pillows_pixels(quality):
    random = np.random.default_rng(quality)
    data = encode(
        random.integers(0, 256, (67, 90, 3), np.uint8) | picture(67, 90), "WEBP", quality=quality
    )
    xs, ys = (
        np.sort([random.choice(n + 1, 2, replace=False) for _ in range(300)]) for n in (90, 67)
    )
    starts, ends = np.stack([xs, ys]).T.astype(np.int32)
    windows = apply(
        lambda f, a, b: fn.decoders.image_slice(f, start=a, end=b), [data] * 300, starts, ends
    )
    whole = pillow_decode(data)
    assert_same(windows, [whole[slice(*y), slice(*x)] for x, y in zip(xs, ys, strict=True)])


def test_a_damaged_webp_fares_alike_whatever_the_window():
    random, data = np.random.default_rng(0), encode(picture(120, 90), "WEBP", quality=90)
    outcomes = []
    for place in random.integers(40, len(data), 60):
        damaged = data[:place] + random.bytes(1) + data[place + 1 :]
        for shape in ([90, 120], [4, 4]):
            try:
                outcomes.append(one_window(damaged, shape)[:4, :4].tolist())
            except RuntimeError:
                outcomes.append(None)
    assert outcomes[::2] == outcomes[1::2]
    assert None in outcomes


def one_window(data, shape):
    return decode([data], "cpu", fn.decoders.image_slice, start=[0, 0], shape=shape)[0][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": [40, 0], "shape": [10, 5]}, "from 40 to 50 reaches outside axis 1"),
        ({"start": [4, 4], "shape": [0, 5]}, "must have pixels"),
        ({"start": [4, 4], "end": [2, 9]}, "cannot run from 4 to 2"),
        ({"start": [1, 2, 3]}, "3 coordinates for 2 axes"),
        ({"rel_start": [1e300, 0]}, "cannot run from"),
        ({"end": [4, 4], "rel_shape": [0.5, 0.5]}, "only one of"),
    ],
)
def test_a_bad_slice(arguments, message):
    with pytest.raises(RuntimeError, match=message):
        decode([FILES["PNG-L"]], "cpu", fn.decoders.image_slice, **arguments)


def test_16_bits_are_whole_or_scaled(decoder):
    files = [data for name, data in FILES.items() if "I;16" in name]
    files.append(tiff(WIDE[..., None], 1, order=">"))
    assert len(files) == 6
    whole, _ = decode(files, decoder, dtype=types.UINT16, output_type=types.GRAY)
    assert_same(whole, [WIDE[..., None]] * 6)
    assert_same(decode(files, decoder)[0], [np.dstack([WIDE >> 8] * 3).astype(np.uint8)] * 6)
    for image in decode(files, decoder, dtype=types.FLOAT)[0]:
        np.testing.assert_allclose(image[..., 1], WIDE / 65535, 1e-6)


@pytest.mark.parametrize("colour", [types.RGB, types.BGR, types.GRAY, types.YCbCr, types.ANY_DATA])
def test_8_bits_fill_the_range_of_16(colour, decoder):
    files = [FILES[name] for name in ("JPEG-RGB", "PNG-LA", "GIF-P", "WEBP-RGBA")]
    wide, _ = decode(files, decoder, dtype=types.UINT16, output_type=colour)
    for image, narrow in zip(wide, decode(files, decoder, output_type=colour)[0], strict=True):
        np.testing.assert_allclose(image / 257, narrow, atol=0.51)


def test_palette_indices(decoder):
    files = [data for name, data in FILES.items() if name.split("-")[1] == "P"] + [FILES["PNG-L"]]
    files.append(
        encode(Image.fromarray(PIXELS[..., :3]).quantize(4), "PNG", bits=2, transparency=1)
    )
    expected = [np.asarray(Image.open(io.BytesIO(data)))[..., None] for data in files]
    assert_same(decode(files, decoder, palette_indices=True)[0], expected)
    wide = one(FILES["PNG-P"], palette_indices=True, dtype=types.UINT16)
    np.testing.assert_array_equal(wide, one(FILES["PNG-P"], palette_indices=True))
    for name, message in [("PNG-RGB", "colours and no palette"), ("PNG-I;16", "has 16 bits")]:
        with pytest.raises(RuntimeError, match=message):
            one(FILES[name], palette_indices=True)


@pytest.mark.parametrize("tile", [None, 16])
@pytest.mark.parametrize("planar", [False, True])
def test_tiff_layouts(planar, tile):
    rgb, bands = PIXELS[..., :3], picture(37, 45, 7).astype(np.uint16) * 200
    assert_same([one(tiff(rgb, 2, planar, tile))], [rgb])
    assert_same([one(tiff(rgb[..., :1], 0, planar, tile))], [255 - rgb[..., [0, 0, 0]]])
    cmyk = Image.fromarray(PIXELS).tobytes()
    expected = np.asarray(Image.frombytes("CMYK", (45, 37), cmyk).convert("RGB"))
    np.testing.assert_allclose(one(tiff(PIXELS, 5, planar, tile)), expected, atol=1)
    options = {"output_type": types.ANY_DATA, "dtype": types.UINT16}
    assert_same([one(tiff(bands, 1, planar, tile), **options)], [bands])
    part, _ = decode([tiff(rgb, 2, planar, tile)], "cpu", fn.decoders.image_slice, start=[17, 18])
    assert_same(part, [rgb[18:, 17:]])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16, np.uint32])
def test_tiff_measurements_are_not_scaled(dtype):
    values = PIXELS[..., :1].astype(dtype) * 3
    image = one(tiff(values, 1), dtype=types.FLOAT, output_type=types.ANY_DATA)
    assert_same([image], [values.astype(np.float32)])
    with pytest.raises(RuntimeError, match=r"need dtype=types\.FLOAT"):
        one(tiff(values, 1))


def test_short_ranges_are_stretched():
    levels = np.uint8([[[0], [5], [10], [15]]])
    files = [
        tiff(levels, 1, bits=4),
        b"P5 4 1 15\n\0\5\12\17",
        b"P2\r\n# x\r\n4 1\r\n15\r\n0 5 10 15",
    ]
    files.append(b"P5\r\n4 1\r\n15\r\n\0\5\12\17")
    assert [one(data)[0, :, 0].tolist() for data in files] == [[0, 85, 170, 255]] * 4


def test_bmp_runs_and_bit_fields():
    palette = b"".join(bytes([0, 0, 10 * i, 0]) for i in range(16))
    runs = b"\3\1\0\0" + b"\0\3\2\3\4\0" + b"\0\2\0\1\1\5\0\1"
    expected = [[0, 0, 0, 50], [20, 30, 40, 0], [10, 10, 10, 0]]
    assert one(writing.bmp(4, 3, 8, 1, palette, runs))[..., 0].tolist() == expected
    assert one(writing.bmp(4, 1, 4, 2, palette, b"\4\x12"))[..., 0].tolist() == [[10, 20, 10, 20]]
    masks, pixels = np.uint32([0xF800, 0x7E0, 0x1F]), np.uint16([0xF81F, 0x7E0])
    image = one(writing.bmp(2, -1, 16, 3, masks.tobytes(), pixels.tobytes()))
    assert image.tolist() == [[[255, 0, 255], [0, 255, 0]]]


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "TIFF"])
def test_the_first_of_several_frames(format):
    second = Image.fromarray(picture(37, 45, seed=1))
    data = encode(PIXELS[..., :3], format, save_all=True, append_images=[second])
    assert_same([one(data)], [pillow_decode(data)])


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_says_so_whatever_the_crop(name, decoder):
    for share in (0.5, 0.9):
        data = FILES[name][: int(len(FILES[name]) * share)]
        for corner in (0, 1):
            with pytest.raises(RuntimeError, match="truncated"):
                place = {"crop_pos_x": corner, "crop_pos_y": corner}
                decode([data], decoder, fn.decoders.image_crop, crop=[2, 2], **place)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "PPM", "TIFF"])
def test_what_a_cut_file_has_is_decoded_on_request(format, decoder, monkeypatch):
    options = {"GIF": {"interlace": False}, "TIFF": {"tiffinfo": {278: 8}}}.get(format, {})
    data = encode(picture(200, 300), format, **options)
    cut = data[: len(data) // 2]
    (image,), _ = decode([cut], decoder, allow_truncated=True)
    rows = np.all(image == pillow_decode(data), (1, 2))
    assert 60 < rows.sum() < 110
    assert np.all(image[0 if format == "BMP" else -1] == (128 if format == "JPEG" else 0))
    if format == "JPEG":
        monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
        assert_same([image], [pillow_decode(cut)])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\0\0\0\x1cftypavif" + bytes(20), "is AVIF, not an image"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (b"\x1f\x8b\x08" + bytes(20), "gzip; unpack it"),
        (b"BMW cars are listed here", "not an image"),
        (b"P5 20000 20000 255\n", r"over the limit of 268435456 pixels \(`max_pixels`\)"),
        (b"P5 99999999999999999999 1 255\n", "limit of 16777216 pixels a side"),
        (writing.bmp(1, -(2**31), 24, 0, b"", b""), "pixels a side"),
        (writing.bmp(1, 1, 0, 4, b"", b""), "compression 4 is not supported"),
        (tiff(np.zeros((1, 1, 65), np.uint8), 1), "65 sample"),
    ],
)
def test_refusals(data, message, decoder):
    with pytest.raises(RuntimeError, match=message):
        decode([data], decoder)


def test_max_pixels_can_be_changed():
    assert one(FILES["PNG-L"], max_pixels=37 * 45).shape == (37, 45, 3)
    with pytest.raises(RuntimeError, match=r"45 x 37, over the limit of 1664 pixels"):
        one(FILES["PNG-L"], max_pixels=37 * 45 - 1)
    huge = b"P4 50000 50000\n"
    assert apply(fn.peek_image_shape, [huge])[0].tolist() == [50000, 50000, 1]
    with pytest.raises(RuntimeError, match="limit of 2147483647 elements"):
        one(huge, max_pixels=2**40)
