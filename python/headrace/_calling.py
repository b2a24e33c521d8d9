"""From a call of an operator to a node."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import types
from ._graph import Edge, Node
from ._schema import OPERATORS, Kind, Operator, Parameter
from .data_node import DataNode

_SEED_LIMIT = 2**53  # arguments travel as doubles


class UnknownArgumentError(KeyError, TypeError):
    """A KeyError as in DALI, and a TypeError as elsewhere in Python."""

    def __str__(self) -> str:
        return str(self.args[0])


def suggestion(name: str, candidates: Iterable[str]) -> str:
    matches = difflib.get_close_matches(name, list(candidates), n=1)
    return f"; did you mean `{matches[0]}`?" if matches else ""


def _encode(parameter: Parameter, value: Any) -> bytes | list[bytes] | Edge:
    if isinstance(value, DataNode):
        return value._edge
    if parameter.kind == Kind.STRING:
        single = isinstance(value, str | bytes | os.PathLike)
        return [os.fsencode(text) for text in ([value] if single else value)]
    if parameter.kind == Kind.DTYPE and not isinstance(value, int):
        value = types.to_dali_type(value)
    if parameter.name == "seed" and value >= _SEED_LIMIT:
        value %= _SEED_LIMIT
    numbers = np.asarray(list(value) if isinstance(value, range) else value)
    if numbers.dtype.kind not in "biuf":
        raise TypeError("expected numbers")
    return numbers.astype(np.float64).tobytes()


def encode_arguments(
    operator: Operator, keywords: Mapping[str, Any]
) -> dict[str, bytes | list[bytes] | Edge]:
    arguments = {}
    for name, value in keywords.items():
        parameter = operator.parameters.get(name)
        if parameter is None:
            raise UnknownArgumentError(
                f"{operator.name} has no argument `{name}`{suggestion(name, operator.parameters)}"
            )
        if value is None or value is types.NO_TYPE or parameter.is_ignored:
            continue
        try:
            arguments[name] = _encode(parameter, value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{operator.name}: `{name}` cannot be {value!r:.80}: {error}") from None
    return arguments


def choose_device(operator: Operator, device: str | None, inputs: Sequence[DataNode]) -> str:
    if device is None:
        follows = operator.runs_on_gpu and any(node.device == "gpu" for node in inputs)
        return "gpu" if follows else "cpu"
    if device not in operator.devices:
        allowed = " or ".join(map(repr, operator.devices))
        raise ValueError(f"{operator.name}: `device` must be {allowed}, not {device!r}")
    return device


def call(operator_name: str, /, *inputs: Any, **keywords: Any) -> Any:
    """Makes a node. Gives its output, or a list if it has several."""
    operator = OPERATORS[operator_name]
    for index, value in enumerate(inputs):
        if not isinstance(value, DataNode):
            raise TypeError(
                f"{operator.name}: input {index} must be a DataNode, not {type(value).__name__}"
            )
    device = choose_device(operator, keywords.pop("device", None), inputs)
    name = keywords.pop("name", None)
    arguments = encode_arguments(operator, keywords)
    node = Node(operator.name, device, [value._edge for value in inputs], arguments, name)
    count = operator.outputs + bool(operator.extra_output and keywords.get(operator.extra_output))
    outputs = [DataNode(Edge(node, i), "cpu" if device == "cpu" else "gpu") for i in range(count)]
    return outputs[0] if count == 1 else outputs
