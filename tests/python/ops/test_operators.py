"""What DALI cannot vouch for: fusion, other layouts and types, and errors."""

import numpy as np
import pytest
from PIL import Image

from headrace import fn, types
from helpers import apply, arrays, assert_same, build, picture

IMAGES = [picture(*size, seed=1) for size in [(1, 1), (3, 70), (40, 9), (61, 83), (150, 131)]]


def random_chain(random):
    """Some image operators with random arguments, as a function of their input."""

    def size():
        return random.integers(1, 90, 2).tolist()

    def place():
        policy = random.choice(["pad", "trim_to_shape"])
        x, y = random.random(2)
        return {"crop": size(), "crop_pos_x": x, "crop_pos_y": y, "out_of_bounds_policy": policy}

    steps = []
    for _ in range(random.integers(1, 4)):
        steps.append(
            [
                (fn.resize, {"size": size(), "interp_type": random.integers(6)}),
                (fn.random_resized_crop, {"size": size(), "antialias": random.integers(2)}),
                (fn.flip, {"horizontal": random.integers(2), "vertical": random.integers(2)}),
                (fn.crop, place()),
            ][random.integers(4)]
        )
    dtype = [types.FLOAT, types.FLOAT16, types.BFLOAT16, types.UINT8][random.integers(4)]
    last = {"mean": [9, 99, 199], "std": 0.7, "mirror": random.integers(2), "dtype": dtype}
    last |= {"output_layout": random.choice(["CHW", "HWC"]), "pad_output": random.random() < 0.2}
    steps.append((fn.crop_mirror_normalize, last | place()))

    def chain(images):
        for operator, arguments in steps:
            images = operator(images, **arguments)
        return fn.cast(images, dtype=types.FLOAT)

    return chain


@pytest.mark.parametrize("seed", range(80))
def test_fusion_and_device_never_change_a_result(seed):
    chain = random_chain(np.random.default_rng(seed))
    images = [
        image.astype([np.uint8, np.uint8, np.int16, np.float32][seed % 4]) for image in IMAGES
    ]
    expected = apply(chain, images, fuse=False)
    assert_same(apply(chain, images), expected)
    assert_same(apply(chain, images, device="gpu"), expected)


def test_the_plan_shows_what_was_fused():
    def graph():
        images = fn.decoders.image(fn.external_source(name="files"), device="mixed")
        return fn.crop_mirror_normalize(fn.flip(fn.resize(images, size=9)), crop=[4, 4]).cpu()

    assert build(graph, 1).explain().splitlines() == [
        'cpu    %0 = external_source("files")',
        "mixed  %1 = decoders.image(%0)",
        "gpu    %4 = resize(%1) + flip() + crop_mirror_normalize(); only what it reads is decoded",
        "copy   %5 = to_cpu(%4)",
        "return %5",
    ]
    assert "+" not in build(graph, 1, fuse=False).explain()


def test_a_value_with_two_readers_is_not_fused_away(device):
    def graph():
        resized = fn.resize(fn.external_source(name="x", device=device), size=[8, 8])
        return resized, fn.flip(resized)

    resized, flipped = build(graph, len(IMAGES)).run(x=IMAGES)
    assert_same(arrays(flipped), [image[:, ::-1] for image in arrays(resized)])


def test_resize_is_within_a_level_of_pillow_inside_the_image(device):
    (ours,) = apply(lambda x: fn.resize(x, size=[50, 60]), IMAGES[-1:], device=device)
    theirs = np.asarray(Image.fromarray(IMAGES[-1]).resize((60, 50), Image.Resampling.BILINEAR))
    assert np.abs(ours.astype(int) - theirs)[1:-1, 1:-1].max() <= 1


@pytest.mark.parametrize("interp", list(types.DALIInterpType))
def test_a_flat_image_stays_flat_at_any_scale(device, interp):
    flat = [np.full((3000, 5, 3), 255, np.uint8)]
    resized = apply(lambda x: fn.resize(x, size=[2, 99], interp_type=interp), flat, device=device)
    assert_same(resized, [np.full((2, 99, 3), 255, np.uint8)])


def test_images_without_channels(device):
    def graph(x):
        return fn.flip(fn.resize(x, size=[7, 5]))

    gray = [image[..., :1] for image in IMAGES]
    plain = apply(graph, [image[..., 0] for image in gray], device=device)
    assert_same(plain, [image[..., 0] for image in apply(graph, gray)])


