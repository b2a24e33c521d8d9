"""A real GPU's video engines give the CPU's bytes, and leave to the CPU what they cannot decode."""

import csv
import os

import numpy as np
import pytest

from conftest import REAL_GPU
from headrace import fn
from helpers import arrays, assert_same, build
from videos import KINDS, X264, X265, damage, decode, ffmpeg, make_video

pytestmark = pytest.mark.skipif(not REAL_GPU, reason="needs a real GPU")

SIZE = "200x152"  # the engines take no HEVC below 144 pixels a side
FOR_THE_CPU = ("mpeg", "packed", "gaps", "divx", "h263", "spark", "prores", "vp", "av1", "mjpeg")


def make_pipeline(then=lambda clips: clips, device="mixed", engines="h264_and_hevc"):
    def graph():
        files, frames = (fn.external_source(name=name) for name in ("files", "frames"))
        return then(fn.decoders.video(files, frames=frames, device=device, video_engines=engines))

    return build(graph, 2)  # even a GPU with one engine takes two clips at once


def run(pipeline, paths, frames):
    files = [path.read_bytes() for path in paths]
    return arrays(pipeline.run(files=files, frames=[np.array(f) for f in frames])[0])


def decode_at_random(path, lone_frames=None):
    """Checks the whole video, lone frames and scattered ones. Gives the engines' share of them."""
    whole, pipeline, random = decode(path), make_pipeline(), np.random.default_rng(0)
    every = np.arange(len(whole))
    lone = random.permutation(every)[:lone_frames, None]
    for frames in [every, *lone, *random.integers(0, len(whole), (3, 4))]:
        assert np.array_equal(run(pipeline, [path], [frames])[0], whole[frames]), (path, frames)
    counts = pipeline.decoder_statistics()
    return counts["gpu"] / sum(counts.values())


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_video(tmp_path, name):
    share = decode_at_random(make_video(tmp_path / name, KINDS[name], size=SIZE))
    assert share == (0 if name.startswith((*FOR_THE_CPU, "interlaced")) else 1)


@pytest.mark.parametrize("codec", [f"{X264}:open-gop=1:repeat-headers=1", X265])
@pytest.mark.parametrize("name", ["edit_list.mp4", "cut.mkv", "cut.ts"])
def test_a_video_that_was_cut_without_encoding(tmp_path, codec, name):
    whole = make_video(tmp_path / "whole.mp4", codec, size=SIZE)
    ffmpeg("-ss 1.3 -i", whole, "-c copy", tmp_path / name)
    assert decode_at_random(tmp_path / name) == 1


@pytest.mark.parametrize("codec", [X264, X265], ids=["h264", "hevc"])
@pytest.mark.parametrize(
    "colours",
    ["-s 1280x720", "-colorspace bt709 -color_range 2", "-colorspace bt2020nc -color_range 1"],
)
def test_colours_follow_the_stream(tmp_path, codec, colours):
    path = make_video(tmp_path / "a.mp4", f"{codec} {colours}", frames=2, size=SIZE)
    assert decode_at_random(path) == 1


@pytest.mark.parametrize("depth", [10, 12])
def test_deep_samples(tmp_path, depth):
    path = make_video(tmp_path / "a.mp4", f"{X265} -pix_fmt yuv420p{depth}le", 5, SIZE)
    assert decode_at_random(path) == 1


def test_a_crop_at_the_top_left_is_left_to_the_cpu(tmp_path):
    path = make_video(tmp_path / "a.mp4", f"{X264}:crop-rect=6,10,2,4", 5, SIZE)
    assert decode_at_random(path) == 0


def test_colours_that_only_the_container_gives_are_left_to_the_cpu(tmp_path):
    plain = make_video(tmp_path / "a.mp4", X264, 5, SIZE)
    ffmpeg("-i", plain, "-c copy -colorspace bt709 -color_range 2", tmp_path / "b.mkv")
    assert decode_at_random(tmp_path / "b.mkv") == 0


