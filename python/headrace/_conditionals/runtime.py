"""What rewritten code calls. On ordinary values, all of it behaves as Python does."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Self

from .. import _graph
from .._graph import calling
from .._graph.schema import OPERATORS
from ..data_node import DataNode


class Undefined:
    """The value of a variable that two branches cannot merge. Using it raises the reason."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise RuntimeError(self._reason)

    __getattr__ = __array__ = __bool__ = __call__ = __getitem__ = __iter__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _refuse

    def __repr__(self) -> str:
        return f"<{self._reason}>"


def _is_tensor_like(value: Any) -> bool:
    return isinstance(value, DataNode | bool | int | float) or hasattr(value, "dtype")


def _merge(predicate: DataNode, name: str, a: Any, b: Any) -> Any:
    if a is b or (type(a) is type(b) and isinstance(a, str | int | float) and a == b):
        return a
    if isinstance(a, Undefined) or isinstance(b, Undefined):
        return Undefined(
            f"`{name}` must be set in both branches of a condition on a DataNode, or before it"
        )
    if isinstance(a, tuple | list) and type(a) is type(b) and len(a) == len(b):
        items = [_merge(predicate, name, *pair) for pair in zip(a, b, strict=True)]
        return a._make(items) if hasattr(a, "_make") else type(a)(items)
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        return {key: _merge(predicate, name, a[key], b[key]) for key in a}
    if not _is_tensor_like(a) or not _is_tensor_like(b):
        return Undefined(f"`{name}` is {a!r:.40} in one branch and {b!r:.40} in the other")
    try:
        return calling.call("_merge", a, b, predicate=predicate)
    except RuntimeError as error:  # debug mode merges at once, even what is never used
        return Undefined(str(error))


def _push_condition(test: DataNode) -> None:
    """A node has only one condition, so an inner condition is computed under the outer one."""
    conditions = _graph.scopes.conditions
    if conditions and test._edge.node.condition != conditions[-1]:
        test = test != 0
    conditions.append(test._edge)


@contextlib.contextmanager
def only_where(test: DataNode) -> Iterator[None]:
    """Nodes that are made inside it skip the samples whose `test` is 0."""
    _push_condition(test)
    try:
        yield
    finally:
        _graph.scopes.conditions.pop()


def _select(index: Any, results: Sequence[Any]) -> Any:
    if isinstance(results[0], tuple | list):
        return type(results[0])(_select(index, items) for items in zip(*results, strict=True))
    most = OPERATORS["_select"].max_inputs
    if len(results) <= most:
        return calling.call("_select", *results, index=index)
    with only_where(index >= most - 1):
        rest = _select(index - (most - 1), results[most - 1 :])
    first = calling.call("_arithmetic", index, most - 1, operation="min")
    return _select(first, [*results[: most - 1], rest])


def switch(index: Any, branches: Sequence[Callable[[], Any]]) -> Any:
    """`branches[index]()`, for each sample. Unlike nested `if`s, it copies a result only once."""
    if not isinstance(index, DataNode):
        return branches[index]()
    results = []
    for number, branch in enumerate(branches):
        with only_where(index == number):
            results.append(branch())
    return _select(index, results)


class Branch:
    """One `if` statement. On a node, both of its blocks run, each under its own condition."""

    def __init__(
        self, test: Any, names: Sequence[str] = (), readers: Sequence[Callable[[], Any]] = ()
    ) -> None:
        self.is_graph = isinstance(test, DataNode)
        self._test: Any = test if self.is_graph else bool(test)
        self._names = names
        self._readers = readers
        self._depth = len(_graph.scopes.conditions)
        self._is_open = self.is_graph
        self._before = self._read() if self.is_graph else []
        self.values: list[Any] = []

    def _read(self) -> list[Any]:
        values = []
        for name, reader in zip(self._names, self._readers, strict=True):
            try:
                values.append(reader())
            except (NameError, AttributeError, LookupError, RuntimeError):
                values.append(Undefined(f"`{name}` has not been set"))
        return values

    def _leave(self) -> None:
        del _graph.scopes.conditions[self._depth :]

    def enter(self, side: bool) -> bool:
        if not self.is_graph:
            return bool(self._test == side)
        _push_condition(self._test if side else self._test == 0)
        return True

    def rewind(self) -> bool:
        """After the first block: puts the values from before it in `values`."""
        if self.is_graph:
            self._leave()
            self._first = self._read()
            self.values = self._before
        return self.is_graph

    def merge(self) -> bool:
        """After the second block: puts the merged values in `values`."""
        if self.is_graph:
            self._leave()
            self._is_open = False
            sides = zip(self._names, self._first, self._read(), strict=True)
            self.values = [_merge(self._test, *both) for both in sides]
        return self.is_graph

    def is_set(self, index: int) -> bool:
        return not isinstance(self.values[index], Undefined)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, *details: object) -> None:
        if self.is_graph:  # a generator may leave an ordinary `if` inside its caller's branch
            self._leave()
        if self._is_open and kind is None:
            raise RuntimeError(
                "a branch on a DataNode cannot use `break` or `continue`, or `return` from inside "
                "a loop, `with` or `try`"
            )


def choose(test: Any, first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    """`first() if test else second()`."""
    if not isinstance(test, DataNode):
        return first() if test else second()
    results: list[Any] = []
    with Branch(test, ["the expression"], [lambda: results[-1]]) as branch:
        branch.enter(True)
        results.append(first())
        branch.rewind()
        branch.enter(False)
        results.append(second())
        branch.merge()
    return branch.values[0]


def both(left: Any, right: Callable[[], Any]) -> Any:
    return choose(left, right, lambda: left)


def either(left: Any, right: Callable[[], Any]) -> Any:
    return choose(left, lambda: left, right)


def negate(value: Any) -> Any:
    return value == 0 if isinstance(value, DataNode) else not value
