"""What DALI 1.53 lacks, gets wrong or cannot run without a GPU, against other references."""

import numpy as np
import pytest

from headrace import fn, math, types
from helpers import apply, assert_same, encode, picture, pillow_decode, samples_of
from writing import npy

IMAGES = [picture(37, 53), picture(64, 20, seed=1), picture(1, 1), picture(17, 300, seed=2)]
TILT = np.float32([[0.9, 0.21, -3.1], [-0.13, 1.1, 4.3], [0.002, -0.001, 1]])
BORDERS = {
    "constant": "BORDER_CONSTANT",
    "replicate": "BORDER_REPLICATE",
    "reflect": "BORDER_REFLECT",
    "reflect_101": "BORDER_REFLECT_101",
    "wrap": "BORDER_WRAP",
}


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("interp", ["LINEAR", "CUBIC"])
@pytest.mark.parametrize("is_inverse", [True, False])
def test_warp_perspective_is_opencvs(device, border, interp, is_inverse):
    cv2 = pytest.importorskip("cv2")
    image = picture(40, 60)
    (ours,) = apply(
        lambda x: fn.experimental.warp_perspective(
            x,
            matrix=TILT.ravel(),
            size=[50, 70],
            inverse_map=is_inverse,
            border_mode=border,
            fill_value=[9, 99, 199],
            pixel_origin="center",
            interp_type=getattr(types, f"INTERP_{interp}"),
        ),
        [image],
        device=device,
    )
    theirs = cv2.warpPerspective(
        image,
        TILT,
        (70, 50),
        flags=getattr(cv2, f"INTER_{interp}") | is_inverse * cv2.WARP_INVERSE_MAP,
        borderMode=getattr(cv2, BORDERS[border]),
        borderValue=(9, 99, 199),
    )
    difference = np.abs(ours.astype(int) - theirs)
    assert difference.max() <= 6  # OpenCV 4 places points to a 32nd of a pixel
    assert difference.mean() < 0.5


def test_an_affine_perspective_is_warp_affine(device):
    matrix = np.vstack([TILT[:2], [0, 0, 1]]).astype(np.float32)
    assert_same(
        apply(lambda x: fn.warp_perspective(x, matrix, fill_value=7), IMAGES, device=device),
        apply(lambda x: fn.warp_affine(x, matrix[:2], fill_value=7), IMAGES),
    )


@pytest.mark.parametrize("quality", [1, 20, 50, 93, 100])
def test_jpeg_distortion_is_pillows_round_trip(device, quality):
    ours = apply(
        lambda x: fn.jpeg_compression_distortion(x, quality=quality), IMAGES, device=device
    )
    assert_same(ours, [pillow_decode(encode(x, quality=quality, subsampling=2)) for x in IMAGES])


def test_a_filter_that_wraps(device):
    weights = np.float32([[0, 0, 0, 0, 1]] + [[0] * 5] * 2)
    assert_same(
        apply(lambda x: fn.filter(x, weights, border="wrap"), IMAGES, device=device),
        [np.roll(x, (1, -2), (0, 1)) for x in IMAGES],
    )


def test_a_filters_constant_border(device):
    weights = np.float32([[1, 0, 0]])
    assert_same(
        apply(lambda x: fn.filter(x, weights, 9, border="constant"), IMAGES, device=device),
        [np.pad(x, [(0, 0), (1, 0), (0, 0)], constant_values=9)[:, :-1] for x in IMAGES],
    )


def test_negative_and_per_sample_axes(device):
    def graph(x, axes):
        return fn.expand_dims(fn.squeeze(x[:, :1], axes=[-2]), axes=axes)

    ours = apply(graph, IMAGES, np.int32([[0], [1], [2], [-1]]), device=device)
    expected = [np.expand_dims(x[:, 0], a) for x, a in zip(IMAGES, [0, 1, 2, -1], strict=True)]
    assert_same(ours, expected)


def test_the_reciprocal_root_of_zero(device):
    (ours,) = apply(math.rsqrt, [np.float32([0, 4])], device=device)
    assert ours.tolist() == [np.inf, 0.5]


def test_fortran_ordered_arrays_are_decoded():
    array = np.asfortranarray(np.arange(24.0).reshape(2, 3, 4))
    assert_same(apply(fn.decoders.numpy, [np.frombuffer(npy(array), np.uint8)]), [array])


def test_a_mask_keeps_all_its_polygons():
    polygons = np.int32([[0, 0, 3], [1, 3, 7], [0, 7, 10]])
    vertices = np.arange(20, dtype=np.float32).reshape(10, 2)
    kept, points = samples_of(
        lambda: fn.segmentation.select_masks(np.int32([0]), polygons, vertices), 1
    )
    assert kept[0].tolist() == [[0, 0, 3], [0, 3, 6]]
    assert_same(points, [vertices[[0, 1, 2, 7, 8, 9]]])


def test_an_impossible_crop_is_an_error():
    def graph(boxes):
        return fn.random_bbox_crop(boxes, thresholds=[0.9], allow_no_crop=False)

    with pytest.raises(RuntimeError, match="no window met the conditions"):
        apply(graph, [np.float32([[0, 0, 0.1, 0.1]])])


def test_a_permutation_has_each_sample_once():
    (indices,) = samples_of(lambda: fn.batch_permutation(no_fixed_points=True), 70, 7)
    batches = np.reshape(indices, (10, 7))
    assert (np.sort(batches) == np.arange(7)).all()
    assert (batches != np.arange(7)).all()
    assert len(np.unique(batches, axis=0)) > 7


def test_water_ripples_an_image_of_any_width_alike(device):
    wide = picture(40, 4200)
    images = apply(fn.water, [wide, wide[:, :300].copy()], device=device)
    assert_same([images[0][:, :280]], [images[1][:, :280]])
    assert not np.array_equal(images[0][:, 4100:], wide[:, 4100:])
