"""DALI's registry of operators, by its own spelling of their names."""

from .._graph import catalog
from .._graph.schema import OPERATORS
from . import absent

register_cpu_op = register_gpu_op = python_op_factory = absent.refusing(absent.PLUGINS)


def _names_on(device: str) -> set[str]:
    operators = {n: OPERATORS.get(catalog.ALIASES.get(n, n)) for n in catalog.FUNCTIONS}
    return {
        catalog.class_name(name).replace(".", "__")
        for name, operator in operators.items()
        if device in (operator.devices if operator else ("cpu", "gpu"))
    }


def cpu_ops() -> set[str]:
    return _names_on("cpu")


def gpu_ops() -> set[str]:
    return _names_on("gpu")


def mixed_ops() -> set[str]:
    return _names_on("mixed")


def Reload() -> None:
    """Has no effect, since no operator is added after the import."""
