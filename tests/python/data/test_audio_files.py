"""`decoders.audio`, on files that are made here and on real ones."""

import csv
import io
import shutil
import subprocess

import numpy as np
import pytest

import sound_writing as sounds
import writing
from headrace import audio, fn, types
from helpers import arrays, assert_same, build, samples_of
from sound_writing import PCM, chunk, format_chunk, riff

STEREO = sounds.voice(3000, 2)
SCALED = (STEREO / 32768).astype(np.float32)
FORMAT, DATA = format_chunk(PCM, 2, 16000, 16), chunk(b"data", STEREO.tobytes())
WAV, FLAC = sounds.wav(STEREO), sounds.flac(STEREO)
FRAMES = list(sounds.flac_frames(STEREO))


def decode(data, **arguments):
    pipeline = build(lambda: fn.decoders.audio(fn.external_source(name="file"), **arguments), 1)
    samples, rate = pipeline.run(file=[np.frombuffer(data, np.uint8)])
    return arrays(samples)[0], arrays(rate)[0]


def three_bytes(bits):
    data = (STEREO.astype("<i4") << 16).view(np.uint8).reshape(-1, 4)[:, 1:]
    return riff(format_chunk(PCM, 2, 16000, bits), chunk(b"data", data.tobytes()))


SAVED_FORMS = {
    "16 bits": WAV,
    "20 bits": three_bytes(20),
    "24 bits": three_bytes(24),
    "32 bits": sounds.wav(STEREO.astype(np.int32) << 16),
    "float32": sounds.wav(SCALED),
    "extensible float64": sounds.wav(SCALED.astype(np.float64), is_extensible=True),
    "RF64": sounds.rf64(STEREO),
    "other chunks": riff(chunk(b"JUNK", b"odd"), FORMAT, chunk(b"bext", bytes(602)), DATA),
    "no byte after an odd chunk": riff(FORMAT, chunk(b"LIST", b"odd")[:-1], DATA),
    "the format last": riff(DATA, FORMAT),
    "a tag after it": WAV + b"TAG" + bytes(125),
    "a tag before it": sounds.id3_tag() + WAV,
    **{
        f"from a pipe, with the size {size:#x}": riff(
            FORMAT, chunk(b"data", STEREO.tobytes(), size), size=min(size + 36, 2**32 - 1)
        )
        for size in (0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF)
    },
    "FLAC": FLAC,
    "FLAC between tags": sounds.id3_tag() + FLAC + b"TAG" + bytes(125),
    "FLAC from a pipe": sounds.flac(STEREO, stated_length=0),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_form_gives_the_same_samples(form):
    data = SAVED_FORMS[form]
    assert_same(decode(data), [SCALED, np.float32(16000)])
    assert_same(decode(data, offset=0.1, duration=0.05)[:1], [SCALED[1600:2400]])
    assert_same(decode(data, offset=0.125, duration=9, downmix=True)[:1], [SCALED[2000:].mean(1)])


def test_a_part_of_adpcm_is_that_part_of_the_whole():
    data = sounds.ima_adpcm(40, 2, rate=1000)
    assert_same(decode(data, offset=0.5, duration=1)[:1], [decode(data)[0][500:1500]])


def test_long_silence_outgrows_the_first_guess_of_its_length(ffmpeg):
    samples = np.concatenate([STEREO, np.zeros((400_000, 2), np.int16), STEREO])
    data = ffmpeg(sounds.wav(samples), "a.flac")
    assert len(data) * 8 < len(samples)
    assert_same(decode(data, dtype=types.INT16)[:1], [samples])


def test_a_quiet_float_file_is_scaled_to_integers():
    samples, _ = decode(sounds.wav(np.float32([[0.001], [-0.5], [2]])), dtype=types.INT16)
    assert samples.ravel().tolist() == [33, -16384, 32767]


def test_resampling_in_the_decoder_is_the_operators():
    def graph():
        samples, rate = fn.decoders.audio(np.frombuffer(FLAC, np.uint8))
        return fn.audio_resample(samples, in_rate=rate, out_rate=11025, dtype=types.INT16)

    expected = samples_of(graph, 1)[0][0]
    assert_same(decode(FLAC, sample_rate=11025, dtype=types.INT16), [expected, np.float32(11025)])


def with_format(*fields, **options):
    return riff(format_chunk(*fields, **options), DATA)


BAD_FILES = {
    "the file is empty": b"",
    "an HTML or XML page, not a sound": b"<html>Not found</html>",
    "a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "cut short: it has 5956 of its 12000 bytes": WAV[:6000],
    "cut short: it ends before its samples": WAV[:30],
    "cut short: it ends before its format": riff(DATA),
    "cut short: it ends with its ID3 tag": sounds.id3_tag()[:99],
    "has no samples": riff(FORMAT, chunk(b"data", b""), chunk(b"LIST", b"INFO")),
    "its first 1000 chunks": riff(FORMAT, bytes(9000)),
    "it has no channels": with_format(PCM, 0, 16000, 16),
    "it has 65 channels, but must have from 1 to 64": with_format(PCM, 65, 16000, 16),
    "its rate is 0 Hz": with_format(PCM, 2, 0, 16),
    "its rate is 768001 Hz, but must be from 1 to 768000": with_format(PCM, 2, 768001, 16),
    "do not make blocks of 3 bytes": with_format(PCM, 2, 16000, 16, block=3),
    "samples of 64 bits are not supported": with_format(PCM, 2, 16000, 64),
    "header is damaged or cut short": FLAC[:20],
    "cut short: .* at sample 1280": FLAC[:6000],
    "cut short: .* at sample 1024": sounds.flac(STEREO, stated_length=0)[:5000],
    "cut short: it ends at sample 512": sounds.flac(STEREO, frames=FRAMES[:2]),
    "a checksum is wrong at sample 768": FLAC[:4000] + b"\1\2" + FLAC[4002:],
    "the file is damaged": sounds.flac(STEREO, frames=FRAMES[:3] + FRAMES[4:]),
    "the rate or the channels change": sounds.flac(STEREO[:, :1], frames=FRAMES),
    "over the limit of 536870912 samples": sounds.flac(STEREO, stated_length=2**28 + 1),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_can_be_skipped(message, tmp_path):
    paths = [tmp_path / "bad.wav", tmp_path / "good.wav"]
    for path, data in zip(paths, (BAD_FILES[message], WAV), strict=True):
        path.write_bytes(data)

    def graph():
        return fn.decoders.audio(fn.readers.file(files=paths)[0])[0]

    with pytest.raises(RuntimeError, match=rf"bad\.wav.*{message}"):
        build(graph, 2).run()
    with pytest.warns(match="bad.wav"):
        assert_same(arrays(build(graph, 2, on_error="skip").run()[0]), [SCALED] * 2)


@pytest.mark.parametrize("form", ["16 bits", "FLAC", "FLAC from a pipe"])
def test_an_offset_past_the_end_is_refused(form):
    with pytest.raises(RuntimeError, match=r"offset is 1 seconds|no frame at sample 16000"):
        decode(SAVED_FORMS[form], offset=1)


def test_resampling_has_the_same_limit():
    with pytest.raises(RuntimeError, match="over the limit of 536870912"):
        decode(sounds.wav(STEREO, rate=1), sample_rate=768000)


def test_tar_shards_and_parquet_give_the_same_features_as_files(tmp_path):
    pyarrow, parquet = (pytest.importorskip(name) for name in ("pyarrow", "pyarrow.parquet"))
    files = [sounds.flac(sounds.voice(900 + 400 * i, seed=i), 8000) for i in range(3)]
    for index, data in enumerate(files):
        (tmp_path / f"{index}.flac").write_bytes(data)
    (tmp_path / "a.tar").write_bytes(writing.tar((f"{i}.flac", x) for i, x in enumerate(files)))
    rows = [{"audio": {"bytes": data, "path": "a.flac"}} for data in files]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "a.parquet")

    def graph():
        sources = [
            fn.readers.file(files=sorted(tmp_path.glob("*.flac")))[0],
            fn.readers.webdataset(paths=[tmp_path / "a.tar"], ext=["wav;flac"]),
            fn.readers.parquet(paths=[tmp_path / "a.parquet"], columns=["audio"]),
        ]
        return [audio.nemo_features(fn.decoders.audio(x, sample_rate=16000)[0]) for x in sources]

    loose, *packed = samples_of(graph, 3)
    assert [features.shape for features in loose] == [(80, 11), (80, 16), (80, 21)]
    for features in packed:
        assert_same(features, loose)


@pytest.fixture
def ffmpeg(tmp_path):
    """Converts bytes to the format that a name stands for."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")

    def convert(data, name, *options):
        (tmp_path / "input").write_bytes(data)
        command = ["ffmpeg", "-v", "error", "-y", "-i", "input", *options, name]
        subprocess.run(command, check=True, cwd=tmp_path)
        return (tmp_path / name).read_bytes()

    return convert


@pytest.fixture(scope="module")
def media_module():
    with pytest.raises(RuntimeError) as caught:
        decode(b"OggS")
    if "needs Headrace's media module" in str(caught.value):
        pytest.skip("needs the media module")


def decode_with_ffmpeg(ffmpeg, data, channels):
    decoded = ffmpeg(data, "decoded", "-map", "0:a:0", "-f", "f32le")
    return np.frombuffer(decoded, np.float32).reshape(-1, channels)


@pytest.mark.parametrize("is_built_in", [True, False], ids=["WAV and FLAC", "others"])
def test_real_files_equal_ffmpegs_samples(is_built_in, test_data, ffmpeg, request):
    if not is_built_in:
        request.getfixturevalue("media_module")
    table = io.StringIO((test_data / "media/expected.tsv").read_text())
    rows = [row for row in csv.DictReader(table, delimiter="\t") if row["rate"]]
    rows = [row for row in rows if row["file"].endswith((".wav", ".flac")) == is_built_in]
    assert len(rows) >= 10
    for row in rows:
        data = (test_data / "media" / row["file"]).read_bytes()
        samples, rate = decode(data)
        assert [*samples.shape, rate] == [int(row[k]) for k in ("samples", "channels", "rate")]
        # FFmpeg 5 multiplies ADPCM's steps where the standard adds shifted ones.
        tolerance = {"adpcm_ima_wav": 2e-3}.get(row["codec"], 1e-4 * (row["format"] == "fltp"))
        expected = decode_with_ffmpeg(ffmpeg, data, samples.shape[1])
        np.testing.assert_allclose(samples, expected, 0, tolerance, err_msg=row["file"])


@pytest.fixture(scope="module")
def clicks():
    """Five seconds with sudden bursts, which make codecs change the size of their blocks."""
    samples = sounds.voice(80000) // 8
    for start in range(1000, 79000, 2300):
        samples[start : start + 60] *= 8
    return sounds.wav(samples)


@pytest.mark.parametrize("extension", ["ogg", "opus", "mp3", "m4a", "webm", "aiff", "mp4"])
def test_other_formats_in_whole_in_part_and_cut(extension, clicks, ffmpeg, media_module):
    picture = ["-f", "lavfi", "-i", "color=size=16x16:duration=5", "-movflags", "faststart"]
    data = ffmpeg(clicks, f"a.{extension}", *(picture if extension == "mp4" else []))
    whole, rate = decode(data)
    np.testing.assert_allclose(whole, decode_with_ffmpeg(ffmpeg, data, 1), 0, 1e-4)
    for first in np.linspace(0, len(whole) - 99, 40, dtype=int):
        part, _ = decode(data, offset=(first + 0.5) / float(rate), duration=0.25)
        # AAC makes up some of its noise afresh.
        tolerance = 0.01 if extension in ("m4a", "mp4") else 1e-4
        np.testing.assert_allclose(part, whole[first : first + int(rate) // 4], 0, tolerance)
    with pytest.raises(RuntimeError, match="cut short"):
        decode(data[: len(data) * 4 // 5])
    with pytest.raises(RuntimeError, match="offset"):
        decode(data, offset=60)


@pytest.mark.parametrize("extension", ["ogg", "opus", "mp3"])
def test_a_hole_is_not_passed_over(extension, clicks, ffmpeg, media_module):
    data = bytearray(ffmpeg(clicks, f"a.{extension}"))
    data[len(data) * 2 // 3 : len(data) * 2 // 3 + 400] = b"U" * 400
    with pytest.raises(RuntimeError, match=r"damaged at \d\.\d\d seconds|has .* of its 5.00"):
        decode(bytes(data))


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "adpcm_ms"), ("a.aiff", "pcm_s8")])
def test_a_rare_codec(name, codec, ffmpeg, media_module):
    data = ffmpeg(WAV, name, "-c:a", codec)
    assert_same(decode(data)[:1], [decode_with_ffmpeg(ffmpeg, data, 2)])


@pytest.fixture
def video(clicks, ffmpeg, media_module):
    """Makes a video of the clicks, in the format that an extension stands for."""

    def make(extension, *options, seconds=5):
        picture = ["-f", "lavfi", "-i", f"testsrc2=size=96x64:duration={seconds}"]
        codecs = ["-c:v", "libvpx", "-c:a", "libvorbis"] if extension == "webm" else []
        return ffmpeg(clicks, f"a.{extension}", *picture, "-ar", "44100", *codecs, *options)

    return make


VIDEO_SOUNDS = [
    *[("mkv", "libvorbis"), ("webm", "libvorbis"), ("avi", "mp3"), ("avi", "pcm_s16le")],
    *[("flv", "mp3"), ("flv", "aac"), ("mpg", "mp2"), ("vob", "ac3")],
    *[("ts", "aac"), ("ts", "mp2"), ("ts", "ac3")],
]


@pytest.mark.parametrize(("extension", "codec"), VIDEO_SOUNDS)
def test_a_video_gives_its_sound_though_the_pictures_go_on(extension, codec, video, ffmpeg):
    data = video(extension, "-c:a", codec, seconds=7)
    whole, rate = decode(data)
    assert rate == 44100
    np.testing.assert_allclose(whole, decode_with_ffmpeg(ffmpeg, data, 1), 0, 1e-4)
    assert_same(decode(data, offset=3, duration=1)[:1], [whole[3 * 44100 : 4 * 44100]])


@pytest.mark.parametrize("extension", ["mkv", "webm", "avi", "flv"])
def test_a_cut_video_does_not_give_part_of_its_sound(extension, video):
    data = video(extension)
    for percent in range(30, 90, 3):
        with pytest.raises(RuntimeError, match="cut short"):
            decode(data[: len(data) * percent // 100])


@pytest.mark.parametrize("extension", ["mkv", "avi", "flv"])
def test_a_video_that_is_spoiled_only_after_its_packets_gives_all_its_sound(extension, video):
    data = video(extension)
    spoiled = data + b"\r\n" if extension == "flv" else data[:-20]
    assert_same(decode(spoiled), decode(data))


@pytest.mark.parametrize("extension", ["ts", "mpg", "flv"])
def test_a_lost_part_of_a_stream_is_not_passed_over(extension, video):
    data = video(extension)
    third = len(data) // 3 // 188 * 188
    with pytest.raises(RuntimeError, match="damaged"):
        decode(data[:third] + data[2 * third :])


def test_a_stream_may_start_with_a_broken_frame_but_not_with_many(video):
    def with_broken(count):
        return video("ts", "-c:a", "aac", "-bsf:a", f"noise=amount=lt(n\\,{count})")

    assert len(decode(with_broken(1))[0]) == len(decode(with_broken(0))[0]) - 1024
    with pytest.raises(RuntimeError, match="damaged"):
        decode(with_broken(20))


@pytest.mark.parametrize("extension", ["mp4", "ts", "flv"])
def test_a_silent_video(extension, video):
    with pytest.raises(RuntimeError, match="the file has no sound"):
        decode(video(extension, "-an"))


def test_without_the_media_module_only_its_formats_ask_for_it(python, tmp_path):
    for name, data in {"a.flac": FLAC, "a.ogg": b"OggS" + bytes(99), "a.txt": b"words"}.items():
        (tmp_path / name).write_bytes(data)

    def check(name, status):
        missing = {"HEADRACE_MEDIA_MODULE": "/missing"}
        process = python("-m", "headrace", "check", name, "--audio", env=missing, status=status)
        return process.stdout + process.stderr

    assert "of which 1 decode" in check("a.flac", 0)
    assert "needs Headrace's media module" in check("a.ogg", 1)
    (tmp_path / "a.txt").rename(tmp_path / "a.mp3")
    assert "Bad:      1\n  a.mp3: the file is not a sound" in check("a.mp3", 1)
