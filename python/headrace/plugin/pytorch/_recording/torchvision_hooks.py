"""The functions of torchvision that decode, convert, or work on colours."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from . import files, rules, steps
from .frames import Frame, frame_of, identity
from .hooks import hook
from .images import RecordedImage, recorded_image
from .steps import Call, Step
from .tape import replace_leaves
from .tensors import RecordedTensor, tensor_of
from .watching import NotRecordable, note_file, note_real_pixels, require, thread

_FUNCTIONAL = "torchvision.transforms.functional"
_FOR_PILLOW = "torchvision.transforms._functional_pil"
_V1 = "torchvision.transforms._functional_tensor"
_V2 = "torchvision.transforms.v2.functional"
_MOST_FUNCTIONS = 64
_functions: dict[Any, Callable[[Any], Any]] = {}  # each with a copy of its arguments


def _channels_to_decode(data: bytes, mode: str, stored: int, has_palette: bool) -> int:
    """Only where torchvision's conversions are the library's."""
    if data.startswith(b"\xff\xd8"):
        return {"UNCHANGED": stored, "GRAY": 1, "RGB": 3}[mode]
    require(data.startswith(b"\x89PNG") and data[24] == 8)
    require(b"tRNS" not in data[: data.index(b"IDAT")] and not has_palette and stored in (1, 3))
    require(mode != "GRAY" or stored == 1)
    return {"UNCHANGED": stored, "GRAY": 1, "RGB": 3}[mode]


def _decode(name: str, data: bytes, mode: Any, turns: bool, original: Any) -> Any:
    def decode_for_real() -> Any:
        encoded = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        return original(encoded, mode=mode, apply_exif_orientation=turns)

    try:
        if not (facts := files.screen(data)):
            raise NotRecordable
        height, width, stored, orientation, has_palette, _ = facts
        word = mode.upper() if isinstance(mode, str) else mode.name
        channels = _channels_to_decode(data, word, stored, has_palette)
        require(not turns or orientation == 1 or data[0] == 0xFF)
    except Exception:
        note_real_pixels(files.UNUSUAL_FILE)
        raise
    file = steps.File(name, data, decode_for_real)
    step = steps.decode(
        file, (height, width, channels), (data[:2], "torchvision", stored, channels)
    )
    step = steps.orient(step, orientation if turns else 1)
    return tensor_of([frame_of(step, file.call)], is_interleaved=True)


def _begin_decoding(source: Any) -> tuple[str, bytes]:
    if not (watch := thread.watch) or not watch.records:
        raise NotRecordable
    watch.has_recorded = True
    if isinstance(source, torch.Tensor):
        require(type(source) is torch.Tensor and source.dtype == torch.uint8 and source.ndim == 1)
        return watch.last_file, source.numpy().tobytes()
    note_file(source)
    return watch.last_file, Path(source).read_bytes()


@hook("torchvision.io.image", "decode_image")
def _decode_image(
    original: Any, input: Any, mode: Any = "UNCHANGED", apply_exif_orientation: bool = False
) -> Any:
    return _decode(*_begin_decoding(input), mode, apply_exif_orientation, original)


@hook("torchvision.io.image", "decode_jpeg", "decode_png", given=torch.Tensor)
def _decode_format(
    original: Any, input: Any, mode: Any = "UNCHANGED", *, apply_exif_orientation: bool = False
) -> Any:
    name, data = _begin_decoding(input)
    require(data.startswith(b"\x89PNG") == (original.__name__ == "decode_png"))
    return _decode(name, data, mode, apply_exif_orientation, original)


def _ramp(channels: int) -> Image.Image:
    levels = Image.frombytes("L", (256, 1), bytes(range(256)))
    return levels.convert("RGB") if channels == 3 else levels


@hook(_FUNCTIONAL, "to_tensor", "pil_to_tensor", given=RecordedImage)
def _to_tensor(original: Any, pic: RecordedImage) -> Any:
    step = pic.step()
    channels, key = step.shape[2], (original, torch.get_default_dtype())
    table = identity(channels).then(key, lambda _: original(_ramp(channels)))
    frame = frame_of(step, Call(original, pic._call), table)
    return tensor_of([frame], is_interleaved=original.__name__ == "pil_to_tensor")


@hook(_FUNCTIONAL, "to_pil_image", given=RecordedTensor)
def _to_pil_image(original: Any, pic: RecordedTensor, mode: Any = None) -> Any:
    (frame,) = pic.selection().frames()
    own_mode = "L" if frame.shape[0] == 1 else "RGB"
    require(pic.ndim <= 3 and mode in (None, own_mode))

    def as_levels(real: Any) -> Any:
        pixels = torch.frombuffer(bytearray(original(real).tobytes()), dtype=torch.uint8)
        return pixels.reshape(*real.shape[1:], len(real)).permute(2, 0, 1)

    step = (frame.mapped(original, as_levels) if pic.is_floating_point() else frame).as_step()
    return recorded_image(step, Call(original, frame.call), own_mode, frame.shape[:0:-1], {})


def _without_info(image: RecordedImage, step: Step, call: Callable[[Any], Any], mode: str) -> Any:
    result = image.after(step, call, mode)
    result.info = {}
    return result


def _enhance(adjustment: int, original: Any, img: RecordedImage, factor: Any) -> Any:
    """It is quicker than the way through ImageEnhance."""
    require(type(factor) is float and "transparency" not in img.info and img.mode == "RGB")
    step = steps.adjust(img.step(), adjustment, steps.PILLOW_FORMULAS, factor)
    info = img.info.copy() if adjustment == steps.SATURATION else {}
    call = Call(lambda real: original(real, factor), img._call)
    return recorded_image(step, call, "RGB", img.size, info)


for _adjustment, _name in enumerate(("adjust_brightness", "adjust_contrast", "adjust_saturation")):
    hook(_FOR_PILLOW, _name, given=RecordedImage)(functools.partial(_enhance, _adjustment))


@hook(_FOR_PILLOW, "adjust_hue", given=RecordedImage)
def _turn_hue(original: Any, img: RecordedImage, hue_factor: Any) -> Any:
    require(type(hue_factor) is float and abs(hue_factor) <= 0.5)
    step = steps.adjust(img.step("RGB"), steps.HUE, steps.PILLOW_FORMULAS, int(hue_factor * 255))
    return _without_info(img, step, lambda real: original(real, hue_factor), "RGB")


@hook(_FOR_PILLOW, "to_grayscale", given=RecordedImage)
def _to_gray(original: Any, img: RecordedImage, num_output_channels: int) -> Any:
    require(num_output_channels == 3)  # one channel needs no help
    step = steps.adjust(img.step("L", "RGB"), steps.GRAY, steps.PILLOW_FORMULAS, channels=3)
    return _without_info(img, step, lambda real: original(real, 3), "RGB")


@hook(_FOR_PILLOW, "pad", given=RecordedImage)
def _pad_image(
    original: Any, img: RecordedImage, padding: Any, fill: Any = 0, padding_mode: str = "constant"
) -> Any:
    require(padding_mode in ("edge", "reflect", "symmetric"))
    sides = (padding,) if isinstance(padding, int) else tuple(padding)
    left, top, right, bottom = sides * {1: 4, 2: 2, 4: 1}[len(sides)]
    step = steps.pad(img.step("L", "RGB"), left, right, top, bottom, padding_mode)
    return _without_info(
        img, step, lambda real: original(real, sides, fill, padding_mode), img.mode
    )


@hook(f"{_V2}._geometry", "_pad_with_vector_fill", given=RecordedTensor)
def _pad_with_colour(
    original: Any, image: RecordedTensor, torch_padding: Any, fill: Any, padding_mode: str
) -> Any:
    sides, fill = [*torch_padding], [*fill]
    require(padding_mode == "constant" and min(sides) >= 0 and len(fill) == image.shape[-3])
    return rules.pad_with(
        image, sides, fill, lambda real: original(real, sides, fill, padding_mode)
    )


def _numbers_in(values: Any) -> tuple[Any, ...]:
    if type(values) is torch.Tensor:
        return values.dtype, values.shape, *values.tolist()
    require(type(values) in (list, tuple) and type(values[0]) is float)
    return (*values,)


def _look_up(key: Any, original: Any, image: RecordedTensor, arguments: Any, keywords: Any) -> Any:
    """One table for a whole function is quicker than one for each of its operations."""
    if (function := _functions.get(key)) is None:
        arguments, keywords = replace_leaves((arguments, keywords), torch.Tensor, rules.snapshot)
        if len(_functions) == _MOST_FUNCTIONS:
            _functions.clear()
        function = _functions[key] = lambda real: original(real, *arguments, **keywords)
    require(image.ndim >= 3)
    return image.with_frames(lambda frame: frame.mapped(key, function))


@hook(_FUNCTIONAL, "normalize", given=RecordedTensor)
@hook(f"{_V2}._misc", "normalize_image", given=RecordedTensor)
def _normalize(
    original: Any, image: RecordedTensor, mean: Any, std: Any, inplace: bool = False
) -> Any:
    require(not inplace)
    return _look_up(
        (original, _numbers_in(mean), _numbers_in(std)), original, image, (mean, std), {}
    )


@hook(_V1, "adjust_brightness", "solarize", given=RecordedTensor)
@hook(f"{_V2}._color", "adjust_brightness_image", "solarize_image", given=RecordedTensor)
def _on_each_element(original: Any, image: RecordedTensor, *arguments: Any, **keywords: Any) -> Any:
    key = (original, rules.key_of(arguments), rules.key_of(keywords))
    return _look_up(key, original, image, arguments, keywords)


def _adjust(
    adjustment: int, formulas: int, original: Any, image: RecordedTensor, *rest: Any, **named: Any
) -> Any:
    (amount,) = (*rest, *named.values()) or (1,)
    require(image.ndim >= 3 and type(amount) in (int, float))
    require(abs(amount) <= 0.5 if adjustment == steps.HUE else amount >= 0)
    require(image.shape[-3] == 3 or adjustment == steps.CONTRAST)
    channels = {1: 1, 3: 3}[amount] if adjustment == steps.GRAY else 0

    def change(frame: Frame) -> Frame:
        return frame.changed(
            lambda step: steps.adjust(step, adjustment, formulas, amount, channels),
            lambda real: original(real, amount),
        )

    return image.with_frames(change)


for _name, _adjustment in (
    ("adjust_contrast", steps.CONTRAST),
    ("adjust_saturation", steps.SATURATION),
    ("adjust_hue", steps.HUE),
    ("rgb_to_grayscale", steps.GRAY),
):
    hook(_V1, _name, given=RecordedTensor)(
        functools.partial(_adjust, _adjustment, steps.V1_FORMULAS)
    )
    hook(f"{_V2}._color", f"{_name}_image", given=RecordedTensor)(
        functools.partial(_adjust, _adjustment, steps.V2_FORMULAS)
    )


@hook(_V1, "gaussian_blur", given=RecordedTensor)
@hook(f"{_V2}._misc", "gaussian_blur_image", given=RecordedTensor)
def _blur(original: Any, image: RecordedTensor, kernel_size: Any, sigma: Any) -> Any:
    sizes = [kernel_size] * 2 if isinstance(kernel_size, int) else [*kernel_size]
    if sigma is None:
        sigma = [0.15 * size + 0.35 for size in sizes]
    sigmas = [float(sigma)] if isinstance(sigma, int | float) else [*map(float, sigma)]
    sigmas *= {1: 2, 2: 1}[len(sigmas)]
    require(image.ndim >= 3)
    blur = functools.partial(steps.gaussian_blur, sizes=sizes, sigmas=sigmas)
    return image.with_frames(lambda f: f.averaged(blur, lambda real: original(real, sizes, sigmas)))
