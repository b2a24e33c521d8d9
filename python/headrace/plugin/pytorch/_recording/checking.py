"""Comparing what the library makes of some frames with a real run of the same calls.

The calls have their arguments already, so none of the data set's own code runs again, and no random
number is drawn.
"""

from __future__ import annotations

import collections
from typing import Any

import torch

from .frames import Frame
from .program import Writer
from .replayer import Replayer
from .tape import Frames

_PASSES_NEEDED, _FAILURES_ALLOWED = 2, 1


def _agrees(frame: Frame, ours: Any) -> bool:
    real = frame.call.run()
    if (real.shape, real.dtype) != (ours.shape, ours.dtype):
        return False
    levels = 0 if frame.step is None or frame.step.is_exact else 1.001
    # PyTorch itself rounds a few functions differently at the end of a row.
    rounding = 4 * torch.finfo(real.dtype).eps if real.is_floating_point() else 0
    most = levels and levels * frame.table.level
    return bool(torch.allclose(ours.double(), real.double(), rounding, most + rounding, True))


class Checker:
    """It trusts a way of making a step once a few frames that needed it have been right."""

    def __init__(self) -> None:
        self.passes: collections.Counter[Any] = collections.Counter()
        self.failures = 0

    @property
    def has_given_up(self) -> bool:
        return self.failures > _FAILURES_ALLOWED

    def learn_from(self, other: Checker) -> None:
        self.passes |= other.passes
        self.failures = max(self.failures, other.failures)

    def trusts(self, writer: Writer) -> bool:
        return all(self.passes[way] >= _PASSES_NEEDED for way in writer.ways())

    def check(self, values: list[Frames]) -> bool:
        """Whether every frame that has a step which is not yet trusted is right."""
        replayer = Replayer(1)
        for value in values:
            for frame in value.frames:
                writer = Writer()
                writer.add_frames(Frames((frame,), value.is_interleaved))
                if self.trusts(writer):
                    continue
                try:
                    (output,) = replayer.run(writer.finish())
                    is_right = _agrees(
                        frame, output.view(value.dtype).as_strided(frame.shape, value.strides)
                    )
                except OSError:  # a bad file, which the replay of its batch will deal with
                    continue
                except Exception:
                    is_right = False
                if not is_right:
                    self.passes.clear()
                    self.failures += 1
                    return False
                self.passes.update(writer.ways())
        return True
