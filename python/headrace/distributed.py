"""This process's place in a job that `torchrun`, or a launcher like it, has started."""

import os
import sys
from typing import Any

from . import _core

__all__ = ["local_gpu", "rank", "shard", "world_size"]


def _number(variable: str, default: int) -> int:
    text = os.environ.get(variable, str(default))
    if not text.isdigit():
        raise ValueError(f"{variable} must be a whole number, not {text!r}")
    return int(text)


def _process_group() -> Any:
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def rank() -> int:
    """From PyTorch's process group or else RANK. 0 outside a job."""
    return int(group.get_rank()) if (group := _process_group()) else _number("RANK", 0)


def world_size() -> int:
    """From PyTorch's process group or else WORLD_SIZE. 1 outside a job."""
    return int(group.get_world_size()) if (group := _process_group()) else _number("WORLD_SIZE", 1)


def local_gpu() -> int | None:
    """The GPU of LOCAL_RANK, or None without any. Ranks that outnumber the GPUs share them."""
    wanted = _number("LOCAL_RANK", 0)
    for count in range(wanted + 1):
        try:
            _core.describe_gpu(count)
        except RuntimeError:
            return wanted % count if count else None
    return wanted


def shard() -> dict[str, Any]:
    """A reader's arguments for this rank. All ranks then take equally many steps."""
    return {"num_shards": world_size(), "shard_id": rank(), "pad_last_batch": True}


def _cores() -> int:
    """This process's share of the machine."""
    return max(_core.usable_cores() // max(_number("LOCAL_WORLD_SIZE", 1), 1), 1)
