"""Each augmentation at fixed magnitudes, and the three methods in distribution."""

import numpy as np

from .kit import CLIP_SHAPES, MANY, add, noise


def augmented(k, name, images):
    augmentation = getattr(k.module("auto_aug.augmentations"), name)
    bins, signs = k.on_host([3, 4, 5, 9], np.int32), k.on_host([0, 1, 1, 0], np.int32)
    level = k.module("auto_aug.core").signed_bin(bins, signs)
    shape = {"shape": images.shape()[-3:]} if name in ("translate_x", "translate_y") else {}
    return augmentation(images, magnitude_bin=level, num_magnitude_bins=31, **shape)


def tinted(k, images):
    return k.fn.cast(images * [0.5, 0.8, 1.0], dtype=k.types.UINT8)


def fading(k):
    """Clips whose frames differ in their means and ranges."""
    clips = [
        clip / np.arange(1, len(clip) + 1)[:, None, None, None] for clip in noise(3, CLIP_SHAPES)
    ]
    return k.data(clips, np.uint8, "FHWC")


AUGMENTATIONS = """
    shear_x shear_y translate_x translate_y translate_x_no_shape translate_y_no_shape rotate
    brightness color contrast sharpness posterize solarize solarize_add invert equalize
    auto_contrast identity"""
for name in AUGMENTATIONS.split():
    add(
        f"auto_aug {name}",
        lambda k, n=name: augmented(k, n, tinted(k, k.images())),
        1,
        conditionals=True,
    )
    add(
        f"auto_aug {name} of clips",
        lambda k, n=name: augmented(k, n, tinted(k, fading(k))),
        1,
        conditionals=True,
        is_new=True,
    )

RAMP = np.dstack([*np.mgrid[20:200:6, 40:240:5], np.indices((30, 40)).sum(0) % 4 * 30 + 60])


def method(k, module, function, **arguments):
    """Gives mean colours that tell the augmentations apart."""
    call = getattr(k.module(f"auto_aug.{module}"), function)
    images = call(k.data([RAMP] * 500, np.uint8, "HWC"), **arguments)
    return [
        k.fn.reductions.mean(part, axes=[0, 1])
        for part in (images, images[:8, :8], images[-8:, 16:24], images[14:15, 20:21])
    ]


for module, function, arguments in [
    ("rand_augment", "rand_augment", {"n": 2, "m": 15, "shape": [30, 40]}),
    ("rand_augment", "rand_augment", {"n": 1, "m": 8, "monotonic_mag": False, "fill_value": None}),
    ("trivial_augment", "trivial_augment_wide", {"excluded": ["equalize"]}),
    ("auto_augment", "auto_augment_image_net", {"shape": [30, 40]}),
    ("auto_augment", "auto_augment", {"policy_name": "reduced_image_net"}),
    ("auto_augment", "auto_augment", {"policy_name": "reduced_cifar10", "max_translate_abs": 20}),
    ("auto_augment", "auto_augment", {"policy_name": "svhn", "max_translate_abs": 20}),
]:
    add(
        f"{function} {arguments}",
        lambda k, m=module, f=function, a=arguments: method(k, m, f, **a),
        2,
        conditionals=True,
        **MANY,
    )
