"""Making a recorded object's class pass for the one that it stands for."""

from typing import Any


class Disguised(type):
    """Such a class equals its `real_class`, so that a table by type finds the same entry.

    torchvision's `fill={tv_tensors.Mask: 255, "others": 0}` is such a table.
    """

    real_class: Any

    def __eq__(cls, other: object) -> bool:
        return cls.real_class is getattr(other, "real_class", other)

    def __hash__(cls) -> int:
        return hash(cls.real_class)
