"""The benchmark's graphs. `library` is `headrace` or `nvidia.dali`; nothing else differs."""

import dataclasses
import functools
import importlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

MEAN = [0.485 * 255, 0.456 * 255, 0.406 * 255]
STD = [0.229 * 255, 0.224 * 255, 0.225 * 255]
JITTERED = ("brightness", "contrast", "saturation")

Step = Callable[[], Any]


@dataclasses.dataclass
class Setup:
    library: Any
    photos: Path
    gpu: bool
    batch_size: int
    pipeline_settings: dict[str, Any]
    decoder_settings: dict[str, Any]
    uses_cv_cuda: bool = False  # DALI's other resize

    @property
    def device(self) -> str:
        return "gpu" if self.gpu else "cpu"

    @property
    def decoding(self) -> dict[str, Any]:
        return {"device": "mixed" if self.gpu else "cpu", **self.decoder_settings}

    def build(self, graph: Callable[[Any], Any], conditionals: bool = False, **others: Any) -> Any:
        fn = self.library.fn

        @self.library.pipeline_def(enable_conditionals=conditionals)
        def define() -> Any:
            return tuple(graph(fn))

        settings = {"device_id": 0 if self.gpu else None, **self.pipeline_settings, **others}
        pipeline = define(batch_size=self.batch_size, seed=1, **settings)
        pipeline.build()
        return pipeline


def train_pipeline(
    setup: Setup,
    read: Callable[[Any], Any] | None = None,
    augment: Any = None,
    moves_labels: bool = False,
    **form: Any,
) -> Any:
    def graph(fn: Any) -> Any:
        if read:
            files, labels = read(fn)
        else:
            files, labels = fn.readers.file(file_root=str(setup.photos), random_shuffle=True)
        images = fn.decoders.image_random_crop(files, random_area=[0.08, 1.0], **setup.decoding)
        images = fn.resize(images, size=[224, 224], antialias=True)
        images = augment(images) if augment else images
        mirror = fn.random.coin_flip()
        images = fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=mirror, **form)
        return images, labels.gpu() if moves_labels else labels

    return setup.build(graph, conditionals=bool(augment))


def train(setup: Setup, read: Callable[[Any], Any] | None = None, augment: Any = None) -> Step:
    return train_pipeline(setup, read, augment).run


def step(model: str, setup: Setup) -> Step:
    return importlib.import_module("training").fed_by_pipeline(model, setup)


def train_rand_augment(setup: Setup) -> Step:
    module = importlib.import_module(f"{setup.library.__name__}.auto_aug.rand_augment")
    return train(setup, augment=lambda images: module.rand_augment(images, n=2, m=9))


def val(setup: Setup) -> Step:
    def graph(fn: Any) -> Any:
        files, labels = fn.readers.file(file_root=str(setup.photos))
        images = fn.resize(fn.decoders.image(files, **setup.decoding), resize_shorter=256)
        return fn.crop_mirror_normalize(images, crop=[224, 224], mean=MEAN, std=STD), labels

    return setup.build(graph).run


def segmentation(setup: Setup) -> Step:
    def graph(fn: Any) -> Any:
        paths, types = [str(path) for path in list_photos(setup.photos)], setup.library.types
        place = {f"crop_pos_{axis}": fn.random.uniform(range=[0, 1]) for axis in "xy"}
        for first, colour in enumerate([types.RGB, types.GRAY]):
            files, _ = fn.readers.file(files=paths[first::2], random_shuffle=True, seed=1)
            yield fn.decoders.image_crop(
                files, crop=[768, 768], output_type=colour, **place, **setup.decoding
            )

    return setup.build(graph).run


def _simclr(setup: Setup) -> Any:
    types = setup.library.types
    batch = np.random.default_rng(0).integers(0, 256, (setup.batch_size, 96, 96, 3), np.uint8)

    def graph(fn: Any) -> Any:
        images = fn.external_source(lambda: batch, layout="HWC")
        images = fn.random_resized_crop(images.gpu() if setup.gpu else images, size=[96, 96])
        images = fn.flip(images, horizontal=fn.random.coin_flip())
        factors = {name: fn.random.uniform(range=[0.6, 1.4]) for name in JITTERED}
        images = fn.color_twist(images, hue=fn.random.uniform(range=[-36.0, 36.0]), **factors)
        images = fn.color_space_conversion(images, image_type=types.RGB, output_type=types.GRAY)
        return [fn.cast(fn.gaussian_blur(images, window_size=9), dtype=types.FLOAT)]

    return setup.build(graph)


