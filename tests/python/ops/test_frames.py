"""Clips: the framework gives an operator their frames one at a time."""

import pickle
import subprocess

import numpy as np
import pytest

from headrace import fn
from helpers import MEAN, STD, apply, assert_same, build, picture

CLIPS = [
    np.stack([picture(height, width, seed=frame) for frame in range(frames)])
    for frames, height, width in [(3, 40, 50), (1, 33, 21), (5, 24, 64)]
]
GRAPHS = {
    "flip": "fn.flip(x, vertical=1)",
    "resize": "fn.resize(x, resize_shorter=17)",
    "rotate": "fn.rotate(x, angle=25.0, fill_value=9)",
    "to FCHW": "fn.crop_mirror_normalize(x, crop=[16, 12], mirror=1, output_layout='FCHW')",
    "normalize": "fn.crop_mirror_normalize(x, mean=MEAN, std=STD, output_layout='FHWC')",
    "chain": "fn.crop_mirror_normalize(fn.flip(fn.resize(x, size=[20, 30])), crop=[9, 9], "
    "output_layout='FCHW')",
}


def graph_of(text):
    return lambda x: eval(text, {"fn": fn, "x": x, "MEAN": MEAN, "STD": STD})


@pytest.mark.parametrize("fuse", [False, True])
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("name", GRAPHS)
def test_a_clip_gives_what_its_frames_do(name, layout, fuse, device):
    clips = [clip if layout == "HWC" else clip.transpose(0, 3, 1, 2).copy() for clip in CLIPS]
    on_image = graph_of(GRAPHS[name].replace("='F", "='"))
    expected = [np.stack(apply(on_image, list(clip), layout=layout)) for clip in clips]
    results = apply(graph_of(GRAPHS[name]), clips, layout="F" + layout, device=device, fuse=fuse)
    assert_same(results, expected)


def test_clips_agree_with_dali(dali_python):
    script = f"""
import pickle, sys
import numpy as np
from nvidia.dali import fn, pipeline_def
MEAN, STD = {MEAN}, {STD}
clips, results = [np.array(clip, np.uint8) for clip in pickle.load(sys.stdin.buffer)], {{}}
for name, text in {GRAPHS}.items():
    def graph():
        x = fn.external_source(lambda: clips, layout="FHWC")
        return eval(text)
    (batch,) = pipeline_def(graph, batch_size=3, num_threads=1, device_id=None)().run()
    results[name] = batch.layout(), [np.array(sample).tolist() for sample in batch]
pickle.dump(results, sys.stdout.buffer)
"""
    clips = pickle.dumps([clip.tolist() for clip in CLIPS])
    results = pickle.loads(subprocess.check_output([dali_python, "-c", script], input=clips))
    for name, (layout, expected) in results.items():
        graph = graph_of(GRAPHS[name])
        (batch,) = build(
            lambda g=graph: g(fn.external_source(lambda: CLIPS, layout="FHWC")), 3
        ).run()
        assert batch.layout() == layout
        for ours, theirs in zip(batch, expected, strict=True):
            assert ours.shape() == list(np.shape(theirs))
            np.testing.assert_allclose(
                np.asarray(ours), theirs, atol=1e-5 if name == "normalize" else 1
            )


def test_a_chain_on_clips_is_fused():
    pipeline = build(lambda: graph_of(GRAPHS["chain"])(fn.external_source(name="x")), 1)
    assert "resize(%0) + flip() + crop_mirror_normalize()" in pipeline.explain()


def test_an_argument_may_have_a_value_for_each_frame(device):
    def turn(x, angle):
        return fn.rotate(x, angle=angle, keep_size=True)

    angles = [np.float32(np.arange(len(clip)) * 20 + 5) for clip in CLIPS]
    expected = [
        np.stack(apply(turn, list(clip), values, layout="HWC"))
        for clip, values in zip(CLIPS, angles, strict=True)
    ]

    def graph(x, angle):
        return turn(x, fn.reshape(angle, layout="F"))

    assert_same(apply(graph, CLIPS, angles, layout="FHWC", device=device), expected)
    with pytest.raises(RuntimeError, match="`angle` has values for 5 frames, but the input has 3"):
        apply(graph, CLIPS, angles[::-1], layout="FHWC")


