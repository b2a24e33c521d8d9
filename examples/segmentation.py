"""Images and their masks, transformed alike. It draws each mask over its image.

python segmentation.py IMAGES ANNOTATIONS.json SHEET.png
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from drawing import PALETTE, arrays, save_sheet
from PIL import Image

from headrace import fn, pipeline_def, types

SIDE = 256
IGNORED = 255  # the label of what lies outside the photo


@pipeline_def(device_id="auto")
def segmentation(images: Path, annotations: Path) -> Any:
    files, _, _, masks = fn.readers.coco(
        file_root=images, annotations_file=annotations, pixelwise_masks=True, random_shuffle=True
    )
    pixels = fn.decoders.image(files, device="mixed", adjust_orientation=False)

    # One matrix brings a pixel of an object to the middle, and mirrors, scales and turns about it.
    centre = fn.segmentation.random_mask_pixel(masks, foreground=1)[1::-1]
    zoom = fn.random.uniform(range=[0.75, 1.5]) * SIDE / fn.reductions.min(masks.shape()[:2])
    matrix = fn.transforms.combine(
        fn.transforms.translation(offset=-centre),
        fn.transforms.scale(scale=fn.stack(zoom * fn.random.uniform(values=[-1, 1]), zoom)),
        fn.transforms.rotation(angle=fn.random.uniform(range=[-20, 20])),
        fn.transforms.translation(offset=[SIDE / 2, SIDE / 2]),
    )
    warp = {"matrix": matrix, "inverse_map": False, "size": [SIDE, SIDE]}
    return (
        fn.warp_affine(pixels, fill_value=0, **warp),
        fn.warp_affine(masks.gpu(), fill_value=IGNORED, interp_type=types.INTERP_NN, **warp),
    )


def main() -> None:
    images, annotations, sheet = map(Path, sys.argv[1:])
    batches = segmentation(images, annotations, batch_size=16, seed=1).run()
    pictures = []
    for pixels, mask in zip(*map(arrays, batches), strict=True):
        is_object = (mask > 0) & (mask != IGNORED)
        tinted = pixels // 2 + PALETTE[mask[..., 0] % 256] // 2
        pictures.append(Image.fromarray(np.where(is_object, tinted, pixels)))
        print(f"labels {np.unique(mask[is_object]).tolist()} cover {is_object.mean():.0%}")
    save_sheet(pictures, sheet)


if __name__ == "__main__":
    main()
