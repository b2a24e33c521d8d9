"""Defining augmentations, and choosing among them for each sample."""

from ._augmentation import Augmentation as _Augmentation
from ._augmentation import augmentation, select, signed_bin
from .policy import Policy

__all__ = ["Policy", "_Augmentation", "augmentation", "select", "signed_bin"]