def test_a_second_output_describes_the_sample(device):
    sizes = apply(
        lambda x: fn.resize(x, size=8, save_attrs=True)[1], CLIPS, layout="FHWC", device=device
    )
    assert [size.tolist() for size in sizes] == [list(clip.shape[1:3]) for clip in CLIPS]


def test_what_cannot_be_one_clip_is_an_error():
    def growing(x, angle):
        return fn.rotate(x, angle=fn.reshape(angle, layout="F"))

    with pytest.raises(RuntimeError, match="frame 1 would have another shape"):
        apply(growing, CLIPS[:1], [np.float32([0, 45, 90])], layout="FHWC")
    with pytest.raises(RuntimeError, match="the input has no frames"):
        apply(fn.flip, [CLIPS[0][:0]], layout="FHWC")
    with pytest.raises(
        RuntimeError, match=r'or frames of one, not 4 dimensions with the layout "DHWC"'
    ):
        apply(fn.equalize, CLIPS, layout="DHWC")
    with pytest.raises(RuntimeError, match=r'or HW\), not 4 dimensions with the layout "FHWC"'):
        apply(fn.grid_mask, CLIPS, layout="FHWC")


def test_the_limit_of_elements_is_for_each_frame():
    """A clip of 2^31 elements is made, and read by operators that take frames, and by no other."""
    seed = [np.arange(8, dtype=np.uint8).reshape(8, 1, 1, 1)]

    def large(x):
        return fn.resize(x, size=[1 << 14, 1 << 14], interp_type=0)

    def corners(x):
        return fn.crop_mirror_normalize(large(x), crop=[1, 1], crop_pos_x=1.0, crop_pos_y=1.0)

    assert apply(corners, seed, layout="FHWC")[0].ravel().tolist() == list(range(8))
    with pytest.raises(RuntimeError, match=r"cast .*over the limit of 2147483647 elements"):
        apply(lambda x: fn.cast(large(x), dtype=1), seed, layout="FHWC")


def test_a_random_crop_is_the_same_for_every_frame(device):
    image = picture(40, 50)

    def crops(sample, layout):
        def graph(x):
            return fn.random_resized_crop(x, size=[8, 9], seed=3)

        return apply(graph, [sample] * 3, layout=layout, device=device)

    expected = [np.stack([crop] * 4) for crop in crops(image, "HWC")]
    assert_same(crops(np.stack([image] * 4), "FHWC"), expected)


def test_a_mirrored_crop_of_a_clip_is_that_of_its_frames(device):
    """DALI turns the clip upside down, so it cannot be the reference."""
    graph = graph_of("fn.resize_crop_mirror(x, resize_shorter=19, crop=[9, 12], mirror=1)")
    expected = [np.stack(apply(graph, list(clip), layout="HWC")) for clip in CLIPS]
    assert_same(apply(graph, CLIPS, layout="FHWC", device=device), expected)


def test_clips_are_pasted_frame_by_frame(device):
    """This is CutMix: each clip gets a patch of the other."""
    first, second = np.stack([CLIPS[0], 255 - CLIPS[0]])
    regions = {"shapes": np.int32([[40, 50], [9, 7]]), "out_anchors": np.int32([[0, 0], [3, 4]])}

    def mix(clips, ids):
        return fn.multi_paste(clips, in_ids=ids, output_size=[40, 50], **regions)

    ids = np.int32([[0, 1], [1, 0]])
    expected = np.stack([first, second])
    expected[:, :, 3:12, 4:11] = np.stack([second, first])[:, :, :9, :7]
    assert_same(apply(mix, [first, second], ids, layout="FHWC", device=device), expected)
    with pytest.raises(RuntimeError, match=r"sample \d is not a clip of \d frame"):
        apply(mix, [first, second[:2]], ids, layout="FHWC", device=device)


def test_each_frame_may_be_pasted_elsewhere(device):
    def mix(clips, anchors):
        shapes = np.int32([[20, 20], [9, 7]])
        return fn.multi_paste(clips, fn.flip(clips), shapes=shapes, out_anchors=anchors)

    clip, anchors = CLIPS[0], np.int32([[[0, 0], [k, 2 * k]] for k in range(3)])
    expected = np.stack(apply(mix, list(clip), anchors, layout="HWC"))
    results = apply(
        lambda x, a: mix(x, fn.per_frame(a)), [clip], [anchors], layout="FHWC", device=device
    )
    assert_same(results, [expected])
