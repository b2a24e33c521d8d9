"""Parts of DALI that Headrace leaves out. They can be imported, and using one names another way."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

PLUGINS = "Headrace has no C++ plug-ins; use fn.python_function, or a callback of its C API"
NUMBA = "Headrace has no Numba operator; call the compiled function from fn.python_function"
TORCHVISION = (
    "Headrace has no experimental.torchvision; keep torchvision's own transforms, and use "
    "headrace.plugin.pytorch.DataLoader"
)


def refusing(advice: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError(advice)

    return refuse


def fill(package: str, submodules: list[str], advice: str) -> None:
    """Gives a module these submodules. In each, every public name exists and refuses a call."""

    def look_up(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return refusing(advice)

    for path in [package, *(f"{package}.{name}" for name in submodules)]:
        module = sys.modules.setdefault(path, ModuleType(path))
        vars(module).update(__getattr__=look_up, __path__=[])
        parent, _, leaf = path.rpartition(".")
        setattr(sys.modules[parent], leaf, module)
