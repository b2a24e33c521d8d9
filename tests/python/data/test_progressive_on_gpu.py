"""The GPU's decoder for progressive JPEG gives the CPU's bytes, or leaves the file to it."""

import os

import numpy as np
import pytest
from PIL import Image

from headrace import fn
from helpers import assert_fares_alike, assert_same, decode, encode, picture, pillow_decode


def progressive(pixels, **options):
    return encode(pixels, progressive=True, **options)


@pytest.mark.parametrize("quality", [20, 90, 100])
def test_matches_pillow(quality):
    pixels = picture(83, 141)
    files = [
        progressive(pixels, quality=quality, subsampling=turn % 3, orientation=turn)
        for turn in range(24)
    ]
    files += [progressive(pixels[..., 0]), progressive(pixels // 255), progressive(pixels[:1, :1])]
    images, counts = decode(files, "mixed")
    assert_same(images, [pillow_decode(data) for data in files])
    assert counts == {"gpu": len(files), "cpu": 0, "redone_on_cpu": 0}


def test_crops_of_real_photos_match_the_cpus(test_data):
    paths = sorted(test_data.glob("photos/*/*"))[::8]
    files = [progressive(Image.open(path)) for path in paths]
    options = {"operator": fn.decoders.image_random_crop, "seed": 3}
    images, counts = decode(files, "mixed", **options)
    assert_same(images, decode(files, "cpu", **options)[0])
    assert counts["gpu"] > 0.9 * len(files)
    assert counts["redone_on_cpu"] == 0


def test_a_file_that_would_hold_up_its_batch_is_left_to_the_cores():
    small, large = progressive(picture(30, 40)), progressive(picture(300, 400))
    assert decode([small] * 3, "mixed")[1] == {"gpu": 0, "cpu": 3, "redone_on_cpu": 0}
    assert decode([large] + [small] * 9, "mixed")[1] == {"gpu": 9, "cpu": 1, "redone_on_cpu": 0}


@pytest.mark.filterwarnings("ignore:.*skipped")
def test_a_damaged_file_fares_the_same_on_both_devices():
    random, count = np.random.default_rng(0), int(os.environ.get("HEADRACE_TEST_MUTANTS", 600))
    sound = [progressive(picture(40, 50), subsampling=sampling) for sampling in range(3)]
    files = []
    for index in range(count):
        data = bytearray(sound[index % 3])
        data[random.integers(2, len(data))] = random.integers(256)
        files += [bytes(data), sound[0]]
    kept, counts = assert_fares_alike(files, max_pixels=1 << 20)
    assert min(counts["gpu"] - count, counts["redone_on_cpu"], len(files) - kept) > count / 50
