"""Dynamic mode: the host's cost of a tiny call against DALI's, and `train` as a plain loop.

Each library is measured in a process of its own, by this same script.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from measure import gpu_waiter, measure, time_steps
from workloads import MEAN, STD, WORKLOADS, list_photos

MOST_SHARE_OF_CPU = 1 / 20
LEAST_MULTIPLE_ON_GPU = 6


def train(ndd: Any, photos: Path, device: str, batch_size: int, capture: bool) -> Iterator[Any]:
    reader = ndd.readers.File(file_root=str(photos), random_shuffle=True)
    while True:
        for files, _ in reader.next_epoch(batch_size=batch_size, capture=capture):
            images = ndd.decoders.image_random_crop(files, random_area=[0.08, 1.0], device=device)
            images = ndd.resize(images, size=[224, 224], antialias=True)
            mirror = ndd.random.coin_flip(batch_size=batch_size)
            yield ndd.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=mirror).evaluate()


def flip_seconds(library: str, seconds: float) -> float:
    ndd = importlib.import_module(f"{library}.experimental.dynamic")
    image = np.zeros((8, 8, 3), np.uint8)
    timed = time_steps(lambda: ndd.flip(image).evaluate(), lambda: None, seconds)
    return timed["cpu_seconds_per_batch"]


def print_training(options: argparse.Namespace, folder: Path) -> bool:
    """The folder has many links to each photo, so that an epoch has many batches."""
    ndd, gpu = importlib.import_module("headrace.experimental.dynamic"), options.device == "gpu"
    batch = WORKLOADS["train"].gpu_batch if gpu else WORKLOADS["train"].cpu_batch
    task = {"workload": "train", "photos": str(folder), "gpu": gpu, "batch": batch}
    task |= {"threads": len(os.sched_getaffinity(0)), "seconds": options.seconds}
    rates = {
        f"{library}'s pipeline": max(
            r["rate"] for r in measure(python, task | {"library": library})
        )
        for library, python in [("nvidia.dali", options.dali), ("headrace", sys.executable)]
    }
    for capture in (False, True):
        step = train(ndd, folder, options.device, batch, capture).__next__
        timed = time_steps(step, gpu_waiter() if gpu else lambda: None, options.seconds)
        rates[f"a loop with capture={capture}"] = timed["batches_per_second"] * batch
    theirs = rates["nvidia.dali's pipeline"]
    for name, rate in rates.items():
        print(f"train, {name:28}{rate:10,.0f} images/s{rate / theirs:7.2f} times DALI")
    return not gpu or rate >= LEAST_MULTIPLE_ON_GPU * theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--dali", metavar="PYTHON", required=True, help="one that has DALI 2.4")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--flip", metavar="LIBRARY", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.flip:
        print(json.dumps(flip_seconds(options.flip, options.seconds)))
        return 0
    ours, theirs = (
        json.loads(subprocess.check_output([python, *sys.argv, "--flip", library]))
        for library, python in [("headrace", sys.executable), ("nvidia.dali", options.dali)]
    )
    print(f"flip: {ours * 1e6:.1f} us of CPU, against {theirs * 1e6:.0f}, or 1/{theirs / ours:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        for copy in range(32):
            for photo in list_photos(options.photos):
                link = Path(folder, photo.parent.name, f"{copy}-{photo.name}")
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(photo.resolve())
        is_fast = print_training(options, Path(folder))
    return 0 if is_fast and ours <= MOST_SHARE_OF_CPU * theirs else 1


if __name__ == "__main__":
    sys.exit(main())
