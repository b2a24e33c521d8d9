"""From a function to its rewritten twin, with the same globals, closure and line numbers."""

import __future__

import ast
import functools
import inspect
import itertools
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

from . import runtime
from .rewriting import CONVERT, PREFIX, RUNTIME, Rewriter

_Function = TypeVar("_Function")
_LEFT_ALONE = {*sys.stdlib_module_names, "headrace", "numpy", "torch", "cupy", "jax", "PIL"}


def do_not_convert(
    function: _Function | None = None, *, func: _Function | None = None
) -> _Function:
    """Keeps `enable_conditionals` from rewriting a function, or what it calls.

    `func` is DALI's name for the argument.
    """
    marked = func if function is None else function
    if marked is None:
        raise TypeError("do_not_convert takes a function")
    marked._headrace_left_alone = True  # type: ignore[attr-defined]
    return marked


def _parse_lambda(code: types.CodeType) -> ast.FunctionDef:
    """A line may hold several. This one's body is the smallest around all its instructions."""
    places = [(line, column) for line, _, column, end in code.co_positions() if column or end]

    def holds_all(body: Any) -> bool:
        first, past = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(first <= place < past for place in places)

    tree = ast.parse("".join(inspect.findsource(code)[0]))
    found = [n for n in ast.walk(tree) if isinstance(n, ast.Lambda) and holds_all(n.body)]
    if not places or not found:
        raise OSError("the lambda was not found")
    definition: Any = ast.parse("def name(): pass").body[0]
    definition.name, definition.args = code.co_name, found[-1].args
    definition.body = [ast.copy_location(ast.Return(found[-1].body), found[-1])]
    result: ast.FunctionDef = ast.copy_location(definition, found[-1])
    return result


def _parse(code: types.CodeType) -> ast.FunctionDef:
    if code.co_name == "<lambda>":
        return _parse_lambda(code)
    lines, first = inspect.getsourcelines(code)
    # An indented definition parses as a block, which keeps its columns and multi-line strings.
    is_indented = lines[0][0].isspace()
    tree = ast.parse("if True:\n" * is_indented + "".join(lines))
    ast.increment_lineno(tree, first - 1 - is_indented)
    definition = tree.body[0].body[0] if isinstance(tree.body[0], ast.If) else tree.body[0]
    if not isinstance(definition, ast.FunctionDef) or definition.name != code.co_name:
        raise OSError("it is not a `def`")
    return definition


def _without_header(definition: ast.FunctionDef) -> ast.FunctionDef:
    """Drops what a `def` evaluates around its body, which may have code objects of its own.

    The twin gets the original's defaults, and finds type parameters in the closure.
    """
    header = definition.args
    header.defaults, header.kw_defaults = [], [None] * len(header.kwonlyargs)
    for node in ast.walk(header):
        if isinstance(node, ast.arg):
            node.annotation = None
    definition.decorator_list, definition.returns = [], None
    vars(definition)["type_params"] = []  # a field since Python 3.12
    return definition


def _constant_code(code: types.CodeType, name: str) -> types.CodeType:
    return next(c for c in code.co_consts if isinstance(c, types.CodeType) and c.co_name == name)


def _enclosing_class(code: types.CodeType) -> str:
    """The class that mangles private names here, or "_", which mangles none."""
    names = code.co_qualname.split(".")
    classes = [
        name
        for name, after in itertools.pairwise(names)
        if name.isidentifier() and after != "<locals>"
    ]
    return classes[-1] if classes else "_"


@functools.lru_cache(maxsize=1024)
def _rewrite(code: types.CodeType, filename: str, owner: str) -> types.CodeType:
    """Compiles it inside a function that has its free variables, and a class for name mangling."""
    free = [name for name in code.co_freevars if name != "__class__"]
    declaration = "" if owner in free else f"global {owner}"
    module = ast.parse(
        f"def outer({', '.join([RUNTIME, CONVERT, *free])}):\n {declaration}\n class {owner}: pass"
    )
    holder = next(node for node in ast.walk(module) if isinstance(node, ast.ClassDef))
    holder.body = [Rewriter().visit(_without_header(_parse(code)))]
    flags = code.co_flags & __future__.annotations.compiler_flag
    compiled = compile(
        ast.fix_missing_locations(module), filename, "exec", flags, dont_inherit=True
    )
    rewritten = _constant_code(
        _constant_code(_constant_code(compiled, "outer"), owner), code.co_name
    )
    return rewritten.replace(co_qualname=code.co_qualname)


def _convert_function(function: types.FunctionType) -> types.FunctionType:
    original = function.__code__
    code = _rewrite(original, original.co_filename, _enclosing_class(original))
    cells = {"__class__": types.CellType()}  # any function that names `super` now asks for it
    cells |= zip(original.co_freevars, function.__closure__ or (), strict=True)
    cells |= {RUNTIME: types.CellType(runtime), CONVERT: types.CellType(convert)}
    closure = tuple(cells[name] for name in code.co_freevars)
    twin = types.FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, closure
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def _is_left_alone(function: types.FunctionType) -> bool:
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    is_converted = not {RUNTIME, CONVERT}.isdisjoint(function.__code__.co_freevars)
    return package in _LEFT_ALONE or is_converted or hasattr(function, "_headrace_left_alone")


def _own_locals() -> dict[str, Any]:
    """The caller's `locals()`, without what rewriting has added."""
    found = sys._getframe(1).f_locals
    return {name: value for name, value in found.items() if not name.startswith(PREFIX)}


def _convert(callee: Any) -> Any:
    if callee is locals:
        return _own_locals
    if isinstance(callee, types.FunctionType):
        return callee if _is_left_alone(callee) else _convert_function(callee)
    if isinstance(callee, types.MethodType):
        return types.MethodType(_convert(callee.__func__), callee.__self__)
    if isinstance(callee, functools.partial):
        return functools.partial(_convert(callee.func), *callee.args, **callee.keywords)
    method = inspect.getattr_static(type(callee), "__call__", None)
    if isinstance(method, types.FunctionType) and not hasattr(type(callee), "_headrace_left_alone"):
        return types.MethodType(_convert(method), callee)
    return callee


def convert(callee: Any) -> Any:
    """Something that rewritten code calls. Without its source, it is left as it is."""
    try:
        return _convert(callee)
    except (OSError, SyntaxError):
        return callee


def convert_or_explain(function: Callable[..., Any]) -> Any:
    try:
        return _convert(function)
    except (OSError, SyntaxError) as error:
        raise RuntimeError(
            f"enable_conditionals needs the source of {function!r}: {error}"
        ) from None
