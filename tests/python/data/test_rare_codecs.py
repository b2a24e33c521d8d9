"""Lossless JPEG, and the libraries behind libtiff, on files that imagecodecs and tifffile write."""

import io

import numpy as np
import pytest

from headrace import _core, fn, types
from helpers import apply, assert_same, decode, encode, picture

imagecodecs = pytest.importorskip("imagecodecs")
tifffile = pytest.importorskip("tifffile")

COLOUR = picture(37, 45)
GRAY = COLOUR[..., :1].copy()


@pytest.fixture
def lossless():
    """Encodes with one of the seven predictors."""

    def write(pixels, predictor=1):
        return bytes(imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=predictor))

    if "libjpeg-turbo 2." in _core.codecs()[0]:
        with pytest.raises(RuntimeError, match="lossless JPEG needs libjpeg-turbo 3"):
            decode([write(GRAY)], "cpu")
        pytest.skip("needs a build with libjpeg-turbo 3")
    return write


@pytest.mark.parametrize("pixels", [COLOUR, GRAY], ids=["colour", "gray"])
def test_lossless_jpeg_gives_back_its_pixels(lossless, pixels, decoder):
    files = [lossless(pixels, predictor) for predictor in range(1, 8)]
    assert_same(decode(files, decoder, output_type=types.ANY_DATA)[0], [pixels] * 7)
    assert {tuple(shape) for shape in apply(fn.peek_image_shape, files)} == {pixels.shape}
    window = {"start": [9, 5], "shape": [20, 11], "output_type": types.ANY_DATA}
    crops, _ = decode(files, decoder, fn.decoders.image_slice, **window)
    assert_same(crops, [pixels[5:16, 9:29]] * 7)


@pytest.mark.parametrize("output_type", [types.RGB, types.BGR, types.GRAY, types.YCbCr])
def test_lossless_jpeg_is_converted_as_png_is(lossless, output_type):
    ours = [lossless(COLOUR), lossless(GRAY)]
    twins = [encode(COLOUR, "PNG"), encode(GRAY[..., 0], "PNG")]
    assert_same(*(decode(files, "cpu", output_type=output_type)[0] for files in (ours, twins)))


def test_a_cut_lossless_jpeg_needs_allow_truncated(lossless, decoder):
    whole = lossless(COLOUR)
    cut = whole[: len(whole) // 2]
    with pytest.raises(RuntimeError, match="truncated"):
        decode([cut], decoder)
    (image,), _ = decode([cut], decoder, allow_truncated=True)
    assert_same([image[:10]], [COLOUR[:10]])


def test_a_wide_lossless_jpeg_is_refused(lossless):
    with pytest.raises(RuntimeError, match="bits a sample, but only 8"):
        decode([lossless(GRAY.astype(np.uint16) * 257)], "cpu")


@pytest.mark.parametrize("compression", ["zlib", "lzma", "zstd", "lerc", "webp"])
def test_tiff_compressions(compression):
    file = io.BytesIO()
    tifffile.imwrite(file, COLOUR, photometric="rgb", compression=compression)
    assert_same(decode([file.getvalue()], "cpu")[0], [COLOUR])
