"""Checkpoints, saved pipelines and pickles, and the batches that follow from each."""

import functools
import json
import pickle
import pickletools
import struct
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from headrace import Pipeline, fn, math, types
from headrace.auto_aug import auto_augment, rand_augment, trivial_augment

from ..batches import decoder, make, on, summarize, take
from .readers import READERS, read, read_damaged

# Both counts pass the end of an epoch.
BEFORE, AFTER = 4, 5


class Resumable(NamedTuple):
    save: Callable  # gives the saved bytes, and the lines that the same run then went on to give
    resume: Callable  # takes those bytes and a device, and gives the lines


def _reading(reader, device):
    images, *others = read(reader, device, random_shuffle=True, num_shards=2, shard_id=1)
    return images, fn.random_resized_crop(images, size=8), *others


def _conditionals(device):
    images, labels = read("readers.file", device, shuffle_after_epoch=True)
    if fn.random.coin_flip():
        images = fn.flip(images)
        if fn.random.uniform() > 0 or fn.random.coin_flip():
            images = fn.noise.salt_and_pepper(images, prob=0.3)
    elif not fn.random.coin_flip():
        images = fn.cast(math.clamp(images[2:, ::2] * 2 - 40, 0, 255), dtype=types.UINT8)
    return images, labels


def _training(device):
    files, labels = fn.readers.file(file_root="jpeg", random_shuffle=True, pad_last_batch=True)
    images = fn.resize(fn.decoders.image_random_crop(files, device=decoder(device)), size=[12, 12])
    mirror = fn.random.coin_flip(seed=77)
    return fn.crop_mirror_normalize(images, mean=120, std=58, mirror=mirror), *on(device, labels)


def _augmenting(policy, device):
    return policy(read("readers.file", device, random_shuffle=True)[0])


_POLICIES = {
    "auto_augment": lambda images: auto_augment.auto_augment(images, max_translate_abs=6),
    "rand_augment": lambda images: rand_augment.rand_augment(images, 2, 9, shape=images.shape()),
    "trivial_augment": trivial_augment.trivial_augment_wide,
}

# Each graph, with its pipeline's options.
GRAPHS = (
    {reader: (functools.partial(_reading, reader), {}) for reader in READERS}
    | {
        name: (functools.partial(_augmenting, policy), {"batch_size": 16})
        for name, policy in _POLICIES.items()
    }
    | {
        "conditionals": (_conditionals, {"enable_conditionals": True}),
        "training": (_training, {}),
        "skipping": (functools.partial(read_damaged, random_shuffle=True), {"on_error": "skip"}),
    }
)


def _by_sample(info):
    if info.iteration == 2:
        raise StopIteration
    return np.float32([100 * info.epoch_idx + info.idx_in_epoch])


def _by_batch(info):
    if info.iteration == 2:
        raise StopIteration
    return np.full((4, 1), 100 * info.epoch_idx + info.iteration, np.float32)


def _three_batches():
    for size in (4, 2, 3):
        yield np.full((size, 1), size, np.float32)


def _from_python(arguments, device):
    values = fn.external_source(**arguments, device=device)
    return values, fn.noise.gaussian(values)


_SOURCES = {
    "by iteration": {"source": lambda iteration: np.full((4, 1), iteration, np.float32)},
    "by batch": {"source": _by_batch, "batch_info": True},
    "by sample": {"source": _by_sample, "batch": False},
    "parallel": {"source": _by_sample, "batch": False, "parallel": True},
    "list": {"source": list(_three_batches()), "cycle": "quiet"},
    "generator": {"source": _three_batches, "cycle": "raise"},
}


def _take_quietly(pipeline, count):
    """Without the warning that a sample was skipped."""
    with warnings.catch_warnings(action="ignore"):
        return take(pipeline, count)


def _checkpoint(graph, options, before=BEFORE):
    def save():
        pipeline = make(graph, "cpu", **options)
        _take_quietly(pipeline, before)
        return pipeline.checkpoint(), _take_quietly(pipeline, AFTER)

    def resume(data, device):
        return _take_quietly(make(graph, device, checkpoint=data, **options), AFTER)

    return Resumable(save, resume)