def test_float16_ties_round_away_from_zero(device):
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16)  # the last is infinity
    steps = np.append(halves[:-1].astype(np.float32), np.float32(65536))
    ties = (steps[:-1] + steps[1:]) / 2
    values = np.stack([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    expected = np.stack([halves[:-1], halves[1:], halves[1:]])
    cast = apply(lambda x: fn.cast(x, dtype=types.FLOAT16), [values, -values], device=device)
    assert_same(cast, [expected, -expected])


def test_every_float16_survives_a_round_trip(device):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_same(
        apply(lambda x: fn.cast(x, dtype=types.FLOAT), [halves], device=device),
        [halves.astype(np.float32)],
    )
    assert_same(
        apply(
            lambda x: fn.cast(x, dtype=types.FLOAT16), [halves.astype(np.float32)], device=device
        ),
        [halves],
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[::-1],
        lambda x: x[::-2, 500:],
        lambda x: x[None, 0, :, None],
        lambda x: x[-900:900:7, 2:-900:-1],
        lambda x: np.int32([1, 2, 3]) - x,
        lambda x: x - np.int32([100]) < np.float32([-9.5]),
    ],
)
def test_what_dali_gets_wrong_or_refuses_follows_numpy(device, function):
    images = [picture(21, 300), picture(2, 3)]
    assert_same(apply(function, images, device=device), [function(image) for image in images])


def test_casts_saturate_at_64_bits(device):
    values = [np.array([np.nan, np.inf, -np.inf, 1e19, 2.0**63])]
    assert apply(lambda x: fn.cast(x, dtype=types.INT64), values, device=device)[0].tolist() == [
        0,
        2**63 - 1,
        -(2**63),
        2**63 - 1,
        2**63 - 1,
    ]
    assert apply(lambda x: fn.cast(x, dtype=types.UINT64), values, device=device)[0].tolist() == [
        0,
        2**64 - 1,
        0,
        10**19,
        2**63,
    ]


def test_tensor_arguments_take_any_numeric_type():
    sizes = [np.array([4, 6], np.int64)] * len(IMAGES)
    flips = [np.array(True)] * len(IMAGES)
    actual = apply(
        lambda x, s, f: fn.flip(fn.resize(x, size=s), horizontal=f), IMAGES, sizes, flips
    )
    assert_same(actual, apply(lambda x: fn.flip(fn.resize(x, size=[4, 6])), IMAGES))


def test_a_filter_for_each_sample(device):
    filters = [np.array(index) for index in range(len(IMAGES))]
    actual = apply(
        lambda x, f: fn.resize(x, size=20, interp_type=f), IMAGES, filters, device=device
    )
    for image, choice, resized in zip(IMAGES, filters, actual, strict=True):
        assert_same(
            [resized], apply(lambda x, f=choice: fn.resize(x, size=20, interp_type=f), [image])
        )


def test_an_argument_may_come_back_from_the_gpu():
    def graph(x, device):
        return fn.flip(x, horizontal=fn.random.coin_flip(device=device).cpu())

    on_cpu = apply(lambda x: graph(x, "cpu"), IMAGES)
    assert_same(apply(lambda x: graph(x, "gpu"), IMAGES, device="gpu"), on_cpu)


def test_random_streams_are_fixed_and_independent():
    def graph():
        return [
            fn.random.uniform(range=[0, 1000], dtype=types.INT32, seed=s)
            for s in (None, None, 5, 5)
        ]

    first, second, third, fourth = (batch.as_array().tolist() for batch in build(graph, 4).run())
    assert third == fourth
    # Released streams never change.
    assert (first, second, third) == (
        [648, 338, 40, 562],
        [500, 935, 482, 964],
        [515, 516, 687, 892],
    )


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.resize(x), "exactly one of `size`"),
        (lambda x: fn.resize(x, size=[1, 2, 3]), "`size` must have 1 or 2 values"),
        (lambda x: fn.resize(x, size=[1, 2, 3, 4]), "`size` takes at most 3 values"),
        (lambda x: fn.resize(x, size=float("nan")), "`size` must be finite"),
        (lambda x: fn.resize(x, size=1e6), "over the limit of 2147483647 elements"),
        (lambda x: fn.resize(x, size=4, mode="fit"), 'one of "default", "stretch"'),
        (lambda x: fn.crop_mirror_normalize(x, out_of_bounds_policy="wrap"), "only pad with a"),
        (lambda x: fn.resize(x, size=4, dtype=types.INT8), "cannot resample uint8 to int8"),
        (lambda x: fn.resize(x, size=4, roi_start=[0, 0]), "both `roi_start` and `roi_end`"),
        (lambda x: fn.resize(x, size=4, antialias=x), "`antialias` must be a constant"),
        (lambda x: fn.crop(x, crop=[2, 2]), "sample 0: a crop 2 high and 2 wide does not fit"),
        (lambda x: fn.crop(x, crop_pos_x=2), "`crop_pos_x` must be from 0 to 1"),
        (lambda x: fn.crop_mirror_normalize(x, mean=[1, 2]), "2 values, but the image has 3"),
        (lambda x: fn.crop_mirror_normalize(x, std=0), "`std` must not be 0"),
        (lambda x: fn.crop_mirror_normalize(x, output_layout="NCHW"), "must be HWC or CHW"),
        (lambda x: fn.flip(x, horizontal=fn.random.uniform()), "must be an integer"),
        (lambda x: fn.flip(x, horizontal=fn.random.coin_flip().gpu()), "must be on the CPU"),
        (lambda x: fn.flip(x.gpu(), device="cpu"), "input 0 must be on the CPU"),
        (lambda x: fn.flip(fn.random.uniform()), "expected an image"),
        (lambda x: fn.flip(x, x), "at most 1 input"),
        (lambda x: fn.cast(x), "`dtype` is required"),
        (lambda x: fn.decoders.image(x), "expected a file's bytes"),
        (lambda x: fn.random_resized_crop(x, size=4, random_area=[1, 0.5]), "rising range"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_the_line_and_the_cause(graph, message):
    with pytest.raises(RuntimeError, match=rf"test_operators\.py:\d+\): .*{message}"):
        apply(graph, IMAGES)


def test_mistakes_in_a_call_are_raised_at_once():
    images = fn.external_source(name="x")
    with pytest.raises(KeyError, match="no argument `antialiasing`; did you mean `antialias`"):
        fn.resize(images, antialiasing=True)
    with pytest.raises(TypeError, match="`size` cannot be 'big'"):
        fn.resize(images, size="big")
    with pytest.raises(ValueError, match="must be 'cpu' or 'mixed'"):
        fn.decoders.image(images, device="gpu")
