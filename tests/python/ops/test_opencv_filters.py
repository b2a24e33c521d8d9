"""The operators that DALI has only on the GPU, against OpenCV and NumPy."""

import numpy as np
import pytest

from headrace import fn, types
from helpers import apply, assert_same

cv2 = pytest.importorskip("cv2")

SHAPES = [(1, 1), (9, 13), (3, 800), (40, 5)]
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "reflect": cv2.BORDER_REFLECT,
    "reflect_101": cv2.BORDER_REFLECT_101,
    "replicate": cv2.BORDER_REPLICATE,
}


def noise(dtype):
    random = np.random.default_rng(0)
    if dtype == np.float32:
        return [random.normal(size=(*shape, 3)).astype(dtype) for shape in SHAPES]
    limits = np.iinfo(dtype)
    return [random.integers(limits.min, limits.max + 1, (*shape, 3), dtype) for shape in SHAPES]


def planar(images):
    return [image.transpose(2, 0, 1).copy() for image in images]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", ["dilate", "erode"])
@pytest.mark.parametrize(("size", "anchor", "rounds"), [((5, 2), (1, 0), 1), ((3, 4), (-1, -1), 2)])
def test_morphology(name, size, anchor, rounds, border, dtype, device):
    def graph(x):
        return getattr(fn.experimental, name)(
            x, mask_size=size, anchor=anchor, iterations=rounds, border_mode=border
        )

    images, mask = noise(dtype), cv2.getStructuringElement(cv2.MORPH_RECT, size)
    options = {"anchor": anchor, "iterations": rounds, "borderType": BORDERS[border]}
    expected = [getattr(cv2, name)(image, mask, **options) for image in images]
    assert_same(apply(graph, images, layout="HWC", device=device), expected)
    assert_same(apply(graph, planar(images), layout="CHW", device=device), planar(expected))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
@pytest.mark.parametrize("size", [(3, 3), (5, 5), (7, 1)])
def test_median(size, dtype, device):
    def median(image):
        padded = np.pad(image, [(size[1] // 2,) * 2, (size[0] // 2,) * 2, (0, 0)], "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, size[::-1], (0, 1))
        return np.median(windows, (3, 4)).astype(dtype)

    images = noise(dtype)
    results = apply(lambda x: fn.median_blur(x, window_size=size), images, device=device)
    assert_same(results, [median(image) for image in images])
    if size[0] == size[1]:
        assert_same(results, [cv2.medianBlur(image, size[0]) for image in images])


@pytest.mark.parametrize(("origin", "shift"), [("center", 0), ("corner", 0.5)])
def test_remap_has_a_map_for_each_frame_or_one_for_all(origin, shift, device):
    random = np.random.default_rng(1)
    clip = random.integers(0, 256, (3, 9, 13, 3), np.uint8)
    xs = np.float32(random.integers(-60, 480, (3, 7, 40)) / 32)  # OpenCV has 5 fraction bits
    ys = np.float32(random.integers(-60, 350, (7, 40)) / 32)

    def graph(x):
        maps = types.Constant(xs + shift, layout="FHW"), types.Constant(ys + shift, layout="HW")
        return fn.experimental.remap(x, *maps, pixel_origin=origin)

    expected = [
        cv2.remap(frame, x, ys, cv2.INTER_LINEAR) for frame, x in zip(clip, xs, strict=True)
    ]
    (result,) = apply(graph, [clip], layout="FHWC", device=device)
    np.testing.assert_allclose(np.int32(result), expected, atol=1)


def test_jitter_takes_each_offset_equally_often(device):
    places = np.moveaxis(np.indices((200, 200), np.uint8), 0, 2).copy()
    (result,) = apply(lambda x: fn.jitter(x, nDegree=4, seed=1), [places], device=device)
    offsets = (np.int32(result) - places)[2:-2, 2:-2].reshape(-1, 2)
    values, counts = np.unique(offsets, axis=0, return_counts=True)
    assert values.tolist() == [[y, x] for y in range(-2, 2) for x in range(-2, 2)]
    np.testing.assert_allclose(counts, len(offsets) / 16, rtol=0.1)


@pytest.mark.parametrize(
    ("row", "column", "green"),
    [
        ([48, 251, 115, 214, 191], [99, 234, 115, 116, 124], 175),
        ([212, 98, 145, 27, 54], [170, 174, 145, 247, 145], 62),
        ([252, 183, 133, 136, 19], [47, 131, 133, 234, 214], 171),
    ],
)
def test_half_a_level_decides_which_way_green_leans(row, column, green, device):
    mosaic = np.zeros((6, 6), np.uint8)
    mosaic[2, :5], mosaic[:5, 2] = row, column

    def graph(x):
        return fn.debayer(x, blue_position=[0, 0], algorithm="default_npp")

    assert apply(graph, [mosaic], layout="HW", device=device)[0][2, 2, 1] == green


def test_green_follows_an_edge_with_chroma_correlation(device):
    stripes = np.uint8(np.broadcast_to(np.arange(12) // 4 % 2 * 200, (8, 12)))

    def green(mosaic, algorithm):
        def graph(x):
            return fn.debayer(x, blue_position=[0, 0], algorithm=algorithm)

        return apply(graph, [mosaic], layout="HW", device=device)[0][..., 1]

    for mosaic in (stripes, stripes.T.copy()):
        assert (green(mosaic, "default_npp") == mosaic).all()
        assert (green(mosaic, "bilinear_ocv") != mosaic).any()
