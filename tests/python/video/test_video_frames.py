"""Frame N is FFmpeg's frame N, however it is reached, and has the right colours."""

import csv
import hashlib
import struct

import numpy as np
import pytest

from headrace import fn
from videos import (
    KINDS,
    X264,
    X265,
    check_random_access,
    decode,
    ffmpeg,
    ffmpeg_frames,
    make_video,
    planes_of,
    run_on_files,
)


def check_against_ffmpeg(path, pixel_format="yuv420p"):
    count, planes = planes_of(path)
    assert np.array_equal(planes, ffmpeg_frames(path, pixel_format))
    whole = decode(path)
    assert len(whole) == count
    check_random_access(path, whole, count)
    return count


@pytest.mark.parametrize("name", KINDS)
def test_frames_are_ffmpegs(tmp_path, name):
    path = make_video(tmp_path / name, KINDS[name])
    pixels = {"mjpeg.avi": "yuvj420p", "prores.mov": "yuv422p10le"}.get(name, "yuv420p")
    assert check_against_ffmpeg(path, pixels) >= 37


@pytest.mark.parametrize(
    "codec", [f"{X264}:open-gop=1:repeat-headers=1", X265], ids=["h264", "hevc"]
)
@pytest.mark.parametrize("start", [1.3, 2.25])
@pytest.mark.parametrize("name", ["edit_list.mp4", "cut.mkv", "cut.ts"])
def test_a_video_that_was_cut_without_encoding(tmp_path, codec, start, name):
    whole = make_video(tmp_path / "whole.mp4", codec)
    ffmpeg(f"-ss {start} -i", whole, "-c copy", tmp_path / name)
    assert 10 < check_against_ffmpeg(tmp_path / name) < 40


def test_times_that_were_made_up_in_decoding_order(tmp_path):
    """So a raw stream with B-frames is put into MP4."""
    raw = make_video(tmp_path / "raw.h264", X264)
    ffmpeg("-r 10 -i", raw, "-c copy", tmp_path / "wrapped.mp4")
    assert check_against_ffmpeg(tmp_path / "wrapped.mp4") >= 38


def test_hidden_vp8_pictures_are_not_frames(tmp_path):
    options = f"-c:v libvpx -auto-alt-ref 1 -lag-in-frames 16 -passlogfile {tmp_path}/log -pass"
    make_video(tmp_path / "first.webm", f"{options} 1")
    path = make_video(tmp_path / "second.webm", f"{options} 2")
    assert len(ffmpeg("-i", path, "-c copy -f framecrc -").split(b"\n0,")) - 1 > 40
    assert check_against_ffmpeg(path) == 40


