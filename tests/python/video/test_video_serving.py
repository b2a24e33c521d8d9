"""Videos in a real Triton server."""

import os
import queue

import numpy as np
import pytest

from headrace import fn, types
from helpers import build
from videos import decode, make_video

PROGRAM = os.environ.get("HEADRACE_TRITON_SERVER")
if not PROGRAM:
    pytest.skip("HEADRACE_TRITON_SERVER does not name tritonserver", allow_module_level=True)

import tritonclient.grpc  # noqa: E402

from triton_server import InferenceServerException, Server, infer  # noqa: E402

CONFIG = 'backend: "headrace"\ninstance_group { kind: KIND_CPU }\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(PROGRAM, tmp_path_factory.mktemp("triton"))
    yield server
    server.stop()


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return np.fromfile(make_video(tmp_path_factory.mktemp("video") / "a.mp4", frames=30), np.uint8)


def saved(define):
    return {"model.dali": build(define, 3, output_dtype=types.UINT8, output_ndim=4).serialize()}


def test_the_decoder_is_served(video, server):
    def define():
        files = fn.external_source(name="FILE", dtype=types.UINT8, ndim=1)
        return fn.decoders.video(files, frames=[9, 2])

    server.load("frames", CONFIG, saved(define))
    clips = infer(server.control, "frames", FILE=video[None])("OUTPUT_0")
    assert np.array_equal(clips, decode(video.tobytes())[None, [9, 2]])


def test_a_video_input_is_answered_a_batch_at_a_time(video, server):
    files = saved(lambda: fn.experimental.inputs.video(name="FILE", sequence_length=4))
    server.load("sequences", CONFIG, files)
    responses = queue.Queue()

    def ask(data, count):
        file = tritonclient.grpc.InferInput("FILE", list(data.shape), "UINT8")
        client.async_stream_infer("sequences", [file.set_data_from_numpy(data)])
        return [responses.get(timeout=60) for _ in range(count)]

    with server.client("grpc") as client:
        client.start_stream(lambda result, error: responses.put(error or result))
        assert "cut short" in str(ask(video[None, :2000], 1)[0])
        assert "must be one video" in str(ask(np.stack([video, video]), 1)[0])
        for _ in range(2):
            batches = [response.as_numpy("OUTPUT_0") for response in ask(video[None], 4)]
            assert [batch.shape[:2] for batch in batches] == [(3, 4), (3, 4), (1, 4), (1, 2)]
            frames = np.concatenate([clip for batch in batches for clip in batch])
            assert np.array_equal(frames, decode(video.tobytes()))
    assert responses.empty()


def test_a_video_input_must_be_the_only_one(video, server):
    def define():
        factor = fn.external_source(name="FACTOR", dtype=types.UINT8, ndim=0)
        return fn.experimental.inputs.video(name="FILE", sequence_length=4) * factor

    with pytest.raises(InferenceServerException, match="the pipeline's only input"):
        server.load("two", CONFIG, saved(define))
