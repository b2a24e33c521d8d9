"""Finding out whether a training loop waits for its loader."""

from .loader import LoaderEvaluator

__all__ = ["LoaderEvaluator"]
