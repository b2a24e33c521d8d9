"""Element types, colour spaces and filters, under DALI's names and numbers."""

import dataclasses
import enum
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._compatibility.values import CUDAStream as CUDAStream
from ._compatibility.values import PipelineAPIType as PipelineAPIType
from ._compatibility.values import TensorLayout as TensorLayout


class DALIDataType(enum.IntEnum):
    NO_TYPE = -1
    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    UINT64 = 3
    INT8 = 4
    INT16 = 5
    INT32 = 6
    INT64 = 7
    FLOAT16 = 8
    FLOAT = 9
    FLOAT64 = 10
    BOOL = 11
    BFLOAT16 = 32
    # These describe arguments. A tensor holds the members of an enumeration as INT32.
    STRING = 12
    FEATURE = 17
    IMAGE_TYPE = 20
    DATA_TYPE = 21
    INTERP_TYPE = 22
    TENSOR_LAYOUT = 23
    PYTHON_OBJECT = 24


class DALIImageType(enum.IntEnum):
    RGB = 0
    BGR = 1
    GRAY = 2
    YCbCr = 3
    ANY_DATA = 4


class DALIInterpType(enum.IntEnum):
    INTERP_NN = 0
    INTERP_LINEAR = 1
    INTERP_CUBIC = 2
    INTERP_LANCZOS3 = 3
    INTERP_TRIANGULAR = 4
    INTERP_GAUSSIAN = 5


NO_TYPE = DALIDataType.NO_TYPE
UINT8 = DALIDataType.UINT8
UINT16 = DALIDataType.UINT16
UINT32 = DALIDataType.UINT32
UINT64 = DALIDataType.UINT64
INT8 = DALIDataType.INT8
INT16 = DALIDataType.INT16
INT32 = DALIDataType.INT32
INT64 = DALIDataType.INT64
FLOAT16 = DALIDataType.FLOAT16
FLOAT = DALIDataType.FLOAT
FLOAT64 = DALIDataType.FLOAT64
BOOL = DALIDataType.BOOL
BFLOAT16 = DALIDataType.BFLOAT16
STRING = DALIDataType.STRING
FEATURE = DALIDataType.FEATURE
IMAGE_TYPE = DALIDataType.IMAGE_TYPE
DATA_TYPE = DALIDataType.DATA_TYPE
INTERP_TYPE = DALIDataType.INTERP_TYPE
TENSOR_LAYOUT = DALIDataType.TENSOR_LAYOUT
PYTHON_OBJECT = DALIDataType.PYTHON_OBJECT

RGB = DALIImageType.RGB
BGR = DALIImageType.BGR
GRAY = DALIImageType.GRAY
YCbCr = DALIImageType.YCbCr
ANY_DATA = DALIImageType.ANY_DATA

INTERP_NN = DALIInterpType.INTERP_NN
INTERP_LINEAR = DALIInterpType.INTERP_LINEAR
INTERP_CUBIC = DALIInterpType.INTERP_CUBIC
INTERP_LANCZOS3 = DALIInterpType.INTERP_LANCZOS3
INTERP_TRIANGULAR = DALIInterpType.INTERP_TRIANGULAR
INTERP_GAUSSIAN = DALIInterpType.INTERP_GAUSSIAN

NCHW = "CHW"
NHWC = "HWC"
SAME = ""

CPU_ONLY_DEVICE_ID = -99999


@dataclasses.dataclass(frozen=True)
class BatchInfo:
    """What an external source with `batch_info=True` is called with."""

    iteration: int
    epoch_idx: int


@dataclasses.dataclass(frozen=True)
class SampleInfo:
    """What an external source with `batch=False` is called with."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


_NUMPY_TYPES: dict[DALIDataType, np.dtype[Any]] = {
    dtype: np.dtype("float32" if dtype == FLOAT else dtype.name.lower())
    for dtype in DALIDataType
    if UINT8 <= dtype <= BOOL
}
_FROM_NUMPY = {numpy_type: dtype for dtype, numpy_type in _NUMPY_TYPES.items()}


def to_numpy_type(dali_type: DALIDataType) -> type[Any]:
    """The NumPy scalar type with the same elements."""
    if dali_type not in _NUMPY_TYPES:
        raise TypeError(f"NumPy has no {DALIDataType(dali_type).name} type; use DLPack, or cast")
    numpy_type: type[Any] = _NUMPY_TYPES[dali_type].type
    return numpy_type


def to_dali_type(framework_type: Any) -> DALIDataType:
    """The element type for a NumPy or PyTorch type, or its name."""
    if isinstance(framework_type, DALIDataType):
        return framework_type
    if type(framework_type).__module__ == "torch":
        framework_type = str(framework_type).removeprefix("torch.")
    if isinstance(framework_type, str) and framework_type == "bfloat16":
        return BFLOAT16
    numpy_type = np.dtype(framework_type)
    if numpy_type not in _FROM_NUMPY:
        raise TypeError(f"a tensor cannot hold elements of type {numpy_type}")
    return _FROM_NUMPY[numpy_type]


def _element_size(dtype: DALIDataType) -> int:
    return 2 if dtype == BFLOAT16 else _NUMPY_TYPES[dtype].itemsize


def _usual_type(value: Any) -> Any:
    """Python's numbers have 32 bits, but for an integer that needs more."""
    if isinstance(value, int) and not isinstance(value, bool):
        return INT32 if -(2**31) <= value < 2**31 else INT64 if value < 2**63 else UINT64
    return FLOAT if isinstance(value, float) else type(value)


class ScalarConstant:
    """A number with a type, for arithmetic. `.uint8()`, `.float32()` and so on give it another."""

    def __init__(self, value: Any, dtype: DALIDataType | None = None) -> None:
        if isinstance(value, ScalarConstant):
            value, dtype = value.value, value.dtype if dtype is None else dtype
        self.dtype: DALIDataType = to_dali_type(_usual_type(value) if dtype is None else dtype)
        is_real = self.dtype in (FLOAT16, BFLOAT16, FLOAT, FLOAT64)
        self.value: Any = (
            float(value) if is_real else bool(value) if self.dtype == BOOL else int(value)
        )

    if TYPE_CHECKING:  # the casts are added below

        def __getattr__(self, name: str) -> Callable[[], "ScalarConstant"]: ...

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        return f"ScalarConstant({self.value}, {self.dtype.name})"


def _cast_to(dtype: DALIDataType) -> Callable[[ScalarConstant], ScalarConstant]:
    return lambda self: ScalarConstant(self.value, dtype)


for _dtype, _numpy_type in _NUMPY_TYPES.items():
    setattr(ScalarConstant, _numpy_type.name, _cast_to(_dtype))


def ConstantNode(
    device: str | None,
    value: Any,
    dtype: DALIDataType | None = None,
    shape: Any = None,
    layout: str | None = None,
    name: str | None = None,
) -> Any:
    """Like `Constant`, but always a node."""
    return Constant(value, dtype, shape, layout, device or "cpu", name)


def Constant(
    value: Any,
    dtype: DALIDataType | None = None,
    shape: Any = None,
    layout: str | None = None,
    device: str | None = None,
    name: str | None = None,
) -> Any:
    """A node that gives the same tensor for every sample, or for a bare number a ScalarConstant."""
    from ._graph.calling import constant  # which needs this module

    is_number = isinstance(value, ScalarConstant) or np.isscalar(value)
    if is_number and shape is None and layout is None and device is None:
        return ScalarConstant(value, dtype)
    return constant(value, dtype, shape, layout)._to(device or "cpu")
