"""A collated batch on its way from a worker: its recorded tensors as a program and a tape."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from .. import _placing
from . import tape
from .checking import Checker
from .frames import as_bytes
from .images import RecordedImage
from .program import Program, Writer
from .tape import Instruction, View
from .tensors import RecordedTensor

_PLAIN = frozenset({int, float, bool, str, bytes, type(None), np.ndarray})
_MOST_NESTED_OBJECTS = 2
MISMATCH = "a difference from a real run"


@dataclasses.dataclass(frozen=True)
class Placeholder:
    """Where a recorded tensor was."""

    view: View
    real_class: type
    output: int  # whose memory it will be in


class _Constant(NamedTuple):
    """A real tensor on the tape. A worker would send each one through a socket of its own."""

    at: int
    dtype: Any
    shape: Any


def map_items(batch: Any, kind: Any, replace: Callable[[Any], Any], objects: int = 0) -> Any:
    """The same structure, with each item of that kind replaced. It also looks into attributes."""
    if type(batch) in _PLAIN:
        return batch
    if isinstance(batch, kind):
        return replace(batch)
    if type(batch) is torch.Tensor:
        return batch
    if not (entries := _placing.entries_of(batch)):
        is_opaque = (
            isinstance(batch, torch.Tensor | Image.Image | type) or objects == _MOST_NESTED_OBJECTS
        )
        if is_opaque or not isinstance(getattr(batch, "__dict__", None), dict):
            return batch
        entries, objects = vars(batch).items(), objects + 1
    changes = {
        key: new
        for key, item in entries
        if (new := map_items(item, kind, replace, objects)) is not item
    }
    return _placing.rebuilt(batch, changes) if changes else batch


def make_real(batch: Any, call: str) -> Any:
    def replace(item: Any) -> Any:
        RecordedImage.become_real(item, call)
        return item.real_tensor(call) if isinstance(item, RecordedTensor) else item

    return map_items(batch, (RecordedTensor, RecordedImage), replace)


@dataclasses.dataclass
class Packed:
    structure: Any
    program: Program
    dtypes: list[Any]  # of the program's first outputs, which are the tape's first values
    instructions: list[Instruction]

    def unpack(self, outputs: list[Any], device: Any) -> Any:
        """Runs the tape. Every result ends in the library's memory, which any stream may read."""

        def load(constant: _Constant) -> Any:
            size = constant.shape.numel() * constant.dtype.itemsize
            data = bytearray(self.program.data[constant.at : constant.at + size] or bytes(8))
            flat = torch.frombuffer(data, dtype=constant.dtype)
            return flat[: constant.shape.numel()].reshape(constant.shape)

        values = [output.view(dtype) for output, dtype in zip(outputs, self.dtypes, strict=False)]
        instructions = [
            item._replace(arguments=tape.replace_leaves(item.arguments, _Constant, load))
            for item in self.instructions
        ]
        tape.run_tape(values, instructions, device)

        def fill(placeholder: Placeholder) -> Any:
            number, size, stride, offset = placeholder.view
            flat, memory = values[number], outputs[placeholder.output]
            if flat.data_ptr() != memory.data_ptr() and device.type != "cpu":
                flat = values[number] = memory.view(flat.dtype).copy_(flat)
            start = flat.storage_offset() + offset
            tensor = flat.new_empty(0).set_(flat.untyped_storage(), start, size, stride)
            is_plain = placeholder.real_class is torch.Tensor
            return tensor if is_plain else tensor.as_subclass(placeholder.real_class)

        return map_items(self.structure, Placeholder, fill)


def _settle(item: Any, found: list[RecordedTensor]) -> Any:
    """Leaves only the tensors that the main process is to make, each with no pixels to spare."""
    if isinstance(item, RecordedImage) or item.memory.value is None or not item.numel():
        return make_real(item, "a PIL image in the batch")
    if item.requires_grad:
        return item.real_tensor("requires_grad").requires_grad_()
    if item.numel() < item.memory.value.count:
        item = item.clone()
    found.append(item)
    return item


def pack(batch: Any, checker: Checker, is_shared: bool, for_gpu: bool) -> Any:
    """Gives a Packed or, if there is nothing to replay, a batch that is all real."""
    found: list[RecordedTensor] = []
    batch = map_items(batch, (RecordedTensor, RecordedImage), lambda item: _settle(item, found))
    wanted: list[Any] = [tensor.memory.value for tensor in found]
    if not found or None in wanted:
        return make_real(batch, "")
    leaves, instructions, numbers = tape.write_tape(wanted)
    writer = Writer()
    outputs: dict[Any, int] = {leaf: writer.add_frames(leaf) for leaf in leaves}
    if checker.has_given_up or not (checker.trusts(writer) or checker.check(leaves)):
        return make_real(batch, MISMATCH)
    for value in wanted:
        if value not in outputs:
            outputs[value] = writer.add_output(value.count * value.dtype.itemsize) if for_gpu else 0

    def hold_place(tensor: RecordedTensor) -> Placeholder:
        view = tensor.as_view()
        return Placeholder(
            view._replace(value=numbers[view.value]), tensor.real_class, outputs[view.value]
        )

    def store(tensor: Any) -> _Constant:
        return _Constant(writer.add_data(as_bytes(tensor)), tensor.dtype, tensor.shape)

    instructions = [
        item._replace(arguments=tape.replace_leaves(item.arguments, torch.Tensor, store))
        for item in instructions
    ]
    for step in writer.first_steps():
        if step.file:
            step.file.is_replayed = True
    structure = map_items(batch, RecordedTensor, hold_place)
    return Packed(
        structure, writer.finish(is_shared), [leaf.dtype for leaf in leaves], instructions
    )
