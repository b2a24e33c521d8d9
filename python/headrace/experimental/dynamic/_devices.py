"""Devices and streams."""

from __future__ import annotations

import functools
import threading
from typing import Any, ClassVar, Self

from ... import _core, tensors
from ..._sources import feeding, standalone


class _Chosen(threading.local):
    def __init__(self) -> None:
        self.devices: list[Device] = []
        self.stream: Stream | None = None


_chosen = _Chosen()
_default_streams: dict[int, Stream | None] = {}


@functools.cache
def has_gpu() -> bool:
    try:
        _core.describe_gpu(0)
    except RuntimeError:
        return False
    return True


def current_gpu() -> int:
    """That of the innermost `with`, or else the thread's current one in CUDA."""
    for chosen in reversed(_chosen.devices):
        if chosen.device_id is not None:
            return chosen.device_id
    return _core.current_gpu()


class Device:
    """The CPU or a GPU. As a context, it says which GPU a plain "gpu" means."""

    CPU: ClassVar[Device]

    def __init__(self, name: str, device_id: int | None = None) -> None:
        kind, colon, number = name.partition(":")
        if kind not in ("cpu", "gpu", "cuda", "mixed") or (colon and not number.isdigit()):
            raise ValueError(f'a device is "cpu", "gpu" or "gpu:INDEX", not {name!r}')
        if device_id is not None and (colon or kind == "cpu"):
            raise ValueError(f"the device {name!r} takes no further index")
        self.device_type = "cpu" if kind == "cpu" else "gpu"
        self.device_id = int(number) if colon and kind != "cpu" else device_id
        if self.device_id is None:
            self.device_id = self.default_device_id(self.device_type)

    @staticmethod
    def default_device_id(device_type: str) -> int | None:
        return None if device_type == "cpu" else current_gpu()

    @staticmethod
    def type_from_dlpack(dev_type: int) -> str:
        return "gpu" if dev_type == tensors._DLPACK_CUDA else "cpu"

    @staticmethod
    def from_dlpack(dlpack_device: tuple[int, int]) -> Device:
        kind, index = dlpack_device
        return of_gpu(index if Device.type_from_dlpack(kind) == "gpu" else None)

    @staticmethod
    def current() -> Device:
        """That of the innermost `with`, or else the current GPU if there is one."""
        return _chosen.devices[-1] if _chosen.devices else Device("gpu" if has_gpu() else "cpu")

    def __enter__(self) -> Self:
        _chosen.devices.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _chosen.devices.pop()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.device_id == other.device_id

    def __hash__(self) -> int:
        return hash(self.device_id)

    def __str__(self) -> str:
        return "cpu" if self.device_id is None else f"gpu:{self.device_id}"

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"


Device.CPU = Device("cpu")


def of_gpu(gpu: int | None) -> Device:
    return Device.CPU if gpu is None else Device("gpu", gpu)


def device(obj: Any, id: int | None = None) -> Device:
    """From a `Device`, a name such as "gpu:1" or "cuda", or a PyTorch device."""
    return obj if isinstance(obj, Device) and id is None else Device(str(obj), id)


class Stream:
    """A CUDA stream. Results are complete before they are handed out, so no work needs one.

    Without `stream`, it is the one that the library keeps for each GPU's short copies.
    """

    create_new = object()

    def __init__(self, *, stream: Any = create_new, device_id: int | None = None) -> None:
        self._device_id = current_gpu() if device_id is None else device_id
        self._wrapped = stream  # keeps the handle valid
        if stream is Stream.create_new:
            self._handle = _core.gpu_stream(self._device_id)
        elif hasattr(stream, "__cuda_stream__"):
            self._handle = int(stream.__cuda_stream__()[1])
        else:
            self._handle = tensors._stream_handle(stream)

    @property
    def handle(self) -> int:
        return self._handle

    @property
    def device_id(self) -> int:
        return self._device_id

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle

    def synchronize(self) -> None:
        feeding._await_stream(standalone.owner(1, self._device_id), self._handle)


def stream(*, stream: Any = Stream.create_new, device_id: int | None = None) -> Stream | None:
    """Wraps a stream or its handle. None stays None."""
    if stream is None or isinstance(stream, Stream):
        return stream
    return Stream(stream=stream, device_id=device_id)


def set_default_stream(cuda_stream: Any, /, device_id: int | None = None) -> None:
    gpu = current_gpu() if device_id is None else device_id
    _default_streams[gpu] = stream(stream=cuda_stream, device_id=gpu)


def get_default_stream(device_id: int | None = None) -> Stream | None:
    return (
        _default_streams.get(current_gpu() if device_id is None else device_id)
        if has_gpu()
        else None
    )


def set_current_stream(cuda_stream: Any, /) -> None:
    """For this thread, in place of the default one."""
    _chosen.stream = stream(stream=cuda_stream)


def get_current_stream() -> Stream | None:
    return _chosen.stream or get_default_stream() or (Stream() if has_gpu() else None)
