"""What becomes of each operation on a recorded tensor.

A view needs no pixels. Otherwise the library does it if there is a rule, or else PyTorch repeats it
on the device if it is a light one. Anything else is done at once, on real pixels.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from . import rules
from .hooks import replacement
from .tape import Operation, View, replace_leaves
from .tensors import Memory, RecordedTensor, over
from .watching import require, thread

# Operators whose results are the same on every device.
_MOVING = {
    *(
        "_to_copy",
        "cat",
        "clone",
        "constant_pad_nd",
        "copy",
        "fill",
        "flip",
        "index",
        "masked_fill",
    ),
    *("repeat", "roll", "stack", "where", "zero"),
}
# Those that turn a small difference into a small one.
_SMOOTH = {
    *("abs", "add", "addcmul", "amax", "amin", "clamp", "clamp_max", "clamp_min", "div", "lerp"),
    *("max", "maximum", "mean", "min", "minimum", "mul", "neg", "rsub", "std", "sub", "sum"),
}
# The workers share a longer chain for each sample better than the main process would.
_MOST_DEPTH = 12
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd

_Way = Callable[..., Any]


def _meta(tensor: Any) -> Any:
    """A tensor with the same size, strides and type, and no elements."""
    if not isinstance(tensor, RecordedTensor):
        return tensor.to("meta") if tensor.ndim else tensor
    view, memory = tensor.as_view(), tensor.memory
    count = memory.real.numel() if memory.value is None else memory.value.count
    return view.of(torch.empty(count, dtype=tensor.dtype, device="meta"))


def _view_like(meta: Any) -> View:
    return View(None, tuple(meta.shape), meta.stride(), meta.storage_offset())


def _take_view(operator: Any, tensor: RecordedTensor, *arguments: Any, **keywords: Any) -> Any:
    require(tensor.memory.value is not None)

    def wrap(meta: Any) -> Any:
        require(meta.dtype == tensor.dtype and not meta.is_neg())
        return over(tensor.memory, _view_like(meta), meta.dtype)

    return replace_leaves(operator(_meta(tensor), *arguments, **keywords), torch.Tensor, wrap)


def _reshape_in_place(operator: Any, tensor: RecordedTensor, *arguments: Any) -> Any:
    """Such as `unsqueeze_`. Only a tensor of the same kind can give this one another shape."""
    meta = operator(_meta(tensor), *arguments)
    tensor.data = over(tensor.memory, _view_like(meta), tensor.dtype)
    tensor.is_one_frame = False
    return tensor


def _make_alike(operator: Any, tensor: RecordedTensor, *arguments: Any, **keywords: Any) -> Any:
    """Such as `randn_like`, which reads no elements."""
    blank = torch.empty_like(_meta(tensor), device="cpu")
    return operator(blank, *arguments, **keywords)


def _check_indices(tensor: Any, indices: list[Any]) -> None:
    """A GPU would not raise an error for one that is out of range."""
    for extent, index in zip(tensor.shape, indices, strict=False):
        if index is not None:
            index = rules.snapshot(index)
            require(index.dtype == torch.int64 and -extent <= index.min() <= index.max() < extent)


def _put_on_tape(operator: Any, *arguments: Any, **keywords: Any) -> Any:
    name, in_place = rules.name_of(operator).removesuffix("_"), operator._schema.is_mutable
    require(name in _MOVING | _SMOOTH and "out" not in keywords and not keywords.get("pin_memory"))
    require(keywords.pop("device", None) in (None, torch.device("cpu")))
    require(not keywords.get("rounding_mode"))
    if name == "index":
        _check_indices(*arguments)
    inputs: dict[Any, None] = {}

    def note(tensor: Any) -> Any:
        if not rules.is_recorded(tensor):
            return rules.snapshot(tensor)
        inputs[tensor.memory.value] = None
        return tensor.as_view()

    noted = replace_leaves((arguments, keywords), torch.Tensor, note)
    positional, named = replace_leaves((arguments, keywords), torch.Tensor, _meta)
    meta = operator(*positional, **named)
    depth = 1 + max(value.depth for value in inputs)
    require(depth <= _MOST_DEPTH or (thread.watch and thread.watch.is_collating))
    require(meta.numel() and not meta.is_complex())
    if name in _SMOOTH and not all(value.dtype.is_floating_point for value in inputs):
        # Without elements, PyTorch misses some of the errors that it raises for integers.
        require(name in ("add", "div", "mul", "rsub", "sub") and not in_place)
        require(all(value.dtype != torch.bool for value in inputs))
    is_exact = all(value.is_exact for value in inputs)
    if not meta.is_floating_point() and not is_exact:  # rounding would widen a small difference
        require(name in _MOVING and all(value.dtype == meta.dtype for value in inputs))
    is_exact &= name in _MOVING or not meta.is_floating_point()
    file = next(filter(None, (value.file for value in inputs)), None)
    result = None if in_place else _view_like(meta)
    count = noted[0][0].value.count if in_place else meta.numel()
    value = Operation(
        operator.__name__, noted, [*inputs], result, meta.dtype, count, is_exact, depth, file
    )
    if result is not None:
        return over(Memory(value), result, meta.dtype)
    require(all(s or e == 1 for e, s in zip(meta.shape, meta.stride(), strict=True)))
    arguments[0].memory.value = value
    return arguments[0]


@functools.cache
def _ways_for(operator: Any) -> list[_Way]:
    name, tags = rules.name_of(operator), operator.tags
    if operator.namespace != "aten":
        return []
    if torch.Tag.inplace_view in tags:
        return [_reshape_in_place]
    if operator.is_view or name == "_unsafe_view":
        return [_take_view]
    if name.endswith("_like") or name.startswith("new_"):
        return [_make_alike]
    if torch.Tag.nondeterministic_seeded in tags:
        return []
    if name in rules.RULES:
        return [rules.RULES[name], _put_on_tape]
    return [rules.on_each_element, _put_on_tape] if torch.Tag.pointwise in tags else [_put_on_tape]


@functools.cache
def _is_composite(operator: Any) -> bool:
    """Such an operator arrives here only in inference mode. Otherwise its parts do."""
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), _COMPOSITE))


def _is_foreign(arguments: tuple[Any, ...]) -> bool:
    name = vars(arguments[0]).get("_qualified_op_name") or arguments[0].name()
    return not name.startswith("aten::") and any(map(_has_recorded, arguments[1:]))


def _has_recorded(item: Any) -> bool:
    is_list = type(item) in (list, tuple)
    return any(map(_has_recorded, item)) if is_list else isinstance(item, RecordedTensor)


@replacement("torch._ops", "OpOverload.__call__", _is_foreign)
@replacement("torch._ops", "OpOverloadPacket.__call__", _is_foreign)
def _call_foreign(operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """An extension's operator, such as `encode_jpeg`, may read memory without being dispatched."""
    return _run_for_real(operator, str(operator), arguments, keywords)


def _run_for_real(operator: Any, name: str, arguments: Any, keywords: Any) -> Any:
    positional, named = replace_leaves(
        (arguments, keywords), RecordedTensor, lambda tensor: tensor.plain_tensor(name)
    )
    return operator(*positional, **named)


def dispatch(operator: Any, arguments: Any, keywords: Any) -> Any:
    if _is_composite(operator):
        return operator._op_dk(_COMPOSITE, *arguments, **keywords)
    with torch._C.DisableTorchFunction():
        for way in _ways_for(operator):
            try:
                return way(operator, *arguments, **keywords)
            except Exception:  # on real pixels, it works or raises PyTorch's own error
                continue
        return _run_for_real(operator, rules.name_of(operator), arguments, keywords)
