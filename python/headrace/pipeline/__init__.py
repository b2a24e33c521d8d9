"""Pipelines, and the decorator that makes them from functions."""

from ..data_node import DataNode
from ._decorator import pipeline_def
from ._pipeline import Pipeline

__all__ = ["DataNode", "Pipeline", "pipeline_def"]
