"""Letting a collate function build its batch from recorded tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from . import rules
from .frames import constant_frame
from .hooks import hook
from .tensors import RecordedTensor, tensor_of
from .watching import require, thread


@hook("torch.utils.data._utils.collate", "collate_tensor_fn")
def _stack(original: Any, batch: Any, **keywords: Any) -> Any:
    """PyTorch's own would stack into shared memory, which is real."""
    require(thread.watch and thread.watch.has_recorded)
    require(any(isinstance(item, RecordedTensor) for item in batch))
    if any(map(rules.is_recorded, batch)):
        return torch.stack(batch)
    return original([i.real_tensor() if isinstance(i, RecordedTensor) else i for i in batch])


class RecordedZeros(TorchFunctionMode):  # type: ignore[misc]
    """Many collate functions, such as timm's, copy their images into `torch.zeros`."""

    def __init__(self, image_shapes: set[Any]) -> None:
        super().__init__()
        self._shapes = image_shapes

    def _could_hold_images(self, blank: Any) -> bool:
        if blank.ndim != 4 or not len(blank) or blank.requires_grad or not blank.is_contiguous():
            return False
        _, channels, height, width = blank.shape
        return any(c == channels and h <= height and w <= width for c, h, w in self._shapes)

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in (torch.zeros, torch.empty) and str(kwargs.get("device") or "cpu") == "cpu":
            try:
                require(kwargs.keys() <= {"dtype", "device"})
                blank = function(*args, **kwargs | {"device": "meta"})
                require(self._could_hold_images(blank))
                zero = torch.zeros((1, 1, 1), dtype=blank.dtype, device="cpu")
                frames = [constant_frame(zero, tuple(blank.shape[1:]))] * len(blank)
                return tensor_of(frames, blank.shape[:1])
            except Exception:
                pass
        return function(*args, **kwargs)
