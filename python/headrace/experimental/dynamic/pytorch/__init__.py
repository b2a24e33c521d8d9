"""Dynamic mode in PyTorch."""

from . import nodes

__all__ = ["nodes"]
