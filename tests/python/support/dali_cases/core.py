"""The operators of classification pipelines, and Python's syntax."""

import itertools

import numpy as np

from .kit import BATCH, SHAPES, add, expression, operator, random_case

for interp, antialias, size in itertools.product(
    ["LINEAR", "TRIANGULAR", "CUBIC", "LANCZOS3", "GAUSSIAN"], [True, False], [[16, 32], [128, 256]]
):
    operator("resize", 1, size=size, interp_type=f"INTERP_{interp}", antialias=antialias)
for size in [[16, 32], [128, 256]]:
    operator("resize", size=size, interp_type="INTERP_NN")
for arguments in [
    {"size": 50},
    {"size": [10.5, 33.3]},
    {"size": [10.5, 33.3], "subpixel_scale": False},
    {"size": [-30, 40]},
    {"size": [0, 40]},
    {"size": 1},
    {"resize_x": 31},
    {"resize_y": -31, "mode": "stretch"},
    {"resize_x": 90, "max_size": 100},
    {"resize_shorter": 40},
    {"resize_shorter": 40, "max_size": [90, 120]},
    {"resize_longer": 77},
    {"size": [40, 60], "mode": "not_larger"},
    {"size": [40, 60], "mode": "not_smaller"},
    {"size": 24, "roi_start": [3.5, 10], "roi_end": [20, 40.25]},
    {"size": 24, "roi_start": [-5, 40], "roi_end": [70, 2]},
    {"resize_x": 24, "roi_start": [0.2, 0.6], "roi_end": [0.9, 0.1], "roi_relative": True},
    {"size": [64, 40], "min_filter": "INTERP_CUBIC", "mag_filter": "INTERP_LANCZOS3"},
]:
    operator("resize", 1, **arguments)
operator("resize", 0.02, size=[30, 70], dtype="FLOAT")
operator("resize", 0.5, size=[30, 70], dtype="FLOAT", interp_type="INTERP_CUBIC")
operator("resize", 0.02, {"dtype": np.float32}, size=[30, 70])
for images in [
    {"dtype": np.int16},
    {"dtype": np.uint16},
    {"channels": 1},
    {"channels": 5},
    {"layout": "CHW"},
]:
    operator("resize", 1, images, size=[30, 70])
add("resize save_attrs", lambda k: k.fn.resize(k.images(), size=8, save_attrs=True)[1])
add(
    "resize per sample",
    lambda k: k.fn.resize(
        k.images(),
        size=k.on_host([[9, 20], [70, 70], [33, 1], [40, -50]]),
        roi_start=k.on_host([[0, 0], [8, 9], [100, 3], [2, 200]]),
        roi_end=k.on_host([[30, 30], [60, 50], [10, 44], [20, 280]]),
    ),
    1,
)

for arguments in [
    {"crop": [20, 30]},
    {"crop": [20.9, 0], "rounding": "truncate"},
    {"crop_h": 8, "crop_w": 40, "crop_pos_x": 0.3, "crop_pos_y": 1.0},
    {"crop": [70, 60], "out_of_bounds_policy": "pad", "fill_values": [1, 2, 3]},
    {"crop": [70, 60], "out_of_bounds_policy": "trim_to_shape"},
    {"crop": [20, 30], "dtype": "FLOAT"},
]:
    operator("crop", **arguments)
    operator("crop", 0, {"layout": "CHW", "dtype": np.int32}, **arguments)
add(
    "crop per sample",
    lambda k: k.fn.crop(
        k.images(),
        crop=k.on_host([[5, 6], [7, 8], [9, 1], [2, 3]]),
        crop_pos_x=k.on_host([0, 0.2, 0.7, 1]),
    ),
)

for arguments in [{}, {"vertical": 1}, {"horizontal": 0, "vertical": 1}, {"horizontal": 0}]:
    operator("flip", **arguments)
operator("flip", 0, {"layout": "CHW", "dtype": np.float64})
operator("flip", 0, {"channels": 4})
add(
    "flip per sample",
    lambda k: k.fn.flip(
        k.images(),
        horizontal=k.on_host([0, 1, 0, 1], np.int32),
        vertical=k.on_host([0, 0, 1, 1], np.int32),
    ),
)

NORMALIZE = {"mean": [120.5, 110, 100], "std": [58, 57.5, 60]}
for layout, (dtype, tolerance) in itertools.product(
    ["CHW", "HWC"], [("FLOAT", 1e-5), ("FLOAT16", 2e-3)]
):
    operator(
        "crop_mirror_normalize",
        tolerance,
        crop=[20, 31],
        mirror=1,
        dtype=dtype,
        output_layout=layout,
        **NORMALIZE,
    )
