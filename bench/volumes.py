"""Times examples/scans.py, and the operators on volumes and clips, on Headrace and on DALI.

The scans are made up: four channels of 140x170x140 floats, as BraTS has, with three labels.
"""

import argparse
import importlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from measure import gpu_waiter, time_steps

BATCH = 4
SHAPE = (140, 170, 140)
TARGETS = {"cpu": 2, "gpu": 3}  # of the example. An operator's is 1
# `c` is volumes of floats in CDHW, `d` the same in DHWC, and `v` clips of bytes.
OPERATORS = {
    "crop": "fn.crop(c, crop=[64, 64, 64])",
    "crop_mirror_normalize": "fn.crop_mirror_normalize(c, std=2.0, output_layout='CDHW')",
    "flip": "fn.flip(c, depthwise=1)",
    "resize": "fn.resize(c, size=[128, 128, 128])",
    "gaussian_blur": "fn.gaussian_blur(c, sigma=1.0)",
    "laplacian": "fn.laplacian(c)",
    "rotate": "fn.rotate(d, angle=20.0, axis=[1, 2, 3], keep_size=True)",
    "clip resize": "fn.resize(v, size=[112, 112])",
    "clip to CFHW": "fn.crop_mirror_normalize(v, std=2.0, output_layout='CFHW')",
    "clip gaussian_blur": "fn.gaussian_blur(v, sigma=1.0)",
    "clip rotate": "fn.rotate(v, angle=20.0)",
    "readers.sequence": "fn.readers.sequence(file_root=folder, sequence_length=16)",
}
# DALI runs these only where there is a GPU. They need Astropy and lz4 to write their files.
GPU_OPERATORS = {
    "readers.fits": "fn.experimental.readers.fits(file_root=folder, device='gpu')",
    "inflate": "fn.decoders.inflate(fn.readers.numpy(files=[folder + '/lz4.npy']).gpu(), "
    "shape=[96, 96, 96], dtype=types.INT16)",
}


def save_scans(folder: Path) -> None:
    random = np.random.default_rng(0)
    for index in range(2 * BATCH):
        axes = np.ogrid[tuple(map(slice, SHAPE))]
        distance = np.sqrt(sum((axis - random.integers(40, 100)) ** 2 for axis in axes))
        np.save(folder / f"{index}_x.npy", random.standard_normal((4, *SHAPE), np.float32))
        np.save(folder / f"{index}_y.npy", np.digitize(distance, [30, 20, 10])[None].astype("B"))


def save_frames(folder: Path) -> None:
    (folder / "video").mkdir()
    for index in range(32):
        Image.effect_noise((40, 30), 50).resize((320, 240)).convert("RGB").save(
            folder / f"video/{index:02}.jpg"
        )


def save_compressed(folder: Path) -> None:
    import lz4.block
    from astropy.io import fits

    counts = np.random.default_rng(0).poisson(3, (96, 96, 96)).astype(np.int16)
    fits.CompImageHDU(counts).writeto(folder / "counts.fits")
    np.save(folder / "lz4.npy", np.frombuffer(lz4.block.compress(counts, store_size=False), "B"))


def measure(name: str, folder: Path, device: str, seconds: float) -> dict[str, float]:
    """Samples a second."""
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    library, example = importlib.import_module(name), importlib.import_module("scans")
    random = np.random.default_rng(0)
    inputs = {
        "c": (random.random((2, 96, 96, 96), np.float32), "CDHW"),
        "d": (random.random((96, 96, 96, 2), np.float32), "DHWC"),
        "v": (random.integers(0, 256, (16, 240, 320, 3), np.uint8), "FHWC"),
    }

    threads = len(os.sched_getaffinity(0))
    settings = {
        "batch_size": BATCH,
        "num_threads": threads,
        "device_id": 0 if device == "gpu" else None,
    }

    @library.pipeline_def(**settings)
    def hold() -> Any:
        """The inputs stay on the device."""
        return tuple(
            library.fn.external_source(
                itertools.repeat([array] * BATCH), layout=layout, device=device
            )
            for array, layout in inputs.values()
        )

    holder = hold()
    held = dict(zip(inputs, holder.run(), strict=True))

    def graph(text: str | None) -> Any:
        if text is None:
            return example.patches(library, folder, device=device)
        if "readers" in text:
            return eval(text, {"fn": library.fn, "types": library.types, "folder": str(folder)})
        letter = text.partition("(")[2][0]
        node = library.fn.external_source(lambda: held[letter], device=device, no_copy=True)
        return eval(text, {"fn": library.fn, letter: node})

    def rate(text: str | None) -> float:
        pipeline = library.pipeline_def(graph)(text, **settings)
        wait = gpu_waiter() if device == "gpu" else lambda: None
        length = seconds if text else 5 * seconds
        return BATCH * time_steps(pipeline.run, wait, length, length / 3)["batches_per_second"]

    texts = {"example": None, **OPERATORS, **(GPU_OPERATORS if device == "gpu" else {})}
    return {title: rate(text) for title, text in texts.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dali", metavar="PYTHON", help="an interpreter that has DALI and Pillow")
    parser.add_argument("--device", choices=TARGETS, default="cpu")
    parser.add_argument("--seconds", type=float, default=1, help="for each operator")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        name, folder = options.measure
        print(json.dumps(measure(name, Path(folder), options.device, options.seconds)))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        save_scans(Path(folder))
        save_frames(Path(folder))
        if options.device == "gpu":
            save_compressed(Path(folder))
        ours, theirs = (
            json.loads(subprocess.check_output([python, *sys.argv, "--measure", name, folder]))
            for name, python in [("headrace", sys.executable), ("nvidia.dali", options.dali)]
        )
    print(f"{'samples/s':24}{'Headrace':>10}{'DALI':>10}{'ratio':>8}")
    for title, rate in ours.items():
        print(f"{title:24}{rate:10,.1f}{theirs[title]:10,.1f}{rate / theirs[title]:8.2f}")
    targets = {"example": TARGETS[options.device]}
    missed = [title for title in ours if ours[title] < targets.get(title, 1) * theirs[title]]
    if missed:
        print("MISSED:", ", ".join(missed))
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
