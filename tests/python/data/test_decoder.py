"""Decoding, against Pillow and across devices, on files that the tests make."""

import io

import numpy as np
import pytest
from PIL import Image

from headrace import fn, types
from helpers import apply, arrays, assert_same, build, decode, encode, picture, pillow_decode

SIZES = [(1, 1), (2, 3), (5, 4), (8, 8), (17, 15), (33, 130), (257, 301)]
CODINGS = [
    {"subsampling": 0},
    {"subsampling": 1, "optimize": True},
    {"subsampling": 2, "quality": 30},
    {"subsampling": 0, "quality": 100},
    {"subsampling": 2, "restart_marker_blocks": 1},
    {"subsampling": 0, "restart_marker_blocks": 7, "optimize": True},
    {"subsampling": 1, "restart_marker_rows": 1},
    {"keep_rgb": True},
]


@pytest.fixture(scope="module")
def baseline_files():
    files = [encode(picture(*size), **coding) for size in SIZES for coding in CODINGS]
    files += [encode(picture(*size)[..., 0]) for size in SIZES]
    return files + [
        encode(picture(45, 70), orientation=turn, subsampling=sampling)
        for turn in range(10)
        for sampling in (0, 1, 2)
    ]


@pytest.fixture(scope="module")
def cpu_only_files():
    rgb = Image.fromarray(picture(61, 83, 4)[..., :3])
    return [
        encode(rgb, progressive=True),
        encode(rgb, progressive=True, subsampling=0, orientation=6),
        encode(rgb.convert("CMYK")),
    ]


@pytest.fixture(scope="module")
def png_files():
    pixels = picture(61, 83, 4)
    rgb = Image.fromarray(pixels[..., :3])
    return [
        encode(rgb, "PNG"),
        encode(rgb, "PNG", orientation=5),
        encode(rgb.convert("L"), "PNG"),
        encode(rgb.convert("LA"), "PNG"),
        encode(rgb.convert("1"), "PNG"),
        encode(rgb.convert("P"), "PNG", transparency=3),
        encode(pixels, "PNG"),
    ]


def test_matches_pillow_and_counts_each_path(decoder, baseline_files, png_files, cpu_only_files):
    files = baseline_files + png_files + cpu_only_files
    images, counts = decode(files, decoder)
    assert_same(images, [pillow_decode(data) for data in files])
    on_gpu = len(baseline_files + png_files) if decoder == "mixed" else 0
    assert counts == {"gpu": on_gpu, "cpu": len(files) - on_gpu, "redone_on_cpu": 0}


def test_a_scan_of_many_chunks(decoder):
    noise = np.random.default_rng(0).integers(0, 256, (700, 900, 3), np.uint8)
    files = [
        encode(noise, quality=97, subsampling=0),
        encode(picture(1200, 1600), restart_marker_blocks=3),
        encode(picture(1200, 1600), quality=98, subsampling=0, optimize=True),
    ]
    assert_same(decode(files, decoder)[0], [pillow_decode(data) for data in files])


def test_streams_that_hardly_synchronise():
    files = [encode(np.full((side, side, 3), 77, np.uint8), subsampling=0) for side in (300, 2500)]
    # Separate but equal tables leave a walk no way to tell which component it is in. Guessing every
    # way gets through the smaller of these files in time.
    for side in (400, 1000):
        rgb = encode(picture(side, side), keep_rgb=True)
        tables = rgb[rgb.index(b"\xff\xc4") : rgb.index(b"\xff\xda")]
        twins = tables.replace(b"\x00\x1f\x00", b"\x00\x1f\x01").replace(
            b"\xb5\x10", b"\xb5\x11", 1
        )
        files.append(
            rgb.replace(tables, tables + twins).replace(b"R\x00G\x00B\x00", b"R\x00G\x11B\x11")
        )
    images, counts = decode(files, "mixed")
    assert_same(images, [pillow_decode(data) for data in files])
    assert counts == {"gpu": 3, "cpu": 0, "redone_on_cpu": 1}


@pytest.mark.parametrize("seed", range(6))
def test_a_random_crop_is_a_crop_of_the_whole(
    decoder, seed, baseline_files, png_files, cpu_only_files
):
    files = baseline_files + png_files + cpu_only_files
    window = {"seed": seed, "random_area": [0.001, 0.7], "random_aspect_ratio": [0.1, 10]}
    crops, _ = decode(files, decoder, fn.decoders.image_random_crop, **window)
    wholes = [pillow_decode(data) for data in files]
    # The same seed draws the same window, whose corner a picture of coordinates gives away.
    grids = [np.stack(np.indices(image.shape[:2]), -1).astype(np.int16) for image in wholes]
    found = apply(
        lambda grid: fn.random_resized_crop(grid, size=600, interp_type=types.INTERP_NN, **window),
        grids,
    )
    spans = [(grid[0, 0], grid[-1, -1] + 1) for grid in found]
    expected = [w[a[0] : b[0], a[1] : b[1]] for w, (a, b) in zip(wholes, spans, strict=True)]
    assert_same(crops, expected)


def test_orientation_can_be_left_alone(decoder):
    data = encode(picture(20, 50), orientation=6)
    images, _ = decode([data], decoder, adjust_orientation=False)
    assert_same(images, [np.asarray(Image.open(io.BytesIO(data)))])


