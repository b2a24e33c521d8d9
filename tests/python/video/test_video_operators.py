"""Which frames the operators choose, and what else they give."""

import json
import subprocess

import numpy as np
import pytest

import headrace
from headrace import fn, types
from helpers import arrays, build
from videos import decode, ffmpeg, make_video, numbers_of, run_on_files

VP9 = "-c:v libvpx-vp9 -g 8 -cpu-used 8"
reader = fn.experimental.readers.video


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """30 frames at 10 a second, in the one codec that DALI's wheel decodes on the CPU."""
    return make_video(tmp_path_factory.mktemp("one") / "a.webm", VP9, frames=30)


@pytest.fixture(scope="module")
def whole(video):
    return decode(video)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    """Codecs and sizes differ."""
    root = tmp_path_factory.mktemp("classes")
    make_video(root / "cats/0.mp4", "-c:v libx264 -g 10", frames=40)
    make_video(root / "cats/1.webm", VP9, frames=25, size="64x48")
    make_video(root / "dogs/2.avi", "-c:v mpeg4 -bf 2", frames=33, size="48x80")
    (root / "dogs/notes.txt").write_text("not a video")
    return root


def epoch(read, epochs=1, **arguments):
    """Each output's samples."""
    pipeline = build(lambda: tuple(read(name="reader", **arguments)), 1, seed=1)
    batches = [pipeline.run() for _ in range(epochs * pipeline.epoch_size("reader"))]
    return [[arrays(batch)[0] for batch in output] for output in zip(*batches, strict=True)]


def frames_read(read, **arguments):
    return [frames.tolist() for frames in epoch(read, enable_frame_num="sequence", **arguments)[-1]]


PADDINGS = ["none", "constant", "edge", "reflect", "symmetric"]
DECODINGS = [
    {},
    {"frames": [7, 0, 29, 7]},
    {"start_frame": 25, "stride": 2},
    {"start_frame": 25, "end_frame": 34, "stride": 2, "fill_value": [1, 2, 3]},
    *({"start_frame": 25, "sequence_length": 9, "stride": 7, "pad_mode": m} for m in PADDINGS),
    *({"frames": [1, 31, 70], "pad_mode": m} for m in [*PADDINGS[1:], "reflect_1001", "repeat"]),
]
READINGS = [
    {"sequence_length": 4, "stride": 3},
    {"sequence_length": 4, "stride": 3, "step": 5},
    {"sequence_length": 4, "uniform_sample": True},
    {"sequence_length": 45, "uniform_sample": True},
    *({"sequence_length": 4, "stride": 3, "pad_mode": m} for m in PADDINGS[1:]),
    {"sequence_length": 8, "step": 3, "pad_mode": "edge"},
    *(
        {"sequence_length": 5, "pad_mode": "reflect", "file_list_format": "frames", "line": line}
        for line in ["", "2 9", "-9 -2", "2.5 8.5", "2 50"]
    ),
    *(
        {"sequence_length": 1, "file_list_rounding": rounding, "line": line}
        for rounding in ["start_down_end_up", "start_up_end_down", "all_up", "all_down"]
        for line in ["0.2 0.5", "0.25 0.55"]
    ),
]
COMPARISON = """
import importlib, json, sys
import numpy as np
library = importlib.import_module(sys.argv[1])
fn, video, (decodings, readings) = library.fn, sys.argv[2], json.loads(sys.argv[3])

def start(graph):
    pipeline = library.pipeline_def(graph)(batch_size=1, num_threads=1, device_id=None)
    pipeline.build()
    return pipeline

def decode(arguments):
    source = lambda: [np.fromfile(video, np.uint8)]
    pipeline = start(lambda: fn.decoders.video(fn.external_source(source), **arguments))
    return np.array(pipeline.run()[0][0])

whole = decode({})
np.save("whole.npy", whole)
known = {frame.tobytes(): number for number, frame in enumerate(whole)}
name = lambda clip: [known.get(frame.tobytes(), frame[0, 0].tolist()) for frame in clip]
results = [name(decode(arguments)) for arguments in decodings]
for arguments in readings:
    if "line" in arguments:
        open("list.txt", "w").write(f"{video} 7 {arguments.pop('line')}\\n")
        arguments["file_list"] = "list.txt"
    else:
        arguments.update(filenames=[video], labels=[7])
    extras = {"enable_frame_num": "sequence", "enable_timestamps": True, "name": "reader"}
    pipeline = start(lambda: tuple(fn.experimental.readers.video(**extras, **arguments)))
    results.append([])
    for _ in range(pipeline.epoch_size("reader")):
        batches = pipeline.run()
        clip, *others = (np.array(batch[0]) for batch in batches)
        others = [[str(other.dtype), other.round(6).tolist()] for other in others]
        results[-1].append([name(clip), batches[0].layout(), others])
print(json.dumps(results))
"""


