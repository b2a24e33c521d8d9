"""What a loader can tell its user about its samples."""

from __future__ import annotations

import collections
import inspect
import linecache
import warnings
from typing import Any

from ....pipeline._skips import Skipped
from .files import UNUSUAL_FILE
from .packing import MISMATCH
from .recorder import Fetched
from .watching import Cause

_ENOUGH_SAMPLES, _MOST_CAUSES, _MOST_SKIPPED = 16, 5, 100_000
_AS_ARRAY = (
    "it makes an array of the image. Use Pillow's or torchvision's steps until `ToTensor` or "
    "`pil_to_tensor`, and PyTorch's after that"
)
_ADVICE = {
    **dict.fromkeys(("tobytes", "__array_interface__", "__array__", "numpy", "tolist"), _AS_ARRAY),
    "_local_scalar_dense": "it reads a number from the pixels. Leave the number in a tensor",
    UNUSUAL_FILE: "the file is damaged, animated, of an unusual kind, or in draft mode. "
    "`headrace check` lists bad files",
    MISMATCH: "this Pillow or torchvision gives other pixels than Headrace, so it does the work "
    "itself. Update Headrace",
    "a PIL image in the batch": "the batch holds PIL images. End the transform with `ToTensor`",
}


def _advise(cause: Cause, images: int) -> str:
    file, _, number = cause.place.rpartition(":")
    code = linecache.getline(file, int(number)).strip() if file else ""
    advice = _ADVICE.get(cause.call) or (
        f"`{cause.call}` is not recorded with these arguments, or at this place. Replace it, or "
        "apply it to the whole batch after the loader"
    )
    place = f" at {cause.place}" * bool(file) + f", `{code}`" * bool(code)
    return f"{images:,} image(s) needed real pixels{place}: {advice}."


def _where_samples_come_from(dataset: Any) -> str:
    while hasattr(dataset, "indices") and hasattr(dataset, "dataset"):  # a Subset
        dataset = dataset.dataset
    name = (
        "__iter__" if inspect.isfunction(getattr(type(dataset), "__iter__", 0)) else "__getitem__"
    )
    code = getattr(getattr(type(dataset), name, None), "__code__", None)
    place = f" at {code.co_filename}:{code.co_firstlineno}" if code else ""
    return f"{type(dataset).__name__}.{name}{place}"


class Report:
    def __init__(self) -> None:
        self.samples = self.accelerated = 0
        self.causes: collections.Counter[Cause] = collections.Counter()
        self.skipped: dict[Skipped, None] = {}
        self._warnings: set[str] = set()

    def add(self, fetched: Fetched) -> None:
        self.samples += fetched.samples
        self.accelerated += fetched.accelerated
        self.causes += fetched.causes
        self.skipped |= dict.fromkeys(fetched.skipped[: _MOST_SKIPPED - len(self.skipped)])

    def explain(self, dataset: Any) -> str:
        if not self.samples:
            return "No sample has been loaded yet."
        share = self.accelerated * 100 // self.samples
        lines = [
            f"{share}% of the samples were accelerated: {self.accelerated:,} of {self.samples:,}."
        ]
        lines += [_advise(*item) for item in self.causes.most_common(_MOST_CAUSES)]
        if self.accelerated < self.samples and not self.causes:
            lines.append(
                f"For the others, {_where_samples_come_from(dataset)} opened no JPEG, PNG, WebP or "
                "BMP file with `Image.open` or `decode_image`. Use one of those in place of "
                "another library's reader."
            )
        return "\n".join(lines)

    def warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warnings:
            self._warnings.add(topic)
            warnings.warn(message, stacklevel=2)

    def warn(self, dataset: Any, is_at_end: bool, expects_images: bool) -> None:
        if self.skipped and "skipping" not in self._warnings:
            source, reason = next(iter(self.skipped))
            message = (
                f"bad data is being skipped ({source}: {reason}); loader.skipped() lists it all"
            )
            self.warn_once("skipping", message)
        is_slow = 2 * self.accelerated < self.samples and (expects_images or bool(self.causes))
        if (
            is_slow
            and "slow" not in self._warnings
            and (is_at_end or self.samples >= _ENOUGH_SAMPLES)
        ):
            summary = " ".join(self.explain(dataset).splitlines()[:2])
            self.warn_once("slow", f"Headrace: {summary} loader.explain() says more.")
