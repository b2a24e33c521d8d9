"""PyTorch: a `DataLoader` that accelerates any data set, and DALI's iterators."""

from ..base_iterator import LastBatchPolicy
from . import fn as fn  # not in __all__, or `import *` would hide the program's own `fn`
from ._conversion import pil_to_tensor, to_tensor
from ._everywhere import use_everywhere
from ._iterators import (
    DALIClassificationIterator,
    DALIGenericIterator,
    DALIRaggedIterator,
    feed_ndarray,
)
from ._loader import DataLoader
from ._transforms import Views
from .fn import TorchPythonFunction

__all__ = [
    "DALIClassificationIterator",
    "DALIGenericIterator",
    "DALIRaggedIterator",
    "DataLoader",
    "LastBatchPolicy",
    "TorchPythonFunction",
    "Views",
    "feed_ndarray",
    "pil_to_tensor",
    "to_tensor",
    "use_everywhere",
]
