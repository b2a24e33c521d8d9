"""Making the loaders that other libraries build use Headrace."""

from __future__ import annotations

import functools
import importlib.util
import types
from collections.abc import Iterator
from typing import Any, Self

from torch.utils.data.dataloader import DataLoader as TorchLoader

from ._loader import DataLoader, resolve_device
from ._recorded import RecordedBatches, Recording, plain_iterator


class _Loop:
    def __init__(self, loader: Any, recording: Recording) -> None:
        self._loader, self._batches = loader, RecordedBatches(loader, recording)

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        batch = self._batches.peek()
        self._batches.advance()
        if not isinstance(batch, Exception):
            return batch
        try:
            raise batch
        finally:
            del batch  # avoids a cycle through the traceback, which holds this frame


def _keeping_options(prepare: Any) -> Any:
    """Accelerate makes a new loader from the attributes of one that it is given."""

    @functools.wraps(prepare)
    def prepare_loader(accelerator: Any, data_loader: Any, *arguments: Any, **keywords: Any) -> Any:
        prepared = prepare(accelerator, data_loader, *arguments, **keywords)
        if isinstance(data_loader, DataLoader) and prepared is not data_loader:
            base = getattr(prepared, "base_dataloader", prepared)
            base._headrace = data_loader._recording
            base.explain, base.skipped = data_loader.explain, data_loader.skipped
        return prepared

    return prepare_loader


class use_everywhere:
    """From now on every PyTorch loader records its data set, as Headrace's `DataLoader` does.

    That includes the loaders of timm's `create_loader`, Hugging Face's `Trainer` and Accelerate's
    `prepare`. Each gives the batches that it gave before, on `device`, and gains `explain()`. In a
    `with` statement, the effect ends with the block.
    """

    def __init__(self, device: Any = None) -> None:
        self._options = types.SimpleNamespace(
            device=resolve_device(device), dtype=None, memory_format=None, on_error="raise"
        )
        self._replaced: list[tuple[Any, str, Any]] = []
        self._replace(TorchLoader, "__iter__", lambda loader: self._iterate(loader))
        self._replace(DataLoader, "_warns_of_accelerate", False)
        if importlib.util.find_spec("accelerate"):
            accelerator = importlib.import_module("accelerate").Accelerator
            prepare = _keeping_options(accelerator.prepare_data_loader)
            self._replace(accelerator, "prepare_data_loader", prepare)

    def _replace(self, holder: Any, name: str, value: Any) -> None:
        self._replaced.append((holder, name, getattr(holder, name)))
        setattr(holder, name, value)

    def _iterate(self, loader: Any) -> Iterator[Any]:
        if type(loader)._get_iterator is not TorchLoader._get_iterator:
            return plain_iterator(loader)  # type: ignore[no-any-return]
        if "_headrace" not in vars(loader):
            loader._headrace = Recording(self._options, is_for_own_loader=False)
            loader.explain = functools.partial(loader._headrace.report.explain, loader.dataset)
        return _Loop(loader, loader._headrace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        while self._replaced:
            setattr(*self._replaced.pop())
