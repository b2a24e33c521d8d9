"""Hugging Face's image processors, which begin by making an array of each image."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import torch

from . import rules, steps
from .frames import Frame, frame_of
from .hooks import hook
from .images import RecordedImage
from .steps import Call
from .tensors import tensor_of
from .watching import require

_BACKENDS = "transformers.image_processing_backends"
_STANDARD_METHODS = (
    *("preprocess", "_preprocess", "_preprocess_image_like_inputs", "_prepare_image_like_inputs"),
    *("process_image", "convert_to_rgb", "resize", "center_crop", "rescale", "normalize"),
)


def _as_array(image: Any) -> Any:
    return np.moveaxis(np.atleast_3d(np.array(image)), -1, 0)


def _converted(image: RecordedImage, do_convert_rgb: Any) -> Any:
    require(image.step("L", "RGB") and "transparency" not in image.info)
    return image.convert("RGB") if do_convert_rgb else image.copy()


@hook(_BACKENDS, "TorchvisionBackend.process_image", given=RecordedImage, at=1)
def _begin_with_tensor(
    original: Any, processor: Any, image: RecordedImage, do_convert_rgb: Any = None, **rest: Any
) -> Any:
    require(rest.get("device") is None)
    call = Call(lambda real: original(processor, real, do_convert_rgb, **rest), image._call)
    return tensor_of([frame_of(_converted(image, do_convert_rgb).step(), call)])


@hook(_BACKENDS, "PilBackend.process_image", given=RecordedImage, at=1)
def _stay_an_image(
    original: Any, processor: Any, image: RecordedImage, do_convert_rgb: Any = None, **rest: Any
) -> Any:
    """Only `_finish_images` will see it, provided that the model has no methods of its own."""
    base = sys.modules[_BACKENDS].PilBackend
    require(all(getattr(type(processor), m) is getattr(base, m) for m in _STANDARD_METHODS))
    require(base._preprocess.__closure__ is None)  # or it has no hook
    return _converted(image, do_convert_rgb)


def _resized(image: RecordedImage, options: dict[str, Any]) -> Any:
    if options["do_resize"]:
        size, shape = options["size"], (3, image.height, image.width)
        require(
            not size.longest_edge and not size.max_height and isinstance(options["resample"], int)
        )
        height, width = size.height, size.width
        if size.shortest_edge:
            height, width = sys.modules[_BACKENDS].get_resize_output_image_size(
                np.broadcast_to(0, shape), size.shortest_edge, False, None, "channels_first"
            )
        image = image.resize((width, height), options["resample"])
    if not options["do_center_crop"]:
        return image.step()
    height, width = options["crop_size"].height, options["crop_size"].width
    require(height <= image.height and width <= image.width)
    top, left = (image.height - height) // 2, (image.width - width) // 2
    return steps.crop(image.step(), top, left, height, width)


def _finished(original: Any, processor: Any, options: dict[str, Any], image: Any) -> Frame:
    def run(array: Any, **changes: Any) -> Any:
        return original(processor, [array], **options | changes)["pixel_values"][0]

    def scale(levels: Any) -> Any:
        return run(levels.numpy(), do_resize=False, do_center_crop=False)

    names = ("do_rescale", "rescale_factor", "do_normalize", "image_mean", "image_std")
    key = (original, rules.key_of([options[name] for name in names]))
    frame = frame_of(_resized(image, options), image._call).mapped(key, scale)
    return frame._replace(call=Call(lambda real: run(_as_array(real)), image._call))


@hook(_BACKENDS, "PilBackend._preprocess", given=list, at=1)
def _finish_images(
    original: Any, processor: Any, images: list[Any], *rest: Any, **options: Any
) -> Any:
    def finish(image: Any) -> Any:
        if isinstance(image, RecordedImage):
            return tensor_of([_finished(original, processor, options, image)])
        array = image if isinstance(image, np.ndarray) else _as_array(image)
        return original(processor, [array], **options)["pixel_values"][0]

    require(not all(isinstance(image, np.ndarray) for image in images))
    try:
        require(not rest and options["return_tensors"] == "pt" and not options["do_pad"])
        values = torch.stack([finish(image) for image in images])
    except Exception:
        images[:] = [item if isinstance(item, np.ndarray) else _as_array(item) for item in images]
        raise
    return sys.modules[_BACKENDS].BatchFeature({"pixel_values": values})
