"""Decodes an image to BGR, resizes it to a height and a width times a factor, and normalises it."""

from typing import Any

from headrace import fn, pipeline_def, types
from headrace.plugin.triton import autoserialize


@autoserialize
@pipeline_def(batch_size=32, output_dtype=types.FLOAT, output_ndim=[3, 1])
def preprocess(device: str | None = None) -> Any:
    files = fn.external_source(name="IMAGE", dtype=types.UINT8, ndim=1)
    size = fn.external_source(name="SIZE", dtype=types.FLOAT, ndim=1)
    images = fn.decoders.image(files, device="mixed")
    images = fn.color_space_conversion(
        images, image_type=types.RGB, output_type=types.BGR, device=device
    )
    images = fn.resize(
        images, resize_y=size[0] * size[2], resize_x=size[1] * size[2], device=device
    )
    return fn.crop_mirror_normalize(images, mean=120, std=58, device=device, name="PIXELS"), size
