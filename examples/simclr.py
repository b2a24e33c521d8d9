"""SimCLR's augmentations: first a plain chain in a subclass, then the full recipe.

python simclr.py FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from headrace import DataNode, Pipeline, fn, pipeline_def, types


class Chain(Pipeline):
    """Takes arrays from the host, or with source="gpu" from the GPU."""

    def __init__(self, batch_size: int, source: str = "cpu") -> None:
        super().__init__(batch_size, device_id="auto", seed=1)
        self.images = fn.external_source(device=source, layout="HWC")
        images = fn.random_resized_crop(self.images.gpu(), size=[96, 96], device="gpu")
        images = fn.flip(images, horizontal=fn.random.coin_flip(device="cpu"), device="gpu")
        images = fn.color_twist(images, brightness=1.2, saturation=0.8, hue=10, device="gpu")
        images = fn.color_space_conversion(
            images, image_type=types.RGB, output_type=types.GRAY, device="gpu"
        )
        images = fn.gaussian_blur(images, window_size=9, device="gpu")
        self.result = fn.cast(images, dtype=types.FLOAT, device="gpu")

    def define_graph(self) -> DataNode:
        return self.result


def augment(images: DataNode, size: int) -> DataNode:
    """Each `if` is decided for each sample, and each call draws its own random numbers."""
    images = fn.random_resized_crop(images, size=[size, size])
    if fn.random.coin_flip(probability=0.8):
        images = fn.color_twist(
            images,
            brightness=fn.random.uniform(range=[0.2, 1.8]),
            contrast=fn.random.uniform(range=[0.2, 1.8]),
            saturation=fn.random.uniform(range=[0.2, 1.8]),
            hue=fn.random.uniform(range=[-72, 72]),
        )
    if fn.random.coin_flip(probability=0.2):
        images = fn.hsv(images, saturation=0)
    if fn.random.coin_flip(probability=0.5):
        images = fn.gaussian_blur(images, sigma=fn.random.uniform(range=[0.1, 2.0]))
    return fn.crop_mirror_normalize(images, std=255, mirror=fn.random.coin_flip())


@pipeline_def(device_id="auto", enable_conditionals=True)
def views(folder: Path, count: int = 2, size: int = 96) -> Any:
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True)
    images = fn.decoders.image(files, device="mixed")  # once, for all the views
    return *[augment(images, size) for _ in range(count)], labels


def main() -> None:
    arrays = np.random.default_rng(0).integers(0, 256, (64, 96, 96, 3), np.uint8)
    for source in ("cpu", "gpu"):
        chain = Chain(len(arrays), source)
        chain.feed_input(chain.images, arrays)
        (result,) = chain.run()
        print(f"chain from the {source}: {result.as_tensor()}")

    *batches, _ = views(Path(sys.argv[1]), count=3, batch_size=200, seed=1).run()
    for index, batch in enumerate(batches):
        pixels = batch.as_cpu().as_array()
        gray = (np.ptp(pixels, axis=1).max(axis=(1, 2)) < 0.005).mean()
        print(f"view {index}: {pixels.shape}, mean {pixels.mean():.4f}, {gray:.0%} gray")


if __name__ == "__main__":
    main()