@pytest.mark.parametrize("part", range(4))
def test_real_videos(test_data, part):
    with open(test_data / "media/expected.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["md5"]]
    for row in rows[part::4]:
        kind = row["codec"], row["format"].replace("yuvj", "yuv")
        suits = kind in [("h264", "yuv420p"), ("hevc", "yuv420p"), ("hevc", "yuv420p10le")]
        suits &= "13013_hdr" not in row["file"]  # its container names another matrix
        assert decode_at_random(test_data / "media" / row["file"], 4) == suits, row["file"]


@pytest.mark.parametrize(
    ("codec", "engines"),
    [(X264, "h264"), (X265, "h264"), (X265, "h264_and_hevc")],
    ids=["h264", "hevc", "hevc on request"],
)
def test_a_damaged_file_shows_no_other_video_unless_the_risk_is_taken(tmp_path, codec, engines):
    """An engine may patch up damage that FFmpeg would report, but for H.264 always alike."""
    good, other = (
        make_video(tmp_path / "a.mp4", f"{codec} -vf {effect}", 16, SIZE).read_bytes()
        for effect in ("null", "negate")
    )
    random, count = np.random.default_rng(0), int(os.environ.get("HEADRACE_TEST_MUTANTS", 1000))
    ours, cpus = make_pipeline(engines=engines), make_pipeline(device="cpu")

    def outcome(pipeline, *files):
        try:
            for file in files:
                (clips,) = pipeline.run(files=[file], frames=[np.arange(0, 16, 3)])
            return hash(arrays(clips)[0].tobytes())
        except RuntimeError as error:
            return str(error).partition("sample 0: ")[2]

    sound = outcome(cpus, good)
    for number in range(count // 2):
        file = damage(good, random, good.index(b"mdat") + 4, good.index(b"moov") - 4, times=1)
        result, reference = outcome(ours, good, file), outcome(cpus, file)
        assert engines != "h264" or outcome(ours, other, file) == result, number
        assert isinstance(result, int) or result == reference, number
        assert outcome(ours, good) == sound, number
    assert (ours.decoder_statistics()["gpu"] > 0) == ((codec, engines) != (X265, "h264"))


def test_decoders_pass_from_one_size_and_codec_to_another(tmp_path):
    sizes = ["160x146", "640x360", "202x480", "320x240"]
    kinds = [X264, "-c:v libx264 -refs 8", X265, f"{X265} -pix_fmt yuv420p10le"]
    paths = [
        make_video(tmp_path / f"{size}-{number}.mp4", kind, 14, size)
        for size in sizes
        for number, kind in enumerate(kinds)
    ]

    def crop(clips):
        return fn.random_resized_crop(clips, size=40)

    ours, cpus = (make_pipeline(crop, device) for device in ("mixed", "cpu"))
    random = np.random.default_rng(0)
    for _ in range(100):
        batch = random.choice(paths, 2), random.integers(0, 14, (2, 3))
        assert_same(run(ours, *batch), run(cpus, *batch))
    assert ours.decoder_statistics() == {"gpu": 200, "cpu": 0, "redone_on_cpu": 0}


@pytest.mark.parametrize("uses_engines", [True, False])
def test_the_cores_take_what_the_engines_have_no_room_for(tmp_path, uses_engines):
    path = make_video(tmp_path / "a.mp4", X264, size=SIZE)

    def graph(device):
        return fn.readers.video(
            filenames=[path] * 50,
            sequence_length=4,
            stride=3,
            sampling="random",
            device=device,
            video_engines="h264" if uses_engines else "none",
        )

    ours, cpus = build(lambda: graph("gpu"), 64, num_threads=16), build(lambda: graph("cpu"), 64)
    for _ in range(4):
        assert_same(arrays(ours.run()[0]), arrays(cpus.run()[0]))
    counts = ours.decoder_statistics()
    assert (counts["gpu"] > 0, counts["cpu"] > 0, counts["redone_on_cpu"]) == (
        uses_engines,
        True,
        0,
    )


def test_without_the_library_the_cpu_decodes_and_says_so(tmp_path, python):
    make_video(tmp_path / "a.mp4", size=SIZE)
    (tmp_path / "libnvcuvid.so.1").write_text("")
    script = """
from headrace import fn, pipeline_def
define = lambda: fn.readers.video(filenames=["a.mp4"], sequence_length=2, device="gpu")
pipeline = pipeline_def(define)(batch_size=2, device_id=0)
pipeline.run(), pipeline.run()
print(pipeline.decoder_statistics()["gpu"])
"""
    paths = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    process = python("-c", script, env={"LD_LIBRARY_PATH": paths})
    assert process.stdout == "0\n"
    assert process.stderr.count("so the CPU decodes every video: libnvcuvid.so.1") == 1
