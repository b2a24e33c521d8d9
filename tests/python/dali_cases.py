"""Graphs that run unchanged on DALI and on Headrace.

As a script, this runs them on DALI and pickles the results: DALI lives in another interpreter.
"""

import dataclasses
import itertools
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

SHAPES = [(37, 53), (64, 64), (120, 45), (21, 300)]
BATCH = len(SHAPES)


@dataclasses.dataclass
class Case:
    graph: Callable
    tolerance: float = 0
    batch_size: int = BATCH
    steps: int = 1
    in_distribution: bool = False


class Kit:
    """What a case builds its graph from."""

    def __init__(self, library, device, folder):
        self.library, self.fn, self.types = library, library.fn, library.types
        self.device, self.folder = device, str(folder)
        self.decoder = "cpu" if device == "cpu" else "mixed"

    def on_host(self, samples, dtype=np.float32, layout=None):
        samples = [np.asarray(sample, dtype) for sample in samples]
        return self.fn.external_source(lambda: samples, layout=layout)

    def data(self, samples, dtype=np.float32, layout=None):
        node = self.on_host(samples, dtype, layout)
        return node if self.device == "cpu" else node.gpu()

    def images(self, dtype=np.uint8, channels=3, layout="HWC", shapes=SHAPES):
        random = np.random.default_rng(0)
        samples = [random.integers(0, 256, (*shape, channels)) for shape in shapes]
        if layout == "CHW":
            samples = [sample.transpose(2, 0, 1).copy() for sample in samples]
        return self.data(samples, dtype, layout)

    def files(self):
        return self.fn.readers.file(file_root=self.folder)[0]

    def constant(self, name):
        return getattr(self.types, name)


CASES = {}


def add(name, graph, tolerance=0, **options):
    assert name not in CASES
    CASES[name] = Case(graph, tolerance, **options)


def operator(name, tolerance=0, images=None, **arguments):
    """A case with constant arguments. Text in capitals names a member of `types`."""

    def graph(k):
        given = {
            key: k.constant(value) if key in ENUM_ARGUMENTS else value
            for key, value in arguments.items()
        }
        return getattr(k.fn, name)(k.images(**(images or {})), **given)

    add(f"{name} {arguments} {images or ''}".strip(), graph, tolerance)


ENUM_ARGUMENTS = {"dtype", "interp_type", "min_filter", "mag_filter", "image_type", "output_type"}

for interp, antialias, size in itertools.product(
    ["LINEAR", "TRIANGULAR", "CUBIC", "LANCZOS3", "GAUSSIAN"], [True, False], [[16, 32], [128, 256]]
):
    operator("resize", 1, size=size, interp_type=f"INTERP_{interp}", antialias=antialias)
for size in [[16, 32], [128, 256]]:
    operator("resize", size=size, interp_type="INTERP_NN")
for arguments in [
    {"size": 50},
    {"size": [10.5, 33.3]},
    {"size": [10.5, 33.3], "subpixel_scale": False},
    {"size": [-30, 40]},
    {"size": [0, 40]},
    {"size": 1},
    {"resize_x": 31},
    {"resize_y": -31, "mode": "stretch"},
    {"resize_x": 90, "max_size": 100},
    {"resize_shorter": 40},
    {"resize_shorter": 40, "max_size": [90, 120]},
    {"resize_longer": 77},
    {"size": [40, 60], "mode": "not_larger"},
    {"size": [40, 60], "mode": "not_smaller"},
    {"size": 24, "roi_start": [3.5, 10], "roi_end": [20, 40.25]},
    {"size": 24, "roi_start": [-5, 40], "roi_end": [70, 2]},
    {"resize_x": 24, "roi_start": [0.2, 0.6], "roi_end": [0.9, 0.1], "roi_relative": True},
    {"size": [64, 40], "min_filter": "INTERP_CUBIC", "mag_filter": "INTERP_LANCZOS3"},
]:
    operator("resize", 1, **arguments)
