"""What `dali_cases/auto_aug.py` cannot compare: choosing, seeds, own augmentations and errors."""

import numpy as np
import pytest

from headrace import fn
from headrace.auto_aug import augmentations, auto_augment, rand_augment, trivial_augment
from headrace.auto_aug.core import Policy, augmentation, select
from helpers import apply, assert_same, picture

IMAGES = [picture(20, 30 + i, seed=i) for i in range(40)]


@augmentation(mag_range=(0, 10), randomly_negate=True, mag_to_param=np.int32)
def add(data, amount, scale=1):
    return data + amount * scale


def test_a_branch_runs_only_on_its_own_samples(device):
    """Each would fail on any other sample. There are more than one node can choose among."""
    branches = [lambda x, n=n: fn.reshape(x, shape=[n + 1]) + n for n in range(70)]
    order = np.random.default_rng(0).permutation(70)
    samples = [np.zeros(n + 1, np.int32) for n in order]
    ours = apply(lambda x, n: select(branches, n, x), samples, order, device=device)
    assert_same(ours, [np.full(n + 1, n, np.int32) for n in order])


def test_an_index_without_a_branch_is_an_error():
    with pytest.raises(RuntimeError, match="_select"):
        apply(lambda x, n: select([fn.copy, fn.flip], n, x), IMAGES[:1], np.int32([2]))


def test_own_augmentations_get_their_magnitudes_and_keywords():
    def graph(x):
        return rand_augment.apply_rand_augment([add], x, n=2, m=3, num_magnitude_bins=11, scale=10)

    assert {int(x) for x in apply(graph, np.zeros(200, np.int32))} == {-60, 0, 60}


def test_an_own_policy():
    policy = Policy(
        "test", 11, [[(add, 1, 2), (add, 0.5, 10)], [(augmentations.identity, 1, None)]]
    )
    results = apply(lambda x: auto_augment.apply_auto_augment(policy, x), np.zeros(400, np.int32))
    assert {int(x) for x in results} == {0, -2, 2, -12, -8, 8, 12}


@pytest.mark.parametrize(
    "method",
    [
        lambda x, seed: rand_augment.rand_augment(x, 2, 9, seed=seed),
        lambda x, seed: trivial_augment.trivial_augment_wide(x, seed=seed),
        lambda x, seed: auto_augment.auto_augment(x, seed=seed),
    ],
)
def test_a_seed_of_its_own_decides_everything(method):
    def run(own, pipelines):
        results = apply(lambda x: method(x, own), IMAGES, layout="HWC", seed=pipelines)
        return [image.tobytes() for image in results]

    assert run(5, 1) == run(5, 2) != run(6, 2)


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (lambda x: rand_augment.rand_augment(x, 2, 31), ValueError, "m from 0 to 30"),
        (lambda x: rand_augment.rand_augment(x, 2, 3, excluded=["x"]), ValueError, "not among"),
        (lambda x: auto_augment.auto_augment(x, "mnist"), ValueError, "one of image_net"),
        (lambda x: trivial_augment.apply_trivial_augment([add], x, size=3), TypeError, "`size`"),
        (lambda x: add(x), ValueError, "needs `magnitude_bin`"),
    ],
)
def test_mistakes_are_named(graph, error, message):
    with pytest.raises(error, match=message):
        apply(graph, IMAGES)


@pytest.mark.parametrize("layout", ["DHWC", "FCHW", "CHW"])
def test_auto_contrast_never_stretches_by_another_planes_range(layout, device):
    """With equal extents, each plane's range would broadcast along the wrong axis."""
    cubes = [picture(9, 3).ravel()[: 3 ** len(layout)].reshape([3] * len(layout))]
    with pytest.raises(RuntimeError, match=f'the layouts? "{layout}"'):
        apply(augmentations.auto_contrast, cubes, layout=layout, device=device)


@pytest.mark.parametrize("layout", ["DHWC", "FCHW"])
def test_contrast_never_adds_up_the_grays_of_frames(layout, device):
    def graph(x):
        return augmentations.contrast(x, magnitude_bin=5, num_magnitude_bins=11)

    with pytest.raises(RuntimeError, match=f'layouts? "{layout}"'):
        apply(graph, [np.ones([3] * len(layout), np.uint8)], layout=layout, device=device)


@pytest.mark.parametrize("name", ["contrast", "auto_contrast"])
def test_gray_frames_keep_their_own_statistics(name, device):
    def graph(x):
        return getattr(augmentations, name)(x, magnitude_bin=5, num_magnitude_bins=11)

    clip = np.stack([picture(3, 3, 1)[..., 0] // k for k in (1, 2, 3)])
    expected = np.stack([apply(graph, [frame], layout="HW")[0] for frame in clip])
    assert_same(apply(graph, [clip], layout="FHW", device=device), [expected])


@pytest.mark.parametrize(
    "method",
    [
        lambda x: rand_augment.rand_augment(x, n=2, m=20, shape=[20, 30]),
        lambda x: trivial_augment.trivial_augment_wide(x),
        lambda x: auto_augment.auto_augment(x, policy_name="reduced_cifar10"),
    ],
)
def test_each_frame_gets_what_an_image_would_in_its_clips_place(method, device):
    clips = [np.stack([picture(20, 20, seed=i) // k for k in (1, 2, 3)]) for i in range(60)]
    frames = [apply(method, [clip[k] for clip in clips], layout="HWC") for k in range(3)]
    expected = [np.stack(clip) for clip in zip(*frames, strict=True)]
    assert_same(apply(method, clips, layout="FHWC", device=device), expected)
