"""The operators, as functions of tensors and batches. They are made from the descriptors."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._graph import callbacks, catalog, lacking, schema
from . import _calling, _data, _devices, _making, _readers, random

# These run Python or make constants, which a dynamic program does by itself.
_ONLY_IN_GRAPHS = (
    "constant",
    "external_source",
    "experimental.inputs.video",
    "python_function",
    "dl_tensor_python_function",
    "dump_image",
)


def _function(operator: schema.Operator, make_nodes: Callable[..., Any]) -> Callable[..., Any]:
    on_gpu = "mixed" if operator.runs_mixed else "gpu"

    def function(
        *inputs: Any, batch_size: int | None = None, device: Any = None, **arguments: Any
    ) -> Any:
        gpu = draw = None
        if device is not None:
            gpu = _devices.device(device).device_id
            arguments["device"] = "cpu" if gpu is None else on_gpu
        if operator.is_random:
            if "seed" in arguments:
                raise TypeError(f"{operator.name}: give `rng=random.RNG(seed)` in place of `seed`")
            draw = (arguments.pop("rng", None) or random.get_default_rng())._draw
        result = _calling.call(make_nodes, inputs, arguments, batch_size, gpu, draw)
        # The file may be gone by the time that its bytes are needed.
        return result.evaluate() if operator.name == "io.file.read" else result

    function.__name__ = function.__qualname__ = make_nodes.__name__
    function.__doc__ = make_nodes.__doc__
    return function


def _dynamic_form(name: str) -> tuple[str, Any]:
    operator = schema.OPERATORS[catalog.ALIASES.get(name, name)]
    if operator.is_reader:
        return catalog.class_name(name), _readers.make_class(name)
    return name, _function(operator, catalog.FUNCTIONS[name])


OPERATORS = dict(
    _dynamic_form(name)
    for name in catalog.FUNCTIONS
    if name not in _ONLY_IN_GRAPHS and (name not in catalog.ALIASES or "experimental" in name)
)


def install(package: str) -> None:
    for name, value in OPERATORS.items():
        catalog.install(f"{package}.{name}", value)
    for name in lacking.AREAS:
        catalog.make_modules(f"{package}.{name}")
    vars(random)["__getattr__"] = functools.partial(catalog.missing, random.__name__)


def dump_image(
    images: Any,
    /,
    *,
    batch_size: int | None = None,
    device: Any = None,
    input_layout: str | None = None,
    suffix: str | None = None,
) -> Any:
    """Gives the images back, and at once writes sample `i` to `i-SUFFIX-0.ppm`."""
    data = _making.adopt(images)
    if batch_size is not None and isinstance(data, _data.Tensor):
        data = _data.Batch.broadcast(data, batch_size)
    samples = data.cpu() if isinstance(data, _data.Batch) else [data.cpu()]
    callbacks.make_dumper(suffix or "", input_layout or "HWC")(list(map(np.asarray, samples)))
    return data if device is None else data.to_device(device)


def imread(filepaths: Any, /, device: Any = "cpu", **arguments: Any) -> Any:
    """Reads and decodes one image, or a list of them. The arguments go to `decoders.image`."""
    is_list = isinstance(filepaths, list | tuple) and isinstance(
        next(iter(filepaths), ""), str | os.PathLike
    )
    files = OPERATORS["io.file.read"](_making.as_batch(filepaths) if is_list else filepaths)
    return OPERATORS["decoders.image"](files, device=device, **arguments)
