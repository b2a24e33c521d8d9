"""The GPU's optical flow engine finds known movements, and the same vectors as in DALI."""

import pickle
import subprocess

import numpy as np
import pytest
from PIL import Image

from conftest import REAL_GPU
from headrace import fn, types
from helpers import apply, assert_same


def moving(height, width, right, down, frames=3):
    """Blotches that move by so many pixels from each frame to the next."""
    coarse = np.random.default_rng(0).integers(0, 256, (height // 6, width // 6, 3), np.uint8)
    scene = np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))
    return np.stack([np.roll(scene, (i * down, i * right), (0, 1)) for i in range(frames)])


CLIPS = [moving(192, 256, 3, -2), moving(170, 322, -5, 1, frames=2), moving(192, 256, 0, 4)]
MOVES = [(3, -2), (-5, 1), (0, 4)]
ARGUMENTS = [
    {},
    {"preset": 0.5, "output_grid": 2},
    {"preset": 1, "output_grid": 1},
]


def flow(clips, hints=None, **arguments):
    def graph(frames, *more):
        return fn.optical_flow(frames, *(node.gpu() for node in more), **arguments)

    return apply(graph, clips, *([hints] if hints else []), device="gpu", layout="FHWC")


def check_moves(fields, grid=4):
    for clip, field, move in zip(CLIPS, fields, MOVES, strict=True):
        frames, height, width, _ = clip.shape
        assert field.shape == (frames - 1, -(-height // grid), -(-width // grid), 2)
        assert np.mean(np.abs(field + move).max(-1) < 0.5) > 0.8


@pytest.mark.parametrize("arguments", [*ARGUMENTS, {"enable_temporal_hints": True}], ids=str)
def test_vectors_point_to_the_frame_before(real_gpu, arguments):
    fields = flow(CLIPS, **arguments)
    check_moves(fields, arguments.get("output_grid", 4))
    assert_same(flow(CLIPS[::-1], **arguments), fields[::-1])


def test_colours(real_gpu):
    assert_same(flow([clip[..., ::-1].copy() for clip in CLIPS], image_type=types.BGR), flow(CLIPS))
    grays = [clip[..., :1].copy() for clip in CLIPS]
    assert_same(flow(grays, image_type=types.GRAY), flow([gray.repeat(3, -1) for gray in grays]))


def test_hints(real_gpu):
    hints = flow(CLIPS)
    fields = flow(CLIPS, hints, enable_external_hints=True)
    check_moves(fields)
    for_every_frame = [np.concatenate([field[:1] + 99, field]) for field in hints]
    assert_same(flow(CLIPS, for_every_frame, enable_external_hints=True), fields)


def test_agrees_with_dali(real_gpu, dali_python):
    script = """
import pickle, sys, numpy as np
from nvidia.dali import fn, pipeline_def
clips, cases = pickle.load(sys.stdin.buffer)
@pipeline_def(batch_size=len(clips), num_threads=1, device_id=0)
def define():
    frames = fn.external_source(lambda: clips, layout="FHWC", device="gpu")
    return tuple(fn.optical_flow(frames, **arguments) for arguments in cases)
pickle.dump([[np.array(s) for s in batch.as_cpu()] for batch in define().run()], sys.stdout.buffer)
"""
    request = pickle.dumps((CLIPS, ARGUMENTS))
    results = pickle.loads(subprocess.check_output([dali_python, "-c", script], input=request))
    for arguments, expected in zip(ARGUMENTS, results, strict=True):
        assert_same(flow(CLIPS, **arguments), expected)


@pytest.mark.parametrize(
    ("clip", "arguments", "message"),
    [
        (CLIPS[0][:1], {}, "2 or more frames"),
        (CLIPS[0].astype(np.float32), {}, "expected uint8 FHWC"),
        (CLIPS[0], {"image_type": types.GRAY}, "and 1 channel"),
        (CLIPS[0], {"output_grid": 3}, "powers of 2"),
        (CLIPS[0], {"enable_external_hints": True}, "a second input"),
        (
            CLIPS[0],
            {"enable_external_hints": True, "hints": [np.zeros((2, 48, 63, 2), np.float32)]},
            r"hints must be float32, of shape \(2, 48, 64, 2\)",
        ),
        (
            CLIPS[0][:, :8, :8],
            {},
            "frames are 8 x 8, but" if REAL_GPU else "no optical flow engine",
        ),
    ],
)
def test_what_is_refused(clip, arguments, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        flow([clip], **arguments)
