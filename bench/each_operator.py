"""Times each image operator on Headrace and on DALI, and checks that none is slower.

The input is a ragged batch of decoded photos that is already on the device, or for a decoder the
files. DALI is shown at the best of its settings.
"""

import argparse
import importlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from measure import gpu_waiter, time_steps
from workloads import Setup, Step, on_decoded_photos

# `x` is the images, `u(a, b)` a random number for each, and `t` the library's `types`.
OPERATORS = {
    "brightness": "fn.brightness(x, brightness=u(0.5, 1.5))",
    "brightness_contrast": "fn.brightness_contrast(x, brightness=1.1, contrast=u(0.5, 1.5))",
    "cast": "fn.cast(x, dtype=t.FLOAT)",
    "cat": "fn.cat(x, x, axis=1)",
    "clahe": "fn.clahe(x, tiles_x=8, tiles_y=8, clip_limit=2.0)",
    "color_space_conversion": "fn.color_space_conversion(x, image_type=t.RGB, output_type=t.YCbCr)",
    "color_twist": "fn.color_twist(x, hue=u(-30, 30), saturation=1.2, contrast=0.9)",
    "contrast": "fn.contrast(x, contrast=u(0.5, 1.5))",
    "coord_transform": "fn.coord_transform(x, M=[1, 2, 3, 4, 5, 6, 7, 8, 9])",
    "copy": "fn.copy(x)",
    "crop": "fn.crop(x, crop=[224, 224], out_of_bounds_policy='pad')",
    "crop_mirror_normalize": "fn.crop_mirror_normalize(x, mean=[128.0], std=[64.0], mirror=1)",
    "debayer": "fn.debayer(fn.pad(x, align=[2, 2, 1])[:, :, 0], blue_position=[0, 0])",
    "decoders.image_crop": "fn.decoders.image_crop(x, crop=[64, 64], crop_pos_x=u(0, 1), **mixed)",
    "decoders.image_slice": "fn.decoders.image_slice(x, rel_shape=[0.7, 0.7], **mixed)",
    "equalize": "fn.experimental.equalize(x)",
    "erase": "fn.erase(x, anchor=[0.2, 0.3], shape=[0.4, 0.4], normalized=True)",
    "filter": "fn.experimental.filter(x, t.Constant(np.ones((3, 3), 'f') / 9, device=x.device))",
    "flip": "fn.flip(x)",
    "gaussian_blur": "fn.gaussian_blur(x, window_size=9)",
    "grid_mask": "fn.grid_mask(x, tile=50, angle=u(0, 1))",
    "hsv": "fn.hsv(x, hue=u(-30, 30), value=0.9)",
    "hue": "fn.hue(x, hue=u(-30, 30))",
    "jpeg_compression_distortion": "fn.jpeg_compression_distortion(x, quality=30)",
    "laplacian": "fn.laplacian(x)",
    "lookup_table": "fn.lookup_table(x, keys=list(range(256)), values=list(range(256)))",
    "math": "math.clamp(x * u(0.5, 1.5) + 3, 0, 255)",
    "multi_paste": "fn.multi_paste(x, in_ids=[0], output_size=[640, 640])",
    "noise.gaussian": "fn.noise.gaussian(x, stddev=10)",
    "noise.salt_and_pepper": "fn.noise.salt_and_pepper(x)",
    "noise.shot": "fn.noise.shot(x)",
    "normalize": "fn.normalize(x, axis_names='HW')",
    "pad": "fn.pad(x, shape=[512, 512, 3])",
    "paste": "fn.paste(x, ratio=1.5, fill_value=[1, 2, 3])",
    "permute_batch": "fn.permute_batch(x, indices=fn.batch_permutation())",
    "random_resized_crop": "fn.random_resized_crop(x, size=[224, 224])",
    "reductions.max": "fn.reductions.max(x)",
    "reductions.mean": "fn.reductions.mean(x, axes=[0, 1])",
    "resize": "fn.resize(x, size=[224, 224])",
    "resize_crop_mirror": "fn.resize_crop_mirror(x, resize_shorter=256, crop=[224, 224], mirror=1)",
    "rotate": "fn.rotate(x, angle=u(-30, 30), fill_value=0)",
    "saturation": "fn.saturation(x, saturation=u(0.5, 1.5))",
    "slice": "fn.slice(x, rel_start=[0.1, 0.1], rel_shape=[0.7, 0.7])",
    "sphere": "fn.sphere(x)",
    "stack": "fn.stack(x, x)",
    "tensor_resize": "fn.tensor_resize(x, sizes=[224, 224], axes=[0, 1])",
    "transpose": "fn.transpose(x, perm=[2, 0, 1])",
    "warp_affine": "fn.warp_affine(x, matrix=fn.transforms.rotation(angle=u(-9, 9)))",
    "water": "fn.water(x)",
}
# DALI has these only on the GPU.
GPU_OPERATORS = {
    "dilate": "fn.experimental.dilate(x)",
    "erode": "fn.experimental.erode(x, mask_size=[7, 7])",
    "jitter": "fn.jitter(x)",
    "median_blur": "fn.experimental.median_blur(x)",
    "remap": "fn.experimental.remap(x, x[:, :, 0] * 0.9, x[:, :, 1] * 0.9)",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEGs, in a folder for each class")
    parser.add_argument("--dali", metavar="PYTHON", help="an interpreter that has DALI")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--operators", nargs="+", choices=OPERATORS | GPU_OPERATORS)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each setting")
    parser.add_argument("--rounds", type=int, default=1, help="of turns; the best rate counts")
    parser.add_argument("--measure", metavar="LIBRARY", help=argparse.SUPPRESS)
    return parser.parse_args()


