"""decoders.inflate, on what the lz4 package compresses."""

import pickle
import subprocess

import numpy as np
import pytest

from headrace import fn, types
from helpers import apply, assert_same, build, picture

block = pytest.importorskip("lz4.block")
frame = pytest.importorskip("lz4.frame")

CLIPS = [
    np.stack([picture(height, 9, seed=i) // 16 for i in range(frames)]).astype(np.int16)
    for frames, height in [(3, 20), (1, 7), (4, 11)]
]
SHAPES = [np.int32(clip.shape[1:]) for clip in CLIPS]


def compressed(*arrays):
    return [np.frombuffer(block.compress(a.tobytes(), store_size=False), np.uint8) for a in arrays]


CHUNKS = [compressed(*clip) for clip in CLIPS]
JOINED = [np.concatenate(chunks) for chunks in CHUNKS]
SIZES = [np.int32([len(chunk) for chunk in chunks]) for chunks in CHUNKS]
OFFSETS = [np.cumsum(sizes, dtype=np.int32) - sizes for sizes in SIZES]
ARGUMENTS = {
    "sizes": {"chunk_sizes": SIZES},
    "offsets": {"chunk_offsets": OFFSETS},
    "both": {"chunk_sizes": SIZES, "chunk_offsets": OFFSETS},
}


def inflate(device, samples, per_sample, **arguments):
    def graph(data, *values):
        given = dict(zip(per_sample, values, strict=True))
        return fn.decoders.inflate(data, **given, **arguments)

    return apply(graph, samples, *per_sample.values(), device=device)


def test_a_sample_is_one_chunk_by_default(device):
    shapes = {"shape": [np.int32(clip.shape) for clip in CLIPS]}
    assert_same(inflate(device, compressed(*CLIPS), shapes, dtype=types.INT16), CLIPS)


@pytest.mark.parametrize("given", ARGUMENTS)
def test_chunks_become_the_first_axis(given, device):
    per_sample = {"shape": SHAPES, **ARGUMENTS[given]}
    assert_same(inflate(device, JOINED, per_sample, dtype=types.INT16), CLIPS)


def test_chunks_may_be_taken_in_any_order(device):
    backwards = {name: [x[::-1].copy() for x in xs] for name, xs in ARGUMENTS["both"].items()}
    results = inflate(device, JOINED, {"shape": SHAPES, **backwards}, dtype=types.INT16)
    assert_same(results, [clip[::-1] for clip in CLIPS])


def test_zeros_follow_a_short_chunk(device):
    results = inflate(device, compressed(np.uint8([1, 2, 3])), {}, shape=[5])
    assert_same(results, [np.uint8([1, 2, 3, 0, 0])])


@pytest.mark.parametrize(
    ("arguments", "layout"),
    [
        ({"layout": "HW"}, "HW"),
        ({"layout": "HW", "chunk_offsets": [0]}, "FHW"),
        ({"layout": "HW", "chunk_offsets": [0], "sequence_axis_name": "D"}, "DHW"),
        ({"chunk_offsets": [0]}, ""),
    ],
)
def test_layouts(arguments, layout):
    def graph():
        data = fn.external_source(lambda: compressed(np.ones(6, np.uint8)))
        return fn.experimental.inflate(data.gpu(), shape=[2, 3], **arguments)

    assert build(graph, 1).run()[0].layout() == layout


NINE = np.arange(9, dtype=np.uint8)


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (compressed(NINE)[0][:-1], {}, "chunk 0 is damaged"),
        (compressed(NINE)[0], {"shape": [8]}, "more than the 8 bytes of `shape`"),
        (frame.compress(NINE), {}, "chunk 0 is an LZ4 frame"),
        (block.compress(NINE), {}, "has a header"),
        (bytes(10), {"chunk_sizes": [4, 7]}, "chunk 1 would reach from byte 4 to 11 of 10"),
        (bytes(10), {"chunk_offsets": [4, 2]}, "chunk 0 would reach from byte 4 to 2"),
        (bytes(10), {"chunk_offsets": [0], "chunk_sizes": [1, 1]}, "1 `chunk_offsets` for 2"),
        (bytes(10), {"layout": "HW"}, "does not fit"),
    ],
)
def test_faults(data, arguments, message, device):
    with pytest.raises(RuntimeError, match=message):
        inflate(device, [np.frombuffer(data, np.uint8)], {}, **{"shape": [9], **arguments})


@pytest.mark.parametrize("given", ARGUMENTS)
def test_agrees_with_dali(given, real_gpu, dali_python):
    script = """
import pickle, sys, numpy as np
from nvidia.dali import fn, pipeline_def, types
data, given = pickle.load(sys.stdin.buffer)
def source(samples, dtype):
    return fn.external_source(lambda: [np.array(sample, dtype) for sample in samples])
@pipeline_def(batch_size=len(data), num_threads=1, device_id=0)
def graph():
    arguments = {name: source(values, np.int32) for name, values in given.items()}
    return fn.decoders.inflate(source(data, np.uint8).gpu(), dtype=types.INT16, **arguments)
pickle.dump([np.array(x).tolist() for x in graph().run()[0].as_cpu()], sys.stdout.buffer)
"""
    per_sample = {"shape": [shape + np.int32([1, 0, 0]) for shape in SHAPES], **ARGUMENTS[given]}
    lists = {name: [x.tolist() for x in values] for name, values in per_sample.items()}
    request = pickle.dumps(([x.tolist() for x in JOINED], lists))
    expected = pickle.loads(subprocess.check_output([dali_python, "-c", script], input=request))
    assert [x.tolist() for x in inflate("gpu", JOINED, per_sample, dtype=types.INT16)] == expected
