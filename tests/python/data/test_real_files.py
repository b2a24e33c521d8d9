"""Real photos, and files whose pixel hashes came from Pillow."""

import csv
import hashlib

import numpy as np
import pytest

from headrace import _core, fn
from helpers import apply, arrays, assert_same, build, decode, pillow_decode, training

LOSSLESS = {
    "jpeg/dalix_cat-3449999_640_grayscale_8bit.jpg",
    "jpeg/gen_lossless_gray.jpg",
    "jpeg/gen_lossless_rgb.jpg",
}


@pytest.fixture(scope="module")
def all_rows(test_data):
    with open(test_data / "images/expected.tsv", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="module")
def strict_rows(all_rows):
    return [row for row in all_rows if row["strict"] == "yes"]


def read(test_data, rows):
    return [(test_data / "images" / row["path"]).read_bytes() for row in rows]


def wrong_paths(rows, images):
    return [
        row["path"]
        for row, image in zip(rows, images, strict=True)
        if image.shape != (int(row["height"]), int(row["width"]), 3)
        or hashlib.sha256(image.tobytes()).hexdigest() != row["sha256"]
    ]


def test_photos_match_pillow(test_data, decoder):
    files = [path.read_bytes() for path in sorted(test_data.glob("photos/*/*"))]
    images, counts = decode(files, decoder)
    assert len(files) == 250
    assert_same(images, [pillow_decode(data) for data in files])
    assert counts["gpu"] == (250 if decoder == "mixed" else 0)


def test_strict_files_have_their_hashes(test_data, strict_rows, decoder):
    rows = [row for row in strict_rows if row["path"] not in LOSSLESS]
    images, counts = decode(read(test_data, rows), decoder)
    assert len(rows) == 334
    assert wrong_paths(rows, images) == []
    assert counts["gpu"] > 90 or decoder == "cpu"


def test_other_files_are_as_in_dali_or_pillow_or_are_refused(test_data, all_rows, decoder):
    refusals = {"jpeg/ljt_monkey12.jpg": "12 bits", "tiff/gen_float32.tif": "floating-point"}
    twins = {"bmp/bmpsuite_rgb32bf.bmp": "bmp/bmpsuite_rgb24.bmp"}
    rows = [row for row in all_rows if row["strict"] != "yes"]
    assert len(rows) == 26
    for row, data in zip(rows, read(test_data, rows), strict=True):
        if row["path"] in refusals:
            with pytest.raises(RuntimeError, match=refusals[row["path"]]):
                decode([data], decoder)
            continue
        (image,), _ = decode([data], decoder)
        if hashlib.sha256(image.tobytes()).hexdigest() != row["dali_sha256"]:
            (twin,) = read(test_data, [{"path": twins.get(row["path"], row["path"])}])
            np.testing.assert_allclose(image, pillow_decode(twin), atol=1, err_msg=row["path"])


def test_lossless_files_decode_or_are_refused_by_name(test_data, strict_rows, decoder):
    rows = [row for row in strict_rows if row["path"] in LOSSLESS]
    assert len(rows) == 3
    if "libjpeg-turbo 2." not in _core.codecs()[0]:
        assert wrong_paths(rows, decode(read(test_data, rows), decoder)[0]) == []
        return
    for data in read(test_data, rows):
        with pytest.raises(RuntimeError, match="lossless JPEG needs libjpeg-turbo 3"):
            decode([data], decoder)


@pytest.mark.parametrize(
    ("size", "y", "x"),
    [(1, 0.5, 1.0), (2, 0.0, 0.0), (3, 1.0, 0.37), (16, 0.41, 0.7), (57, 0.9, 0.2)],
)
def test_decoding_a_region_equals_cropping(test_data, strict_rows, decoder, size, y, x):
    rows = [r for r in strict_rows if r["path"] not in LOSSLESS and int(r["height"]) < 1000]

    def graph(files):
        images = fn.decoders.image(files, device=decoder)
        policy = "trim_to_shape"
        return fn.crop(
            images, crop=[size, size], crop_pos_y=y, crop_pos_x=x, out_of_bounds_policy=policy
        )

    files = read(test_data, rows)
    assert_same(apply(graph, files), apply(graph, files, fuse=False))


def test_training_is_the_same_however_it_is_computed(test_data):
    def batches(decoder, **options):
        pipeline = build(lambda: training(test_data / "photos", decoder), 64, seed=7, **options)
        return [sample for _ in range(4) for batch in pipeline.run() for sample in arrays(batch)]

    expected = batches("cpu", num_threads=1)
    for decoder in ("cpu", "mixed"):
        assert_same(batches(decoder, num_threads=16, prefetch_queue_depth=3), expected)
        assert_same(batches(decoder, num_threads=1, fuse=False), expected)