def make_step(setup: Setup, text: str) -> Step:
    library = setup.library
    names = {
        "fn": library.fn,
        "t": library.types,
        "math": importlib.import_module(f"{library.__name__}.math"),
        "np": np,
        "mixed": setup.decoding,
        "u": lambda low, high: library.fn.random.uniform(range=[low, high]),
    }

    def apply(source: Any) -> Any:
        return eval(text, {**names, "x": source})

    if "decoders" not in text:
        return on_decoded_photos(setup, apply)
    run: Step = setup.build(lambda fn: [apply(fn.readers.file(file_root=str(setup.photos))[0])]).run
    return run


def measure(options: argparse.Namespace) -> None:
    """Prints each operator's best rate as JSON."""
    library, gpu = importlib.import_module(options.measure), options.device == "gpu"
    threads, batch = len(os.sched_getaffinity(0)), 256 if gpu else 64
    settings = [{"num_threads": threads}]
    if options.measure != "headrace" and gpu:
        settings.append({"num_threads": min(threads, 4), "prefetch_queue_depth": 4})
    wait = gpu_waiter() if gpu else lambda: None

    def rate(text: str, setting: dict[str, Any]) -> float:
        step = make_step(Setup(library, options.photos, gpu, batch, setting, {}), text)
        return time_steps(step, wait, options.seconds, options.seconds / 3)["batches_per_second"]

    rates = {
        name: batch * max(rate((OPERATORS | GPU_OPERATORS)[name], setting) for setting in settings)
        for name in options.operators or [*OPERATORS, *(GPU_OPERATORS if gpu else ())]
    }
    print(json.dumps(rates))


def best_rates(libraries: dict[str, str | None], rounds: int) -> list[dict[str, float]]:
    best: dict[str, dict[str, float]] = {library: {} for library in libraries}
    for _, (library, python) in itertools.product(range(rounds), libraries.items()):
        if python:
            output = subprocess.check_output([python, *sys.argv, "--measure", library], text=True)
            for name, rate in json.loads(output.splitlines()[-1]).items():
                best[library][name] = max(best[library].get(name, 0), rate)
    return list(best.values())


def main() -> int:
    options = parse_arguments()
    if options.measure:
        measure(options)
        return 0
    libraries = {"headrace": sys.executable, "nvidia.dali": options.dali}
    ours, theirs = best_rates(libraries, options.rounds)
    print(f"{'images/s':30}{'Headrace':>12}{'DALI':>12}{'ratio':>8}")
    for name, rate in ours.items():
        peer = f"{theirs[name]:12,.0f}{rate / theirs[name]:8.2f}" if theirs.get(name) else ""
        print(f"{name:30}{rate:12,.0f}{peer}")
    slower = [name for name, rate in theirs.items() if rate > ours[name]]
    if slower:
        print("MISSED: slower than DALI:", ", ".join(slower))
    return bool(slower)


if __name__ == "__main__":
    sys.exit(main())
