"""Where DALI defines `augmentation`."""

from ._augmentation import augmentation

__all__ = ["augmentation"]
