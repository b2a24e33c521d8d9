"""Hooks in the functions of other libraries that would ask for pixels.

A hook acts only on recorded images and tensors, which exist only where a loader fetches, and it is
in place only while some thread does. It replaces the function's code, not its name, so it also
catches `from torchvision.io import decode_image` and the kernels in torchvision's registries.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

from PIL import Image

from ...._base.handover import ProcessLock
from . import files

Plan = Callable[..., Any]  # it takes the original function, and then that function's arguments


@dataclasses.dataclass
class _Hook:
    module: str
    name: str
    # It takes a copy of the function, and gives what is to run in its place, or None.
    make: Callable[[Any], Plan | None]
    is_prepared: bool = False
    swap: tuple[types.FunctionType, types.CodeType, types.CodeType] | None = None  # old, and new


_hooks: list[_Hook] = []
_lock = ProcessLock()
_users: set[object] = set()


def hook(module: str, *names: str, given: type = object, at: int = 0) -> Callable[[Plan], Plan]:
    """The plan runs if argument `at` is a `given`. If it fails, the original function runs."""

    def make(plan: Plan, original: Any) -> Plan:
        def call(*arguments: Any, **keywords: Any) -> Any:
            if given is object or (len(arguments) > at and isinstance(arguments[at], given)):
                try:
                    return plan(original, *arguments, **keywords)
                except Exception:
                    pass
            return original(*arguments, **keywords)

        return call

    def register(plan: Plan) -> Plan:
        _hooks.extend(_Hook(module, name, functools.partial(make, plan)) for name in names)
        return plan

    return register


def replacement(
    module: str,
    name: str,
    applies: Callable[[Any], bool],
    agrees: Callable[[Plan, Plan], bool] = lambda *_: True,
) -> Callable[[Plan], Plan]:
    """Where it applies, another function runs instead, provided that it `agrees` with the original.

    Unlike a plan it may have effects, so its errors are passed on.
    """

    def make(other: Plan, original: Any) -> Plan | None:
        def call(*arguments: Any, **keywords: Any) -> Any:
            return (other if applies(arguments) else original)(*arguments, **keywords)

        with contextlib.suppress(Exception):
            return call if agrees(original, other) else None
        return None

    def register(other: Plan) -> Plan:
        _hooks.append(_Hook(module, name, functools.partial(make, other)))
        return other

    return register


def _trampoline(*arguments: Any, **keywords: Any) -> Any:
    target: Any = "a constant that is replaced"  # the code will run with another module's globals
    return target(*arguments, **keywords)


def _prepare(hook: _Hook) -> None:
    """A function that a new version has renamed or wrapped gets no hook, and asks for pixels."""
    function: Any = sys.modules[hook.module]
    for name in hook.name.split("."):
        function = getattr(function, name, None)
    if not isinstance(function, types.FunctionType) or function.__closure__:
        return
    original = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__
    )
    original.__kwdefaults__ = function.__kwdefaults__
    if call := hook.make(original):
        code = _trampoline.__code__
        constants = tuple(call if isinstance(item, str) else item for item in code.co_consts)
        hook.swap = (function, function.__code__, code.replace(co_consts=constants))


@functools.cache
def _load_formats() -> None:
    Image.preinit()
    importlib.import_module("PIL.WebPImagePlugin")


def _is_imported(name: str) -> bool:
    module = sys.modules.get(name)
    return bool(module) and not getattr(getattr(module, "__spec__", None), "_initializing", False)


def _is_ours(factory: Any) -> bool:
    return isinstance(factory, functools.partial) and factory.func is files.open_image


def install(user: object) -> None:
    """Called again, it hooks the modules that have been imported since."""
    _load_formats()
    with _lock.current:
        _users.add(user)
        for hook in _hooks:
            if not hook.is_prepared and _is_imported(hook.module):
                _prepare(hook)
                hook.is_prepared = True
            if hook.swap and hook.swap[0].__code__ is hook.swap[1]:
                hook.swap[0].__code__ = hook.swap[2]
        for name in Image.OPEN.keys() & files.FORMATS:
            factory, accept = Image.OPEN[name]
            if not _is_ours(factory):
                Image.OPEN[name] = (functools.partial(files.open_image, factory), accept)


def remove(user: object) -> None:
    with _lock.current:
        _users.discard(user)
        if _users:
            return
        for hook in _hooks:
            if hook.swap and hook.swap[0].__code__ is hook.swap[2]:
                hook.swap[0].__code__ = hook.swap[1]
        for name in Image.OPEN.keys() & files.FORMATS:
            factory: Any = Image.OPEN[name][0]
            if _is_ours(factory):
                Image.OPEN[name] = (factory.args[0], Image.OPEN[name][1])
