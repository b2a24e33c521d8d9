"""An `ImageFolder` and its transform as a pipeline that is fed indices."""

from __future__ import annotations

import dataclasses
import os
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from PIL import ImageFile
from torch.utils.data import Subset, default_collate
from torch.utils.data._utils.pin_memory import pin_memory

from ... import _graph, fn, types
from ...pipeline import Pipeline, _checkpoint, _internal
from ._images import Images, Unsupported
from ._iterators import as_torch
from ._transforms import compile_transform


@dataclasses.dataclass(frozen=True)
class Settings:
    device: Any
    dtype: Any
    channels_last: bool
    threads: int
    depth: int
    on_error: str
    pins_memory: bool


def _find_samples(dataset: Any) -> tuple[Any, list[tuple[Any, Any]]]:
    """The folder, and the paths and targets in the data set's own order."""
    if type(dataset) is Subset:
        folder, samples = _find_samples(dataset.dataset)
        return folder, [samples[index] for index in np.asarray(dataset.indices).tolist()]
    module = sys.modules.get("torchvision.datasets.folder")
    methods = ("__getitem__", "__len__", "__getitems__")
    if not module or any(
        getattr(type(dataset), m, None) is not getattr(module.DatasetFolder, m, None)
        for m in methods
    ):
        raise Unsupported(f"the data set {type(dataset).__name__}")
    if dataset.loader not in (module.default_loader, module.pil_loader):
        raise Unsupported(f"the image loader {getattr(dataset.loader, '__name__', dataset.loader)}")
    return dataset, dataset.samples


def _flatten(tree: Any) -> list[Any]:
    return (
        [leaf for branch in tree for leaf in _flatten(branch)] if isinstance(tree, list) else [tree]
    )


def _define(files: Any, transform: Any, settings: Settings) -> Any:
    device = "mixed" if settings.device.type == "cuda" else "cpu"
    # As Pillow, which turns only a TIFF as it loads it.
    decoded = fn.decoders.image(
        files,
        device=device,
        adjust_orientation=False,
        adjust_tiff_orientation=True,
        allow_truncated=ImageFile.LOAD_TRUNCATED_IMAGES,
    )
    return compile_transform(
        transform, Images(decoded, "HWC" if settings.channels_last else "CHW"), settings.dtype
    )


class Recipe:
    """What a data set is now. Scripts change transforms and samples between epochs."""

    def __init__(self, dataset: Any, settings: Settings) -> None:
        self.settings = settings
        folder, samples = _find_samples(dataset)
        self.samples = list(samples)
        self.root = os.path.join(folder.root, "")
        self.transform, self.target_transform = folder.transform, folder.target_transform
        results = _flatten(_define(fn.external_source(name="files"), self.transform, settings))
        self.graph = _checkpoint.describe_graph(
            _graph.with_ancestors(node._edge.node for node in results)
        )

    def is_like(self, other: Recipe) -> bool:
        facts = ("settings", "graph", "target_transform", "samples")
        return all(getattr(self, name) == getattr(other, name) for name in facts)


class Compiled:
    def __init__(self, recipe: Recipe, capacity: int, is_fed_replacements: bool = False) -> None:
        self.recipe, self.capacity = recipe, capacity
        self.is_fed_replacements = is_fed_replacements
        settings = recipe.settings
        on_gpu = settings.device.type == "cuda"
        paths = [os.fspath(path) for path, _ in recipe.samples]
        root = recipe.root if all(path.startswith(recipe.root) for path in paths) else ""
        targets = [target for _, target in recipe.samples]
        self.has_plain_targets = recipe.target_transform is None and all(
            type(t) is int and abs(t) < 2**31 for t in targets
        )
        self.pipeline = Pipeline(
            capacity,
            settings.threads,
            torch.cuda.current_device() if settings.pins_memory else settings.device.index,
            seed=0,
            prefetch_queue_depth=settings.depth,
            on_error=settings.on_error,
        )
        if settings.pins_memory:
            _internal.pin_outputs(self.pipeline)
        self.is_placed = self.has_plain_targets and settings.device.type in ("cpu", "cuda")
        # One more than the library has lanes, so that a lane which is freed need not wait for us.
        self.ahead = settings.depth + 2 * (on_gpu or settings.pins_memory) + 1
        with self.pipeline:
            replacements: Any = np.arange(len(paths)) if settings.on_error == "skip" else None
            if is_fed_replacements:
                replacements = fn.external_source(name="replacements")
            files, labels = fn.readers.file(
                file_root=root or None,
                files=[path[len(root) :] for path in paths],
                labels=targets if self.has_plain_targets else None,
                sample_index=fn.external_source(name="indices"),
                replacement_indices=replacements,
            )
            self._results = _define(files, recipe.transform, settings)
            labels = fn.cast(fn.reshape(labels, shape=[]), dtype=types.INT64)
            labels = labels.gpu() if on_gpu and self.has_plain_targets else labels
            self.pipeline.set_outputs(labels, *_flatten(self._results))
        ((count, names),) = _internal.data_sets(self.pipeline)
        labelling = np.array(targets if self.has_plain_targets else [], "<i4")
        self.data = [[count, zlib.crc32(labelling.tobytes(), names)]]

    def _images(self, tree: Any, batches: Iterator[Any]) -> Any:
        if isinstance(tree, list):
            return [self._images(branch, batches) for branch in tree]
        images = as_torch(next(batches), "the transform's results must have one size")
        return images.permute(0, 3, 1, 2) if self.recipe.settings.channels_last else images

    def _targets(self, labels: Any) -> Any:
        if self.has_plain_targets:
            return as_torch(labels, "labels")
        convert = self.recipe.target_transform or (lambda target: target)
        with torch.device("cpu"):
            targets = [convert(self.recipe.samples[i][1]) for i in labels.as_array()]
            collated = default_collate(targets)
        return pin_memory(collated) if self.recipe.settings.pins_memory else collated

    def feed(self, indices: list[int], replacements: Any) -> None:
        array = np.asarray(indices, np.int64)
        self.pipeline.feed_input("indices", array + len(self.recipe.samples) * (array < 0))
        if self.is_fed_replacements:
            self.pipeline.feed_input("replacements", replacements)

    def convert(self, outputs: tuple[Any, ...]) -> list[Any]:
        labels, *images = outputs
        return [self._images(self._results, iter(images)), self._targets(labels)]
