"""Every operator under every name that `fn` and `ops` give it."""

import functools
import re
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from .. import tfrecord, types
from .._sources.node import external_source
from .._sources.video import video
from . import calling
from .callbacks import dl_tensor_python_function, dump_image
from .lacking import AREAS
from .python_function import python_function
from .schema import OPERATORS, Operator

ALIASES = {
    "coin_flip": "random.coin_flip",
    "transform_translation": "transforms.translation",
    "uniform": "random.uniform",
    "normal_distribution": "random.normal",
    "file_reader": "readers.file",
    "caffe_reader": "readers.caffe",
    "caffe2_reader": "readers.caffe2",
    "coco_reader": "readers.coco",
    "mxnet_reader": "readers.mxnet",
    "sequence_reader": "readers.sequence",
    "numpy_reader": "readers.numpy",
    "tfrecord_reader": "readers.tfrecord",
    "video_reader": "readers.video",
    "video_reader_resize": "readers.video_resize",
    "experimental.decoders.video": "decoders.video",
    "image_decoder_crop": "decoders.image_crop",
    "image_decoder_slice": "decoders.image_slice",
    "image_decoder": "decoders.image",
    "image_decoder_random_crop": "decoders.image_random_crop",
    "audio_decoder": "decoders.audio",
    "nemo_asr_reader": "readers.nemo_asr",
    "experimental.audio_resample": "audio_resample",
    "fast_resize_crop_mirror": "resize_crop_mirror",
    "experimental.decoders.image": "decoders.image",
    "experimental.decoders.image_random_crop": "decoders.image_random_crop",
    "experimental.decoders.image_crop": "decoders.image_crop",
    "experimental.decoders.image_slice": "decoders.image_slice",
    "experimental.peek_image_shape": "peek_image_shape",
    "experimental.resize": "resize",
    "experimental.equalize": "equalize",
    "experimental.filter": "filter",
    "experimental.warp_perspective": "warp_perspective",
    "experimental.inflate": "decoders.inflate",
    "experimental.debayer": "debayer",
    "experimental.dilate": "dilate",
    "experimental.erode": "erode",
    "experimental.median_blur": "median_blur",
    "experimental.remap": "remap",
    "experimental.tensor_resize": "tensor_resize",
}

_RENAMED = {
    "output_dtype": "dtype",
    "type": "dtype",
    "save_img_ids": "image_ids",
    "output_format": "output_grid",
}
_ACRONYMS = {
    "Dl": "DL",
    "Roi": "ROI",
    "Ssd": "SSD",
    "Bbox": "BBox",
    "Coco": "COCO",
    "Mfcc": "MFCC",
    "Rms": "RMS",
    "Mxnet": "MXNet",
    "Tfrecord": "TFRecord",
}


def _modernize(operator: Operator, inputs: list[Any], arguments: dict[str, Any]) -> None:
    """Rewrites the older ways to call an operator."""
    for old, new in _RENAMED.items():
        if old in arguments and new in operator.parameters and new not in arguments:
            arguments[new] = arguments.pop(old)
    if isinstance(arguments.get("enable_frame_num"), bool):
        arguments["enable_frame_num"] = "scalar" if arguments["enable_frame_num"] else "none"
    if "image_type" not in operator.parameters:  # it never had an effect on these
        arguments.pop("image_type", None)
    if (
        operator.name in ("reshape", "reinterpret")
        and len(inputs) == 2
        and "shape" not in arguments
    ):
        arguments["shape"] = inputs.pop()


def _function(operator: Operator) -> Callable[..., Any]:
    def function(*given: Any, **arguments: Any) -> Any:
        inputs = list(given)
        _modernize(operator, inputs, arguments)
        return calling.call(operator.name, *inputs, **arguments)

    lines = [f"{p.name}: {p.help}" for p in operator.parameters.values() if not p.is_ignored]
    function.__doc__ = "\n".join([operator.help, "", *lines])
    function.__name__ = function.__qualname__ = operator.name.rpartition(".")[2]
    return function


def _with_features(read: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(read)
    def function(*, features: Mapping[str, tfrecord.Feature], **arguments: Any) -> Any:
        outputs = read(**tfrecord._arguments(features), **arguments)
        return dict(zip(features, outputs if len(features) > 1 else [outputs], strict=True))

    return function


def _for_any_number(join: Callable[..., Any], most: int) -> Callable[..., Any]:
    """Joins more inputs than one node takes in groups, and then concatenates those."""

    @functools.wraps(join)
    def function(*inputs: Any, **arguments: Any) -> Any:
        if len(inputs) <= most:
            return join(*inputs, **arguments)
        name = arguments.pop("name", None)
        groups = [join(*inputs[i : i + most], **arguments) for i in range(0, len(inputs), most)]
        if join.__name__ == "stack":
            arguments.pop("axis_name", None)
        return FUNCTIONS["cat"](*groups, **arguments, name=name)

    return function


def constant(
    *,
    fdata: Any = None,
    idata: Any = None,
    shape: Any = None,
    dtype: Any = None,
    layout: str | None = None,
    device: str | None = None,
    name: str | None = None,
) -> Any:
    """Gives the same tensor for every sample, from a flat list of floats or of integers."""
    if (fdata is None) == (idata is None):
        raise ValueError("constant: give either `fdata` or `idata`")
    values = np.ravel(idata if fdata is None else fdata)
    usual = types.INT32 if fdata is None else types.FLOAT
    return types.ConstantNode(
        device, values, usual if dtype is None else dtype, shape, layout, name
    )


FUNCTIONS = {name: _function(op) for name, op in OPERATORS.items() if not name.startswith("_")}
FUNCTIONS["readers.tfrecord"] = _with_features(FUNCTIONS["readers.tfrecord"])
FUNCTIONS |= {
    name: _for_any_number(FUNCTIONS[name], OPERATORS[name].max_inputs) for name in ("cat", "stack")
}
FUNCTIONS |= {
    "constant": constant,
    "external_source": external_source,
    "experimental.inputs.video": video,
    "python_function": python_function,
    "dl_tensor_python_function": dl_tensor_python_function,
    "dump_image": dump_image,
}
FUNCTIONS |= {alias: FUNCTIONS[name] for alias, name in ALIASES.items()}


def class_name(name: str) -> str:
    """From "readers.file" to "readers.File"."""
    parent, dot, leaf = name.rpartition(".")
    return parent + dot + "".join(_ACRONYMS.get(word, word) for word in leaf.title().split("_"))


def missing(module: str, name: str) -> Any:
    path = re.sub(r"^headrace\.(fn|ops|experimental\.dynamic)\.", "", f"{module}.{name}")
    for lacking, area in AREAS.items():
        if path.lower() in (lacking, class_name(lacking).lower()):
            raise AttributeError(
                f"Headrace does not have {module}.{name}, one of DALI's operators for {area}"
            )
    known = [known for known in vars(sys.modules[module]) if not known.startswith("_")]
    raise AttributeError(f"Headrace does not have {module}.{name}{calling.suggestion(name, known)}")


def make_modules(path: str) -> ModuleType:
    """The module that is to hold a dotted name, and those on the way to it."""
    name = path.rpartition(".")[0]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        vars(module)["__getattr__"] = functools.partial(missing, name)
        install(name, module)
    return sys.modules[name]


def install(path: str, value: Any) -> None:
    setattr(make_modules(path), path.rpartition(".")[2], value)
