"""What the comparison with DALI leaves out about volumes."""

import numpy as np
import pytest

from headrace import fn, types
from helpers import apply, assert_same

VOLUME = np.random.default_rng(0).normal(size=(2, 5, 8, 11)).astype(np.float32)


def boxes_by_flooding(mask):
    unseen, boxes = set(map(tuple, np.argwhere(mask))), set()
    steps = [*np.eye(mask.ndim, dtype=int), *-np.eye(mask.ndim, dtype=int)]
    while unseen:
        found = [unseen.pop()]
        for place in found:
            for near in {tuple(place + step) for step in steps} & unseen:
                if mask[near] == mask[place]:
                    unseen.remove(near)
                    found.append(near)
        boxes.add((*np.min(found, 0), *np.max(found, 0) + 1))
    return boxes


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int64])
@pytest.mark.parametrize("shape", [(40,), (7, 9), (3, 4, 5), (2, 3, 1, 6)])
def test_every_object_of_a_mask_is_found(shape, dtype):
    mask = np.random.default_rng(1).choice(dtype([0, 1, 1, 1, 2]), shape).repeat(9, -1)

    def graph(x):
        return fn.segmentation.random_object_bbox(x, format="box", ignore_class=True, seed=1)

    assert set(map(tuple, apply(graph, [mask] * 500))) == boxes_by_flooding(mask)


def test_a_fused_chain_gives_what_its_steps_do(device):
    def graph(x):
        x = fn.flip(fn.resize(x, size=[9, 7, 20]), depthwise=1)
        return fn.crop_mirror_normalize(
            x, crop=[12, 5, 9], mean=[1, 2], out_of_bounds_policy="pad", output_layout="DHWC"
        )

    fused, apart = (
        apply(graph, [VOLUME], layout="CDHW", device=device, fuse=fuse) for fuse in (True, False)
    )
    assert_same(fused, apart)


@pytest.mark.parametrize("axis", range(4))
def test_resizing_one_axis_does_not_blur_the_others(axis, device):
    def graph(x, axis):
        return fn.tensor_resize(x, sizes=7, axes=axis, interp_type=types.INTERP_GAUSSIAN)

    lines = np.moveaxis(VOLUME, axis, 3).reshape(-1, VOLUME.shape[axis])
    expected = apply(lambda x: graph(x, 0), [line.copy() for line in lines])
    (result,) = apply(lambda x: graph(x, axis), [VOLUME], device=device)
    np.testing.assert_allclose(np.moveaxis(result, axis, 3).reshape(-1, 7), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("graph", "layout", "message"),
    [
        (fn.flip, None, "flip .*not 4 dimensions"),
        (lambda x: fn.resize(x, size=[4, 4]), "CDHW", "`size` must have 1 or 3 values"),
        (lambda x: fn.resize(x, size=4, resize_z=2), "CDHW", "`resize_z`"),
        (lambda x: fn.crop(x, crop=[6, 2, 2]), "CDHW", "6 deep does not fit in a volume 5 deep"),
        (fn.crop_mirror_normalize, "CDHW", "must be DHWC, CDHW or DCHW"),
        (lambda x: fn.rotate(x, angle=3), "CDHW", "needs an `axis`"),
        (lambda x: fn.warp_affine(x, matrix=[1] * 6), "CDHW", "3 rows of 4 values"),
        (lambda x: fn.tensor_resize(x, scales=2), None, "must lie among three"),
    ],
)
def test_a_mistake_is_named(graph, layout, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        apply(graph, [VOLUME], layout=layout)


@pytest.mark.parametrize("fuse", [False, True])
def test_a_clip_with_its_channels_first_gives_what_its_volumes_do(fuse, device):
    """DALI cannot crop CFDHW, and mirrors it along other axes than it says."""

    def graph(x):
        x = fn.resize_crop_mirror(x, size=[7, 9, 12], crop=[5, 8, 8], mirror=5)
        return fn.flip(fn.crop(x, crop=[3, 4, 6], crop_pos_z=1), depthwise=1)

    clip = np.random.default_rng(0).random((2, 3, 5, 13, 17), np.float32)
    volumes = apply(graph, [clip[:, frame].copy() for frame in range(3)], layout="CDHW")
    results = apply(graph, [clip], layout="CFDHW", device=device, fuse=fuse)
    assert_same(results, [np.stack(volumes, 1)])
