"""torchvision's two conversions. The result is on `device`, or else on the CPU, whatever PyTorch's
default device is."""

from typing import Any

import numpy as np
import torch
from PIL import Image


def _channels_first(array: Any, device: Any) -> Any:
    array = array[..., None] if array.ndim == 2 else array
    return torch.from_numpy(array).to("cpu" if device is None else device).permute(2, 0, 1)


def pil_to_tensor(pic: Any, device: Any = None) -> Any:
    """A PIL image as CHW, with its own type and values."""
    if not isinstance(pic, Image.Image):
        raise TypeError(f"pil_to_tensor takes a PIL image, not {type(pic).__name__}")
    array = np.asarray(pic)
    return _channels_first(array.astype(array.dtype.newbyteorder("=")), device)


def to_tensor(pic: Any, device: Any = None) -> Any:
    """A PIL image or an HW or HWC array as CHW. Bytes become floats from 0 to 1."""
    if isinstance(pic, Image.Image):
        array = np.asarray(pic.convert("L") if pic.mode == "1" else pic)
        array = array.astype(np.int16) if pic.mode.startswith("I;16") else array
    elif isinstance(pic, np.ndarray):
        array = pic
    else:
        raise TypeError(f"to_tensor takes a PIL image or a NumPy array, not {type(pic).__name__}")
    if array.ndim not in (2, 3):
        raise ValueError(f"an image has 2 or 3 dimensions, not {array.ndim}")
    tensor = _channels_first(
        np.array(array, array.dtype.newbyteorder("="), order="C"), device
    ).contiguous()
    if tensor.dtype != torch.uint8:
        return tensor
    # By a plain number, a GPU would multiply with the reciprocal, which rounds differently.
    dtype = torch.get_default_dtype()
    return tensor.to(dtype) / torch.full((), 255, dtype=dtype, device=tensor.device)