operator("crop_mirror_normalize")
operator("crop_mirror_normalize", 1, dtype="UINT8", scale=64, shift=128, **NORMALIZE)
operator("crop_mirror_normalize", 1e-5, pad_output=True, output_layout="HWC", **NORMALIZE)
operator(
    "crop_mirror_normalize",
    1e-5,
    crop=[50, 61],
    mirror=1,
    out_of_bounds_policy="pad",
    fill_values=[9],
    **NORMALIZE,
)
operator(
    "crop_mirror_normalize",
    1e-5,
    {"dtype": np.int32, "layout": "CHW"},
    output_layout="HWC",
    **NORMALIZE,
)
add(
    "crop_mirror_normalize per sample",
    lambda k: k.fn.crop_mirror_normalize(
        k.images(),
        mean=k.on_host([[1, 2, 3]] * 4),
        std=k.on_host([[1], [2], [4], [8]]),
        mirror=k.on_host([0, 1, 1, 0], np.int32),
    ),
)

AWKWARD = [0.5, 1.5, 2.5, -0.5, -1.5, 0.49, 127.5, 300, -300, 2049, 65519, 70000, 1e9, -1e9]
for source, target in itertools.product(
    [np.float32, np.float64, np.int32],
    ["UINT8", "INT8", "INT16", "UINT16", "INT32", "INT64", "FLOAT16", "FLOAT", "FLOAT64", "BOOL"],
):
    add(
        f"cast {source.__name__} {target}",
        lambda k, s=source, t=target: k.fn.cast(k.data([AWKWARD] * BATCH, s), dtype=k.constant(t)),
    )

for colour, tolerance in [("RGB", 0), ("BGR", 0), ("GRAY", 0), ("YCbCr", 1)]:
    add(
        f"decode {colour}",
        lambda k, c=colour: k.fn.decoders.image(
            k.files(), device=k.decoder, output_type=k.constant(c)
        ),
        tolerance,
        steps=6,
    )

for number, window in enumerate(
    [{"crop": [41, 60]}, {"crop_h": 30.0, "crop_w": 7.0, "crop_pos_x": 0.3, "crop_pos_y": 1.0}]
):
    add(
        f"image_crop {number}",
        lambda k, w=window: k.fn.decoders.image_crop(k.files(), device=k.decoder, **w),
        steps=6,
    )

for number, box in enumerate(
    [
        {"rel_start": [0.25, 0.2], "rel_shape": [0.33, 0.3]},
        {"rel_start": [0.14, 0.5], "rel_end": [0.9, 1.0]},
        {"start": [3, 9], "rel_shape": [0.25, 0.25], "axis_names": "HW"},
        {"start": [5], "end": [50], "axes": [0]},
    ]
):
    add(
        f"image_slice {number}",
        lambda k, b=box: k.fn.decoders.image_slice(k.files(), device=k.decoder, **b),
        steps=6,
    )

for dtype, start, shape in [(np.float32, [0.1, 0.35], [0.45, 0.5]), (np.int32, [7, 2], [30, 61])]:
    add(
        f"image_slice by inputs {dtype.__name__}",
        lambda k, t=dtype, a=start, b=shape: k.fn.decoders.image_slice(
            k.files(), k.on_host([a] * BATCH, t), k.on_host([b] * BATCH, t), device=k.decoder
        ),
        steps=6,
    )

for shard, pad, stick in itertools.product([0, 3, 4], [False, True], [False, True]):
    add(
        f"reader shard={shard} pad={pad} stick={stick}",
        lambda k, s=shard, p=pad, t=stick: k.fn.readers.file(
            file_root=k.folder, num_shards=5, shard_id=s, pad_last_batch=p, stick_to_shard=t
        ),
        batch_size=2,
        steps=20,
    )


def validation(k):
    images = k.fn.resize(k.fn.decoders.image(k.files(), device=k.decoder), resize_shorter=64)
    return k.fn.crop_mirror_normalize(images, crop=[56, 56], dtype=k.types.UINT8)


add("validation", validation, 1, steps=6)