operator("resize", 0.02, size=[30, 70], dtype="FLOAT")
operator("resize", 0.5, size=[30, 70], dtype="FLOAT", interp_type="INTERP_CUBIC")
operator("resize", 0.02, {"dtype": np.float32}, size=[30, 70])
for images in [
    {"dtype": np.int16},
    {"dtype": np.uint16},
    {"channels": 1},
    {"channels": 5},
    {"layout": "CHW"},
]:
    operator("resize", 1, images, size=[30, 70])
add("resize save_attrs", lambda k: k.fn.resize(k.images(), size=8, save_attrs=True)[1])
add(
    "resize per sample",
    lambda k: k.fn.resize(
        k.images(),
        size=k.on_host([[9, 20], [70, 70], [33, 1], [40, -50]]),
        roi_start=k.on_host([[0, 0], [8, 9], [100, 3], [2, 200]]),
        roi_end=k.on_host([[30, 30], [60, 50], [10, 44], [20, 280]]),
    ),
    1,
)

for arguments in [
    {"crop": [20, 30]},
    {"crop": [20.9, 0], "rounding": "truncate"},
    {"crop_h": 8, "crop_w": 40, "crop_pos_x": 0.3, "crop_pos_y": 1.0},
    {"crop": [70, 60], "out_of_bounds_policy": "pad", "fill_values": [1, 2, 3]},
    {"crop": [70, 60], "out_of_bounds_policy": "trim_to_shape"},
    {"crop": [20, 30], "dtype": "FLOAT"},
]:
    operator("crop", **arguments)
    operator("crop", 0, {"layout": "CHW", "dtype": np.int32}, **arguments)
add(
    "crop per sample",
    lambda k: k.fn.crop(
        k.images(),
        crop=k.on_host([[5, 6], [7, 8], [9, 1], [2, 3]]),
        crop_pos_x=k.on_host([0, 0.2, 0.7, 1]),
    ),
)

for arguments in [{}, {"vertical": 1}, {"horizontal": 0, "vertical": 1}, {"horizontal": 0}]:
    operator("flip", **arguments)
operator("flip", 0, {"layout": "CHW", "dtype": np.float64})
operator("flip", 0, {"channels": 4})
add(
    "flip per sample",
    lambda k: k.fn.flip(
        k.images(),
        horizontal=k.on_host([0, 1, 0, 1], np.int32),
        vertical=k.on_host([0, 0, 1, 1], np.int32),
    ),
)

NORMALIZE = {"mean": [120.5, 110, 100], "std": [58, 57.5, 60]}
for layout, (dtype, tolerance) in itertools.product(
    ["CHW", "HWC"], [("FLOAT", 1e-5), ("FLOAT16", 2e-3)]
):
    operator(
        "crop_mirror_normalize",
        tolerance,
        crop=[20, 31],
        mirror=1,
        dtype=dtype,
        output_layout=layout,
        **NORMALIZE,
    )
operator("crop_mirror_normalize")
operator("crop_mirror_normalize", 1, dtype="UINT8", scale=64, shift=128, **NORMALIZE)
operator("crop_mirror_normalize", 1e-5, pad_output=True, output_layout="HWC", **NORMALIZE)
operator(
    "crop_mirror_normalize",
    1e-5,
    crop=[50, 61],
    mirror=1,
    out_of_bounds_policy="pad",
    fill_values=[9],
    **NORMALIZE,
)
operator(
    "crop_mirror_normalize",
    1e-5,
    {"dtype": np.int32, "layout": "CHW"},
    output_layout="HWC",
    **NORMALIZE,
)
add(
    "crop_mirror_normalize per sample",
    lambda k: k.fn.crop_mirror_normalize(
        k.images(),
        mean=k.on_host([[1, 2, 3]] * 4),
        std=k.on_host([[1], [2], [4], [8]]),
        mirror=k.on_host([0, 1, 1, 0], np.int32),
    ),
)

