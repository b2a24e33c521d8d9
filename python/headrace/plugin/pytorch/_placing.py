"""Moving a batch of any structure to a device, and giving its images their type."""

from __future__ import annotations

import copy
import dataclasses
import re
import types
from collections.abc import Callable, Iterable, Mapping, MutableMapping, MutableSequence
from typing import Any

import torch

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_IMAGE_WORDS = {"crop", "data", "frame", "image", "img", "input", "pixel", "rgb", "view", "x"}
_TARGET_WORDS = {
    "depth", "disparity", "flow", "gt", "heatmap", "label", "map", "mask", "target", "weight", "y",
}  # fmt: skip


def entries_of(batch: Any) -> Iterable[tuple[Any, Any]]:
    """The keys and values of a container. Anything else has none."""
    if isinstance(batch, Mapping):
        return batch.items()
    if isinstance(batch, tuple) and hasattr(batch, "_fields"):
        return zip(batch._fields, batch, strict=True)
    if isinstance(batch, tuple | MutableSequence) and not isinstance(batch, bytearray):
        return enumerate(batch)
    if dataclasses.is_dataclass(batch) and not isinstance(batch, type):
        return [(field.name, getattr(batch, field.name)) for field in dataclasses.fields(batch)]
    return vars(batch).items() if isinstance(batch, types.SimpleNamespace) else ()


def rebuilt(batch: Any, changes: dict[Any, Any]) -> Any:
    """A container of the same type, with some other values."""
    if isinstance(batch, tuple):
        values = [changes.get(key, value) for key, value in entries_of(batch)]
        return batch._make(values) if hasattr(batch, "_make") else type(batch)(values)
    if isinstance(batch, Mapping) and not isinstance(batch, MutableMapping):
        return type(batch)({**batch, **changes})  # type: ignore[call-arg]
    result = copy.copy(batch)
    for key, value in changes.items():
        if isinstance(result, MutableMapping | MutableSequence):
            result[key] = value
        else:
            object.__setattr__(result, key, value)  # a frozen dataclass too
    return result


def _could_be_images(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return bool(value.ndim == 4 and value.is_floating_point())
    return any(_could_be_images(item) for _, item in entries_of(value))


def _words(key: Any) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(str(key))}


def _image_keys(entries: dict[Any, Any], is_sample: bool) -> set[Any]:
    """Which of a container's entries hold the model's input, where others may hold its targets."""
    keys = [key for key, value in entries.items() if _could_be_images(value)]
    if all(isinstance(key, int) for key in entries):
        if not is_sample:  # several views
            return set(keys)
        # The input comes first. Views may follow it, but the last place is the target's.
        shapes = {key: getattr(entries[key], "shape", None) for key in keys}
        first = shapes.get(0)
        is_colour = first is not None and first[1] == 3
        views = {key for key in keys if is_colour and shapes[key] == first}
        return {0} | views - {len(entries) - 1}
    keys = [key for key in keys if not _words(key) & _TARGET_WORDS]
    return {key for key in keys if _words(key) & _IMAGE_WORDS} or set(
        keys[:1] if is_sample else keys
    )


def place(batch: Any, device: Any, dtype: Any, memory_format: Any) -> Any:
    """Every tensor goes to `device`. Only images take `dtype`, since it would round a target."""
    is_async = device.type == "cuda"

    def move(value: Any, is_input: bool, is_sample: bool) -> Any:
        if isinstance(value, torch.Tensor):
            if value.ndim != 4:
                return value.to(device, non_blocking=is_async)
            its_type = dtype if is_input and value.is_floating_point() else None
            layout = memory_format or torch.preserve_format
            return value.to(device, its_type, is_async, memory_format=layout)
        entries = dict(entries_of(value))
        own_move: Callable[[Any], Any] | None = getattr(value, "to", None)
        if isinstance(value, torch.nn.utils.rnn.PackedSequence) or not entries:
            return own_move(device) if callable(own_move) and not isinstance(value, type) else value
        inputs = _image_keys(entries, is_sample) if is_input and dtype is not None else set()
        moved = {key: move(item, key in inputs, False) for key, item in entries.items()}
        changes = {key: item for key, item in moved.items() if item is not entries[key]}
        return rebuilt(value, changes) if changes else value

    return move(batch, True, True)
