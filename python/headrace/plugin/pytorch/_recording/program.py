"""Frames as a recording for the library: its steps and their data, in one piece of memory."""

from __future__ import annotations

import dataclasses
import io
import math
import mmap
import struct
from collections.abc import Iterable
from multiprocessing import reduction
from typing import Any

from PIL import Image

from .... import _core
from .frames import Frame, as_bytes
from .steps import Kind, Step
from .tape import Frames

# hr_replay_step, for each count of numbers.
_LAYOUTS = [struct.Struct(f"6i2Q{count}d{8 * (12 - count)}x") for count in range(13)]
_STEP_BYTES = _LAYOUTS[0].size
_MOST_PICKLED_BYTES = 1 << 16


class _SharedBytes:
    """It unpickles as a mapping of the same memory, which no size of /dev/shm limits."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        with open(_core.create_memory_file(), "wb", 1 << 16) as file:
            file.writelines(pieces)
            file.flush()
            self._descriptor = reduction.DupFd(file.fileno())

    def __reduce__(self) -> tuple[Any, ...]:
        return _map, (self._descriptor,)


def _map(descriptor: Any) -> mmap.mmap:
    with open(descriptor.detach(), "rb", 0) as file:
        return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


@dataclasses.dataclass
class Program:
    data: Any  # the steps come last
    steps_at: int
    output_bytes: list[int]
    names: dict[int, str]  # of the files, by their steps

    @property
    def steps(self) -> memoryview:
        return memoryview(self.data)[self.steps_at :]

    def with_pixels_from_pillow(self, numbers: list[int]) -> Program:
        """For the steps whose files the library cannot decode. It raises Pillow's errors."""
        data, steps = bytearray(self.data[: self.steps_at]), bytearray(self.steps)
        for number in numbers:
            place = number * _STEP_BYTES
            *_, height, width, channels, at, size, keeps = _LAYOUTS[1].unpack_from(steps, place)
            try:
                with Image.open(io.BytesIO(data[at : at + size])) as image:
                    mode = "P" if keeps else "L" if channels == 1 else "RGB"
                    pixels = image.convert(mode).tobytes()
            except Exception as error:
                error.add_note(f"The file is {self.names[number] or 'one in memory'}.")
                raise
            shape = (height, width, channels)
            _LAYOUTS[0].pack_into(steps, place, Kind.PIXELS, -1, -1, *shape, len(data), len(pixels))
            data += pixels + bytes(-len(pixels) % 8)
        return Program(bytes(data + steps), len(data), self.output_bytes, self.names)


class Writer:
    def __init__(self) -> None:
        self.output_bytes: list[int] = []
        self._pieces: list[bytes] = []
        self._size = 0
        self._places: dict[int, int] = {}  # of each piece, by its identity
        self._chains: dict[Step, dict[Step, None]] = {}  # by their first steps

    def add_data(self, data: bytes) -> int:
        """Gives its place."""
        if (place := self._places.get(id(data))) is None:
            place = self._places[id(data)] = self._size
            self._pieces += [data, bytes(-len(data) % 8)]
            self._size += -(-len(data) // 8) * 8
        return place

    def add_output(self, byte_count: int) -> int:
        self.output_bytes.append(byte_count)
        return len(self.output_bytes) - 1

    def _add_step(self, chain: dict[Step, None], step: Step) -> None:
        for earlier in step.inputs:
            if earlier not in chain:
                self._add_step(chain, earlier)
        chain[step] = None

    def _add_frame(self, frame: Frame, output: int, offset: int, strides: tuple[int, ...]) -> None:
        size, channels, last = frame.table.dtype.itemsize, frame.shape[0], None
        if frame.step:
            numbers, way = (output, size, offset, *strides), (size, strides[2] == 1)
            last = Step(Kind.STORE, (frame.step,), frame.step.shape, numbers, frame.table.data, way)
        for top, left, height, width, values in frame.patches:
            own = values.expand(channels, height, width).stride()
            start = offset + top * strides[0] + left * strides[1]
            numbers = (output, size, start, *strides, own[1], own[2], own[0])
            inputs = (last,) if last else ()
            last = Step(Kind.PATCH, inputs, (height, width, channels), numbers, as_bytes(values))
        assert last
        self._add_step(self._chains.setdefault(last.first or last, {}), last)

    def add_frames(self, value: Frames) -> int:
        """Gives their output."""
        output = self.add_output(value.count * value.dtype.itemsize)
        elements, (channel, row, pixel) = math.prod(value.frames[0].shape), value.strides
        for index, frame in enumerate(value.frames):
            self._add_frame(frame, output, index * elements, (row, pixel, channel))
        return output

    def finish(self, is_shared: bool = False) -> Program:
        """A shared program is for another process, and must be pickled."""
        numbers = {step: n for n, step in enumerate(s for c in self._chains.values() for s in c)}
        records = []
        for step in numbers:
            inputs, data = step.inputs, step.data
            records.append(
                _LAYOUTS[len(step.numbers)].pack(
                    step.kind,
                    numbers[inputs[0]] if inputs else -1,
                    numbers[inputs[1]] if len(inputs) > 1 else -1,
                    *step.shape,
                    self.add_data(data) if data else 0,
                    len(data),
                    *step.numbers,
                )
            )
        pieces = [*self._pieces, b"".join(records)]
        is_large = self._size + len(pieces[-1]) > _MOST_PICKLED_BYTES
        names = {numbers[first]: first.file.name for first in self._chains if first.file}
        whole = _SharedBytes(pieces) if is_shared and is_large else b"".join(pieces)
        return Program(whole, self._size, self.output_bytes, names)

    def first_steps(self) -> Iterable[Step]:
        return self._chains

    def ways(self) -> set[tuple[Kind, Any]]:
        return {(step.kind, step.way) for chain in self._chains.values() for step in chain}
