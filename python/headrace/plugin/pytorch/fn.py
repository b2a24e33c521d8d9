"""A Python function of PyTorch tensors, as an operator."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._graph.python_function import Callback, add_callback
from ...ops import _Operator

__all__ = ["TorchPythonFunction", "torch_python_function"]


class _TorchCallback(Callback):
    def _device_of(self, batches: list[Any]) -> contextlib.AbstractContextManager[Any]:
        device = torch.from_dlpack(batches[0][0]).device if batches else torch.device("cpu")
        return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()

    def _own_copy(self, batch: Any) -> Any:
        return [torch.from_dlpack(sample).clone() for sample in batch]


def torch_python_function(
    *inputs: Any,
    function: Callable[..., Any],
    num_outputs: int = 1,
    batch_processing: bool = False,
    output_layouts: str | Sequence[str] | None = None,
    device: str | None = None,
    name: str | None = None,
    **hints: Any,
) -> Any:
    """Like `fn.python_function`, but the function gets PyTorch tensors."""
    return add_callback(
        "torch_python_function",
        _TorchCallback,
        inputs,
        function,
        num_outputs,
        batch_processing,
        output_layouts,
        device,
        name,
        hints,
    )


class TorchPythonFunction(_Operator):
    """`torch_python_function`, as a class."""

    _function = staticmethod(torch_python_function)

    def __init__(
        self, function: Callable[..., Any], num_outputs: int = 1, **arguments: Any
    ) -> None:
        super().__init__(function=function, num_outputs=num_outputs, **arguments)
