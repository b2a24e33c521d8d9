"""An inference graph gets the same plan whether or not it says device="gpu".

python placement.py IMAGE
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from headrace import fn, pipeline_def, types


@pipeline_def(batch_size=1, device_id="auto")
def inference(**placement: str) -> Any:
    files = fn.external_source(name="image", dtype=types.UINT8, ndim=1)
    geometry = fn.external_source(name="geometry", dtype=types.FLOAT, ndim=1)  # height, width, zoom
    images = fn.decoders.image(files, device="mixed")
    images = fn.color_space_conversion(
        images, image_type=types.RGB, output_type=types.BGR, **placement
    )
    height, width = geometry[0] * geometry[2], geometry[1] * geometry[2]
    images = fn.resize(images, resize_y=height, resize_x=width, **placement)
    return fn.crop_mirror_normalize(images, scale=1 / 255, **placement), geometry


def main() -> None:
    implicit, explicit = inference(), inference(device="gpu")
    print(implicit.explain())
    print(
        "The plans are", "the same." if implicit.explain() == explicit.explain() else "different."
    )
    implicit.save_graph_to_dot_file("inference.dot", use_colors=True)

    request = {"image": [Path(sys.argv[1]).read_bytes()], "geometry": np.float32([[60, 80, 1.5]])}
    images, geometry = implicit.run(**request)
    print(images.shape(), geometry.as_array())


if __name__ == "__main__":
    main()
