"""The FITS reader, beside Astropy."""

import gzip
import io
import subprocess

import numpy as np
import pytest

from headrace import fn
from helpers import SUPPORT, assert_same, build, samples_of

fits = pytest.importorskip("astropy.io.fits")
writing = pytest.importorskip("fits_writing")

FILES = writing.every_kind((90, 131))  # one tile then outlasts the 10,000 numbers of the dither
COUNTS = np.arange(6, dtype=np.int16).reshape(2, 3)


@pytest.fixture
def read(tmp_path):
    def read(data, **arguments):
        (tmp_path / "a.fits").write_bytes(data)
        outputs = samples_of(
            lambda: fn.experimental.readers.fits(file_root=tmp_path, **arguments), 1
        )
        return [sample for (sample,) in outputs]

    return read


def astropy_reads(data):
    array = fits.getdata(io.BytesIO(data), 1)
    return array.astype(array.dtype.newbyteorder("="))


@pytest.mark.parametrize("name", FILES)
def test_values_and_types_are_astropys(name, read, device):
    assert_same(read(FILES[name], device=device), [astropy_reads(FILES[name])])


@pytest.mark.parametrize(
    ("stored", "scale", "zero", "dtype"),
    [
        ("i2", 0.5, 3, "f4"),
        ("i4", 0.25, 0, "f8"),
        ("f4", 2, 1, "f4"),
        ("u1", 1, -5, "i2"),
        ("u1", 200, 0, "u2"),
        ("i2", -2, 3, "i4"),
        ("i4", 2, 0, "i8"),
    ],
)
def test_scaled_values_get_a_type_that_holds_them(stored, scale, zero, dtype, read):
    data = writing.plain(COUNTS.astype(stored), BSCALE=scale, BZERO=zero)
    assert_same(read(data), [astropy_reads(data).astype(dtype)])


def test_blanks_become_nan_in_floats(read):
    data = writing.plain(COUNTS, BSCALE=0.5, BLANK=2)
    assert_same(read(data), [np.float32([[0, 0.5, np.nan], [1.5, 2, 2.5]])])


def test_each_index_is_an_output(read):
    table = fits.BinTableHDU.from_columns([fits.Column("a", "PJ()", array=[[1] * 999, [2]])])
    data = writing.file_of(table, fits.CompImageHDU(COUNTS + 1), primary=COUNTS)
    assert_same(read(data, hdu_indices=[3, 1]), [COUNTS + 1, COUNTS])
    with pytest.raises(RuntimeError, match=r"a\.fits.*HDU 2: it is a table"):
        read(data)


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        lambda data: data.rstrip(b"\0"),
        lambda data: data + bytes(100),
        lambda data: data.replace(b"     0.5", b" 5.0D-01"),
    ],
    ids=["gzipped", "unpadded", "overlong", "Fortran's exponent"],
)
def test_files_as_they_are_found(change, read):
    data = writing.plain(COUNTS, BSCALE=0.5)
    assert change(data) != data
    assert_same(read(change(data)), [np.float32(COUNTS / 2)])


def with_keyword(data, keyword, value):
    at = data.rindex(f"{keyword:8}=".encode()) + 10
    return data[:at] + f"{value:>20}".encode() + data[at + 20 :]


FAULTS = {
    "the file is empty": b"",
    "not a FITS file": b"<html>",
    "HDU 2: the file is cut short in its header": FILES["i2"][:3000],
    "HDU 2: the file is cut short: it has 240 of the 23580 bytes": FILES["i2"][:6000],
    "there is no HDU 2: the file has 1": writing.file_of(primary=COUNTS),
    "HDU 2: it has no image": writing.plain(None),
    "NAXIS2 is missing or out of range": with_keyword(FILES["i2"], "NAXIS2", -1),
    "BITPIX is missing, or names no type": with_keyword(FILES["i2"], "BITPIX", 12),
    "BZERO is not a number": with_keyword(FILES["u2"], "BZERO", "1x"),
    "ZTILE1 is missing or out of range": with_keyword(FILES["cube"], "ZTILE1", 0),
    "90 tiles, where its size needs 91": with_keyword(FILES["i2 RICE_1"], "ZNAXIS2", 91),
    "over the limit of 2 GiB": with_keyword(FILES["i4 RICE_1"], "ZNAXIS2", 9_000_000),
    "tile 1: its data is damaged": with_keyword(FILES["i2 GZIP_1"], "ZNAXIS1", 130),
    "tile 90: its data lies outside": with_keyword(FILES["u1 NOCOMPRESS"], "PCOUNT", 90 * 131 - 1),
    "neither Rice nor gzip": writing.tiled(writing.sky("u1", (8, 8)), "HCOMPRESS_1"),
    "the gzip file is damaged": gzip.compress(FILES["i2"])[:-9],
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_names_the_file_and_the_cause(message, read):
    with pytest.raises(RuntimeError, match=rf"a\.fits.*{message}"):
        read(FAULTS[message])


def test_a_bad_file_can_be_skipped(tmp_path):
    (tmp_path / "a.fits").write_bytes(FILES["i2"][:6000])
    (tmp_path / "b.fits").write_bytes(writing.plain(COUNTS))
    pipeline = build(lambda: fn.experimental.readers.fits(file_root=tmp_path), 2, on_error="skip")
    with pytest.warns(UserWarning, match=r"a\.fits"):
        assert_same(pipeline.run()[0].as_array(), [COUNTS, COUNTS])


def test_agrees_with_dali(real_gpu, dali_python, read, tmp_path):
    """DALI's reader takes pinned memory, so it needs a GPU even on the CPU."""
    script = """
import sys, numpy as np
from nvidia.dali import fn, pipeline_def
for name in sys.argv[2:]:
    graph = pipeline_def(lambda: fn.experimental.readers.fits(file_root=sys.argv[1], files=[name]))
    np.save(f"{sys.argv[1]}/{name}", graph(batch_size=1, num_threads=1, device_id=0).run()[0].at(0))
"""
    types = [name for name in writing.TYPES if name != "u8"]  # which CFITSIO takes for signed
    names = [*types, "u1 RICE_1", "i2 RICE_1", "u2 GZIP_1", "i4 GZIP_2", "cube"]
    for name in names:
        (tmp_path / name).write_bytes(FILES[name])
    subprocess.run([dali_python, "-c", script, tmp_path, *names], check=True, cwd=SUPPORT)
    for name in names:
        (ours,), theirs = read(FILES[name]), np.load(tmp_path / f"{name}.npy")
        if ours.dtype.kind == "f":  # DALI has CFITSIO put another number in place of NaN
            theirs[np.isnan(ours)] = np.nan
        assert_same([ours], [theirs])
