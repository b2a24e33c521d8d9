"""SSD's training pipeline, from COCO files. It draws the boxes, and the anchors that they match.

python detection.py IMAGES ANNOTATIONS.json SHEET.png
"""

import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
from drawing import PALETTE, arrays, save_sheet
from PIL import Image, ImageDraw

from headrace import fn, pipeline_def

SIDE = 300


def make_anchors() -> Any:
    """The corners of three shapes at each cell of five grids."""
    anchors = []
    for cells, size in [(19, 0.12), (10, 0.25), (5, 0.45), (3, 0.65), (1, 0.85)]:
        for y, x, stretch in itertools.product(range(cells), range(cells), (1, 0.7, 1.4)):
            centre = (np.array([x, y]) + 0.5) / cells
            half = np.array([stretch, 1 / stretch]) * size / 2
            anchors.append([*(centre - half), *(centre + half)])
    return np.clip(anchors, 0, 1)


@pipeline_def(device_id="auto")
def detection(images: Path, annotations: Path, anchors: Any) -> Any:
    files, boxes, labels = fn.readers.coco(
        file_root=images,
        annotations_file=annotations,
        ratio=True,
        ltrb=True,
        skip_empty=True,
        random_shuffle=True,
    )
    start, shape, boxes, labels = fn.random_bbox_crop(
        boxes,
        labels,
        aspect_ratio=[0.5, 2],
        scaling=[0.3, 1],
        thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
        num_attempts=50,
    )
    # COCO's boxes are drawn on the pixels as they are stored.
    pixels = fn.decoders.image_slice(files, start, shape, device="mixed", adjust_orientation=False)
    mirror = fn.random.coin_flip()
    pixels = fn.flip(fn.resize(pixels, size=[SIDE, SIDE]), horizontal=mirror)
    pixels = fn.brightness(pixels, brightness=fn.random.uniform(range=[0.875, 1.125]))
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=mirror)
    _, matches = fn.box_encoder(boxes.gpu(), labels.gpu(), anchors=anchors.ravel())
    return pixels, boxes, labels, matches


def main() -> None:
    images, annotations, sheet = map(Path, sys.argv[1:])
    anchors, pictures = make_anchors(), []
    batches = detection(images, annotations, anchors, batch_size=16, seed=1).run()
    for pixels, boxes, labels, matches in zip(*map(arrays, batches), strict=True):
        pictures.append(Image.fromarray(pixels))
        pen = ImageDraw.Draw(pictures[-1])
        for anchor in anchors[matches > 0]:
            pen.rectangle(list(anchor * SIDE), outline="gray")
        for box, label in zip(boxes, labels, strict=True):
            pen.rectangle(list(box * SIDE), outline=tuple(PALETTE[label % 256]), width=3)
        print(f"{len(boxes)} box(es) match {np.count_nonzero(matches)} of {len(anchors)} anchors")
    save_sheet(pictures, sheet)


if __name__ == "__main__":
    main()