def _saved(graph, options, saved_device):
    def save():
        pipeline = make(graph, saved_device, **options)
        return pipeline.serialize(), _take_quietly(pipeline, AFTER)

    return Resumable(save, lambda data, device: _take_quietly(Pipeline.deserialize(data), AFTER))


def _without_folder(pickled):
    """A node quotes the line that made it. This takes the checkout's path out of such strings."""
    folder = f"{Path(__file__).parents[3]}/"
    operations = list(pickletools.genops(pickled))
    ends = [start for _, _, start in operations[1:]] + [len(pickled)]
    parts = []
    for (operation, value, start), end in zip(operations, ends, strict=True):
        if isinstance(value, str) and value.startswith(folder):
            text = value.removeprefix(folder).encode()
            parts.append(pickle.BINUNICODE + struct.pack("<I", len(text)) + text)
        elif operation.name != "FRAME":  # frames are optional, and their lengths no longer hold
            parts.append(pickled[start:end])
    return b"".join(parts)


def _pickled(graph, options, saved_device, before):
    def save():
        pipeline = make(graph, saved_device, **options)
        _take_quietly(pipeline, before)
        return _without_folder(pickle.dumps(pipeline)), _take_quietly(pipeline, AFTER)

    return Resumable(save, lambda data, device: _take_quietly(pickle.loads(data), AFTER))


def _make_iterator(policy, padded, device, checkpoints=None):
    """Over two shards, with a pipeline for each."""
    from headrace.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

    def graph(shard, device):
        sharding = {"num_shards": 2, "shard_id": shard, "pad_last_batch": padded}
        images, _ = read("readers.file", device, random_shuffle=True, name="reader", **sharding)
        # PyTorch cannot take an emulated GPU's memory.
        return images[0, 0].cpu(), fn.random_resized_crop(images, size=8).cpu()

    options = [{"checkpoint": data} for data in checkpoints] if checkpoints else [{}, {}]
    return DALIGenericIterator(
        [make(functools.partial(graph, shard), device, **options[shard]) for shard in (0, 1)],
        ["corners", "crops"],
        reader_name="reader",
        auto_reset=True,
        last_batch_policy=LastBatchPolicy[policy],
    )


def _iterate(iterator, count):
    lines = []
    for _ in range(count):
        shards = next(iterator, None)
        outputs = [shard[name].numpy() for shard in shards or () for name in ("corners", "crops")]
        lines.append(summarize(outputs) if shards else "end of epoch")
    return lines


def _iterator_checkpoint(policy, padded):
    def save():
        iterator = _make_iterator(policy, padded, "cpu")
        _iterate(iterator, BEFORE)
        checkpoints = [data.decode() for data in iterator.checkpoints()]
        return json.dumps(checkpoints).encode(), _iterate(iterator, 2 * AFTER)

    def resume(data, device):
        checkpoints = [text.encode() for text in json.loads(data)]
        return _iterate(_make_iterator(policy, padded, device, checkpoints), 2 * AFTER)

    return Resumable(save, resume)


# These hold no device, so each is resumed on both.
CHECKPOINTS = (
    {f"checkpoint: {name}": _checkpoint(*entry) for name, entry in GRAPHS.items()}
    | {"checkpoint: before the first batch": _checkpoint(*GRAPHS["training"], before=0)}
    | {
        f"checkpoint: source: {name}": _checkpoint(
            functools.partial(_from_python, arguments), {}, before=5 if "cycle" in arguments else 4
        )
        for name, arguments in _SOURCES.items()
    }
    | {
        "iterator: fill": _iterator_checkpoint("FILL", padded=False),
        "iterator: drop": _iterator_checkpoint("DROP", padded=False),
        "iterator: partial": _iterator_checkpoint("PARTIAL", padded=True),
    }
)

# These hold their device, which ends their name.
PIPELINES = {
    f"saved: {name}: {device}": _saved(*entry, device)
    for name, entry in GRAPHS.items()
    for device in ("cpu", "gpu")
} | {
    f"pickle: {name}: {device}": _pickled(*GRAPHS[name], device, before)
    for name, before in (("training", 0), ("conditionals", BEFORE), ("skipping", BEFORE))
    for device in ("cpu", "gpu")
}
