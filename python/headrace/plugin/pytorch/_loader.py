from __future__ import annotations

import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DistributedSampler, default_collate
from torch.utils.data.dataloader import DataLoader as TorchLoader

from ... import distributed as ranks
from ...pipeline import _checkpoint
from ...pipeline._skips import Skipped
from . import _order, _placing
from ._compiled import Compiled, Recipe, Settings
from ._epoch import Epoch, Progress, Tracker, size_of
from ._images import Unsupported
from ._recorded import Recording

_FORMAT, _VERSION = "headrace loader state", 1
_ACCELERATE, _CONTEXT = "accelerate.data_loader", TorchLoader.multiprocessing_context
_FIELDS = {
    "step": int,
    "is_finished": bool,
    "random": list,
    "settings": dict,
    "graph": list,
    "data": list,
}


def resolve_device(device: Any) -> Any:
    if isinstance(device, str) and device in ("auto", "rank"):
        gpu = ranks.local_gpu() if device == "rank" else None
        device = torch.device("cuda", gpu) if torch.cuda.is_available() else "cpu"
    return torch.device("cpu" if device is None else device)


class DataLoader(TorchLoader):  # type: ignore[misc]
    """PyTorch's loader, with the decoding and the pixels done by Headrace for the whole batch.

    It takes PyTorch's arguments. An `ImageFolder` with torchvision's transforms is compiled to a
    pipeline. Any other data set runs in PyTorch's workers, on images that record what is done to
    them. `num_workers` is also the number of Headrace's threads, where 0 is all the cores.

    device: Where the batches are made. The default is the CPU. "auto" is a GPU if there is one, and
        "rank" is that of `torchrun`'s local rank.
    dtype: Replaces the images' floating-point type. Targets keep theirs.
    memory_format: `torch.channels_last`, or else they are contiguous.
    distributed: Gives each rank its share, in equally many steps, and in a new order each epoch.
    on_error: With "skip", another of the sampler's samples, with its label, replaces a bad file.
    """

    _warns_of_accelerate = True

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        *arguments: Any,
        device: Any = None,
        dtype: Any = None,
        memory_format: Any = None,
        distributed: bool = False,
        on_error: str = "raise",
        **keywords: Any,
    ) -> None:
        if dtype is not None and not dtype.is_floating_point:
            raise ValueError(f"`dtype` must be a floating-point type, not {dtype}")
        if on_error not in ("raise", "skip"):
            raise ValueError(f'`on_error` must be "raise" or "skip", not {on_error!r}')
        if distributed and batch_sampler is None and sampler is None:
            sampler = DistributedSampler(dataset, ranks.world_size(), ranks.rank(), bool(shuffle))
            shuffle = None
        elif distributed and not isinstance(sampler, DistributedSampler):
            raise ValueError("`distributed=True` makes the sampler, so it cannot be given another")
        super().__init__(
            dataset, batch_size, shuffle, sampler, batch_sampler, *arguments, **keywords
        )
        self.device, self.dtype, self.memory_format = resolve_device(device), dtype, memory_format
        self.distributed, self.on_error = distributed, on_error
        self.pin_memory: bool = self.pin_memory and torch.cuda.is_available()
        self._idle: Compiled | None = None
        self._epoch: Tracker | None = None
        self._resumed: dict[str, Any] | None = None
        self._recording = Recording(self._options())
        self._is_compiled = False

    def _options(self) -> types.SimpleNamespace:
        names = ("device", "dtype", "memory_format", "on_error")
        return types.SimpleNamespace(**{name: getattr(self, name) for name in names})

    def _multiprocessing_context(self) -> Any:
        """Accelerate reads this as it copies a loader, which is the only sign that it does."""
        if self._warns_of_accelerate and sys._getframe(1).f_globals.get("__name__") == _ACCELERATE:
            warnings.warn(
                "Accelerate is replacing Headrace's loader with PyTorch's, which is slower and has "
                "no `device`, `dtype` or `on_error`. Call "
                "headrace.plugin.pytorch.use_everywhere() before `prepare` to keep them",
                stacklevel=2,
            )
        return _CONTEXT.fget(self)

    multiprocessing_context = property(_multiprocessing_context, _CONTEXT.fset)

    def _recipe(self) -> Recipe | None:
        """How to compile the data set, or None if it is to be recorded."""
        channels_last = self.memory_format == torch.channels_last
        threads, depth = self.num_workers or ranks._cores(), self.prefetch_factor or 2
        pins = self.pin_memory and self.device.type == "cpu"
        settings = Settings(
            self.device, self.dtype, channels_last, threads, depth, self.on_error, pins
        )
        if self.batch_sampler is None or self.collate_fn is not default_collate:
            return None
        try:
            recipe = Recipe(self.dataset, settings)
        except Unsupported:
            return None
        return recipe if recipe.samples else None

    def _compile(self, recipe: Recipe, capacity: int, is_fed_replacements: bool) -> Compiled:
        """The idle pipeline if it fits. A second loop at the same time gets another."""
        idle, self._idle = self._idle, None
        wanted = (capacity, is_fed_replacements)
        if (
            idle
            and (idle.capacity, idle.is_fed_replacements) == wanted
            and idle.recipe.is_like(recipe)
        ):
            return idle
        return Compiled(recipe, *wanted)

    def _place(self, batch: Any) -> Any:
        return _placing.place(batch, self.device, self.dtype, self.memory_format)

    def _settings(self) -> dict[str, Any]:
        sampler = self.batch_sampler if self.batch_size is None else self.sampler
        return {
            "batch_size": self.batch_size,
            "drop_last": self.drop_last,
            "sampler": type(sampler).__name__,
            "number of ranks": getattr(sampler, "num_replicas", 1),
        }

    def __iter__(self) -> Iterator[Any]:
        return Epoch(self)

    def skipped(self) -> list[Skipped]:
        """The source and reason of each bad file so far."""
        return list(self._recording.report.skipped)

    def explain(self) -> str:
        """The share of the samples so far that were accelerated, and what held the others back."""
        if self._is_compiled:
            return "100% of the samples were accelerated: the data set is compiled to a pipeline."
        return self._recording.report.explain(self.dataset)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was returned. One rank's state serves them all."""
        if self._resumed:
            return dict(self._resumed)
        progress = vars(self._epoch.progress() if self._epoch else Progress())
        return {"format": _FORMAT, "version": _VERSION, "settings": self._settings(), **progress}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The next loop goes on from there."""
        _checkpoint.check_format(state_dict, _FORMAT, _VERSION, _FIELDS)
        if not _checkpoint.is_excess(state_dict.get("excess_of_bad", 0)):
            raise ValueError(f"the {_FORMAT} is damaged: it has no usable 'excess_of_bad'")
        for name, value in self._settings().items():
            if (saved := state_dict["settings"].get(name)) != value:
                raise ValueError(
                    f"the state is from a loader whose {name} was {saved}, not {value}"
                )
        if not state_dict["random"]:  # no epoch had begun
            return
        recipe = self._recipe()
        _checkpoint.compare_graphs(state_dict["graph"], recipe.graph if recipe else [])
        if recipe:
            self._idle = self._compile(recipe, max(state_dict.get("capacity", 1), 1), False)
        _checkpoint.compare_data(
            state_dict["data"], self._idle.data if recipe and self._idle else size_of(self.dataset)
        )
        self._resumed = dict(state_dict)
        if (sampler := _order.epoch_sampler(self)) is not None and state_dict[
            "sampler_epoch"
        ] is not None:
            sampler.set_epoch(
                state_dict["sampler_epoch"] + (state_dict["is_finished"] and self.distributed)
            )

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on with an epoch that is under way."""
        is_under_way = self._epoch and not self._epoch.progress().is_finished
        resumed = self.state_dict() if is_under_way else self._resumed
        return vars(self) | {"_idle": None, "_epoch": None, "_iterator": None, "_resumed": resumed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from release 0.1.0 has its skipped files in place of a recording."""
        self.__dict__.update({"_is_compiled": False} | state)
        if "_recording" not in state:
            self._recording = Recording(self._options())
            self._recording.report.skipped = state["_skipped"]
