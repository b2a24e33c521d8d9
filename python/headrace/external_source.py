"""Where DALI defines its external source."""

from ._sources.node import external_source

__all__ = ["external_source"]