def test_frames_are_chosen_as_dali_chooses_them(video, dali_python, python, tmp_path):
    cases = json.dumps([DECODINGS, READINGS])
    ours = json.loads(python("-c", COMPARISON, "headrace", video, cases).stdout)
    our_pixels = np.load(tmp_path / "whole.npy")
    command = [dali_python, "-c", COMPARISON, "nvidia.dali", video, cases]
    theirs = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=120))
    for case, own, reference in zip(DECODINGS + READINGS, ours, theirs, strict=True):
        assert own == reference, case
    # DALI blends chroma samples, so the two differ at this pattern's many sharp edges of colour.
    assert np.median(np.abs(our_pixels.astype(int) - np.load(tmp_path / "whole.npy"))) <= 1


@pytest.mark.parametrize(
    ("arguments", "frames"),
    [
        ({"times": [0, 0.099, 0.1, 2.95, 3.0]}, [0, 0, 1, 29, -1]),
        ({"frame_rate": 2.5}, [0, 4, 8, 12, 16, 20, 24, 28]),
        ({"frame_rate": 20, "start_frame": 55}, [27, 28, 28, 29, 29]),
        ({"uniform_sample": True, "sequence_length": 4}, [0, 10, 19, 29]),
        ({"sampling": "even", "sequence_length": 3, "stride": 5}, [9, 14, 19]),
        ({"sampling": "random", "sequence_length": 3, "stride": 20}, [0, 20, -1]),
    ],
)
def test_the_decoder_takes_frames_by_time_and_rate(video, whole, arguments, frames, decoder):
    assert numbers_of(decode(video, device=decoder, **arguments), whole) == frames


def test_a_rate_is_kept_in_a_video_whose_own_varies(tmp_path):
    """Frames 10 to 19 of the source are missing, so frame 9 shows for over a second."""
    options = "-vf select=not(between(n\\,10\\,19)) -fps_mode passthrough -c:v libx264"
    path = make_video(tmp_path / "a.mp4", options, frames=20)
    arguments = {"filenames": [path], "sequence_length": 6, "enable_timestamps": True}
    _, frames, times = epoch(reader, frame_rate=2, enable_frame_num="sequence", **arguments)
    assert frames[0].tolist() == [0, 5, 9, 9, 10, 15]
    assert times[0] == pytest.approx([0, 0.5, 0.9, 0.9, 2, 2.5])


def test_times_in_whole_milliseconds_drop_no_frames(tmp_path):
    path = make_video(tmp_path / "a.mkv", frames=30, rate=30)
    assert np.array_equal(decode(path, frame_rate=30), decode(path))


def test_each_sample_has_its_own_arguments(video, whole):
    def define(files):
        start, stride = fn.external_source(lambda: ([3, 20], [1, 4]), 2)
        return fn.decoders.video(files, start_frame=start, stride=stride, sequence_length=2)

    clips = run_on_files(define, [video, video])[0]
    assert [numbers_of(clip, whole) for clip in clips] == [[3, 4], [20, 24]]


def test_the_decoder_draws_every_start(video, whole):
    def starts(sampling):
        arguments = {"sampling": sampling, "sequence_length": 2, "stride": 12}
        clips = run_on_files(lambda f: fn.decoders.video(f, **arguments), [video] * 200, seed=1)[0]
        return {numbers_of(clip, whole)[0] for clip in clips}

    assert starts("random") == set(range(18))
    assert starts("keyframe") == {0, 8, 16}


def test_the_plain_reader_has_its_own_windows(video):
    """A window needs no frames after its last, and every one that starts in the video is padded."""
    arguments = {"filenames": [video], "sequence_length": 3, "stride": 7, "step": 5}
    assert [w[0] for w in frames_read(fn.readers.video, **arguments)] == [0, 5, 10, 15]
    assert [w[0] for w in frames_read(reader, **arguments)] == [0, 5]
    padded = frames_read(fn.video_reader, pad_sequences=True, **arguments)
    assert padded[3:] == [[15, 22, 29], [20, 27, -1], [25, -1, -1]]


