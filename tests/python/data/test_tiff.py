"""TIFF's colours, alpha, layouts and orientation, against Pillow."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image
from PIL.TiffImagePlugin import OPEN_INFO

from headrace import fn, types
from helpers import apply, assert_same, decode, encode, picture
from tiff_writing import jpeg_tiff, subsampled_tiff, tiff

COMPRESSION, PHOTOMETRIC, FILL_ORDER, OFFSETS, ORIENTATION = 259, 262, 266, 273, 274
ROWS_PER_STRIP, BYTE_COUNTS, PLANAR, COLOUR_MAP = 278, 279, 284, 320
EXTRA_SAMPLES, SUBSAMPLING, XMP = 338, 530, 700
RGB = picture(21, 19)


def loaded(data, mode="RGB"):
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode))


def one(data, **arguments):
    return decode([data], "cpu", **arguments)[0][0]


def noise(samples, bits=8, size=(21, 19)):
    values = np.random.default_rng(samples).integers(0, 2**bits, (*size, samples))
    return values.astype(np.uint8 if bits <= 8 else np.uint16)


def colour_map(bits):
    return np.random.default_rng(0).integers(0, 2**16, 3 << bits)


def assert_decoded_as(files, expected, decoder, levels=0):
    """Whole, and as a slice."""
    images, _ = decode(files, decoder)
    for index, (image, theirs) in enumerate(zip(images, expected, strict=True)):
        np.testing.assert_allclose(image, theirs, atol=levels, rtol=0, err_msg=f"file {index}")
    slices, _ = decode(files, decoder, fn.decoders.image_slice, start=[17, 9], shape=[2, 11])
    assert_same(slices, [image[9:20, 17:] for image in images])


# Pillow clips wide gray levels and numbers as it converts them, so they are tested apart.
# Version 13 also opens premultiplied gray, as "La", but cannot convert that to RGB.
PILLOW_FORMS = [
    key
    for key, (mode, _) in OPEN_INFO.items()
    if mode[0] not in "IF" and mode != "La" and key[2] == (1,)
]


@pytest.mark.parametrize("form", PILLOW_FORMS, ids=lambda key: f"{key[0][:1].decode()}{key[1:]}")
def test_every_form_that_pillow_knows_in_every_layout(form, decoder):
    order, photometric, _, fill_order, (bits, *others), extras = form
    samples = noise(1 + len(others), bits)
    tags = {FILL_ORDER: [fill_order], EXTRA_SAMPLES: list(extras) or None}
    tags |= {3: {COLOUR_MAP: colour_map(min(bits, 8))}, 6: {SUBSAMPLING: [1, 1]}}.get(
        photometric, {}
    )

    def write(compression, planar=False, tile=None, big=False):
        more = {COMPRESSION: [compression]} | ({} if tile else {ROWS_PER_STRIP: [8]})
        options = {"bits": bits, "order": "<" if order == b"II" else ">", "big": big}
        return tiff(samples, photometric, planar, tile, tags=tags | more, **options)

    # Pillow misreads some layouts, so it is given the plainest one.
    is_ycbcr = photometric == 6 and others
    expected = loaded(write(1 if photometric == 6 and not others else 8))
    layouts = itertools.product([1, 8], [False, True], [None, 16], [False, True])
    # libtiff 4.5.0 refuses small uncompressed tiles of YCbCr.
    files = [write(*layout) for layout in layouts if not (is_ycbcr and layout[::2] == (1, 16))]
    assert_decoded_as(files, [expected] * len(files), decoder, levels=photometric == 8)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("kind", [1, 2])
def test_alpha_is_not_multiplied_in(kind, bits):
    data = tiff(noise(4, bits), 2, tags={EXTRA_SAMPLES: [kind]})
    assert_same([one(data, output_type=types.ANY_DATA)], [loaded(data, "RGBA")])


def test_wide_samples_are_divided_by_alpha_in_full():
    data = tiff(np.uint16([[[100, 200], [7, 0], [9, 8]]]), 1, tags={EXTRA_SAMPLES: [1]})
    image = one(data, output_type=types.ANY_DATA, dtype=types.UINT16)
    assert image.tolist() == [[[32767, 200], [0, 0], [65535, 8]]]


def test_a_palette_with_alpha():
    samples = noise(2)
    data = tiff(samples, 3, tags={EXTRA_SAMPLES: [2], COLOUR_MAP: colour_map(8)})
    assert_same([one(data, output_type=types.ANY_DATA)], [loaded(data, "RGBA")])
    assert_same([one(data, palette_indices=True)], [samples[..., :1]])
    assert apply(fn.peek_image_shape, [data])[0].tolist() == [21, 19, 4]


def test_cmyk_with_alpha_is_cmyk():
    samples = noise(5)
    data = tiff(samples, 5, tags={EXTRA_SAMPLES: [2]})
    assert_same([one(data)], [loaded(tiff(samples[..., :4], 5))])


def test_planes_without_a_meaning_are_not_colours():
    samples = noise(3)
    data = tiff(samples, 1, planar=True, tags={EXTRA_SAMPLES: [0, 0], COMPRESSION: [8]})
    assert_same([one(data)], [loaded(tiff(samples[..., :1], 1))])
    assert_same([one(data, output_type=types.ANY_DATA)], [samples])


@pytest.mark.parametrize("bits", [12, 16])
def test_wide_gray_is_stretched_and_white_is_white(bits):
    samples = noise(1, bits)
    files = [tiff(samples, photometric, bits=bits) for photometric in (1, 0)]
    stored = np.asarray(Image.open(io.BytesIO(files[0])))[..., None]
    expected = np.rint(stored / (2**bits - 1) * 65535).astype(np.uint16)
    images, _ = decode(files, "cpu", dtype=types.UINT16, output_type=types.GRAY)
    assert_same(images, [expected, 65535 - expected])


def test_lab_is_within_a_level_of_pillow_everywhere():
    samples = noise(3, size=(500, 500))
    samples[0, :8] = list(itertools.product([0, 255], [127, 128], [127, 128]))
    samples[1, :256] = [[lightness, 0, 0] for lightness in range(256)]
    data = tiff(samples, 8)
    differences = abs(one(data).astype(int) - loaded(data))
    assert differences.max() <= 1
    assert differences.mean() < 0.002


def test_other_encodings_of_lab_give_the_same_colours():
    samples = noise(3)
    expected = one(tiff(samples, 8))
    wide = samples * np.uint16([257, 256, 256])
    with_alpha = tiff(np.dstack([samples, noise(1)]), 8, tags={EXTRA_SAMPLES: [2]})
    files = [tiff(samples ^ np.uint8([0, 128, 128]), 9), tiff(wide, 8), with_alpha]
    assert_same(decode(files, "cpu")[0], [expected] * 3)
    np.testing.assert_allclose(one(files[1], dtype=types.UINT16) / 257, expected, atol=0.51)


def test_ycbcr(decoder):
    files = [subsampled_tiff(RGB, *block) for block in [(1, 1), (2, 1), (2, 2), (4, 1), (4, 2)]]
    files += [jpeg_tiff(RGB, kind, is_old) for kind in range(3) for is_old in (False, True)]
    assert_decoded_as(files, [loaded(data) for data in files], decoder)


def test_slightly_wrong_tags(decoder):
    gray = RGB[..., :1]
    files = [
        b"II\0*" + tiff(RGB, 2)[4:],
        b"MM*\0" + tiff(RGB, 2, order=">")[4:],
        tiff(gray, 1, tags={PHOTOMETRIC: None}),
        tiff(RGB, 2, order=">", tags={PLANAR: [0]}),
        tiff(RGB, 2, tags={BYTE_COUNTS: None}),
        tiff(RGB, 2, tags={ROWS_PER_STRIP: [8], BYTE_COUNTS: [456, 456, 10**6]}),
        tiff(RGB, 2, tags={ROWS_PER_STRIP: [8], BYTE_COUNTS: [0, 0, 0]}),
    ]
    expected = [loaded(data) for data in files]
    # Pillow 12 takes the first of the two values, and Pillow 13 inverts the image.
    files.append(tiff(gray, 1, tags={PHOTOMETRIC: [1, 1]}))
    expected.append(loaded(tiff(gray, 1)))
    assert_decoded_as(files, expected, decoder)


def test_metadata_may_point_past_the_end():
    data = tiff(RGB, 2, tags={XMP: bytes(99)})
    assert_same([one(data[:-8] + b"\xff\xff\0\0" + data[-4:])], [RGB])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (tiff(RGB[..., :1], 3, tags={COLOUR_MAP: colour_map(4)}), "palette has the wrong size"),
        (tiff(RGB, 2, tags={ROWS_PER_STRIP: [8], OFFSETS: [8, 464, 0]}), "has no offset"),
    ],
    ids=["palette", "offset"],
)
def test_what_libtiff_would_misread_is_refused_whatever_the_crop(data, message):
    with pytest.raises(RuntimeError, match=message):
        decode([data], "cpu", fn.decoders.image_slice, shape=[1, 1])


AS_PILLOW = {"adjust_orientation": False, "adjust_tiff_orientation": True}


def turned_files():
    for number in range(10):
        attribute, element = b'<a tiff:Orientation="%d"/>', b"<tiff:Orientation>%d</"
        yield tiff(RGB, 2, tags={ORIENTATION: [number]})
        yield subsampled_tiff(RGB, 2, 2, {ORIENTATION: [number]})
        yield tiff(RGB, 2, tags={XMP: attribute % number, COMPRESSION: [8]})
        yield tiff(RGB, 2, tags={XMP: b"tiff:Orientation " + element % number})
        for big in (False, True):
            yield tiff(RGB, 2, big=big, tags={ORIENTATION: [number], XMP: attribute % 6})
    for format in ("JPEG", "PNG", "WEBP"):
        yield encode(RGB, format, orientation=6)


def test_only_a_tiff_is_turned_as_pillow_loads_it(decoder):
    files = list(turned_files())
    expected = [loaded(data) for data in files]
    assert_same(decode(files, decoder, **AS_PILLOW)[0], expected)
    box = {"start": [3, 5], "shape": [9, 11]}
    slices, _ = decode(files, decoder, fn.decoders.image_slice, **box, **AS_PILLOW)
    assert_same(slices, [image[5:16, 3:12] for image in expected])
    shapes = apply(lambda data: fn.peek_image_shape(data, **AS_PILLOW), files)
    assert [tuple(shape) for shape in shapes] == [image.shape for image in expected]


def test_xmp_turns_a_tiff_only_on_request():
    files = [tiff(RGB, 2, tags={XMP: b'tiff:Orientation="6"'}), encode(RGB, "PNG", orientation=6)]
    turned = np.rot90(RGB, -1)
    assert_same(decode(files, "cpu")[0], [RGB, turned])
    assert_same(decode(files, "cpu", adjust_tiff_orientation=True)[0], [turned, turned])
