"""Bad files, and videos in archives and stores."""

import collections
import json
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from headrace import fn
from helpers import NO_GPU, arrays, build, encode, picture
from servers import environment, http_server, s3_server
from videos import damage, decode, ffmpeg, make_video, need_video, numbers_of
from writing import tar

X264 = "-c:v libx264 -g 10"
X265 = "-c:v libx265 -x265-params log-level=none:pools=none:keyint=10"


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.fixture(scope="module")
def bad_files(tmp_path_factory):
    """Each one's path, and the reason that it must be given."""
    root = tmp_path_factory.mktemp("bad")
    for name in ("end.mp4", "a.mkv", "a.avi"):
        halve(make_video(root / name))
    halve(make_video(root / "front.mp4", f"{X264} -movflags faststart"))
    ffmpeg("-f lavfi -i sine=d=1", root / "sound.mp4")
    make_video(root / "codec.avi", "-c:v huffyuv", frames=1)
    make_video(root / "wide.mkv", "-c:v mjpeg", frames=1, size="16400x16")
    other = make_video(root / "other.ts")
    (root / "empty.mp4").touch()
    (root / "page.mp4").write_text("<html>Not found</html>")
    (root / "photo.mp4").write_bytes(encode(picture(32, 32)))
    (root / "concat.mp4").write_text(f"ffconcat version 1.0\nfile '{other}'\n")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{other}\n#EXT-X-ENDLIST\n"
    (root / "playlist.mp4").write_text(playlist)
    reasons = {
        "end.mp4": "header is damaged or cut short",
        "front.mp4": "cut short",
        "a.mkv": r"cut short: it has \d+ of its \d+ bytes",
        "a.avi": r"cut short: it has \d+ of its \d+ bytes",
        "sound.mp4": "has sound but no video",
        "codec.avi": "its codec, huffyuv, is not supported",
        "wide.mkv": "16400 x 16, over the limit",
        "empty.mp4": "the file is empty",
        "page.mp4": "an HTML or XML page",
        **dict.fromkeys(["photo.mp4", "concat.mp4", "playlist.mp4"], "the file is not a video"),
    }
    return {root / name: reason for name, reason in reasons.items()}


