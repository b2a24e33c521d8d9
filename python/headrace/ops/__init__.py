"""The operators as classes: constants go to the constructor, and nodes to the call."""

from collections.abc import Callable as _Callable
from collections.abc import Sequence as _Sequence
from typing import Any as _Any

from .._compatibility.registry import Reload as Reload
from .._compatibility.registry import cpu_ops as cpu_ops
from .._compatibility.registry import gpu_ops as gpu_ops
from .._compatibility.registry import mixed_ops as mixed_ops
from .._compatibility.registry import python_op_factory as python_op_factory
from .._compatibility.registry import register_cpu_op as register_cpu_op
from .._compatibility.registry import register_gpu_op as register_gpu_op
from .._graph import catalog as _catalog
from .._graph import lacking as _lacking
from ..data_node import DataNode as _DataNode  # noqa: F401


class _Operator:
    _function: _Callable[..., _Any]

    def __init__(self, *leading: _Any, **arguments: _Any) -> None:
        self._leading = leading  # only a source takes any
        self._arguments = arguments

    @property
    def device(self) -> str:
        return str(self._arguments.get("device", "cpu"))

    def __call__(self, *inputs: _Any, **arguments: _Any) -> _Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        if twice := [name for name in given if self._arguments.get(name) is not None]:
            raise ValueError(
                f"{type(self).__name__}: `{twice[0]}` was given to the constructor too"
            )
        return self._function(*self._leading, *inputs, **{**self._arguments, **given})


class Compose:
    """Calls operator objects in turn, each on the outputs of the one before."""

    def __init__(self, op_list: _Sequence[_Callable[..., _Any]]) -> None:
        self._operators = list(op_list)

    def __call__(self, *inputs: _Any, **arguments: _Any) -> _Any:
        for operator in self._operators:
            result = operator(*inputs, **arguments)
            inputs, arguments = tuple(result) if isinstance(result, list) else (result,), {}
        return inputs[0] if len(inputs) == 1 else list(inputs)


def __getattr__(name: str) -> _Any:
    return _catalog.missing(__name__, name)


for _name, _function in _catalog.FUNCTIONS.items():
    _path = f"{__name__}.{_catalog.class_name(_name)}"
    _module, _, _leaf = _path.rpartition(".")
    _members = {
        "_function": staticmethod(_function),
        "__doc__": _function.__doc__,
        "__module__": _module,
    }
    _catalog.install(_path, type(_leaf, (_Operator,), _members))
for _name in _lacking.AREAS:
    _catalog.make_modules(f"{__name__}.{_name}")
