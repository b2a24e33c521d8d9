"""AutoAugment, RandAugment and TrivialAugment, and the parts to make others from."""

from . import augmentations, auto_augment, core, rand_augment, trivial_augment

__all__ = ["augmentations", "auto_augment", "core", "rand_augment", "trivial_augment"]
