"""Element types, as objects."""

from __future__ import annotations

import dataclasses
import enum
from typing import Any

from ... import types


class Kind(enum.Enum):
    signed = 1
    unsigned = 2
    float = 3
    bool = 4
    enum = 5


@dataclasses.dataclass(frozen=True, repr=False)
class DType:
    """An element type. Calling one makes a tensor of it."""

    kind: _Kind
    bits: int
    exponent_bits: int | None = None
    significand_bits: int | None = None
    bytes: int = 0
    type_id: types.DALIDataType = types.NO_TYPE
    name: str = ""
    docs: str | None = None

    Kind = Kind

    @staticmethod
    def from_type_id(type_id: types.DALIDataType) -> DType:
        return _BY_ID[type_id]

    @staticmethod
    def from_fw_type(numpy_type: Any) -> DType:
        """From a NumPy or PyTorch type."""
        return _BY_ID[types.to_dali_type(numpy_type)]

    @staticmethod
    def parse(name: str) -> DType:
        """From a name such as "u8" or "uint8"."""
        named = [dtype for dtype in _BY_ID.values() if dtype.name == name]
        return named[0] if named else DType.from_fw_type(name)

    def __call__(self, data: Any, *arguments: Any, **keywords: Any) -> Any:
        from ._making import tensor  # which needs this module

        return tensor(data, self, *arguments, **keywords)

    def __repr__(self) -> str:
        return self.name


_Kind = Kind
_BY_ID: dict[types.DALIDataType, DType] = {}


def _define(
    kind: Kind, name: str, type_id: types.DALIDataType, exponent: int | None = None
) -> DType:
    size = 4 if kind == Kind.enum else types._element_size(type_id)
    significand = exponent and 8 * size - 1 - exponent
    _BY_ID[type_id] = DType(kind, 8 * size, exponent, significand, size, type_id, name)
    return _BY_ID[type_id]


uint8 = _define(Kind.unsigned, "u8", types.UINT8)
uint16 = _define(Kind.unsigned, "u16", types.UINT16)
uint32 = _define(Kind.unsigned, "u32", types.UINT32)
uint64 = _define(Kind.unsigned, "u64", types.UINT64)
int8 = _define(Kind.signed, "i8", types.INT8)
int16 = _define(Kind.signed, "i16", types.INT16)
int32 = _define(Kind.signed, "i32", types.INT32)
int64 = _define(Kind.signed, "i64", types.INT64)
float16 = _define(Kind.float, "f16", types.FLOAT16, 5)
bfloat16 = _define(Kind.float, "bfloat16", types.BFLOAT16, 8)
float32 = _define(Kind.float, "f32", types.FLOAT, 8)
float64 = _define(Kind.float, "f64", types.FLOAT64, 11)
bool = _define(Kind.bool, "bool", types.BOOL)
DataType = _define(Kind.enum, "DataType", types.DATA_TYPE)
ImageType = _define(Kind.enum, "ImageType", types.IMAGE_TYPE)
InterpType = _define(Kind.enum, "InterpType", types.INTERP_TYPE)


def dtype(description: Any, /) -> DType:
    """From a `DType`, one of `headrace.types`, a name, or a NumPy or PyTorch type."""
    if isinstance(description, DType):
        return description
    return (
        DType.parse(description)
        if isinstance(description, str)
        else DType.from_fw_type(description)
    )


def type_id(dtype: Any) -> types.DALIDataType:
    """The same type, as one of `headrace.types`."""
    return _describe(dtype).type_id


_describe = dtype
