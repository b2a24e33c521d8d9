"""Where DALI keeps the `pipeline_def` that takes `debug=True`. Here there is only one."""

from ._decorator import pipeline_def

__all__ = ["pipeline_def"]