FLOATS = {"dtype": np.float32}
for name, arguments in [
    ("brightness_contrast", {"brightness": 1.2, "brightness_shift": 0.1, "contrast": 0.7}),
    ("brightness_contrast", {"contrast": 1.5, "contrast_center": 100}),
    ("color_twist", {"hue": 120, "saturation": 0.4, "contrast": 1.3, "brightness": 0.9}),
    ("hsv", {"hue": -40, "saturation": 1.6, "value": 0.8}),
    ("gaussian_blur", {"window_size": 9}),
    ("gaussian_blur", {"sigma": [0.7, 9.0]}),
    ("gaussian_blur", {"sigma": 2.0, "window_size": [3, 1]}),
]:
    for images in [{}, {"dtype": np.int16}, FLOATS]:
        operator(name, 1, images, **arguments)
    operator(name, 0.01, dtype="FLOAT", **arguments)
operator("gaussian_blur", 1, {"layout": "CHW"}, sigma=1.5)
operator("gaussian_blur", 1, {"shapes": [(1, 1), (2, 3), (1, 9), (4, 2)]}, window_size=11)
operator("brightness_contrast", 1, {"channels": 2}, brightness=0.5)
for name, argument in [
    ("color_twist", "hue"),
    ("hsv", "saturation"),
    ("brightness_contrast", "contrast"),
    ("gaussian_blur", "sigma"),
]:
    add(
        f"{name} per sample",
        lambda k, n=name, a=argument: getattr(k.fn, n)(
            k.images(), **{a: k.on_host([0.3, 1, 2.5, 7])}
        ),
        1,
    )
for source, target in itertools.permutations(["RGB", "BGR", "GRAY", "YCbCr"], 2):
    images = {"channels": 1 if source == "GRAY" else 3}
    operator(
        "color_space_conversion",
        int("YCbCr" in (source, target)),
        images,
        image_type=source,
        output_type=target,
    )

for arguments in [
    {},
    {"axes": [0, 1]},
    {"axis_names": "W", "ddof": 1},
    {"batch": True, "axis_names": "HW"},
    {"batch": True},
    {"mean": 100.0},
    {"stddev": 5.0, "epsilon": 11.0},
    {"mean": 1.0, "stddev": 2.0},
    {"mean": np.float32([[[1, 2, 3]]]), "scale": 2.0, "shift": 1.0},
]:
    operator("normalize", 1e-3, **arguments)
operator("normalize", 1e-3, {"layout": "CHW", **FLOATS}, axis_names="HW")
operator("normalize", 1, dtype="UINT8", scale=64, shift=128)
add(
    "normalize per sample",
    lambda k: k.fn.normalize(k.images(), stddev=k.on_host([[[[1, 2, i + 1]]] for i in range(4)])),
    1e-3,
)

for arguments in [
    {"shape": [-1, 3]},
    {"shape": [3, 1, -1]},
    {"layout": "ABC"},
    {"rel_shape": [1, -1]},
    {"src_dims": [1, -1, 0, 2]},
    {"src_dims": [2, 0], "rel_shape": [1, -1], "layout": "AB"},
]:
    operator("reshape", needs_old_dali=arguments == {"src_dims": [1, -1, 0, 2]}, **arguments)
add(
    "reshape per sample",
    lambda k: k.fn.reshape(k.images(), k.on_host([[h * 3, w] for h, w in SHAPES], np.int32)),
    needs_old_dali=True,
)
for arguments in [
    {"perm": [2, 0, 1]},
    {"perm": [1, 0, 2], "transpose_layout": False},
    {"output_layout": "XYZ"},
]:
    operator("transpose", **arguments)
    operator("transpose", 0, {"dtype": np.int64, "channels": 1}, **arguments)
add("cat", lambda k: k.fn.cat(k.images(), k.images()))
add(
    "cat channels",
    lambda k: k.fn.cat(*(k.images(np.float32, c) for c in (1, 3, 2, 1, 4)), axis_name="C"),
)
add("cat empty", lambda k: k.fn.cat(k.images()[:, 0:0], k.images(), axis=-2))
add(
    "one_hot labels", lambda k: k.fn.one_hot(k.data([[0], [4], [9], [-1]], np.int32), num_classes=5)
)
add(
    "one_hot scalars",
    lambda k: k.fn.one_hot(
        k.data([0, 1, 2, 1], np.int64), num_classes=3, on_value=0.9, off_value=0.05
    ),
)
operator("one_hot", num_classes=6, axis=1, axis_name="K", dtype="INT32")
for mirror in range(4):
    operator(
        "resize_crop_mirror", 1, resize_shorter=32, crop=[20, 24], crop_pos_x=0.25, mirror=mirror
    )
