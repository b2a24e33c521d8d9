"""Pipelines, and the decorator that makes them from functions."""

from .._compatibility.values import OperatorConcurrency, StreamPolicy
from .._conditionals import do_not_convert
from ..data_node import DataNode
from . import experimental
from ._decorator import pipeline_def
from ._pipeline import Pipeline
from ._profile import Profile

__all__ = [
    "DataNode",
    "OperatorConcurrency",
    "Pipeline",
    "Profile",
    "StreamPolicy",
    "do_not_convert",
    "experimental",
    "pipeline_def",
]