AWKWARD = [0.5, 1.5, 2.5, -0.5, -1.5, 0.49, 127.5, 300, -300, 2049, 65519, 70000, 1e9, -1e9]
for source, target in itertools.product(
    [np.float32, np.float64, np.int32],
    ["UINT8", "INT8", "INT16", "UINT16", "INT32", "INT64", "FLOAT16", "FLOAT", "FLOAT64", "BOOL"],
):
    add(
        f"cast {source.__name__} {target}",
        lambda k, s=source, t=target: k.fn.cast(k.data([AWKWARD] * BATCH, s), dtype=k.constant(t)),
    )

for colour, tolerance in [("RGB", 0), ("BGR", 0), ("GRAY", 0), ("YCbCr", 1)]:
    add(
        f"decode {colour}",
        lambda k, c=colour: k.fn.decoders.image(
            k.files(), device=k.decoder, output_type=k.constant(c)
        ),
        tolerance,
        steps=6,
    )

for shard, pad, stick in itertools.product([0, 3, 4], [False, True], [False, True]):
    add(
        f"reader shard={shard} pad={pad} stick={stick}",
        lambda k, s=shard, p=pad, t=stick: k.fn.readers.file(
            file_root=k.folder, num_shards=5, shard_id=s, pad_last_batch=p, stick_to_shard=t
        ),
        batch_size=2,
        steps=20,
    )


def validation(k):
    images = k.fn.resize(k.fn.decoders.image(k.files(), device=k.decoder), resize_shorter=64)
    return k.fn.crop_mirror_normalize(images, crop=[56, 56], dtype=k.types.UINT8)


add("validation", validation, 1, steps=6)


def random_case(name, graph):
    add(name, graph, batch_size=500, steps=6, in_distribution=True)


def window_corners(k, height, width, **arguments):
    grid = np.stack(np.indices((height, width)), -1)
    grids = k.data([grid] * 500, np.uint8, "HWC")
    return k.fn.random_resized_crop(
        grids, size=[2, 2], dtype=k.types.FLOAT, antialias=False, **arguments
    )


random_case(
    "coin_flip", lambda k: k.fn.random.coin_flip(probability=0.3, shape=[2], device=k.device)
)
random_case("uniform", lambda k: k.fn.random.uniform(device=k.device))
random_case(
    "uniform range", lambda k: k.fn.random.uniform(range=[3, 7], shape=[2, 2], device=k.device)
)
random_case(
    "uniform integers",
    lambda k: k.fn.random.uniform(range=[0, 2], dtype=k.types.INT32, device=k.device),
)
random_case("uniform values", lambda k: k.fn.random.uniform(values=[1, 5, 5, 9], device=k.device))
random_case("random_resized_crop", lambda k: window_corners(k, 90, 120))
random_case(
    "random_resized_crop that seldom fits",
    lambda k: window_corners(k, 40, 200, random_area=[0.3, 0.9]),
)


def run(library, case, device, folder):
    """Gives each output's layout and samples."""
    pipeline = library.Pipeline(batch_size=case.batch_size, num_threads=2, device_id=None, seed=3)
    with pipeline:
        outputs = case.graph(Kit(library, device, folder))
        pipeline.set_outputs(*(outputs if isinstance(outputs, list | tuple) else [outputs]))
    steps = [[batch.as_cpu() for batch in pipeline.run()] for _ in range(case.steps)]
    return [
        (batches[0].layout(), [np.array(sample) for batch in batches for sample in batch])
        for batches in zip(*steps, strict=True)
    ]


if __name__ == "__main__":
    import nvidia.dali

    results = {}
    for case_name, case in CASES.items():
        try:
            results[case_name] = run(nvidia.dali, case, "cpu", sys.argv[1])
        except Exception as error:
            results[case_name] = str(error)
    Path(sys.argv[2]).write_bytes(pickle.dumps(results))
