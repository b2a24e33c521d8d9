"""The library's operator descriptors."""

import dataclasses
import enum

from .. import _core


class Kind(enum.IntEnum):
    BOOL = 0
    INT = 1
    FLOAT = 2
    DTYPE = 3
    STRING = 4


@dataclasses.dataclass(frozen=True)
class Parameter:
    name: str
    help: str
    kind: Kind
    is_list: bool
    is_per_sample: bool
    is_required: bool
    is_ignored: bool
    default_numbers: list[float]
    default_string: str | None
    adds_outputs: int
    is_shaped: bool


@dataclasses.dataclass(frozen=True)
class Operator:
    name: str
    help: str
    min_inputs: int
    max_inputs: int
    outputs: int
    runs_on_gpu: bool
    runs_mixed: bool
    is_random: bool
    is_reader: bool
    extra_inputs_add_outputs: bool
    parameters: dict[str, Parameter]

    @property
    def devices(self) -> list[str]:
        return ["cpu"] + ["gpu"] * self.runs_on_gpu + ["mixed"] * self.runs_mixed


def _load() -> dict[str, Operator]:
    operators = {}
    for *fields, rows in _core.operators():
        parameters = {
            name: Parameter(name, text, Kind(kind), *rest) for name, text, kind, *rest in rows
        }
        fields.append(parameters)
        operators[fields[0]] = Operator(*fields)
    return operators


OPERATORS = _load()
