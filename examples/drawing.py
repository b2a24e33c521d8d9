"""Contact sheets, for the examples that draw their batches."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

# A bright colour for each label.
PALETTE = np.random.default_rng(1).permuted(np.tile(np.uint8([255, 160, 0]), (256, 1)), axis=1)


def arrays(batch: Any) -> list[Any]:
    return [np.array(sample) for sample in batch.as_cpu()]


def save_sheet(pictures: Sequence[Image.Image], path: Path, columns: int = 4) -> None:
    width, height = pictures[0].size
    sheet = Image.new("RGB", (width * columns, height * -(-len(pictures) // columns)))
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (index % columns * width, index // columns * height))
    sheet.save(path)
