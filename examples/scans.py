"""3-D scans and their labels, augmented as nnU-Net does. It draws each patch's middle slice.

python scans.py FOLDER SHEET.png

The folder has NAME_x.npy, float32 in CDHW, and NAME_y.npy, uint8 labels with one channel.
"""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from drawing import PALETTE, arrays, save_sheet
from PIL import Image

SIDE = 128


def patches(library: ModuleType, folder: Path, side: int = SIDE, device: str = "gpu") -> Any:
    """The graph, for Headrace or for DALI."""
    fn, types = library.fn, library.types

    def read(ending: str) -> Any:
        files = sorted(map(str, folder.glob(f"*_{ending}.npy")))
        scans = fn.readers.numpy(files=files, random_shuffle=True, seed=1)
        return fn.reshape(scans, layout="CDHW")

    scan, labels = read("x"), read("y")

    # Four patches in ten hold an object.
    start, end = fn.segmentation.random_object_bbox(labels, format="start_end", foreground_prob=0.4)
    corner = fn.roi_random_crop(labels, roi_start=start, roi_end=end, crop_shape=[1, *[side] * 3])
    window = {"start": fn.cast(corner[1:], dtype=types.INT32), "shape": [side] * 3}
    both = fn.slice([scan, labels], axis_names="DHW", **window)
    if device == "gpu":
        both = [part.gpu() for part in both]

    zoomed = fn.random.uniform(range=[0.7 * side, side])
    scan, labels = fn.crop(both, crop_d=zoomed, crop_h=zoomed, crop_w=zoomed)
    scan = fn.resize(scan, size=[side] * 3, interp_type=types.INTERP_CUBIC)
    labels = fn.resize(labels, size=[side] * 3, interp_type=types.INTERP_NN)
    flips = {axis: fn.random.coin_flip() for axis in ("depthwise", "vertical", "horizontal")}
    scan, labels = fn.flip([scan, labels], **flips)

    scan = fn.noise.gaussian(scan, stddev=fn.random.uniform(range=[0.0, 0.33]))
    return fn.gaussian_blur(scan, sigma=fn.random.uniform(range=[0.5, 1.5])), labels


def main() -> None:
    import headrace  # here, so that bench/volumes.py can import this file beside DALI

    folder, sheet = map(Path, sys.argv[1:])
    pipeline = headrace.pipeline_def(patches)(headrace, folder, batch_size=4, device_id="auto")
    pictures = []
    for scan, labels in zip(*map(arrays, pipeline.run()), strict=True):
        levels, mask = scan[0, SIDE // 2, ..., None], labels[0, SIDE // 2]
        gray = np.interp(levels, [levels.min(), levels.max()], [0, 255]).astype(np.uint8)
        tinted = np.where(mask[..., None] > 0, gray // 2 + PALETTE[mask] // 2, gray)
        pictures.append(Image.fromarray(tinted))
        print(f"a patch of {scan.shape}, of which {(labels > 0).mean():.1%} is labelled")
    save_sheet(pictures, sheet)


if __name__ == "__main__":
    main()