def test_real_videos(test_data):
    with open(test_data / "media/expected.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["md5"]]
    assert len(rows) >= 26
    for row in rows:
        path = test_data / "media" / row["file"]
        count, planes = planes_of(path)
        assert (count, hashlib.md5(planes).hexdigest()) == (int(row["frames"]), row["md5"]), path
        whole = decode(path)
        sides = [int(row["height"]), int(row["width"])]
        assert list(whole.shape[1:3]) == sides[:: -1 if int(row["rotation"]) % 180 else 1], path
        check_random_access(path, whole, 2, device="mixed")


def exact_rgb(path, depth, matrix, is_full):
    """The standards' formulas, for 4:4:4."""
    samples = planes_of(path)[1].view(np.uint8 if depth == 8 else np.uint16)
    y, cb, cr = samples.reshape(-1, 3, 64, 96).transpose(1, 0, 2, 3).astype(float)
    unit, top = 2 ** (depth - 8), 2**depth - 1
    y = y / top if is_full else (y - 16 * unit) / (219 * unit)
    cb, cr = ((c - 128 * unit) / (top if is_full else 224 * unit) for c in (cb, cr))
    kr, kb = {"bt709": (0.2126, 0.0722), "bt2020nc": (0.2627, 0.0593)}.get(matrix, (0.299, 0.114))
    red, blue = y + 2 * (1 - kr) * cr, y + 2 * (1 - kb) * cb
    green = (y - kr * red - kb * blue) / (1 - kr - kb)
    return 255 * np.stack([red, green, blue], -1).clip(0, 1)


@pytest.mark.parametrize(
    ("matrix", "depth", "is_full"),
    [
        ("unknown", 8, False),
        ("smpte170m", 8, True),
        ("bt709", 8, False),
        ("bt709", 10, True),
        ("bt2020nc", 12, False),
    ],
)
def test_colours_follow_the_file(tmp_path, matrix, depth, is_full):
    pixels = "yuv444p" + f"{depth}le" * (depth > 8)
    options = f"{X265} -pix_fmt {pixels} -colorspace {matrix} -color_range {1 + is_full}"
    path = make_video(tmp_path / "a.mp4", options, frames=2)
    assert np.abs(decode(path) - exact_rgb(path, depth, matrix, is_full)).max() < 0.53
    forced = decode(path, color_matrix="bt601")
    assert np.abs(forced - exact_rgb(path, depth, "bt601", is_full)).max() < 0.53


@pytest.mark.parametrize(
    "options",
    [
        "-c:v libx264 -colorspace bt709",
        "-c:v libx264 -pix_fmt yuv422p",
        "-c:v libx264rgb",
        f"{X265} -pix_fmt gray",
        "-c:v mjpeg -pix_fmt yuvj422p",
    ],
)
def test_colours_are_near_ffmpegs(tmp_path, options, decoder):
    path = make_video(tmp_path / "a.mov", options, frames=2)
    ours = decode(path, device=decoder)
    assert np.abs(ours.ravel() - ffmpeg_frames(path, "rgb24").astype(int)).max() <= 3


def with_display_matrix(data, a, b, c, d):
    at = data.index(b"tkhd") + 44
    return data[:at] + struct.pack(">5i", *(n << 16 for n in (a, b, 0, c, d))) + data[at + 20 :]


@pytest.mark.parametrize(
    "matrix",
    [(x, 0, 0, y) for x in (1, -1) for y in (1, -1)]
    + [(0, x, y, 0) for x in (1, -1) for y in (1, -1)],
    ids=str,
)
def test_frames_are_turned_as_ffmpeg_turns_them(tmp_path, matrix, decoder):
    path = make_video(tmp_path / "a.mp4", "-c:v libx264rgb", frames=2)
    stored = decode(path)
    path.write_bytes(with_display_matrix(path.read_bytes(), *matrix))
    assert np.array_equal(decode(path, device=decoder).ravel(), ffmpeg_frames(path, "rgb24"))
    assert np.array_equal(decode(path, device=decoder, adjust_orientation=False), stored)


@pytest.mark.parametrize("matrix", [(1, 0, 0, 1), (0, 1, -1, 0), (-1, 0, 0, -1)], ids=str)
def test_converting_only_a_crop_changes_nothing(tmp_path, matrix, decoder):
    options = "-vf scale=97:65 -c:v libvpx-vp9 -cpu-used 8 -pix_fmt yuv420p10le"
    odd = make_video(tmp_path / "odd.mp4", options, frames=6)
    paths = [odd, make_video(tmp_path / "a.mp4", frames=6)] * 4
    files = [with_display_matrix(path.read_bytes(), *matrix) for path in paths]
    drift = np.linspace(0, 1, 8, dtype=np.float32)

    def define(data, device):
        first, second = (fn.decoders.video(data, sequence_length=8, device=device) for _ in "12")
        moving = fn.per_frame(fn.external_source(lambda: [drift] * len(files)))
        return fn.random_resized_crop(first, size=20), fn.crop(
            second, crop=(21, 21), crop_pos_x=moving
        )

    fused = run_on_files(lambda data: define(data, decoder), files, seed=1)
    plain = run_on_files(lambda data: define(data, "cpu"), files, seed=1, fuse=False)
    for ours, reference in zip(fused, plain, strict=True):
        assert np.array_equal(ours, reference)