@pytest.mark.parametrize("sampling", ["windows", "random"])
def test_a_bad_file_is_named_with_its_cause(bad_files, sampling, capfd):
    for path, reason in bad_files.items():
        arguments = {"filenames": [path], "sequence_length": 1, "sampling": sampling}
        with pytest.raises(RuntimeError, match=f"{re.escape(str(path))}: .*{reason}"):
            build(lambda given=arguments: fn.readers.video(**given), 1).run()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.flv", "-c:v flv"), ("a.mov", f"{X264} -movflags frag_keyframe+empty_moov")],
)
def test_a_file_that_is_cut_in_its_sound(tmp_path, name, options):
    sources = "-f lavfi -i testsrc2=size=32x32:rate=10:d=4 -f lavfi -i anoisesrc=d=4:r=44100"
    ffmpeg(sources, "-c:a pcm_s16le", options, tmp_path / name)
    data = (tmp_path / name).read_bytes()
    assert len(decode(data + b"\r\n")) == 40
    for percent in range(30, 80, 7):
        with pytest.raises(RuntimeError, match="cut short"):
            decode(data[: len(data) * percent // 100])


@pytest.mark.filterwarnings("ignore:.*skipp")
@pytest.mark.parametrize("sampling", ["windows", "random"])
def test_bad_files_can_be_skipped(bad_files, tmp_path, sampling, device):
    good = make_video(tmp_path / "good.mp4")
    arguments = {"filenames": [*bad_files, *[good] * 40], "sampling": sampling, "device": device}
    pipeline = build(lambda: fn.readers.video(sequence_length=40, **arguments), 52, on_error="skip")
    assert np.array_equal(arrays(pipeline.run()[0]), [decode(good)] * 52)
    assert {Path(entry.source) for entry in pipeline.skipped()} == set(bad_files)


def test_damage_in_a_needed_picture_is_an_error(tmp_path, decoder):
    path = make_video(tmp_path / "a.mp4", f"{X264} -sc_threshold 0 -qp 10", size="320x240")
    whole, data = decode(path), bytearray(path.read_bytes())
    data[3000:3400] = bytes(400)
    with pytest.raises(RuntimeError, match="the video is damaged at frame 0"):
        decode(bytes(data), frames=[5], device=decoder)
    assert np.array_equal(decode(bytes(data), start_frame=10, device=decoder), whole[10:])


def test_an_avi_file_that_lacks_only_its_index_is_whole(tmp_path):
    data = make_video(tmp_path / "a.avi", "-c:v mpeg4").read_bytes()
    assert np.array_equal(decode(data[: data.rindex(b"idx1")], stride=7), decode(data, stride=7))


def test_a_change_of_size_is_an_error(tmp_path):
    parts = [make_video(tmp_path / f"{s}.ts", frames=5, size=s) for s in ("96x64", "64x48")]
    (tmp_path / "parts.txt").write_text("".join(f"file {part.name}\n" for part in parts))
    ffmpeg("-f concat -i", tmp_path / "parts.txt", "-c copy", tmp_path / "joined.mkv")
    with pytest.raises(RuntimeError, match="frame 5 is 64 x 48, but the video is 96 x 64"):
        decode(tmp_path / "joined.mkv")


@pytest.mark.parametrize("options", ["", "-pix_fmt yuv420p10le", "-s 202x150"])
def test_an_hevc_picture_that_lacks_a_slice_is_damaged(tmp_path, options):
    """FFmpeg gives such a picture without a word."""
    sliced = f"{X265}:pools=2:ctu=16:slices=3 {options}"
    path = make_video(tmp_path / "a.mp4", sliced, frames=1, size="200x152")
    assert len(decode(path)) == 1
    data = bytearray(path.read_bytes())
    unit, end = data.index(b"mdat") + 4, data.index(b"moov") - 4
    while (following := unit + 4 + int.from_bytes(data[unit : unit + 4])) < end:
        unit = following
    data[unit + 4] = 38 << 1  # the last slice becomes filler
    path.write_bytes(data)
    with pytest.raises(RuntimeError, match="the video is damaged at frame 0"):
        decode(path)


@pytest.mark.filterwarnings("ignore:.*skipp")
def test_damaged_files_give_an_error_or_the_same_clip_every_time(tmp_path):
    """A clip that depended on what its decoder had seen before would differ between the runs.

    test_video_engines.py has the same for a GPU's engines, which patch up damage in their own way.
    """
    kinds = {
        "a.mp4": X264,
        "b.mp4": f"{X265} -movflags frag_keyframe",
        "c.mkv": X265,
        "d.webm": "-c:v libvpx-vp9 -cpu-used 8",
        "e.avi": "-c:v mpeg4 -bf 2",
        "f.ts": X264,
        "g.mkv": "-c:v libaom-av1 -cpu-used 8",
    }
    good = [make_video(tmp_path / name, kinds[name], frames=16).read_bytes() for name in kinds]
    random = np.random.default_rng(0)
    count = int(os.environ.get("HEADRACE_TEST_MUTANTS", 1000))
    files = [damage(good[number % len(good)], random) for number in range(count)]

    def results(device, order):
        def define():
            file = fn.external_source(name="file")
            return fn.decoders.video(file, stride=3, device=device, video_engines="none")

        pipeline, found = build(define, 1), {}
        for number in order:
            try:
                found[number] = hash(arrays(pipeline.run(file=[files[number]])[0])[0].tobytes())
            except RuntimeError as error:
                found[number] = str(error).partition("sample 0: ")[2]
                assert found[number], error
        return found

    first = results("cpu", range(count))
    assert results("mixed", reversed(range(count))) == first
    outcomes = collections.Counter(map(type, first.values()))
    assert min(outcomes[int], outcomes[str]) > count // 10


def test_a_missing_module_is_explained(python):
    script = """
from headrace import fn, pipeline_def
define = lambda: fn.readers.video(filenames=["a.mp4"], sequence_length=1, sampling="random")
pipeline_def(define)(batch_size=1, on_error="skip").run()
"""
    process = python("-c", script, env={"HEADRACE_MEDIA_MODULE": "./absent.so"}, status=1)
    assert re.search(r"absent\.so.*Install the media wheel", process.stderr)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    root = tmp_path_factory.mktemp("store") / "bucket"
    make_video(root / "a/0.mp4", X264)
    make_video(root / "a/1.mkv", X264, size="64x48")
    make_video(root / "b/2.avi", "-c:v mpeg4 -bf 2")
    return root


def first_clips(root, sampling):
    arguments = {"sequence_length": 3, "stride": 4, "sampling": sampling, "random_shuffle": True}
    batches = build(lambda: fn.readers.video(file_root=root, **arguments), 9).run()
    return [[sample.tobytes() for sample in arrays(batch)] for batch in batches]


@pytest.mark.parametrize("sampling", ["windows", "random"])
def test_videos_in_a_zip_archive(classes, tmp_path, sampling):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for path in classes.glob("*/*"):
            archive.write(path, path.relative_to(classes))
    assert first_clips(tmp_path / "set.zip", sampling) == first_clips(classes, sampling)


def test_videos_in_an_object_store(classes):
    with s3_server(classes.parent) as server, environment(s3=server):
        for sampling in ("windows", "random"):
            assert first_clips("s3://bucket/", sampling) == first_clips(classes, sampling)


def test_only_a_clips_part_of_a_long_mp4_is_fetched(tmp_path):
    part = make_video(tmp_path / "part.mp4", f"{X264} -qp 0 -preset ultrafast", size="320x240")
    ffmpeg("-stream_loop 59 -i", part, "-c copy", tmp_path / "long.mp4")
    with http_server(tmp_path) as server, environment():
        arguments = {"filenames": [f"{server.url}/long.mp4"], "sampling": "even"}
        pipeline = build(lambda: fn.readers.video(sequence_length=4, **arguments), 1)
        assert numbers_of(arrays(pipeline.run()[0])[0], decode(part)) == [38, 39, 0, 1]
        del pipeline
        ranges = [re.findall(r"\d+", seen.headers["Range"]) for seen in server.requests]
    clips = sum(first == "0" for first, _ in ranges)
    fetched = sum(int(last) - int(first) for first, last in ranges)
    assert fetched / clips < (tmp_path / "long.mp4").stat().st_size / 4


def test_videos_in_tar_shards(classes, tmp_path):
    paths = sorted(classes.glob("*/*"))
    (tmp_path / "a.tar").write_bytes(tar([(path.name, path.read_bytes()) for path in paths]))

    def define():
        files = fn.readers.webdataset(paths=[tmp_path / "a.tar"], ext=["mp4;mkv;avi"])
        return fn.decoders.video(files, sequence_length=3, stride=4, sampling="even")

    for clip, path in zip(arrays(build(define, 3).run()[0]), paths, strict=True):
        assert numbers_of(clip, decode(path)) == [15, 19, 23]


def test_check_takes_a_folder_of_videos(classes, bad_files, python):
    report = json.loads(python("-m", "headrace", "check", classes, "--json").stdout)
    assert report["classes"] == {"a": 2, "b": 1}
    assert report["formats"] == {"h264": 2, "mpeg4": 1}
    assert report["width"] == {"least": 64, "median": 96, "most": 96}
    assert (report["frames"]["median"], report["seconds"]["median"]) == (40, 4)
    text = python("-m", "headrace", "check", next(iter(bad_files)).parent, status=1).stdout
    assert "Samples:  13, of which 1 decode" in text
    for path, reason in bad_files.items():
        assert re.search(f"{path.name}: .*{reason}", text)


def test_check_is_told_that_a_shard_has_videos(classes, python, tmp_path):
    members = [("0.mp4", (classes / "a/0.mp4").read_bytes()), ("0.cls", b"7")]
    (tmp_path / "a.tar").write_bytes(tar(members))
    report = json.loads(python("-m", "headrace", "check", "a.tar", "--video", "--json").stdout)
    assert (report["formats"], report["classes"]) == ({"h264": 1}, {"7": 1})


def test_demo_takes_a_folder_of_videos(classes, python, tmp_path):
    output = python("-m", "headrace", "demo", classes, "--batch-size", 16, "--batches", 2).stdout
    assert re.search(r"Videos: 3 in .*\n.*\nSpeed: +[\d,]+ clips a second", output)
    with Image.open(tmp_path / "headrace-demo.png") as sheet:
        assert sheet.size == (8 * 224, 2 * 224)
        assert np.std(sheet) > 30


def test_the_example_learns_which_way_things_move(python, tmp_path):
    """No single frame tells the class."""
    pytest.importorskip("torch")
    need_video()
    random = np.random.default_rng(0)
    for number in range(16):
        texture = random.integers(0, 256, (6, 8), np.uint8).repeat(8, 0).repeat(8, 1)
        speed = 3 if number % 2 else -3
        frames = np.stack([np.roll(texture, speed * step, 1) for step in range(16)])
        path = tmp_path / "set" / ["left", "right"][number % 2] / f"{number}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        ffmpeg("-f rawvideo -pix_fmt gray -s 64x48 -r 8 -i -", path, data=frames.tobytes())
    example = Path(__file__).parents[3] / "examples/video_classifier.py"
    output = python(example, "set", "sheet.png", 40, env=NO_GPU).stdout
    assert int(re.search(r"middle clips: (\d+)%", output)[1]) >= 90
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.size == (8 * 32, 8 * 32)
        assert np.std(sheet) > 30
