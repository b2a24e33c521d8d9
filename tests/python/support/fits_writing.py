"""FITS files of every kind, as Astropy writes them."""

import io

import numpy as np
from astropy.io import fits

TYPES = ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
NO_DITHER, DITHER, DITHER_BUT_ZEROS = -1, 1, 2


def sky(dtype, shape):
    """Flat, grainy and wild stretches, which Rice's code treats differently."""
    random, dtype = np.random.default_rng(0), np.dtype(dtype)
    values = random.normal(60, 9, shape).clip(0, 120).astype(dtype).ravel()
    eighth = values.size // 8
    values[:eighth] = 7
    if dtype.kind == "f":
        values[-3:] = [0, np.nan, 0]
    else:
        limits = np.iinfo(dtype)
        values[-eighth:] = random.integers(limits.min, limits.max, eighth, dtype, endpoint=True)
        values[3 * eighth] = min(limits.max, 9000)  # a code of more than 64 bits
    return values.reshape(shape)


def file_of(*units, primary=None):
    buffer = io.BytesIO()
    fits.HDUList([fits.PrimaryHDU(primary), *units]).writeto(buffer)
    return buffer.getvalue()


def plain(array, **keywords):
    unit = fits.ImageHDU(array)
    unit.header.update(keywords)
    return file_of(unit)


def tiled(array, compression_type="RICE_1", **options):
    return file_of(fits.CompImageHDU(array, compression_type=compression_type, **options))


def every_kind(shape):
    """Gives each file by its name."""
    files = {dtype: plain(sky(dtype, shape)) for dtype in TYPES}
    for method in ("RICE_1", "GZIP_1", "GZIP_2", "NOCOMPRESS"):
        for dtype in TYPES[:6]:
            files[f"{dtype} {method}"] = tiled(sky(dtype, shape), method)
        files[f"f8 {method}"] = tiled(sky("f8", shape), method)
    for method in ("GZIP_1", "GZIP_2"):
        files[f"i8 {method}"] = tiled(sky("i8", shape), method)
        files[f"f4 {method} lossless"] = tiled(sky("f4", shape), method, quantize_level=0)
    for dither in (NO_DITHER, DITHER, DITHER_BUT_ZEROS):
        options = {"quantize_method": dither, "dither_seed": 9990}
        files[f"dither {dither}"] = tiled(sky("f4", shape), **options)
        files[f"dither {dither}, one tile"] = tiled(sky("f4", shape), tile_shape=shape, **options)
    files["cube"] = tiled(sky("i2", (3, *shape)), tile_shape=(2, 5, 7))
    return files
