"""Handing one tensor to PyTorch."""

from typing import Any

import torch

from ._iterators import feed_ndarray

__all__ = ["feed_ndarray", "to_torch_tensor"]


def to_torch_tensor(dali_tensor: Any, copy: bool) -> Any:
    tensor = torch.from_dlpack(dali_tensor)
    return tensor.clone() if copy else tensor
