"""The values of a graph."""

from __future__ import annotations

import builtins
import dataclasses
from collections.abc import Callable
from typing import Any, NoReturn

from . import _graph, types
from ._compatibility.values import NeverIterable
from ._graph import TRANSFER, Edge, Node

__all__ = ["DataNode", "newaxis"]


@dataclasses.dataclass(frozen=True)
class _NewAxis:
    """As a subscript, adds a dimension. `newaxis("F")` gives it a letter."""

    name: str = ""

    def __call__(self, name: str = "") -> _NewAxis:
        return _NewAxis(name)


newaxis = _NewAxis()


def _call(operator: str, *inputs: Any, **arguments: Any) -> DataNode:
    from ._graph.calling import call  # which needs DataNode

    node: DataNode = call(operator, *inputs, **arguments)
    return node


def _find(name: str) -> Edge:
    for node in _graph.scopes.pipelines[-1]._nodes if _graph.scopes.pipelines else ():
        for edge in (Edge(node, index) for index in range(node.output_count)):
            if edge.name == name:
                return edge
    raise ValueError(f"the current pipeline has no output named {name!r}")


def _arithmetic(operation: str, reflected: bool = False) -> Callable[[DataNode, Any], DataNode]:
    def method(self: DataNode, other: Any) -> DataNode:
        operands = (other, self) if reflected else (self, other)
        return _call("_arithmetic", *operands, operation=operation)

    return method


def _subscript_arguments(subscripts: tuple[Any, ...]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    new_axes, names, axis, output_axis = [], "", 0, 0
    for subscript in subscripts:
        if subscript is Ellipsis:
            raise NotImplementedError("`...` is not supported as a subscript; write each `:`")
        if subscript is None or isinstance(subscript, _NewAxis):
            new_axes.append(output_axis)
            names += subscript.name if subscript else ""
            output_axis += 1
            continue
        if isinstance(subscript, slice):
            parts = {"lo": subscript.start, "hi": subscript.stop, "step": subscript.step}
            output_axis += 1
        else:
            parts = {"at": subscript}
        arguments |= {f"{part}_{axis}": value for part, value in parts.items()}
        axis += 1
    return {**arguments, "num_subscripts": axis, "new_axes": new_axes, "new_axis_names": names}


class DataNode(metaclass=NeverIterable):
    """Stands for a batch while a graph is being defined.

    Operators make these. Given the `name` of a node's output in the current pipeline, the
    constructor stands for that output on `device`. Its other arguments have no effect.
    """

    __array_ufunc__ = None  # so that `array * node` comes here

    __iter__ = None  # helpers tell one output from several by `isinstance(x, Iterable)`

    def __init__(
        self,
        name: str | Edge,
        device: str = "cpu",
        source: Any = None,
        index: int | None = None,
        ndim: int | None = None,
        dtype: Any = None,
        layout: str | None = None,
    ) -> None:
        self._edge: Edge = (
            name if isinstance(name, Edge) else DataNode(_find(name))._to(device)._edge
        )

    @builtins.property
    def name(self) -> str:
        """The node's name, with the output's index if it has several."""
        return self._edge.name

    @builtins.property
    def device(self) -> str:
        return self._edge.device

    def _to(self, device: str) -> DataNode:
        if self.device == device:
            return self
        return DataNode(Edge(_graph.add(Node(TRANSFER, device, [self._edge])), 0))

    def gpu(self) -> DataNode:
        """The same data on the GPU."""
        return self._to("gpu")

    def cpu(self) -> DataNode:
        """The same data in host memory."""
        return self._to("cpu")

    def shape(self, *, dtype: types.DALIDataType | None = None, device: str = "cpu") -> DataNode:
        """Each sample's shape."""
        return _call("shapes", self, dtype=dtype, device=device)

    def property(self, key: str, *, device: str = "cpu") -> DataNode:
        """Each sample's "source_info" or "layout", as uint8 text."""
        return _call("get_property", self, key=key, device=device)

    def source_info(self, *, device: str = "cpu") -> DataNode:
        return self.property("source_info", device=device)

    def get(self) -> Any:
        """In debug mode, the batch. In a branch, it has only that branch's samples."""
        if not _graph.scopes.pipelines:
            raise RuntimeError("get() works only inside a pipeline with debug=True")
        return _graph.scopes.pipelines[-1]._value_of(self._edge)

    def __getitem__(self, key: Any) -> DataNode:
        return _call(
            "_subscript", self, **_subscript_arguments(key if isinstance(key, tuple) else (key,))
        )

    __add__, __radd__ = _arithmetic("+"), _arithmetic("+", reflected=True)
    __sub__, __rsub__ = _arithmetic("-"), _arithmetic("-", reflected=True)
    __mul__, __rmul__ = _arithmetic("*"), _arithmetic("*", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("/"), _arithmetic("/", reflected=True)
    __floordiv__, __rfloordiv__ = _arithmetic("//"), _arithmetic("//", reflected=True)
    __pow__, __rpow__ = _arithmetic("**"), _arithmetic("**", reflected=True)
    __and__, __rand__ = _arithmetic("&"), _arithmetic("&", reflected=True)
    __or__, __ror__ = _arithmetic("|"), _arithmetic("|", reflected=True)
    __xor__, __rxor__ = _arithmetic("^"), _arithmetic("^", reflected=True)
    __mod__, __rmod__ = _arithmetic("%"), _arithmetic("%", reflected=True)
    __lshift__, __rlshift__ = _arithmetic("<<"), _arithmetic("<<", reflected=True)
    __rshift__, __rrshift__ = _arithmetic(">>"), _arithmetic(">>", reflected=True)
    __lt__, __le__ = _arithmetic("<"), _arithmetic("<=")
    __gt__, __ge__ = _arithmetic(">"), _arithmetic(">=")
    __eq__, __ne__ = _arithmetic("=="), _arithmetic("!=")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> DataNode:
        return _call("_arithmetic", self, operation="negate")

    def __invert__(self) -> DataNode:
        return _call("_arithmetic", self, operation="~")

    def __abs__(self) -> DataNode:
        return _call("_arithmetic", self, operation="abs")

    def __pos__(self) -> DataNode:
        return self

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a DataNode has no value while the graph is being defined. To branch on it for each "
            "sample, use `if` in a pipeline with enable_conditionals=True"
        )

    def __repr__(self) -> str:
        return f"DataNode({self._edge.node.describe()}, device={self.device!r})"
