"""JAX: iterators that yield its arrays, and its functions as operators."""

from ..base_iterator import LastBatchPolicy
from . import fn as fn  # not in __all__, or `import *` would hide the program's own `fn`
from .iterator import DALIGenericIterator, data_iterator

__all__ = ["DALIGenericIterator", "LastBatchPolicy", "data_iterator"]