def simclr(setup: Setup) -> Step:
    return _simclr(setup).run


def simclr_host(setup: Setup) -> Step:
    pipeline = _simclr(setup)
    return lambda: pipeline.run()[0].as_cpu().as_array()


_decoded: dict[tuple[Path, int], Any] = {}


def on_decoded_photos(setup: Setup, operator: Callable[[Any], Any]) -> Step:
    """The input is decoded once, and stays on the device."""

    def decode(fn: Any) -> Any:
        files, _ = fn.readers.file(file_root=str(setup.photos))
        return [fn.decoders.image(files, **setup.decoding)]

    key = (setup.photos, setup.batch_size)
    if key not in _decoded:
        decoder = setup.build(decode)
        _decoded[key] = (decoder.run()[0], decoder)

    def graph(fn: Any) -> Any:
        images = fn.external_source(lambda: _decoded[key][0], device=setup.device, no_copy=True)
        return [operator(images)]

    return setup.build(graph).run


def resize(setup: Setup) -> Step:
    fn = setup.library.fn.experimental if setup.uses_cv_cuda else setup.library.fn
    return on_decoded_photos(setup, lambda images: fn.resize(images, size=[224, 224]))


def serve(setup: Setup) -> Step:
    def graph(fn: Any) -> Any:
        types = setup.library.types
        images = fn.decoders.image(fn.external_source(name="file"), **setup.decoding)
        images = fn.color_space_conversion(images, image_type=types.RGB, output_type=types.BGR)
        return [fn.crop_mirror_normalize(fn.resize(images, size=[224, 224]), mean=MEAN, std=STD)]

    pipeline = setup.build(graph, prefetch_queue_depth=1)
    files = itertools.cycle(np.fromfile(path, np.uint8) for path in list_photos(setup.photos))

    def answer() -> Any:
        pipeline.feed_input("file", [next(files)])
        return pipeline.run()[0].as_cpu().as_array()

    return answer


def list_photos(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/*"))


@dataclasses.dataclass(frozen=True)
class Workload:
    make: Callable[[Setup], Step]
    gpu_batch: int
    cpu_batch: int
    decodes: bool = True
    threads: int | None = None  # Headrace's, where the workload says how many
    peers_from: str | None = None  # the workload whose peers it is compared with
    data_set: str | None = None  # one of awkward_sets.py, in place of the photos
    largest: tuple[int, int] = (1600, 1600)  # a hint for DALI


AWKWARD = {
    "train-420": Workload(train, 256, 64, data_set="420"),
    "train-12-megapixel": Workload(train, 64, 8, data_set="12-megapixel", largest=(3000, 4000)),
    "train-thumbnails": Workload(train, 256, 64, data_set="thumbnails"),
    "train-flat": Workload(train, 256, 64, data_set="flat"),
    "train-some-progressive": Workload(train, 256, 64, data_set="some-progressive"),
    "train-one-huge": Workload(train, 256, 64, data_set="one-huge"),
    **{f"train-batch-{size}": Workload(train, size, size) for size in (1, 32, 1024)},
}
WORKLOADS = {
    "train": Workload(train, 256, 64),
    "train-4-threads": Workload(train, 256, 64, threads=4, peers_from="train"),
    "train-randaugment": Workload(train_rand_augment, 256, 64),
    "val": Workload(val, 256, 64),
    "simclr": Workload(simclr, 256, 256, decodes=False),
    "simclr-host": Workload(simclr_host, 256, 256, decodes=False),
    "resize": Workload(resize, 256, 64, decodes=False),
    "resize-16": Workload(resize, 16, 16, decodes=False),
    "serve": Workload(serve, 1, 1, threads=1),
    "train-png": Workload(train, 256, 64, data_set="png"),
    "train-progressive": Workload(train, 256, 64, data_set="progressive"),
    "train-webp": Workload(train, 256, 64, data_set="webp"),
    "segmentation": Workload(segmentation, 8, 8, data_set="masks", largest=(1024, 2048)),
    **{
        f"step-{model}": Workload(functools.partial(step, model), 256, 4, threads=4)
        for model in ("resnet18", "resnet50")
    },
    **AWKWARD,
}