@pytest.mark.parametrize(
    ("line", "arguments", "frames"),
    [
        ("0.25 0.55", {}, [3, 4]),
        ("0.25 0.55", {"file_list_include_preceding_frame": True}, [2, 3, 4, 5]),
        ("2.7", {}, [27, 28, 29]),
        ("-0.3 -0.1", {}, [27, 28]),
        ("2.5 5.5", {"file_list_frame_num": True}, [3, 4]),
    ],
)
def test_a_list_gives_a_part_of_a_video(video, tmp_path, line, arguments, frames):
    (tmp_path / "list.txt").write_text(f"{video.name} 3 {line}\n")
    place = {"file_list": tmp_path / "list.txt", "file_root": video.parent}
    read = frames_read(fn.readers.video, sequence_length=1, **place, **arguments)
    assert read == [[frame] for frame in frames]


@pytest.mark.parametrize(
    "text",
    [
        "my clip 2.webm 3 0.5 0.8\n",
        "\ufeffmy clip 2.webm\t3\t0.5\t0.8\r\n",
        '"my clip 2.webm","3","0.5","0.8",\n',
        "sep=;\nmy clip 2.webm; 3; 5e-1; .8\n",
    ],
)
def test_a_list_as_people_save_it(video, tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my clip 2.webm").symlink_to(video)
    (tmp_path / "list.csv").write_text(text)
    _, labels, firsts = epoch(
        reader, file_list="list.csv", sequence_length=1, enable_frame_num=True
    )
    assert np.ravel([labels, firsts]).tolist() == [3, 3, 3, 5, 6, 7]


@pytest.mark.parametrize("line", ["a.webm;3;1,5", "a.webm,3,,2", "a.webm 0.5 1.5", "a.webm"])
def test_a_line_that_could_be_misread_is_refused(video, tmp_path, line):
    (tmp_path / "list.csv").write_text(f"a.webm 1\n{line}\n")
    with pytest.raises(RuntimeError, match=r"list\.csv: line 2: "):
        epoch(reader, file_list=tmp_path / "list.csv", file_root=video.parent, sequence_length=1)


def test_a_folder_of_mixed_videos_in_one_batch(classes, device):
    arguments = {"file_root": classes, "sequence_length": 4, "stride": 2, "sampling": "random"}
    read = fn.readers.video
    pipeline = build(
        lambda: tuple(read(enable_frame_num="sequence", device=device, **arguments)), 6
    )
    clips, labels, frames = outputs = pipeline.run()
    assert {type(output).__name__ for output in outputs} == {f"TensorList{device.upper()}"}
    assert clips.layout() == "FHWC"
    assert np.ravel(arrays(labels)).tolist() == [0, 0, 1] * 2
    for clip, numbers, sample in zip(arrays(clips), arrays(frames), clips, strict=True):
        assert np.array_equal(clip, decode(classes / sample.source_info())[numbers])
    contents = pipeline.reader_contents()
    assert (contents.classes, contents.left_out_names) == (["cats", "dogs"], ["dogs/notes.txt"])


def test_sampled_clips(video):
    arguments = {"filenames": [video], "sequence_length": 2, "stride": 12}
    spread = frames_read(reader, sampling="even", clips_per_video=4, **arguments)
    assert spread == [[0, 12], [6, 18], [11, 23], [17, 29]]
    drawn = frames_read(reader, sampling="random", epochs=200, **arguments)
    assert {first for first, _ in drawn} == set(range(18))
    drawn = frames_read(reader, sampling="keyframe", clips_per_video=40, **arguments)
    assert {first for first, _ in drawn} == {0, 8, 16}


def test_sampling_opens_no_file_before_its_turn(video, tmp_path):
    files = [video, *(tmp_path / f"{number}.mp4" for number in range(1000))]
    pipeline = build(lambda: reader(filenames=files, sequence_length=2, sampling="random"), 1)
    assert pipeline.run()[0].shape() == [(2, 64, 96, 3)]
    with pytest.raises(RuntimeError, match=r"0\.mp4: No such file"):
        pipeline.run()


@pytest.mark.filterwarnings("ignore:.*skipp")
def test_a_bad_sample_that_was_asked_for_by_its_index_is_replaced(video, whole):
    def define():
        indices = fn.external_source(lambda: np.int32([0, 1]))
        files = [video, video.parent / "absent.mp4"]
        return reader(filenames=files, sequence_length=30, sampling="even", sample_index=indices)

    assert np.array_equal(arrays(build(define, 2, on_error="skip").run()[0]), [whole, whole])


def test_short_videos(classes):
    arguments = {"file_root": classes, "sequence_length": 30}
    with pytest.warns(UserWarning, match=r"1 video\(s\), such as cats/1.webm, are too short"):
        assert len(frames_read(reader, **arguments)) == 2
    with pytest.raises(RuntimeError, match=r"1\.webm: it has 25 frames, but a clip spans 30"):
        frames_read(reader, sampling="random", **arguments)
    padded = frames_read(reader, sampling="random", pad_mode="edge", **arguments)
    assert padded[1] == [*range(25), *[24] * 5]


def test_labels_of_filenames(video):
    arguments = {"filenames": [video] * 2, "sequence_length": 30}
    assert np.ravel(epoch(fn.readers.video, labels=[], **arguments)[1]).tolist() == [0, 1]
    assert np.ravel(epoch(fn.readers.video, labels=[9, 4], **arguments)[1]).tolist() == [9, 4]
    assert len(build(lambda: fn.readers.video(**arguments), 1).run()) == 1


def test_types_and_colour_spaces(video, whole, device):
    def read(**more):
        arguments = {"filenames": [video], "labels": [], "sequence_length": 31, "device": device}
        return epoch(fn.readers.video, pad_sequences=True, fill_value=51, **arguments, **more)[0][0]

    floats = read(dtype=types.FLOAT)
    assert floats.dtype == np.float32
    assert 0.4 < np.abs(floats[:30] - whole).max() <= 0.5
    assert np.allclose(read(dtype=types.FLOAT, normalized=True) * 255, floats)
    assert (floats[30] == 51).all()
    assert np.array_equal(read(image_type=types.BGR)[:30], whole[..., ::-1])
    planes = np.frombuffer(ffmpeg("-i", video, "-frames:v 1 -f rawvideo -"), np.uint8)
    stored = read(image_type=types.YCbCr)[0]
    assert np.array_equal(stored[..., 0].ravel(), planes[: 96 * 64])
    assert np.array_equal(stored[1::2, ::2, 1:].transpose(2, 0, 1).ravel(), planes[96 * 64 :])


def test_video_resize_is_a_reader_and_a_resize(classes, device):
    def define():
        arguments = {"file_root": classes, "sequence_length": 3, "device": device}
        resizing = {"resize_shorter": fn.random.uniform(range=[20, 40]), "roi_relative": True}
        resizing |= {"roi_start": [0.1, 0.2], "roi_end": [0.7, 0.9]}
        together, _ = fn.readers.video_resize(**arguments, **resizing)
        return together, fn.resize(fn.readers.video(**arguments)[0], **resizing)

    pipeline = build(define, 32)
    assert pipeline.explain().count("only what it reads is decoded") == 2
    for together, apart in zip(*map(arrays, pipeline.run()), strict=True):
        assert np.array_equal(together, apart)


def training(classes, device):
    arguments = {"sequence_length": 3, "sampling": "random", "clips_per_video": 2}
    clips, labels = fn.readers.video(
        file_root=classes, random_shuffle=True, device=device, name="reader", **arguments
    )
    return fn.random_resized_crop(clips, size=16), labels


def take(pipeline, count):
    return [
        [output.as_cpu().as_array().tobytes() for output in pipeline.run()] for _ in range(count)
    ]


def test_a_seed_gives_the_same_clips_however_they_are_made(classes):
    def make(device="cpu", **options):
        define = headrace.pipeline_def(training, batch_size=4, device_id=0, seed=3, **options)
        return define(classes, device)

    first = make(num_threads=1, enable_checkpointing=True)
    take(first, 2)
    checkpoint = first.checkpoint()
    expected = take(first, 3)
    assert take(make("gpu", num_threads=3), 5)[2:] == expected
    assert take(make(checkpoint=checkpoint, enable_checkpointing=True), 3) == expected
    assert take(headrace.Pipeline.deserialize(make().serialize()), 5)[2:] == expected
    debugged = headrace.pipeline.experimental.pipeline_def(training, debug=True)
    assert take(debugged(classes, "cpu", batch_size=4, seed=3), 5)[2:] == expected


def test_the_random_starts_are_pinned(video):
    """Later releases must draw the same."""
    arguments = {"filenames": [video], "sequence_length": 2, "sampling": "random", "epochs": 6}
    assert [first for first, _ in frames_read(reader, **arguments)] == [6, 0, 28, 4, 23, 10]


def test_dynamic_mode(video, whole):
    from headrace.experimental import dynamic

    clip = dynamic.decoders.video(np.fromfile(video, np.uint8), frames=[4, 2])
    assert numbers_of(np.asarray(clip), whole) == [4, 2]
    clips = dynamic.readers.Video(filenames=[video], labels=[1], sequence_length=10)
    assert [numbers_of(np.asarray(c), whole)[0] for c, _ in clips.next_epoch()] == [0, 10, 20]


def test_a_pipeline_that_dali_saved(video, dali_python, tmp_path):
    script = f"""
from nvidia.dali import fn, pipeline_def
read = fn.experimental.readers.video
define = lambda: read(filenames=["{video}"], sequence_length=3, stride=7, step=5, name="reader")
pipeline_def(define)(batch_size=2, num_threads=1, device_id=None).serialize(filename="saved")
"""
    subprocess.run([dali_python, "-c", script], cwd=tmp_path, check=True, timeout=120)
    assert headrace.Pipeline.deserialize(filename=tmp_path / "saved").epoch_size("reader") == 2


@pytest.mark.parametrize(("policy", "last"), [("partial", []), ("pad", [-1, -1])])
def test_a_video_input_that_dali_saved(video, whole, dali_python, tmp_path, policy, last):
    script = f"""
from nvidia.dali import fn, pipeline_def
feed = fn.experimental.inputs.video
define = lambda: feed(name="v", sequence_length=8, last_sequence_policy="{policy}")
pipeline_def(define)(batch_size=4, num_threads=1, device_id=None).serialize(filename="saved")
"""
    subprocess.run([dali_python, "-c", script], cwd=tmp_path, check=True, timeout=120)
    pipeline = headrace.Pipeline.deserialize(filename=tmp_path / "saved")
    (clips,) = pipeline.run(v=[np.fromfile(video, np.uint8)])
    assert [n for clip in arrays(clips) for n in numbers_of(clip, whole)] == [*range(30), *last]


@pytest.mark.parametrize(("policy", "last"), [("partial", []), ("pad", [-1, -1])])
def test_a_fed_video_is_cut_into_sequences(video, whole, decoder, policy, last):
    arguments = {"sequence_length": 4, "last_sequence_policy": policy, "device": decoder}
    pipeline = build(lambda: fn.experimental.inputs.video(name="video", **arguments), 3)
    data = np.fromfile(video, np.uint8)
    batches = [pipeline.run(video=[data])]
    pipeline.feed_input("video", data[None])
    batches += [pipeline.run() for _ in range(5)]
    clips = [[numbers_of(clip, whole) for clip in arrays(batch)] for (batch,) in batches]
    assert [len(batch) for batch in clips] == [3, 3, 2] * 2
    assert [n for batch in clips for clip in batch for n in clip] == [*range(30), *last] * 2
    with pytest.raises(RuntimeError, match=r'"video".* has not been fed'):
        pipeline.run()
    with pytest.raises(RuntimeError, match=r'"video".*: the file is not a video'):
        pipeline.feed_input("video", [b"words"])
    with pytest.raises(RuntimeError, match="one video at a time, not 2"):
        pipeline.feed_input("video", [data, data])
    loaded = headrace.Pipeline.deserialize(pipeline.serialize())
    assert [numbers_of(clip, whole) for clip in arrays(loaded.run(video=[data])[0])] == clips[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frames": [1], "stride": 2}, "`frames` or `stride`"),
        ({"sampling": "random"}, "need `sequence_length`"),
        ({"start_frame": 30}, "`start_frame` is 30, but the video has 30 frames"),
        ({"start_frame": 5, "end_frame": 5}, "must be above `start_frame`"),
        ({"frames": [30], "pad_mode": "none"}, "frame 30 is asked for, but the video has 30"),
        ({"frames": []}, "from 1 to 1048576 frames, not 0"),
        ({"sequence_length": 200_000}, r"200000 frames of 96 x 64 are over the limit of 2\^31"),
    ],
)
def test_bad_arguments_of_the_decoder(video, arguments, message):
    with pytest.raises(RuntimeError, match=message):
        decode(video, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filenames": []}, "give `file_root`, `file_list` or `filenames`"),
        ({"labels": [1, 2]}, "2 `labels` for 1 `filenames`"),
        ({"clips_per_video": 2}, "needs a `sampling`"),
        ({"sampling": "even", "step": 3}, "do not go with `sampling`"),
        ({"normalized": True}, "needs dtype=types.FLOAT"),
        ({"sequence_length": 31}, "every video is bad or too short"),
    ],
)
def test_bad_arguments_of_a_reader(video, arguments, message):
    given = {"filenames": [video], "sequence_length": 2, "labels": []} | arguments
    with pytest.raises(RuntimeError, match=message):
        epoch(fn.readers.video, **given)
