"""The features that `fn.readers.tfrecord` reads."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import types
from ._graph import doubles as _doubles

__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]

int64, string, float32 = range(3)
_TYPES = {int64: types.INT64, string: types.UINT8, float32: types.FLOAT}


@dataclasses.dataclass(frozen=True)
class Feature:
    """A first extent of -1 follows from the data."""

    shape: tuple[int, ...]
    dtype: int
    default: float


def _feature(shape: Sequence[int], dtype: int, default: Any) -> Feature:
    if dtype not in _TYPES:
        raise ValueError(f"a feature's type is tfrecord.int64, string or float32, not {dtype!r}")
    if dtype == string:
        if tuple(shape) not in ((), (1,), (-1,)):
            raise ValueError("only one string can be read from a feature")
        return Feature((), dtype, 0)
    values = np.unique(np.frombuffer(_doubles.as_doubles(0 if default is None else default)))
    if len(values) > 1:
        raise ValueError(f"a feature's default must be one number, not {default!r}")
    return Feature(tuple(map(int, shape)), dtype, float(values.sum()))


def FixedLenFeature(shape: Sequence[int], dtype: int, default_value: Any = None) -> Feature:
    """Numbers of one shape, filled up with the default. A string gives its bytes, or none."""
    return _feature(shape, dtype, default_value)


def VarLenFeature(*arguments: Any) -> Feature:
    """Any number of numbers: `(dtype, default)`, or `(shape of each row, dtype, default)`."""
    row, dtype = ((), arguments[0]) if isinstance(arguments[0], int) else arguments[:2]
    return _feature((-1, *row), dtype, 0)


def _arguments(features: Mapping[str, Feature]) -> dict[str, Any]:
    """The operator's own arguments."""
    if not isinstance(features, Mapping) or not all(
        isinstance(f, Feature) for f in features.values()
    ):
        raise TypeError("`features` must map names to FixedLenFeature or VarLenFeature")
    return {
        "feature_names": list(features),
        "feature_dtypes": [_TYPES[feature.dtype] for feature in features.values()],
        "feature_ndims": [len(feature.shape) for feature in features.values()],
        "feature_shapes": [extent for feature in features.values() for extent in feature.shape],
        "feature_defaults": [feature.default for feature in features.values()],
    }
