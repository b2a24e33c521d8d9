"""Python's modules, names, members and arguments.

A release's names are found by walking its package. Today's are only looked up, so they may move or
be made lazily, as long as the same imports work.
"""

import enum
import importlib
import inspect
import pkgutil
import sys
import types

import headrace
from headrace import fn

# Only the library makes these, so their constructors' arguments are not public.
_MADE_BY_THE_LIBRARY = (
    *("DataNode", "Feature", "Profile"),
    *("TensorCPU", "TensorGPU", "TensorListCPU", "TensorListGPU"),
)
# The special methods that give a class no syntax of its own.
_PLUMBING = (
    *("__init__", "__new__", "__repr__", "__hash__", "__getstate__", "__setstate__", "__del__"),
    *("__getattr__", "__setattr__", "__delattr__", "__getnewargs__", "__replace__"),
)
_FROM_OTHER_LIBRARIES = ("headrace.pickling.dumps", "headrace.pickling.loads")
# The keywords that Python adds to those of a descriptor. Most are older names.
_COMMON_KEYWORDS = ("device", "name", "image_type", "output_dtype", "type", "save_img_ids")


def _is_ours(value):
    return str(getattr(value, "__module__", "")).partition(".")[0] == "headrace"


def _is_operator(name):
    """Whether it takes any keyword, and looks it up in an operator's descriptor."""
    return name.startswith("headrace.fn.") and not name.endswith(
        (".external_source", ".python_function")
    )


def _is_offered(module, name, value):
    """False for what the module imported only for its own use."""
    if name in vars(module).get("__all__", ()):
        return True
    if name.startswith("_") or inspect.ismodule(value):
        return False
    if module.__name__.startswith(("headrace.fn", "headrace.ops")):
        return True
    if inspect.isclass(value) or inspect.isroutine(value):
        return value.__module__ == module.__name__
    is_constant = _is_ours(value) or isinstance(value, int | float | str)
    return is_constant and "__all__" not in vars(module)


def _member_names(kind):
    """Without those that come from another library."""
    found = {}
    for base in filter(_is_ours, kind.__mro__):
        found |= vars(base)
    return sorted(
        name
        for name, value in found.items()
        if not name.startswith("_")
        or (name.endswith("__") and inspect.isfunction(value) and name not in _PLUMBING)
    )


def _modules(package):
    yield package
    children = [child.name for child in pkgutil.iter_modules(vars(package).get("__path__", []))]
    children += [name for name in vars(package) if f"{package.__name__}.{name}" in sys.modules]
    # A shared library, such as the Triton backend, looks like a module too.
    for child in sorted({name for name in children if not name.startswith(("_", "lib"))}):
        yield from _modules(importlib.import_module(f"{package.__name__}.{child}"))


def find_names():
    names = []
    for module in _modules(headrace):
        names.append(module.__name__)
        for leaf, value in sorted(vars(module).items()):
            if inspect.ismodule(value) or not _is_offered(module, leaf, value):
                continue
            names.append(name := f"{module.__name__}.{leaf}")
            if inspect.isclass(value):
                names += [f"{name}.{member}" for member in _member_names(value)]
    return [*names, "headrace.__version__"]


def _look_up(name):
    """As `from PARENT import NAME` does, or for a class's member as a dot does."""
    parent_name, _, leaf = name.rpartition(".")
    if not parent_name:
        return importlib.import_module(name)
    parent = _look_up(parent_name)
    if inspect.isclass(parent) and getattr(parent, leaf) is getattr(object, leaf, None):
        raise AttributeError(name)  # every class inherits `__eq__` and its like
    if inspect.ismodule(parent) and not hasattr(parent, leaf):
        return importlib.import_module(name)
    return getattr(parent, leaf)


def _spell(value):
    """The same text under every version of Python, or None for an object that has none."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__} {value.value!r}"
    return repr(value) if isinstance(value, int | float | str | tuple | types.NoneType) else None


def _describe_arguments(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    parameters = parameters[1:] if parameters and parameters[0].name == "self" else parameters
    for position, parameter in enumerate(parameters):
        label, kind, traits = parameter.name, parameter.kind, []
        if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}({'*' if kind == parameter.VAR_POSITIONAL else '**'})", ["optional"]
            continue
        if kind != parameter.KEYWORD_ONLY:
            traits.append(f"position {position}")
        if kind != parameter.POSITIONAL_ONLY:
            traits.append("keyword")
        if parameter.default is not parameter.empty:
            traits += ["optional", f"default {_spell(parameter.default)}"]
        yield f"{name}({label})", traits


def _has_public_arguments(name, value):
    leaf = name.rpartition(".")[2]
    if not callable(value) or isinstance(value, enum.EnumType) or _is_operator(name):
        return False
    if name.startswith("headrace.ops."):  # the others pass their arguments on to `fn`
        return ".Compose" in name
    if leaf.endswith("__"):  # the others are called only through Python's syntax
        return leaf in ("__call__", "__dlpack__")
    return leaf not in _MADE_BY_THE_LIBRARY and name not in _FROM_OTHER_LIBRARIES


def takes_keyword(operator, keyword):
    """An operator refuses an unknown keyword with a KeyError, whatever else is wrong."""
    needed = {"features": {}} if "tfrecord" in operator.__name__ else {}
    try:
        operator(**needed | {keyword: None})
    except KeyError:
        return False
    except (TypeError, ValueError, RuntimeError):
        pass
    return True


def _traits(name, value, keywords):
    if inspect.ismodule(value):
        return ["module"] if importlib.import_module(name) is value else []
    if not callable(value):
        spelt = _spell(value) if name != "headrace.__version__" else None
        return ["value", *([f"equals {spelt}"] if spelt else [])]
    traits = ["class" if inspect.isclass(value) else "callable"]
    if _is_operator(name):
        traits += [f"takes {word}" for word in keywords if takes_keyword(value, word)]
        traits += [] if takes_keyword(value, "no_such_keyword") else ["refuses other keywords"]
    return traits


def describe(keywords_by_name):
    """Those of the names that exist. An operator is tried with the keywords given for it."""
    description = {}
    for name, keywords in keywords_by_name.items():
        try:
            value = _look_up(name)
            description[name] = _traits(name, value, keywords)
        except (AttributeError, ImportError):
            continue
        if _has_public_arguments(name, value):
            description |= _describe_arguments(name, value)
    return description


def describe_again(released):
    """Today's description of the names in a release's."""
    return describe(
        {
            name: [trait.removeprefix("takes ") for trait in traits if trait.startswith("takes ")]
            for name, traits in released.items()
            if "(" not in name
        }
    )


def describe_release(operators):
    """`operators` is the description of the C library's, which gives the keywords to try."""
    keywords = {}
    for name in operators:
        operator, is_argument, argument = name.partition("(")
        if is_argument and not operator.startswith("_"):
            function = _look_up(f"{fn.__name__}.{operator}")
            keywords.setdefault(function, [*_COMMON_KEYWORDS]).append(argument.rstrip(")"))
    for function, words in keywords.items():
        if "tfrecord" in function.__name__:  # in Python, `features` stands for several
            words[:] = ["features", *(w for w in words if not w.startswith("feature_"))]
    return describe(
        {
            name: dict.fromkeys(keywords.get(_look_up(name), ())) if _is_operator(name) else ()
            for name in find_names()
        }
    )
