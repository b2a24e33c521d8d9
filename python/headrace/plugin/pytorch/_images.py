"""What is known of the images at one place in a chain of torchvision's transforms."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import torch

from ... import _graph, fn
from ..._graph.calling import encode_arguments
from ..._graph.schema import OPERATORS

FLOATS = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}


class Unsupported(Exception):
    """Names what cannot be compiled."""


@dataclasses.dataclass(frozen=True)
class Images:
    """A node, and what torchvision would have in its place.

    Scaling and normalising are put off, so that they fuse with the last step.
    """

    node: Any
    layout: str  # of the result
    dtype: Any = None  # None for a PIL image
    holds_bytes: bool = True  # as HWC; or else float32 in `layout`
    channels: int = 3
    least_size: tuple[int, int] = (1, 1)
    times: tuple[float, ...] = (1.0,)
    plus: tuple[float, ...] = (0.0,)
    resize: _graph.Node | None = None  # the last one, if it was of a PIL image

    def having(self, node: Any = None, **changes: Any) -> Images:
        return dataclasses.replace(self, node=self.node if node is None else node, **changes)

    def mapped(self, times: Any, plus: Any) -> Images:
        return self.having(
            times=tuple(np.multiply(self.times, times)),
            plus=tuple(np.multiply(self.plus, times) + plus),
        )

    def stored(self, dtype: Any) -> Any:
        """The values, in `layout`."""
        is_mapped = (self.times, self.plus) != ((1,), (0,))
        if not is_mapped and not self.holds_bytes and dtype == torch.float32:
            return self.node
        times = np.array(self.times)
        mapping = (
            {"mean": list(-np.array(self.plus) / times), "std": list(1 / times)}
            if is_mapped
            else {}
        )
        return fn.crop_mirror_normalize(
            self.node, dtype=dtype, output_layout=self.layout, **mapping
        )

    def settled(self) -> Images:
        """The same images, with any pending arithmetic applied to the node."""
        if self.dtype not in FLOATS:
            return self
        return self.having(self.stored(torch.float32), holds_bytes=False, times=(1.0,), plus=(0.0,))

    def exact(self) -> Images:
        """For a step that could widen the fast resize's error of 1 level."""
        if self.resize:
            self.resize.arguments |= encode_arguments(OPERATORS["_vision_resize"], {"exact": True})
        return self


def is_v2(transform: Any) -> bool:
    return ".v2." in type(transform).__module__


def interpolation_of(transform: Any) -> Any:
    mode: Any = getattr(transform.interpolation, "value", transform.interpolation)
    return _PILLOW_FILTERS.get(mode, mode)