@pytest.mark.parametrize("colour", list(types.DALIImageType))
def test_colours_are_the_same_on_both_devices(colour, baseline_files, png_files, cpu_only_files):
    files = baseline_files + png_files + cpu_only_files
    on_cpu, _ = decode(files, "cpu", output_type=colour)
    assert_same(decode(files, "mixed", output_type=colour)[0], on_cpu)


def test_any_data_keeps_the_files_channels(decoder):
    pixels = picture(9, 11, 4)
    samples = [pixels, pixels[..., :3], pixels[..., :2], pixels[..., :1]]
    files = [encode(sample.squeeze(), "PNG") for sample in samples]
    assert_same(decode(files, decoder, output_type=types.ANY_DATA)[0], samples)


WHOLE_FILES = {
    "baseline": encode(picture(120, 160)),
    "restarts": encode(picture(120, 160), restart_marker_rows=1),
    "progressive": encode(picture(120, 160), progressive=True),
    "png": encode(picture(120, 160), "PNG"),
}


def top_left_pixel(decoder):
    images = fn.decoders.image(fn.external_source(name="files"), device=decoder)
    return fn.crop(images, crop=[1, 1], crop_pos_x=0, crop_pos_y=0)


@pytest.mark.parametrize("kind", WHOLE_FILES)
def test_a_truncated_file_is_an_error_whatever_the_crop(decoder, kind):
    data = WHOLE_FILES[kind]
    pipeline = build(lambda: top_left_pixel(decoder), 2)
    between_scans = [data.rindex(b"\xff\xc4")] if kind == "progressive" else []
    for length in [10, 30, 200, len(data) // 2, len(data) - 40, *between_scans]:
        with pytest.raises(RuntimeError, match=r"decoders\.image .*sample 1: .* truncated"):
            pipeline.run(files=[data, data[:length]])
    assert_same(arrays(pipeline.run(files=[data])[0]), [pillow_decode(data)[:1, :1]])


@pytest.mark.parametrize("kind", WHOLE_FILES)
def test_only_the_end_marker_may_be_missing(decoder, kind):
    data = WHOLE_FILES[kind]
    cut = data[:-12] if kind == "png" else data[:-2]
    assert_same(decode([cut, data + b"trailing"], decoder)[0], [pillow_decode(data)] * 2)


def test_damage_is_left_to_libjpeg_and_counted():
    data = WHOLE_FILES["baseline"]
    damaged = data[:2000] + data[2600:]
    images, counts = decode([data, damaged], "mixed")
    assert counts == {"gpu": 1, "cpu": 0, "redone_on_cpu": 1}
    assert_same(images, [pillow_decode(data), pillow_decode(damaged)])


def outcome(pipeline, files):
    try:
        return arrays(pipeline.run(files=files)[0])
    except RuntimeError as error:
        return str(error).partition("sample ")[2]


def mutate(data, random):
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        at = random.integers(2, 700 if random.random() < 0.3 else len(data))
        choices = [bytes([random.integers(256)]), b"\xff", b"", b"\xff\xd3", b"\xff\x00" * 3]
        data[at : at + 1] = choices[random.integers(len(choices))]
    return bytes(data)


def test_mutated_files_fare_alike_on_both_devices():
    random = np.random.default_rng(5)
    originals = [encode(picture(72, 88), **coding) for coding in CODINGS]
    pipelines = [
        build(lambda d=d: fn.decoders.image(fn.external_source(name="files"), device=d), 2)
        for d in ("cpu", "mixed")
    ]
    good = pillow_decode(originals[0])
    for index in range(600):
        files = [mutate(originals[index % len(originals)], random), originals[0]]
        on_cpu, on_gpu = (outcome(pipeline, files) for pipeline in pipelines)
        if isinstance(on_cpu, str):
            assert on_cpu.startswith("0: ")
            assert on_gpu == on_cpu
        else:
            assert_same(on_gpu, [on_cpu[0], good])
    assert pipelines[1].decoder_statistics()["redone_on_cpu"] > 100


def with_size(data, height, width):
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + height.to_bytes(2, "big") + width.to_bytes(2, "big") + data[at + 4 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n<!DOCTYPE html><p>Not found", "HTML"),
        (b"%PDF-1.7", "is a PDF document"),
        (b"plain words", "not an image in a supported format"),
        (with_size(WHOLE_FILES["baseline"], 60000, 60000), "limit of 268435456 pixels"),
        (with_size(WHOLE_FILES["baseline"], 0, 10), "no pixels"),
        (WHOLE_FILES["baseline"][:3000], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_the_pipeline_goes_on(decoder, tmp_path, content, cause):
    (tmp_path / "bad.jpg").write_bytes(content)
    (tmp_path / "good.jpg").write_bytes(WHOLE_FILES["baseline"])

    def graph():
        files, _ = fn.readers.file(file_root=tmp_path)
        return fn.decoders.image(files, device=decoder)

    pipeline = build(graph, 1)
    with pytest.raises(
        RuntimeError, match=rf"test_decoder\.py:\d+\): {tmp_path}/bad.jpg: .*{cause}"
    ):
        pipeline.run()
    assert pipeline.run()[0][0].source_info() == str(tmp_path / "good.jpg")
