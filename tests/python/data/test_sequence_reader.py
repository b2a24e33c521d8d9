"""readers.sequence: clips from folders of frames."""

import pickle
import shutil
import subprocess

import numpy as np
import pytest

from headrace import Pipeline, fn, types
from helpers import arrays, assert_same, build, encode, picture, pillow_decode, samples_of

# In the order of their paths, which is not that of their names.
VIDEOS = {"run-2": ("png", 4), "run": ("jpg", 7), "short": ("png", 2)}


@pytest.fixture
def root(tmp_path):
    for seed, (name, (extension, frames)) in enumerate(VIDEOS.items()):
        (tmp_path / "videos" / name).mkdir(parents=True)
        for i in range(frames):
            pixels = picture(20 + seed, 30, seed=10 * seed + i)
            data = encode(pixels, "PNG" if extension == "png" else "JPEG")
            (tmp_path / "videos" / name / f"{i:03}.{extension}").write_bytes(data)
    (tmp_path / "videos/run/000.wav").write_bytes(b"the video's sound")
    (tmp_path / "videos/cover.png").write_bytes(b"in no video")
    return tmp_path / "videos"


def clips_of(root, length, step, stride):
    clips = []
    for name, (extension, _) in VIDEOS.items():
        frames = [pillow_decode(p.read_bytes()) for p in sorted(root.glob(f"{name}/*{extension}"))]
        starts = range(0, len(frames) - (length - 1) * stride, step)
        clips += [np.stack(frames[start::stride][:length]) for start in starts]
    return clips


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(("length", "step", "stride"), [(1, 1, 1), (3, 1, 1), (2, 2, 3), (7, 9, 1)])
def test_clips_are_pillows_frames(length, step, stride, is_zipped, root):
    expected = clips_of(root, length, step, stride)
    place = shutil.make_archive(root, "zip", root) if is_zipped else root
    arguments = {"file_root": place, "sequence_length": length, "step": step, "stride": stride}
    (clips,) = samples_of(lambda: fn.readers.sequence(**arguments), 2 * len(expected))
    assert_same(clips, 2 * expected)


@pytest.mark.parametrize("colours", ["RGB", "BGR", "GRAY"])
def test_agrees_with_dali(colours, root, dali_python):
    script = f"""
import pickle, sys, numpy as np
from nvidia.dali import fn, pipeline_def, types
@pipeline_def(batch_size=9, num_threads=1, device_id=None)
def graph():
    return fn.sequence_reader(file_root="{root}", sequence_length=2, stride=2, step=2,
                              num_shards=2, shard_id=1, image_type=types.{colours})
saved, (batch,) = graph().serialize(), graph().run()
pickle.dump((saved, batch.layout(), [np.array(x).tolist() for x in batch]), sys.stdout.buffer)
"""
    saved, layout, expected = pickle.loads(subprocess.check_output([dali_python, "-c", script]))
    arguments = {"sequence_length": 2, "stride": 2, "step": 2, "num_shards": 2, "shard_id": 1}
    arguments |= {"file_root": root, "image_type": getattr(types, colours)}
    for pipeline in build(lambda: fn.sequence_reader(**arguments), 9), Pipeline.deserialize(saved):
        (batch,) = pipeline.run()
        assert batch.layout() == layout
        for ours, theirs in zip(arrays(batch), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=colours == "GRAY", strict=False)


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"<html>", "HTML"), (encode(picture(9, 9)), "9 x 9 with 3 channel.*unlike the first")],
)
def test_a_bad_frame_is_named_and_its_clips_can_be_skipped(data, message, root):
    good = [clip.tobytes() for clip in clips_of(root, 3, 1, 1)[:-1]]
    (root / "run/006.jpg").write_bytes(data)

    def graph():
        return fn.readers.sequence(file_root=root, sequence_length=3)

    with pytest.raises(RuntimeError, match=rf"run/006\.jpg.*{message}"):
        build(graph, 7).run()
    with pytest.warns(UserWarning, match=r"run/006\.jpg"):
        clips = arrays(build(graph, 7, on_error="skip").run()[0])
    assert [clip.tobytes() for clip in clips[:6]] == good
    assert clips[6].tobytes() in good


def test_a_set_with_no_clip_is_refused(root):
    with pytest.raises(RuntimeError, match=r"no subfolder of .*videos has enough images"):
        build(lambda: fn.readers.sequence(file_root=root, sequence_length=8), 1).build()
