"""Making videos with the `ffmpeg` program, and decoding them with it and with Headrace."""

import functools
import shutil
import struct
import subprocess

import numpy as np
import pytest

from headrace import Pipeline, fn
from headrace._graph import calling

X264 = "-c:v libx264 -x264-params keyint=12:min-keyint=12:scenecut=0:b-adapt=0:bframes=3"
X265 = "-c:v libx265 -x265-params log-level=none:pools=none:keyint=12:b-adapt=0:bframes=3"
MPEG4 = "-c:v mpeg4 -g 12 -q:v 4"
VARYING = "-vf setpts=N*N/50/TB+N/10/TB -fps_mode passthrough -enc_time_base 1/1000"
KINDS = {
    "b_frames.mp4": X264,
    "open_gop.mp4": f"{X264}:open-gop=1",
    "open_gop.mkv": f"{X264}:open-gop=1",
    "no_b_frames.mov": "-c:v libx264 -bf 0 -g 7",
    "intra_refresh.mp4": "-c:v libx264 -x264-params keyint=10:intra-refresh=1",
    "interlaced.mp4": f"{X264}:interlaced=1",
    "varying_rate.mp4": f"{VARYING} {X264}",
    "fragments.mp4": f"{X264} -movflags frag_keyframe+empty_moov",
    "indexed_fragments.mp4": f"{X264} -movflags dash+global_sidx",
    "negative_offsets.mp4": f"{X264} -movflags negative_cts_offsets",
    "h264.avi": f"{X264}:open-gop=1",
    "h264.ts": X264,
    "h264.flv": X264,
    "hevc_open_gop.mp4": X265,
    "hevc_layers.mp4": f"{X265}:temporal-layers=1",
    "hevc_leading.mkv": f"{X265}:open-gop=0:radl=2:min-keyint=12:scenecut=0",
    "mpeg4.avi": MPEG4,
    "mpeg4_b_frames.avi": f"{MPEG4} -bf 2",
    "mpeg4_b_frames.mp4": f"{MPEG4} -bf 2",
    "packed.avi": "-c:v libxvid -g 12 -bf 2 -q:v 4",
    "gaps.avi": f"-vf select=mod(n\\,5) -fps_mode passthrough {MPEG4}",
    "divx3.avi": "-c:v msmpeg4 -g 12",
    "mpeg2.mpg": "-c:v mpeg2video -g 12 -bf 2 -r 25",
    "mpeg1.mpg": "-c:v mpeg1video -g 12 -bf 2 -r 25",
    "h263.3gp": "-c:v h263 -g 12 -s 128x96",
    "spark.flv": "-c:v flv -g 12",
    "prores.mov": "-c:v prores",
    "vp8.webm": "-c:v libvpx -g 12",
    "vp9.webm": "-c:v libvpx-vp9 -g 12 -cpu-used 8",
    "vp9.mp4": "-c:v libvpx-vp9 -g 12 -cpu-used 8",
    "av1.mp4": "-c:v libaom-av1 -g 12 -cpu-used 8",
    "mjpeg.avi": "-c:v mjpeg -pix_fmt yuvj420p",
}


@functools.cache
def _obstacle():
    if not shutil.which("ffmpeg"):
        return "needs the ffmpeg program"
    with Pipeline(1, 1) as pipeline:
        pipeline.set_outputs(fn.decoders.video(fn.external_source(name="file")))
    try:
        pipeline.build()
    except RuntimeError as error:
        if "media module, which is not installed" not in str(error):
            raise
        return "needs the media module"
    return None


def need_video():
    if reason := _obstacle():
        pytest.skip(reason)


def ffmpeg(*arguments, data=None):
    """Each text is split at its spaces, and a path is kept whole."""
    need_video()
    words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)])]
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *words]
    process = subprocess.run(command, input=data, capture_output=True, timeout=120)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout


def make_video(path, options="-c:v libx264", frames=40, size="96x64", rate=10):
    """Every frame of the test pattern differs from the others."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f"-f lavfi -i testsrc2=size={size}:rate={rate}"
    ffmpeg(source, f"-frames:v {frames} -threads 1", options, path)
    return path


def ffmpeg_frames(path, pixel_format, *before):
    """FFmpeg's frames, with none repeated or dropped, as bytes."""
    options = f"-map 0:v:0 -fps_mode passthrough -f rawvideo -pix_fmt {pixel_format} -"
    return np.frombuffer(ffmpeg("-threads 1", *before, "-i", path, options), np.uint8)


def run_on_files(define, files, **options):
    """The outputs of `define(node of bytes)`, as lists of arrays. A file is a path or bytes."""
    need_video()
    with Pipeline(len(files), 2, prefetch_queue_depth=1, **options) as pipeline:
        outputs = define(fn.external_source(name="files"))
        pipeline.set_outputs(*(outputs if isinstance(outputs, list | tuple) else [outputs]))
    data = [f if isinstance(f, bytes) else f.read_bytes() for f in files]
    return [[np.array(s) for s in batch.as_cpu()] for batch in pipeline.run(files=data)]


def decode(file, **arguments):
    return run_on_files(lambda files: fn.decoders.video(files, **arguments), [file])[0][0]


def planes_of(file):
    """The count of frames, and the bytes of all their planes."""
    define = functools.partial(calling.call, "_inspect_video", work="keep_planes")
    (facts,), _, (planes,) = run_on_files(define, [file])
    return int(facts[0]), planes


def damage(data, random, start=0, end=None, times=None):
    """Overwrites bytes from `start` to `end`. Without an end, it may also cut the file short."""
    data = bytearray(data)
    for _ in range(times or random.choice([1, 1, 3, 20])):
        at = start + random.integers((end or len(data)) - start - 4)
        word = random.choice([0, 1, 0x7FFFFFFF, 0xFFFFFFFF, random.integers(1 << 32)])
        size = random.choice([1, 4])
        data[at : at + size] = struct.pack(">I", word)[-size:]
    return bytes(data[: random.integers(len(data))] if not end and random.random() < 0.1 else data)


def numbers_of(clip, whole):
    """Which frame of the whole video each of a clip's is, or -1."""
    known = {frame.tobytes(): number for number, frame in enumerate(whole)}
    assert len(known) == len(whole)
    return [known.get(frame.tobytes(), -1) for frame in clip]


def check_random_access(file, whole, clips, **arguments):
    """Lone frames and scattered ones, in one batch, so that decoders are used again."""
    random = np.random.default_rng(0)
    chosen = [random.integers(0, len(whole), 1 + 3 * (i % 2)) for i in range(clips)]
    if clips >= len(whole):
        chosen += [np.array([frame]) for frame in range(len(whole))]

    def define(files):
        return fn.decoders.video(files, frames=fn.external_source(lambda: chosen), **arguments)

    for frames, clip in zip(chosen, run_on_files(define, [file] * len(chosen))[0], strict=True):
        assert np.array_equal(clip, whole[frames]), frames
