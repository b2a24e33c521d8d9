"""A function of JAX arrays, as an operator."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from ..._graph.python_function import Callback, add_callback
from .integration import _as_jax

__all__ = ["jax_function"]


class _JaxCallback(Callback):
    def _device_of(self, batches: list[Any]) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def _own_copy(self, batch: Any) -> Any:
        return jax.numpy.array(_as_jax(batch))


def _on_shards(function: Callable[..., Any], sharding: Any) -> Callable[..., Any]:
    """The function sees each batch as this process's part of an array over all devices."""
    if len(sharding.addressable_devices) != 1:
        raise ValueError("jax_function: a `sharding` must have one device in each process")

    def whole(part: Any) -> Any:
        shape = (len(part) * len(sharding.device_set), *part.shape[1:])
        placed = jax.device_put(part, *sharding.addressable_devices)
        return jax.make_array_from_single_device_arrays(shape, sharding, [placed])

    def call(*parts: Any) -> Any:
        return jax.tree.map(lambda array: array.addressable_data(0), function(*map(whole, parts)))

    return call


def jax_function(
    function: Callable[..., Any] | None = None,
    num_outputs: int = 1,
    output_layouts: str | Sequence[str] | None = None,
    sharding: Any = None,
    device: str | None = None,
    preserve: bool = True,
) -> Any:
    """Turns a function of JAX arrays into one of nodes. Each array is a whole batch."""
    if function is None:
        return functools.partial(
            jax_function,
            num_outputs=num_outputs,
            output_layouts=output_layouts,
            sharding=sharding,
            device=device,
        )
    called = function if sharding is None else _on_shards(function, sharding)

    @functools.wraps(function)
    def operator(*inputs: Any) -> Any:
        return add_callback(
            "jax_function",
            _JaxCallback,
            inputs,
            called,
            num_outputs,
            True,
            output_layouts,
            device,
            None,
            (),
        )

    return operator
