"""Running programs in the library."""

from __future__ import annotations

import array
from typing import Any

import torch

from .... import _core, tensors
from .program import Program


class Replayer:
    """Several threads may use it at once."""

    def __init__(self, threads: int, gpu: int | None = None, pins_memory: bool = False) -> None:
        """With `pins_memory`, the work is done on the CPU, and the GPU only pins the results."""
        self.is_on_gpu = gpu is not None and not pins_memory
        self._options = (self.is_on_gpu, gpu or 0, pins_memory)
        self._runtime = _core.runtime_create(threads)
        self._idle: list[_core.Replayer] = []

    def _take(self) -> _core.Replayer:
        try:
            return self._idle.pop()
        except IndexError:
            return _core.replayer_create(self._runtime, *self._options)

    def run(self, program: Program) -> list[Any]:
        """Gives each output's bytes, as a tensor that is ready for any stream."""
        replayer, sizes = self._take(), array.array("Q", program.output_bytes)
        batches, undecodable = _core.replayer_run(replayer, program.steps, program.data, sizes)
        self._idle.append(replayer)
        if undecodable:
            return self.run(program.with_pixels_from_pillow(undecodable))
        return [torch.from_dlpack(tensors._wrap(batch).as_tensor())[0] for batch in batches]