add("peek_image_shape", lambda k: k.fn.peek_image_shape(k.files(), dtype=k.types.INT32), steps=3)
add(
    "deprecated spellings",
    lambda k: k.library.ops.CropMirrorNormalize(
        device=k.device,
        output_dtype=k.types.FLOAT16,
        image_type=k.types.RGB,
        output_layout=k.types.NCHW,
        seed=1,
    )(
        k.library.ops.ImageDecoder(device=k.decoder)(
            k.library.ops.FileReader(file_root=k.folder)()[0]
        )
    ),
)
add("input sets", lambda k: k.fn.flip([k.images(), k.images(channels=1)]))


for text in """
    x + x; x + 100; 255 - x; x * 0.5; x / 3; (x - 128) // 7; (x - 128.0) // 2; -x; +x; x ** 2
    2 ** (n - 3); x * n; x + x[0, 0]; x * np.float32([1, 2, 3]); [1, 2, 3] - x; x + np.uint8(3)
    x + np.int64(3); x + np.array([3]); x * [1.0, 2.0, 3.0]; x + True
    x + types.Constant(3).uint8(); x & 15; 3 | x; x ^ x[:, ::-1]; x > 5; x <= n; x == x[:, ::-1]
    x != 3.0; 100 < x; x >= 128; (x > 5) * (x > 50); (n > 2) ^ True
    (n > 2) * x + ((n > 2) ^ True) * x[0]; math.clamp(x, 50, 200); math.clamp(x, n, 99.5)
    math.min(x, 128); math.max(x, x[0]); x[0]; x[-1, -2, 1]; x[n]; x[n:-n]; x[:, ::-1]
    x[::3, 30:2:-4, 1:]; x[::n, 5:2]; x[newaxis]; x[:, newaxis("F"), 3]; x[newaxis, 0, :, newaxis]
    x.shape(); x.shape(dtype=types.FLOAT)[1] / 2; types.Constant(np.eye(2))
    types.Constant([1, 2], shape=[2, 1], layout="AB"); types.Constant(1.5, shape=[2])
    types.Constant(np.float32([1.7]), dtype=types.INT32); x.property("layout")
""".replace("\n", ";").split(";"):
    if text.strip():
        expression(text.strip())
NUMBER_TYPES = [
    "BOOL",
    "UINT8",
    "INT8",
    "UINT16",
    "INT16",
    "UINT32",
    "INT32",
    "UINT64",
    "INT64",
    "FLOAT",
    "FLOAT64",
]
for left, right in itertools.combinations(NUMBER_TYPES, 2):
    a, b = f"as_(x[:3] - 100, '{left}')", f"as_(x[3:6] - 100, '{right}')"
    # DALI miscompares a negative integer with a negative float; test_operators.py asks NumPy.
    bound = f"math.max({b}, 0)" if left.startswith("INT") and right.startswith("FLOAT") else b
    expression(f"{a} - {b}, {a} < {bound}, {a} / {b}, math.max({a}, {b})")


def branching(k):
    images, level = k.images(), k.on_host([0, 1, 2, 3], np.int32)
    if level > 1 and level != 3:
        images = k.fn.flip(images)
    elif not level:
        images = k.fn.resize(images, size=[16, 32], interp_type=k.types.INTERP_NN)
    else:
        images = images[::2]
    return images


add("conditionals", branching, conditionals=True)
add(
    "python_function",
    lambda k: k.fn.python_function(
        k.on_host([[1, 2], [3], [4], [5, 6, 7]]),
        function=lambda x: (x + 1, x[::2].copy()),
        num_outputs=2,
    ),
    calls_python=True,
)


def window_corners(k, height, width, **arguments):
    grid = np.stack(np.indices((height, width)), -1)
    grids = k.data([grid] * 500, np.uint8, "HWC")
    return k.fn.random_resized_crop(
        grids, size=[2, 2], dtype=k.types.FLOAT, antialias=False, **arguments
    )


random_case(
    "coin_flip", lambda k: k.fn.random.coin_flip(probability=0.3, shape=[2], device=k.device)
)
random_case("uniform", lambda k: k.fn.random.uniform(device=k.device))
random_case(
    "uniform range", lambda k: k.fn.random.uniform(range=[3, 7], shape=[2, 2], device=k.device)
)
random_case(
    "uniform integers",
    lambda k: k.fn.random.uniform(range=[0, 2], dtype=k.types.INT32, device=k.device),
)
random_case("uniform values", lambda k: k.fn.random.uniform(values=[1, 5, 5, 9], device=k.device))
random_case("random_resized_crop", lambda k: window_corners(k, 90, 120))
random_case(
    "random_resized_crop that seldom fits",
    lambda k: window_corners(k, 40, 200, random_area=[0.3, 0.9]),
)
