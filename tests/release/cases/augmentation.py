"""The policies of `auto_aug`."""

import functools

from headrace.auto_aug.auto_augment import auto_augment
from headrace.auto_aug.rand_augment import rand_augment
from headrace.auto_aug.trivial_augment import trivial_augment_wide

from ..batches import run
from .readers import read

# Shifts are kept small, or else they would leave nothing of these images.
_SHIFT = {"max_translate_abs": 6}
_POLICIES = {
    "image_net": lambda images: auto_augment(images, "image_net", **_SHIFT),
    "reduced_image_net": lambda images: auto_augment(images, "reduced_image_net"),
    "reduced_cifar10": lambda images: auto_augment(images, "reduced_cifar10", **_SHIFT),
    "svhn": lambda images: auto_augment(images, "svhn", shape=images.shape()),
    "auto_augment with own seed": lambda images: auto_augment(images, seed=77),
    "rand_augment": lambda images: rand_augment(images, n=2, m=9, **_SHIFT),
    "rand_augment with shape": lambda images: rand_augment(images, 3, 20, shape=images.shape()),
    "rand_augment with own seed": lambda images: rand_augment(images, n=2, m=3, seed=77),
    "rand_augment not monotonic": lambda images: rand_augment(
        images, n=1, m=4, num_magnitude_bins=11, monotonic_mag=False, excluded=["rotate"], **_SHIFT
    ),
    "trivial_augment": trivial_augment_wide,
    "trivial_augment with shape": lambda images: trivial_augment_wide(
        images, shape=images.shape(), fill_value=0
    ),
    "trivial_augment with own seed": lambda images: trivial_augment_wide(images, seed=77),
}


def _augment(policy, device):
    """There are enough samples for nearly every step of a policy to be drawn."""

    def graph(device):
        return policy(read("readers.file", device)[0])

    return run(graph, device, batch_size=48, enable_conditionals=True)


CASES = {
    f"auto_aug: {name}": functools.partial(_augment, policy) for name, policy in _POLICIES.items()
}
