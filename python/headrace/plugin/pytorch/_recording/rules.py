"""PyTorch's operators that the library does itself, on tensors that are frames.

Each rule takes the operator and its arguments, and raises NotRecordable if it does not apply.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from . import steps
from .frames import Frame, Function, Patch, constant_frame
from .tape import Frames, replace_leaves
from .tensors import RecordedTensor, Selection, tensor_of
from .watching import NotRecordable, require

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}
_SCALARS = frozenset({int, float, bool, str, type(None)})
_FILTERS = {"_upsample_lanczos2d_aa": 1, "_upsample_bilinear2d_aa": 2, "_upsample_bicubic2d_aa": 3}


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


def name_of(operator: Any) -> str:
    return str(operator.overloadpacket.__name__)


def snapshot(tensor: Any) -> Any:
    """A plain copy of a real tensor, which its owner may change afterwards."""
    if isinstance(tensor, RecordedTensor):
        require(tensor.memory.value is None)
        tensor = tensor.plain_tensor()
    require(tensor.is_cpu and not tensor.requires_grad and tensor.layout == torch.strided)
    return tensor.as_subclass(torch.Tensor).clone(memory_format=torch.contiguous_format)


def key_of(value: Any) -> Any:
    """Equal for arguments that have the same effect. 1 and 1.0 have not."""
    if type(value) in _SCALARS:
        return type(value), value
    if isinstance(value, list | tuple):
        kinds = (*map(type, value),)
        return (kinds, *value) if _SCALARS.issuperset(kinds) else (*map(key_of, value),)
    if isinstance(value, torch.Tensor):
        require(not isinstance(value, RecordedTensor) and value.numel() <= 3)
        return value.dtype, value.shape, *value.flatten().tolist()
    return key_of([*value.items()]) if isinstance(value, dict) else (type(value), value)


def _replace(tensor: RecordedTensor, selection: Selection, frames: list[Frame]) -> Any:
    changed = list(selection.value.frames)
    for place, frame in zip(selection.places, frames, strict=True):
        changed[place] = frame
    require(len(set(selection.places)) == len(frames) and not selection.spreads)
    tensor.memory.value = Frames(tuple(changed), selection.value.is_interleaved)
    return tensor


def _is_interleaved(tensor: RecordedTensor, memory_format: Any) -> bool | None:
    if memory_format in (None, torch.preserve_format):
        return None
    require(memory_format == torch.contiguous_format or tensor.ndim == 4)
    return bool(memory_format != torch.contiguous_format)


def on_each_element(operator: Any, *arguments: Any, **keywords: Any) -> Any:
    """One argument is recorded. Any other tensor has at most one value for each channel."""
    ((place, tensor),) = ((i, a) for i, a in enumerate(arguments) if isinstance(a, RecordedTensor))
    others, ndim = [*arguments[:place], *arguments[place + 1 :]], tensor.ndim
    for other in others:
        if isinstance(other, torch.Tensor):
            require(other.ndim <= ndim and other.numel() == (other.shape[-3:-2] or (1,))[0])
    layout, in_place = keywords.pop("memory_format", None), operator._schema.is_mutable
    key = (operator, place, ndim, key_of(others), key_of(keywords))
    others, keywords = replace_leaves((others, keywords), torch.Tensor, snapshot)

    def function(real: Any) -> Any:
        operand = real[0] if ndim == 2 else real[(None,) * (ndim - 3)]
        operand = operand.clone() if in_place else operand
        return operator(*others[:place], operand, *others[place:], **keywords).reshape(real.shape)

    if not in_place:
        is_interleaved = _is_interleaved(tensor, layout)
        return tensor.with_frames(lambda frame: frame.mapped(key, function), is_interleaved)
    selection = tensor.selection()
    require(place == 0 and "out" not in keywords and not selection.window)
    return _replace(tensor, selection, [f.mapped(key, function) for f in selection.frames()])


def _as_type(frame: Frame, dtype: Any) -> Frame:
    return frame if frame.table.dtype == dtype else frame.mapped(dtype, lambda real: real.to(dtype))


@_rule("clone", "_to_copy")
def _copy(operator: Any, tensor: RecordedTensor, **keywords: Any) -> Any:
    require(
        keywords.get("device") in (None, torch.device("cpu")) and not keywords.get("pin_memory")
    )
    require(keywords.get("layout") in (None, torch.strided))
    dtype, layout = keywords.get("dtype") or tensor.dtype, keywords.get("memory_format")
    return tensor.with_frames(lambda frame: _as_type(frame, dtype), _is_interleaved(tensor, layout))


def is_recorded(tensor: Any) -> bool:
    return isinstance(tensor, RecordedTensor) and tensor.memory.value is not None


@_rule("copy_", "fill_")
def _write(operator: Any, tensor: RecordedTensor, source: Any, non_blocking: bool = False) -> Any:
    selection = tensor.selection()
    if is_recorded(source):
        require(source.shape == tensor.shape and not selection.window)
        frames = [_as_type(frame, tensor.dtype) for frame in source.selection().frames()]
        return _replace(tensor, selection, frames)
    if isinstance(source, torch.Tensor):
        require(source.ndim <= min(tensor.ndim, 3 * (name_of(operator) == "copy_")))
        values = snapshot(source).to(tensor.dtype)[(None,) * (3 - source.ndim)]
    else:
        values = torch.empty((1, 1, 1), dtype=tensor.dtype, device="cpu").fill_(source)
    shape = selection.value.frames[0].shape
    patch = Patch(*(selection.window or (0, 0, *shape[1:])), values)
    values.expand(shape[0], patch.height, patch.width)  # which raises if they do not fit
    frames = [selection.value.frames[place].patched(patch) for place in selection.places]
    return _replace(tensor, selection, frames)


def _frames_of(tensor: Any) -> list[Frame]:
    if is_recorded(tensor):
        return list(tensor.selection().frames())
    shape: Any = (1, *tensor.shape)[-3:]
    return [constant_frame(values, shape) for values in snapshot(tensor).reshape(-1, *shape)]


@_rule("stack")
def _stack(operator: Any, tensors: list[Any], dim: int = 0) -> Any:
    """A tensor that is not frames leaves a gap, into which PyTorch copies it."""
    size, dtype = tensors[0].shape, tensors[0].dtype
    require(
        dim == 0 and len(size) >= 2 and all((t.shape, t.dtype) == (size, dtype) for t in tensors)
    )
    shape: Any = (1, *size)[-3:]
    blank = constant_frame(torch.zeros((1, 1, 1), dtype=dtype, device="cpu"), shape)
    frames, gaps = [], []
    for place, tensor in enumerate(tensors):
        try:
            frames += _frames_of(tensor)
        except NotRecordable:
            frames += [blank] * size[:-3].numel()
            gaps.append(place)
    require(len(gaps) < len(tensors))
    result = tensor_of(frames, (len(tensors), *size[:-3]), is_flat=len(size) == 2)
    for place in gaps:
        result[place].copy_(tensors[place])
    return result


@_rule("cat")
def _concatenate(operator: Any, tensors: list[Any], dim: int = 0) -> Any:
    size, dtype = tensors[0].shape, tensors[0].dtype
    require(dim == 0 and len(size) >= 4)
    require(all((tensor.shape[1:], tensor.dtype) == (size[1:], dtype) for tensor in tensors))
    frames = [frame for tensor in tensors for frame in _frames_of(tensor)]
    return tensor_of(frames, (sum(map(len, tensors)), *size[1:-3]))


@_rule("repeat")
def _repeat(operator: Any, tensor: RecordedTensor, counts: list[int]) -> Any:
    require(list(counts) == [*[1] * (tensor.ndim - 3), 3, 1, 1] and tensor.shape[-3] == 1)
    return tensor.with_frames(lambda frame: frame.with_channels((0, 0, 0)), is_interleaved=False)


@_rule("index")
def _index(operator: Any, tensor: RecordedTensor, indices: list[Any]) -> Any:
    *others, channels = indices
    require(len(indices) == tensor.ndim - 2 and all(other is None for other in others))
    require(channels.ndim == 1 and channels.dtype == torch.int64)
    return tensor.with_frames(lambda frame: frame.with_channels(tuple(snapshot(channels).tolist())))


@_rule("flip")
def _flip(operator: Any, tensor: RecordedTensor, dims: list[int]) -> Any:
    axes = [dim - tensor.ndim * (dim >= 0) for dim in dims]
    if axes == [-3] and tensor.shape[-3] == 3:
        return tensor.with_frames(lambda frame: frame.with_channels((2, 1, 0)))
    require(sorted(axes) in ([-1], [-2], [-2, -1]))
    move = functools.partial(steps.flip, rows=-2 in axes, columns=-1 in axes)
    return tensor.with_frames(lambda frame: frame.moved(move, lambda real: real.flip(axes)))


def _on_batch_of_one(operator: Any, *arguments: Any) -> Function:
    return lambda real: operator(real[None], *arguments)[0]


def pad_with(tensor: RecordedTensor, sides: Any, fill: Any, function: Function) -> Any:
    left, right, top, bottom = sides
    height, width = tensor.shape[-2] + top + bottom, tensor.shape[-1] + left + right

    def pad(frame: Frame) -> Frame:
        levels = frame.table.levels_for(fill)
        return frame.moved(lambda s: steps.crop(s, -top, -left, height, width, levels), function)

    return tensor.with_frames(pad, None if tensor.ndim == 4 else False)


@_rule("constant_pad_nd")
def _pad(operator: Any, tensor: RecordedTensor, sides: list[int], value: Any = 0) -> Any:
    require(min(sides) >= 0 and not any(sides[4:]) and len(sides) <= 2 * tensor.ndim)
    sides = [*sides, 0, 0][:4]
    operator(torch.empty(1, dtype=tensor.dtype, device="cpu"), [1, 0], value)  # it may overflow
    return pad_with(tensor, sides, [value], _on_batch_of_one(operator, sides, value))


@_rule("reflection_pad2d", "replication_pad2d")
def _pad_from_edges(operator: Any, tensor: RecordedTensor, sides: list[int]) -> Any:
    mode = "reflect" if name_of(operator) == "reflection_pad2d" else "edge"
    left, right, top, bottom = sides
    require(
        mode == "edge"
        or (max(left, right) < tensor.shape[-1] and max(top, bottom) < tensor.shape[-2])
    )
    function = _on_batch_of_one(operator, sides)
    return tensor.with_frames(
        lambda frame: frame.moved(lambda s: steps.pad(s, left, right, top, bottom, mode), function)
    )


@_rule(*_FILTERS)
def _resize(operator: Any, tensor: RecordedTensor, size: list[int], aligns: bool) -> Any:
    """Only a bilinear filter keeps floats between black and white, where bytes can hold them."""
    filter, has_bytes = _FILTERS[name_of(operator)], tensor.dtype == torch.uint8
    require(not aligns and tensor.ndim == 4 and (has_bytes or filter == 2))
    arithmetic = steps.TORCH_ARITHMETIC if has_bytes else steps.FLOAT_ARITHMETIC
    function = _on_batch_of_one(operator, size, aligns)
    return tensor.with_frames(
        lambda f: f.averaged(
            lambda step: steps.resize(step, size[0], size[1], filter, arithmetic), function
        )
    )


@functools.lru_cache(1024)
def _nearest_indices(operator: Any, extent: int, count: int, across: int) -> Any:
    """Found by letting PyTorch work on the indices. It chooses its kernel by the result's size."""
    indices = torch.arange(extent, dtype=torch.float32, device="cpu").reshape(1, 1, 1, -1)
    return operator(indices, [across, count])[0, 0, 0].numpy().copy()


@_rule("upsample_nearest2d", "_upsample_nearest_exact2d")
def _resize_to_nearest(operator: Any, tensor: RecordedTensor, size: list[int]) -> Any:
    require(tensor.ndim == 4 and (tensor.dtype == torch.uint8 or tensor.dtype == torch.float32))
    rows, columns = (
        _nearest_indices(operator, tensor.shape[2 + k], size[k], min(size[1 - k], 128))
        for k in (0, 1)
    )
    move = functools.partial(steps.pick, rows=rows, columns=columns, way=name_of(operator))
    return tensor.with_frames(lambda frame: frame.moved(move, _on_batch_of_one(operator, size)))
