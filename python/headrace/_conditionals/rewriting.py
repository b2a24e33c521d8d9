"""Rewrites a function's syntax so that `if`, `and`, `or` and `not` can act on nodes.

An `if` keeps its blocks in place, so on an ordinary value nothing about it changes.
"""

import ast
import copy
import itertools
from collections.abc import Iterator

RUNTIME = "_headrace_runtime_"
CONVERT = "_headrace_convert_"
PREFIX = "_headrace_"
_RESULT = "_headrace_result_"

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# These describe types. Nothing in them is a node, and they may be kept as text.
_TYPE_FIELDS = ("annotation", "returns", "type_params")

_IF_TEMPLATE = """
with {runtime}.Branch(None, {names}, [{readers}]) as {branch}:
    if {branch}.enter(True): pass
    if {branch}.rewind():
{assignments}
    if {branch}.enter(False): pass
    if {branch}.merge():
{assignments}
"""


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The node and what is under it, less nested scopes."""
    yield node
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.comprehension):  # only its target is its own; `:=` binds outside
        children = iter([node.iter, *node.ifs])
    if not isinstance(node, (*_DEFINITIONS, ast.Lambda)):
        for child in children:
            yield from _in_scope(child)


def _is_plain_index(node: ast.AST) -> bool:
    inner = (
        node.operand if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) else node
    )
    return isinstance(inner, ast.Constant | ast.Name)


def _is_plain_place(node: ast.AST) -> bool:
    """A name, or attributes and simple subscripts of one: reading it twice does no harm."""
    if isinstance(node, ast.Subscript) and not _is_plain_index(node.slice):
        return False
    if isinstance(node, ast.Attribute | ast.Subscript):
        return _is_plain_place(node.value)
    return isinstance(node, ast.Name)


def _bound_name(node: ast.AST) -> str | None:
    """The variable that a node binds or deletes, other than by assignment."""
    if isinstance(node, (*_DEFINITIONS, ast.MatchAs, ast.MatchStar)):
        return node.name
    if isinstance(node, ast.MatchMapping):
        return node.rest
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del) else None


def _assigned_places(statement: ast.If) -> dict[str, bool]:
    """The places that the blocks assign to, and whether each is a bare name."""
    places = {}
    for block in statement.body + statement.orelse:
        for node in _in_scope(block):
            if isinstance(getattr(node, "ctx", None), ast.Store) and _is_plain_place(node):
                places[ast.unparse(node)] = isinstance(node, ast.Name)
            elif name := _bound_name(node):
                places[name] = True
    return dict(sorted(places.items(), key=lambda place: not place[1]))


def _blocks_of(statement: ast.stmt) -> list[list[ast.stmt]]:
    """Those among which an `if` or a `match` chooses."""
    if isinstance(statement, ast.Match):
        return [case.body for case in statement.cases]
    return [statement.body, statement.orelse] if isinstance(statement, ast.If) else []


def _returns_from_branch(statement: ast.stmt) -> bool:
    inside = itertools.chain.from_iterable(_blocks_of(statement))
    return any(isinstance(inner, ast.Return) or _returns_from_branch(inner) for inner in inside)


def _add_default_case(statement: ast.Match) -> None:
    """Only the last case may match everything, so the one before gets a guard if it has none."""
    last = statement.cases[-1]
    last.guard = last.guard or ast.Constant(True)
    statement.cases.append(ast.match_case(ast.MatchAs(), None, []))


def _assign_returns(block: list[ast.stmt], where: ast.AST) -> list[ast.stmt]:
    """Makes a block that ends its function set _RESULT instead of returning.

    What follows an `if` or a `match` with a `return` in it moves into its blocks.
    """
    value: ast.expr = ast.Constant(None)
    for index, statement in enumerate(block):
        if isinstance(statement, ast.Return):
            block, value, where = block[:index], statement.value or value, statement
            break
        if _returns_from_branch(statement):
            if isinstance(statement, ast.Match):
                _add_default_case(statement)
            for inner in _blocks_of(statement):
                inner[:] = _assign_returns(inner + copy.deepcopy(block[index + 1 :]), statement)
            return block[: index + 1]
    return [*block, ast.copy_location(ast.Assign([ast.Name(_RESULT, ast.Store())], value), where)]


def _hoist_declarations(function: ast.FunctionDef) -> None:
    """Moves `global` and `nonlocal` to the top, above any assignment that rewriting adds."""
    declarations = []
    for node in [function, *itertools.chain.from_iterable(map(_in_scope, function.body))]:
        if node is not function and isinstance(node, _DEFINITIONS):
            continue
        for block in (value for _, value in ast.iter_fields(node) if isinstance(value, list)):
            for index, statement in enumerate(block):
                if isinstance(statement, ast.Global | ast.Nonlocal):
                    declarations.append(statement)
                    block[index] = ast.copy_location(ast.Pass(), statement)
    start = int(ast.get_docstring(function) is not None)
    function.body[start:start] = declarations


def _deferred(expression: ast.expr) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), expression)


def _can_defer(*expressions: ast.expr) -> bool:
    """Whether they mean the same inside a lambda."""
    for node in itertools.chain.from_iterable(map(ast.walk, expressions)):
        if isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await):
            return False
        if isinstance(node, ast.Name) and node.id in ("super", "locals"):
            return False
    return True


def _call_runtime(function: str, where: ast.AST, *arguments: ast.expr) -> ast.expr:
    target = ast.Attribute(ast.Name(RUNTIME, ast.Load()), function, ast.Load())
    return ast.copy_location(ast.Call(target, list(arguments), []), where)


class Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._numbers = itertools.count()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        types = {name: vars(node).pop(name) for name in _TYPE_FIELDS if name in vars(node)}
        super().generic_visit(node)
        vars(node).update(types)
        return node

    def visit_TypeAlias(self, node: ast.AST) -> ast.AST:
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node  # its methods are converted if they are called

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if any(
            ast.unparse(decorator).endswith("do_not_convert") for decorator in node.decorator_list
        ):
            return node
        _hoist_declarations(node)
        if any(map(_returns_from_branch, node.body)):
            result = ast.copy_location(ast.Return(ast.Name(_RESULT, ast.Load())), node.body[-1])
            node.body = [*_assign_returns(node.body, node), result]
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        places = _assigned_places(node)
        self.generic_visit(node)
        branch = f"{PREFIX}branch_{next(self._numbers)}"
        assignments = [
            f"if {branch}.is_set({index}): " * (not is_name) + f"{place} = {branch}.values[{index}]"
            for index, (place, is_name) in enumerate(places.items())
        ]
        source = _IF_TEMPLATE.format(
            runtime=RUNTIME,
            branch=branch,
            names=["the result" if place == _RESULT else place for place in places],
            readers=", ".join(f"lambda: {place}" for place in places),
            assignments="\n".join(f"        {line}" for line in assignments or ["pass"]),
        )
        statement = ast.parse(source).body[0]
        for part in ast.walk(statement):
            ast.copy_location(part, node.test)
        assert isinstance(statement, ast.With)
        creation, (first, _, second, _) = statement.items[0].context_expr, statement.body
        assert (
            isinstance(creation, ast.Call)
            and isinstance(first, ast.If)
            and isinstance(second, ast.If)
        )
        creation.args[0], first.body, second.body = node.test, node.body, node.orelse or second.body
        return statement

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        if not _can_defer(node.body, node.orelse):
            return node
        return _call_runtime(
            "choose", node, node.test, _deferred(node.body), _deferred(node.orelse)
        )

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        if not _can_defer(*node.values[1:]):
            return node
        function = "both" if isinstance(node.op, ast.And) else "either"
        result = node.values[-1]
        for value in reversed(node.values[:-1]):
            result = _call_runtime(function, node, value, _deferred(result))
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call_runtime("negate", node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.func = ast.copy_location(
            ast.Call(ast.Name(CONVERT, ast.Load()), [node.func], []), node.func
        )
        return node
