"""DALI's other name for `backend`."""

from . import types as types
from .backend import *  # noqa: F403
