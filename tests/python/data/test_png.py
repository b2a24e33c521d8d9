"""PNGs of every form, with every filter, against the samples that went in and against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from faulty_images import END, chunk, png
from headrace import fn, types
from helpers import apply, assert_same, decode, pillow_decode

GRAY, RGB, PALETTE, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
SAMPLES = {GRAY: 1, RGB: 3, PALETTE: 1, GRAY_ALPHA: 2, RGBA: 4}
FORMS = [(kind, depth) for kind in (GRAY, PALETTE) for depth in (1, 2, 4, 8)]
FORMS += [(GRAY, 16), *((kind, depth) for kind in (RGB, GRAY_ALPHA, RGBA) for depth in (8, 16))]
COLOURS = np.random.default_rng(0).integers(0, 256, (256, 4), np.uint8)


def filter_rows(samples, depth, filters):
    """Follows the PNG specification's own formulas."""
    bits = samples[..., None] >> np.arange(depth)[::-1] & 1
    rows = np.packbits(bits.reshape(len(samples), -1), axis=1).astype(int)
    step = max(samples.shape[2] * depth // 8, 1)
    padded = np.pad(rows, ((1, 0), (step, 0)))
    left, up, corner = near = np.stack(
        [padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]]
    )
    paeth = np.choose(abs(left + up - corner - near).argmin(0), near)
    predictions = np.choose(filters[:, None], [0, left, up, (left + up) // 2, paeth], mode="clip")
    return np.c_[filters, rows - predictions].astype(np.uint8).tobytes()


def write(samples, kind, depth, filters, piece=100):
    height, width, _ = samples.shape
    chunks = [chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))]
    if kind == PALETTE:
        chunks += [chunk(b"PLTE", COLOURS[: 2**depth, :3].tobytes())]
        chunks += [chunk(b"tRNS", COLOURS[: 2**depth, 3].tobytes())]
    stream = zlib.compress(filter_rows(samples, depth, filters))
    chunks += [chunk(b"IDAT", stream[at : at + piece]) for at in range(0, len(stream), piece)]
    return png(*chunks, END)


def decode_windows(files, windows, decoder, **options):
    def graph(files, start, end):
        return fn.decoders.image_slice(files, start=start, end=end, device=decoder, **options)

    return apply(graph, files, *np.int32(windows).transpose(2, 0, 1))


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize(("kind", "depth"), FORMS)
def test_any_window_under_any_filters(kind, depth, decoder):
    random = np.random.default_rng([kind, depth])
    files, windows, expected = [], [], []
    for _ in range(40):
        height, width = random.integers(1, 40, 2)
        # With few levels, Paeth's predictor often has ties to break.
        levels = random.choice([min(3, 2**depth), 2**depth])
        samples = random.integers(0, levels, (height, width, SAMPLES[kind]))
        files.append(write(samples, kind, depth, random.choice(random.integers(0, 5, 3), height)))
        xs, ys = (np.sort(random.choice(n + 1, 2, replace=False)) for n in (width, height))
        windows.append([xs, ys])
        if kind == PALETTE:
            samples = COLOURS[samples[..., 0]]
        elif depth < 8:
            samples = samples * 255 // (2**depth - 1)
        expected.append(samples[slice(*ys), slice(*xs)].astype("u2" if depth == 16 else "u1"))
    dtype = types.UINT16 if depth == 16 else types.UINT8
    actual = decode_windows(files, windows, decoder, output_type=types.ANY_DATA, dtype=dtype)
    assert_same(actual, expected)
    if (kind, depth) != (GRAY, 16):  # which Pillow clips
        assert_same(decode(files, decoder)[0], [pillow_decode(data) for data in files])
    if kind == PALETTE:
        indices = [np.asarray(Image.open(io.BytesIO(data)))[..., None] for data in files]
        assert_same(decode(files, decoder, palette_indices=True)[0], indices)


def test_a_fault_below_the_window_is_an_error(decoder):
    samples = np.random.default_rng(0).integers(0, 256, (30, 30, 3))
    sound = write(samples, RGB, 8, np.full(30, 4))
    files = {
        "bad adaptive filter": write(samples, RGB, 8, np.r_[np.full(29, 4), 5]),
        "wrong checksum": sound[:-20] + bytes([sound[-20] ^ 1]) + sound[-19:],
        "truncated": sound[:-60],
    }
    for message, data in files.items():
        with pytest.raises(RuntimeError, match=message):
            decode_windows([data], [[[0, 4], [0, 4]]], decoder)
