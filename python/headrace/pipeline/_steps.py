"""A plan's steps, with what has been measured of them."""

from __future__ import annotations

import collections
import dataclasses
import enum
from collections.abc import Iterable
from typing import Any

from .. import _core
from .._graph import DEVICES


class Role(enum.IntEnum):
    OPERATOR = 0
    READER = 1
    DECODER = 2
    SOURCE = 3
    CALLBACK = 4
    TRANSFER = 5


@dataclasses.dataclass
class Step:
    operator: str
    name: str  # unique in its pipeline
    device: str
    role: Role
    absorbs: int
    uses_workers: bool
    inputs: list[int]
    outputs: list[int]
    calls: int
    host_time: float
    gpu_time: float
    memory: list[tuple[int, int, int]]
    members: list[Step] = dataclasses.field(default_factory=list, repr=False, compare=False)

    @property
    def title(self) -> str:
        return " + ".join(member.name for member in self.members)

    def statistics(self) -> dict[str, Any]:
        return {
            "operator": self.operator,
            "device": self.device,
            "calls": self.calls,
            "host_time": self.host_time,
            "gpu_time": self.gpu_time,
            "fused": [member.name for member in self.members] if len(self.members) > 1 else [],
            "real_memory_size": [used for used, _, _ in self.memory],
            "max_real_memory_size": [largest for _, largest, _ in self.memory],
            "reserved_memory_size": [reserved for _, _, reserved in self.memory],
            "max_reserved_memory_size": [largest for _, largest, _ in self.memory],
        }


class Names:
    """Hands out `name`, `name#2`, `name#3`..., without those that are taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._tried: collections.Counter[str] = collections.Counter()  # so that none is tried twice

    def unique(self, stem: str) -> str:
        while True:
            self._tried[stem] += 1
            name = stem if self._tried[stem] == 1 else f"{stem}#{self._tried[stem]}"
            if name not in self._taken:
                self._taken.add(name)
                return name


def read_steps(handle: _core.Pipeline) -> list[Step]:
    steps: list[Step] = []
    rows = _core.pipeline_steps(handle)
    names = Names(row[1] for row in rows)
    for operator, name, placement, role, *rest in rows:
        if role == Role.TRANSFER:
            operator = f"to_{DEVICES[placement]}"
        operator = "python_function" if role == Role.CALLBACK else operator.lstrip("_")
        name = name or names.unique(operator)
        step = Step(operator, name, DEVICES[placement], Role(role), *rest)
        step.members = steps[step.absorbs].members if step.absorbs >= 0 else []  # one list a chain
        step.members.append(step)
        steps.append(step)
    return steps


def running_steps(steps: list[Step]) -> list[Step]:
    """Of a fused chain, only the last does any work."""
    return [step for step in steps if step is step.members[-1]]


def _quoted(text: str) -> str:
    """As a DOT label, where backslashes and entities would be read."""
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("&", "&amp;")):
        text = text.replace(special, escaped)
    return f'"{text}"'


def to_dot(steps: list[Step], outputs: list[int], show_slots: bool, use_colors: bool) -> str:
    colours = {"cpu": "lightblue", "gpu": "palegreen", "mixed": "khaki"}
    lines = ["digraph pipeline {", "  node [shape=box];"]
    makers: dict[int, str] = {}

    def connect(slot: int, target: str) -> None:
        if slot in makers:
            label = f' [label="%{slot}"]' if show_slots else ""
            lines.append(f"  {makers[slot]} -> {target}{label};")

    for index, step in enumerate(running_steps(steps)):
        is_copy = step.role == Role.TRANSFER
        label = _quoted(f"{step.title}\n{'copy' if is_copy else step.device}")
        style = f", style=filled, fillcolor={'salmon' if is_copy else colours[step.device]}"
        lines.append(f"  step{index} [label={label}{style if use_colors else ''}];")
        for member in step.members:
            for slot in member.inputs:
                connect(slot, f"step{index}")
        makers |= dict.fromkeys(step.outputs, f"step{index}")
    for index, slot in enumerate(outputs):
        lines.append(f'  output{index} [label="output {index}", shape=oval];')
        connect(slot, f"output{index}")
    return "\n".join([*lines, "}", ""])
