"""From a call of an operator to a node."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import types
from ..data_node import DataNode
from . import doubles, nodes
from .nodes import Argument, Edge, Node
from .schema import OPERATORS, Kind, Operator, Parameter

_SEED_LIMIT = 2**53  # arguments travel as doubles


class UnknownArgumentError(KeyError, TypeError):
    """A KeyError as in DALI, and a TypeError as elsewhere in Python."""

    def __str__(self) -> str:
        return str(self.args[0])


def suggestion(name: str, candidates: Iterable[str]) -> str:
    matches = difflib.get_close_matches(name, list(candidates), n=1)
    return f"; did you mean `{matches[0]}`?" if matches else ""


def refuse_unknown(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    names = list(known)
    for name in given:
        if name not in names:
            raise UnknownArgumentError(f"{owner} has no argument `{name}`{suggestion(name, names)}")


def _constant_type(value: Any, numbers: Any) -> types.DALIDataType:
    """As in DALI, 64 bits become 32, except in a NumPy integer scalar or where they are needed."""
    if isinstance(value, types.ScalarConstant):
        return value.dtype
    if numbers.dtype.itemsize < 8 or isinstance(value, np.integer):
        return types.to_dali_type(numbers.dtype)
    narrow = np.dtype(f"{numbers.dtype.kind}4")
    fits = narrow.kind == "f" or np.array_equal(numbers.astype(narrow), numbers)
    return types.to_dali_type(narrow if fits else numbers.dtype)


def _type_number(dtype: Any) -> int:
    number: int = dtype if isinstance(dtype, int) else types.to_dali_type(dtype)
    return types.INT32 if types.IMAGE_TYPE <= number <= types.INTERP_TYPE else number


def constant(
    value: Any, dtype: Any = None, shape: Any = None, layout: str | None = None
) -> DataNode:
    numbers = doubles.as_array(value)
    dtype = _constant_type(value, numbers) if dtype is None else dtype
    values, low_bits = doubles.split_constant(numbers.ravel(), _type_number(dtype))
    node: DataNode = call(
        "_constant",
        values=values,
        shape=np.array(numbers.shape if shape is None else shape, int).ravel(),
        dtype=dtype,
        layout=layout,
        low_bits=low_bits,
    )
    return node


def as_node(value: Any, what: str) -> DataNode:
    """A node as it is, a constant as a node, or in debug mode a batch as one."""
    if isinstance(value, DataNode):
        return value
    if nodes.scopes.pipelines and (edge := nodes.scopes.pipelines[-1]._take_batch(value, what)):
        return DataNode(edge)
    try:
        return constant(value)
    except doubles.InexactError as error:
        raise ValueError(f"{what}: {error}") from None
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be a DataNode or numbers, not {value!r:.80}") from None


def _is_tensor(parameter: Parameter, value: Any) -> bool:
    """Whether a constant must keep its shape."""
    least = 1 if parameter.is_shaped else 2
    return (
        getattr(value, "ndim", 0) >= least
        if isinstance(value, np.ndarray)
        else hasattr(value, "as_cpu")
    )


def _encode(operator: Operator, parameter: Parameter, value: Any) -> Argument:
    if isinstance(value, DataNode) or (parameter.is_per_sample and _is_tensor(parameter, value)):
        return as_node(value, f"{operator.name}: `{parameter.name}`")._edge
    if parameter.kind == Kind.STRING:
        single = isinstance(value, str | bytes | os.PathLike)
        return [os.fsencode(text) for text in ([value] if single else value)]
    if parameter.kind == Kind.DTYPE:
        values = value if isinstance(value, list | tuple) else [value]
        value = [_type_number(v) for v in values]
    if parameter.name.endswith("seed") and value >= _SEED_LIMIT:
        value %= _SEED_LIMIT
    return doubles.as_doubles(value)


def encode_arguments(operator: Operator, keywords: Mapping[str, Any]) -> dict[str, Argument]:
    refuse_unknown(operator.name, keywords, [*operator.parameters, "device", "name"])
    arguments = {}
    for name, value in keywords.items():
        parameter = operator.parameters[name]
        if value is None or value is types.NO_TYPE or parameter.is_ignored:
            continue
        try:
            arguments[name] = _encode(operator, parameter, value)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{operator.name}: `{name}` cannot be {value!r:.80}: {error}") from None
    return arguments


def choose_device(
    owner: str, allowed: list[str], device: str | None, inputs: Sequence[Edge]
) -> str:
    if device is None:
        return nodes.default_device(owner, inputs)
    if device not in allowed:
        choices = " or ".join(map(repr, allowed))
        raise ValueError(f"{owner}: `device` must be {choices}, not {device!r}")
    return device


def input_edges(owner: str, inputs: Sequence[Any]) -> list[Edge]:
    return [as_node(value, f"{owner}: input {i}")._edge for i, value in enumerate(inputs)]


def outputs_of(node: Node) -> Any:
    """A node's one output, a list of several, or None."""
    outputs = [DataNode(Edge(node, index)) for index in range(node.output_count)]
    return outputs[0] if len(outputs) == 1 else outputs or None


def _call_for_each_set(
    operator_name: str, inputs: Sequence[Any], keywords: dict[str, Any], sets: int
) -> Any:
    """DALI's multiple input sets: a list of several nodes as an input gives a list of results."""
    name = keywords.pop("name", None)
    results = [
        call(
            operator_name,
            *(value[index] if _is_input_set(value) else value for value in inputs),
            **keywords,
            name=name and f"{name}[{index}]",
        )
        for index in range(sets)
    ]
    return results[0] if sets == 1 else results


def _is_input_set(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, DataNode) for v in value)


def call(operator_name: str, /, *inputs: Any, **keywords: Any) -> Any:
    """Makes a node, and gives its outputs."""
    operator = OPERATORS[operator_name]
    if sets := {len(value) for value in inputs if _is_input_set(value)}:
        if len(sets) > 1:
            raise ValueError(f"{operator.name}: the lists of inputs must be equally long")
        return _call_for_each_set(operator_name, inputs, keywords, sets.pop())
    edges = input_edges(operator.name, inputs)
    device = choose_device(operator.name, operator.devices, keywords.pop("device", None), edges)
    name = keywords.pop("name", None)
    arguments = encode_arguments(operator, keywords)
    count = nodes.count_outputs(operator.name, len(edges), arguments)
    return outputs_of(nodes.add(Node(operator.name, device, edges, arguments, name, count)))
