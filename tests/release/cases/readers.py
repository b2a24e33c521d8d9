"""The order of every reader's samples, and the samples that replace bad ones."""

import functools
import warnings
from operator import attrgetter

import pytest

from headrace import fn, tfrecord, types

from ..batches import decoder, need_video, on, run
from ..data_sets import ARCHIVES, SAMPLES, image_name


def _archives(extension):
    return [f"{name}.{extension}" for name in ARCHIVES]


def _read_tfrecord(**arguments):
    features = {
        "image": tfrecord.FixedLenFeature([], tfrecord.string, ""),
        "label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    record = fn.readers.tfrecord(path=_archives("tfrecord"), features=features, **arguments)
    return record["image"], record["label"]


def _read_parquet(**arguments):
    pytest.importorskip("pyarrow")
    return fn.readers.parquet(paths=_archives("parquet"), columns=["image", "label"], **arguments)


def _read_video(reader, device, **arguments):
    """A clip's last frame, the video's index, and the clip's start."""
    need_video()
    clips, *others = attrgetter(reader)(fn)(
        filenames=["pattern.mp4"] * SAMPLES,
        labels=[],
        sequence_length=3,
        enable_frame_num=True,
        device=device,
        **_VIDEO[reader] | arguments,
    )
    return clips[-1], *others


_VIDEO = {
    "readers.video": {"sampling": "random"},
    "readers.video_resize": {"sampling": "keyframe", "size": [12, 16]},
    "experimental.readers.video": {"step": 12},
}

# Each gives an image's file, and then whatever else the format holds.
_ENCODED = {
    "readers.caffe": lambda **more: fn.readers.caffe(path=_archives("caffe"), **more),
    "readers.caffe2": lambda **more: fn.readers.caffe2(path=_archives("caffe2"), **more),
    "readers.coco": lambda **more: fn.readers.coco(
        annotations_file="coco.json", file_root="images", image_ids=True, **more
    ),
    "readers.file": lambda **more: fn.readers.file(file_root="images", **more),
    "readers.file: list": lambda **more: fn.readers.file(file_list="list.txt", **more),
    "readers.file: files": lambda **more: fn.readers.file(
        files=[f"images/{image_name(index)}" for index in range(SAMPLES)], **more
    ),
    "readers.mxnet": lambda **more: fn.readers.mxnet(path=_archives("rec"), **more),
    "readers.parquet": _read_parquet,
    "readers.tfrecord": _read_tfrecord,
    "readers.webdataset": lambda **more: fn.readers.webdataset(
        paths=_archives("tar"), ext=["ppm", "cls"], **more
    ),
    "readers.webdataset: stream": lambda **more: fn.readers.webdataset(
        paths=_archives("tar"), ext=["ppm", "cls"], stream=True, **more
    ),
}
READERS = [
    *_ENCODED,
    *_VIDEO,
    "experimental.readers.fits",
    "readers.nemo_asr",
    "readers.numpy",
    "readers.sequence",
]


def read(reader, device, **arguments):
    """An image, and the reader's other outputs. Outside videos, its first value is its index."""
    if reader in _VIDEO:
        return _read_video(reader, device, **arguments)
    if reader == "readers.sequence":
        return on(
            device, fn.readers.sequence(file_root="images", sequence_length=1, **arguments)[0]
        )
    if reader == "experimental.readers.fits":
        values = fn.experimental.readers.fits(
            file_root="fits", hdu_indices=[1], device=device, **arguments
        )
        return (fn.reshape(values, layout="HWC"),)
    if reader == "readers.numpy":
        return (fn.readers.numpy(file_root="arrays", device=device, **arguments),)
    if reader == "readers.nemo_asr":
        sound, rate = fn.readers.nemo_asr(
            manifest_filepaths="sounds/manifest.json",
            read_text=False,
            dtype=types.INT16,
            **arguments,
        )
        image = fn.reshape(fn.cast(sound, dtype=types.UINT8), shape=[-1, 16, 3], layout="HWC")
        return tuple(on(device, image, rate))
    files, *others = _ENCODED[reader](**arguments)
    return (fn.decoders.image(files, device=decoder(device)), *on(device, *others))


_SHARD = {"num_shards": 3, "shard_id": 1}
_ORDERS = {
    "in order": {},
    "shuffled": {"random_shuffle": True},
    "own seed": {"random_shuffle": True, "seed": 77},
    "shuffled after each epoch": {"shuffle_after_epoch": True},
    "padded": {"pad_last_batch": True, "random_shuffle": True},
    "shard": _SHARD,
    "shuffled shard": {**_SHARD, "random_shuffle": True},
    "one shard only": {**_SHARD, "random_shuffle": True, "stick_to_shard": True},
    "shards dealt each epoch": {**_SHARD, "shuffle_after_epoch": True},
    "padded shard": {"num_shards": 2, "shard_id": 0, "pad_last_batch": True},
    "one padded shard only": {
        "num_shards": 2,
        "shard_id": 1,
        "pad_last_batch": True,
        "stick_to_shard": True,
        "random_shuffle": True,
    },
}


def _order(reader, arguments, device):
    return run(lambda device: read(reader, device, **arguments), device, count=6)


def _long_order(arguments, device):
    """The permutation works on more bits as a data set grows."""

    def graph(device):
        names = [image_name(0)] * 5000
        return on(device, fn.readers.file(file_root="images", files=names, **arguments)[1])

    return run(graph, device, batch_size=50)


def read_damaged(device, **arguments):
    files, labels = fn.readers.file(file_root="damaged", **arguments)
    images = fn.decoders.image(files, device=decoder(device))
    return images, labels, fn.noise.gaussian(images, stddev=9)


def _read_damaged_archive(device):
    files, labels = fn.readers.webdataset(paths=["damaged.tar"], ext=["ppm", "cls"])
    return fn.decoders.image(files, device=decoder(device)), labels


def _read_damaged_and_whole(device):
    return (*read("readers.numpy", device), *read_damaged(device))


def _skipping(graph, device):
    with warnings.catch_warnings(action="ignore"):
        return run(graph, device, count=9, on_error="skip")


# Shards and `sample_index` are left out, since version 0.1.0 took replacements from outside them.
_DAMAGED = {
    "in order": read_damaged,
    "shuffled": lambda device: read_damaged(device, random_shuffle=True),
    "own seed": lambda device: read_damaged(device, random_shuffle=True, seed=77),
    "archive": _read_damaged_archive,
    "two readers": _read_damaged_and_whole,
}

CASES = (
    {
        f"{reader}: {order}": functools.partial(_order, reader, arguments)
        for reader in READERS
        for order, arguments in _ORDERS.items()
    }
    | {
        f"readers.file: long: {order}": functools.partial(_long_order, _ORDERS[order])
        for order in ("shuffled", "shuffled shard", "shards dealt each epoch")
    }
    | {
        f"readers.nemo_asr: buckets: {order}": functools.partial(
            _order, "readers.nemo_asr", {**arguments, "bucket_size": 3}
        )
        for order, arguments in _ORDERS.items()
    }
    | {f"skipping: {name}": functools.partial(_skipping, graph) for name, graph in _DAMAGED.items()}
)
