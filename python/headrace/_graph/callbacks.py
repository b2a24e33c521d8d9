"""The other operators that call Python."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import tensors
from .python_function import Callback, add_callback


@dataclasses.dataclass
class _Capsule:
    """Lets a bare DLPack capsule pass for an array."""

    capsule: Any
    device: tuple[int, int]

    def __dlpack__(self, **_: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


class _DLPackCallback(Callback):
    _device = (tensors._DLPACK_CPU, 0)

    def _device_of(self, batches: list[Any]) -> contextlib.AbstractContextManager[Any]:
        if batches:
            self._device = batches[0][0].__dlpack_device__()
        return super()._device_of(batches)

    def _own_copy(self, batch: Any) -> Any:
        return [array.__dlpack__() for array in super()._own_copy(batch)]

    def _as_array(self, result: Any) -> Any:
        if isinstance(result, list):
            return [self._as_array(sample) for sample in result]
        if type(result).__name__ != "PyCapsule":
            return result
        capsule: Any = _Capsule(result, self._device)
        if self._device[0] == tensors._DLPACK_CPU:
            return np.from_dlpack(capsule)
        import cupy

        return cupy.from_dlpack(capsule)

    def _results(self, *inputs: Any) -> Sequence[Any]:
        return [self._as_array(result) for result in super()._results(*inputs)]


def dl_tensor_python_function(
    *inputs: Any,
    function: Callable[..., Any],
    num_outputs: int = 1,
    batch_processing: bool = False,
    output_layouts: str | Sequence[str] | None = None,
    synchronize_stream: bool = True,
    device: str | None = None,
    name: str | None = None,
    **hints: Any,
) -> Any:
    """Like `python_function`, but the function gets and gives DLPack capsules.

    Its inputs are always ready for the default stream, whatever `synchronize_stream` says.
    """
    return add_callback(
        "dl_tensor_python_function",
        _DLPackCallback,
        inputs,
        function,
        num_outputs,
        batch_processing,
        output_layouts,
        device,
        name,
        hints,
    )


class _HostCallback(Callback):
    def _device_of(self, batches: list[Any]) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def _own_copy(self, batch: Any) -> Any:
        return [np.array(sample) for sample in batch.as_cpu()]


def _write_netpbm(image: np.ndarray[Any, Any], stem: str) -> None:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] not in (1, 3):
        raise ValueError(
            f"dump_image: expected gray or RGB uint8 in HWC, not {image.dtype} of {image.shape}"
        )
    height, width, channels = image.shape
    header = f"{'P6' if channels == 3 else 'P5'}\n{width} {height}\n255\n"
    Path(f"{stem}.ppm").write_bytes(header.encode() + image.tobytes())


def make_dumper(suffix: str, input_layout: str) -> Callable[[list[Any]], list[Any]]:
    if input_layout != "HWC":
        raise ValueError(f"dump_image: `input_layout` must be HWC, not {input_layout!r}")

    def dump(batch: list[Any]) -> list[Any]:
        for index, image in enumerate(batch):
            _write_netpbm(image, f"{index}-{suffix}-0")
        return batch

    return dump


def dump_image(
    images: Any,
    /,
    *,
    suffix: str = "",
    input_layout: str = "HWC",
    device: str | None = None,
    name: str | None = None,
    **hints: Any,
) -> Any:
    """Passes images on, and writes sample `i` of each batch to `i-SUFFIX-0.ppm`.

    The files are in the working directory, and each batch replaces those of the last.
    """
    dump = make_dumper(suffix, input_layout)
    return add_callback(
        "dump_image", _HostCallback, [images], dump, 1, True, "HWC", device, name, hints
    )
