"""A tensor that notes what is done to it.

It has a size, strides and a type like any other, but no memory. Every operation that PyTorch would
run on it arrives at `__torch_dispatch__`, so nothing can read it unnoticed.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import torch

from . import steps, tape
from .disguise import Disguised
from .frames import Frame
from .tape import Frames, View
from .watching import NotRecordable, note_real_pixels, require

_CPU = torch.device("cpu")


class Memory:
    """What a tensor shares with its views: a value or, once that was needed, its real elements."""

    __slots__ = ("real", "value")

    def __init__(self, value: tape.Value | None, real: Any = None) -> None:
        self.value, self.real = value, real

    def become_real(self, call: str) -> Any:
        if self.value is not None:
            self.real, images = tape.run_for_real(self.value)
            self.value = None
            if images:
                note_real_pixels(call, images)
        return self.real


class Selection(NamedTuple):
    """A view that shows the same window of some frames, with all their channels."""

    value: Frames
    places: list[int]  # of those frames
    window: tuple[int, int, int, int] | None  # top, left, height and width; None for all
    spreads: bool  # one channel is shown as three

    def frames(self) -> list[Frame]:
        frames = [self.value.frames[place] for place in self.places]
        if self.window:
            top, left, height, width = window = self.window
            frames = [
                frame.moved(
                    lambda step: steps.crop(step, *window),
                    lambda real: real[:, top : top + height, left : left + width],
                )
                for frame in frames
            ]
        return [frame.with_channels((0, 0, 0)) for frame in frames] if self.spreads else frames


def _on_real_tensor(name: str) -> Callable[..., Any]:
    def call(tensor: RecordedTensor, *arguments: Any, **keywords: Any) -> Any:
        return getattr(tensor.real_tensor(name), name)(*arguments, **keywords)

    return call


class _DisguisedTensor(Disguised, torch._C._TensorMeta):  # type: ignore[misc]
    pass


class RecordedTensor(torch.Tensor, metaclass=_DisguisedTensor):  # type: ignore[misc]
    __torch_function__ = torch._C._disabled_torch_function_impl
    real_class: ClassVar[type] = torch.Tensor
    is_one_frame = False  # it is known to be (channels, height, width), and all of its memory

    @classmethod
    def __torch_dispatch__(
        cls, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _dispatch()(operator, args, kwargs or {})

    @functools.cached_property
    def memory(self) -> Memory:
        """This runs only if an ordinary tensor was given the class, to be like a recorded one."""
        storage = torch._C.TensorBase.untyped_storage(self)
        return Memory(None, torch.empty(0, dtype=self.dtype, device=self.device).set_(storage))

    def as_view(self) -> View:
        with torch._C.DisableTorchFunctionSubclass():
            return View(self.memory.value, tuple(self.shape), self.stride(), self.storage_offset())

    def plain_tensor(self, call: str = "") -> Any:
        """An ordinary tensor that shares this one's memory from now on."""
        return self.as_view().of(self.memory.become_real(call))

    def real_tensor(self, call: str = "") -> Any:
        """The same, with the class that this one stands for."""
        plain = self.plain_tensor(call)
        return plain if self.real_class is torch.Tensor else plain.as_subclass(self.real_class)

    def as_subclass(self, cls: Any) -> Any:
        if cls is torch.Tensor or issubclass(cls, RecordedTensor):
            recorded = cls if cls is not torch.Tensor else RecordedTensor
        elif cls.__module__.startswith("torchvision.") and cls.__name__ in (
            "Image",
            "Mask",
            "Video",
        ):
            recorded = _recorded_class(cls)
        else:
            return self.plain_tensor("as_subclass").as_subclass(cls)
        return over(self.memory, self.as_view(), self.dtype, recorded)

    def selection(self) -> Selection:
        if self.is_one_frame and isinstance(whole := self.memory.value, Frames):
            return Selection(whole, [0], None, False)
        value, size, stride, offset = self.as_view()
        if not isinstance(value, Frames) or len(size) < 2 or 0 in size:
            raise NotRecordable
        shape, strides = value.frames[0].shape, value.strides
        if size == shape and stride == strides and len(value.frames) == 1:
            return Selection(value, [0], None, False)
        size, stride = (1, *size), (0, *stride)
        spreads = (shape[0], size[-3], stride[-3]) == (1, 3, 0)
        require(size[-3] == shape[0] or spreads)
        for extent, own, theirs in zip(size[-3:], stride[-3:], strides, strict=True):
            require(extent == 1 or own == theirs or (spreads and own == 0 and extent == size[-3]))
        require(
            not spreads or all(s or e == 1 for e, s in zip(size[-2:], stride[-2:], strict=True))
        )
        elements = math.prod(shape)
        top, rest = divmod(offset % elements, strides[1])
        left, rest = divmod(rest, strides[2])
        require(not rest and top + size[-2] <= shape[1] and left + size[-1] <= shape[2])
        leading = [[k * s for k in range(e)] for e, s in zip(size[:-3], stride[:-3], strict=True)]
        starts = [sum(parts) for parts in itertools.product(*leading)]
        require(not any(start % elements for start in starts))
        window = None if size[-2:] == shape[1:] else (top, left, size[-2], size[-1])
        return Selection(value, [(offset + start) // elements for start in starts], window, spreads)

    def with_frames(self, change: Callable[[Frame], Frame], is_interleaved: Any = None) -> Any:
        """A new tensor, with each of this one's frames changed."""
        selection = self.selection()
        if is_interleaved is None:
            is_interleaved = selection.value.is_interleaved and not selection.spreads
        frames = [change(frame) for frame in selection.frames()]
        if self.is_one_frame:
            return tensor_of(frames, (), is_interleaved)
        return tensor_of(frames, self.shape[:-3], is_interleaved, self.ndim == 2)


for _name in (
    *("__array__", "__deepcopy__", "__dlpack__", "__reduce_ex__", "__repr__", "_typed_storage"),
    *("apply_", "data_ptr", "map_", "new", "numpy", "pin_memory", "share_memory_", "storage"),
    *("tolist", "untyped_storage"),
):
    setattr(RecordedTensor, _name, _on_real_tensor(_name))


@functools.cache
def _dispatch() -> Callable[..., Any]:
    from .dispatching import dispatch  # which needs this module

    return dispatch


@functools.cache
def _recorded_class(real: Any) -> type:
    """For torchvision's Image and its like, whose own rules then decide the classes of results."""

    def follow_real_class(cls: type, function: Any, types: Any, *rest: Any) -> Any:
        kinds = tuple(getattr(kind, "real_class", kind) for kind in types)
        return real.__torch_function__(function, kinds, *rest)

    members = {"real_class": real, "__torch_function__": classmethod(follow_real_class)}
    # With `real` first, a search of the bases for a kernel ends where it would for that class.
    return type(real.__name__, (real, RecordedTensor), members)


def over(memory: Memory, view: tuple[Any, ...], dtype: Any, cls: Any = RecordedTensor) -> Any:
    tensor = torch.Tensor._make_wrapper_subclass(cls, *view[1:], dtype=dtype, device=_CPU)
    tensor.memory = memory
    return tensor


def tensor_of(
    frames: Sequence[Frame],
    leading: Sequence[int] = (),
    is_interleaved: bool = False,
    is_flat: bool = False,
) -> Any:
    """Its shape is (*leading, channels, height, width), or if it is flat only the last two."""
    value = Frames(tuple(frames), is_interleaved)
    size, stride = frames[0].shape, value.strides
    if not leading and not is_flat:
        tensor = over(Memory(value), (value, size, stride, 0), value.dtype)
        tensor.is_one_frame = True
        return tensor
    step = math.prod(size)
    view: Any = (size[1:], stride[1:]) if is_flat else (size, stride)
    require(not is_flat or size[0] == 1)
    for extent in reversed(leading):
        view, step = ((extent, *view[0]), (step, *view[1])), step * extent
    return over(Memory(value), View(value, view[0], view[1], 0), value.dtype)
