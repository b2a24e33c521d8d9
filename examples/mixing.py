"""Classification with RandAugment, then MixUp or CutMix. It draws the images and their targets.

python mixing.py FOLDER SHEET.png
"""

import sys
from pathlib import Path
from typing import Any

from drawing import arrays, save_sheet
from PIL import Image, ImageDraw

from headrace import DataNode, fn, math, pipeline_def, types
from headrace.auto_aug import rand_augment

SIDE = 224


def mix_up(images: DataNode, others: DataNode) -> tuple[DataNode, DataNode]:
    """Gives the images, and the share that comes from the others."""
    share = fn.random.beta(alpha=0.8, beta=0.8)
    return fn.cast_like(images * (1 - share) + others * share, images), share


def cut_mix(images: DataNode, others: DataNode) -> tuple[DataNode, DataNode]:
    side = math.floor(math.sqrt(fn.random.beta()) * SIDE)
    corner = math.floor(fn.random.uniform(range=[0, 1], shape=[2]) * (SIDE - side))
    corners = fn.stack(corner * 0, corner)
    shapes = fn.stack([float(SIDE), float(SIDE)], fn.stack(side, side))
    pasted = fn.multi_paste(images, others, in_anchors=corners, out_anchors=corners, shapes=shapes)
    return pasted, (side / SIDE) ** 2


@pipeline_def(device_id="auto", enable_conditionals=True)
def mixed(folder: Path, classes: int, strength: int = 9) -> Any:
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True)
    images = fn.resize(fn.decoders.image_random_crop(files, device="mixed"), size=[SIDE, SIDE])
    images = rand_augment.rand_augment(images, n=2, m=strength, shape=[SIDE, SIDE])
    targets = fn.one_hot(labels, num_classes=classes, dtype=types.FLOAT)

    partners = fn.batch_permutation(no_fixed_points=True)
    others, other_targets = (fn.permute_batch(x, indices=partners) for x in (images, targets))
    if fn.random.coin_flip():
        images, share = mix_up(images, others)
    else:
        images, share = cut_mix(images, others)
    return images, targets * (1 - share) + other_targets * share


def main() -> None:
    folder, sheet = map(Path, sys.argv[1:])
    names = sorted(path.name for path in folder.iterdir() if path.is_dir())
    pictures = []
    batches = mixed(folder, len(names), batch_size=16, seed=1).run()
    for pixels, target in zip(*map(arrays, batches), strict=True):
        caption = ", ".join(f"{target[i]:.2f} {names[i]}" for i in target.nonzero()[0])
        pictures.append(Image.fromarray(pixels))
        ImageDraw.Draw(pictures[-1]).text((4, 4), caption, stroke_width=1, stroke_fill="black")
        print(caption)
    save_sheet(pictures, sheet)


if __name__ == "__main__":
    main()
