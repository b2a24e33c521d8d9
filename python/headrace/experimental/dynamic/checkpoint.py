"""The states of some readers and generators, saved together."""

from __future__ import annotations

import json
import os
import re
import string
from typing import Any

from ..._base.files import Path, read_at_most, write_whole
from ._context import EvalContext

__all__ = ["Checkpoint", "current"]

_FORMAT, _VERSION = "headrace dynamic checkpoint", 1
_MOST_BYTES = 256 << 20
_UNNAMED = "__op_"


def _numbered_files(pattern: str) -> list[int] | None:
    """The numbers for which a name with `{seq}` exists, or None if the name has none."""
    folder, name = os.path.split(pattern)
    parts = list(string.Formatter().parse(name))
    if not any(field for _, field, _, _ in parts):
        return None
    expression = "".join(
        re.escape(text) + (r" *(\d+) *" if field else "") for text, field, _, _ in parts
    )
    matches = [re.fullmatch(expression, entry) for entry in os.listdir(folder.format() or ".")]
    return [
        int(match[1]) for match in matches if match and name.format(seq=int(match[1])) == match[0]
    ]


class Checkpoint:
    """`register` each reader and generator. Then `collect` and `save`, or `load` and `restore`."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._objects: dict[str, Any] = {}
        self._states: dict[str, Any] = {}
        self._kinds: dict[str, str] = {}
        self._unapplied: set[str] = set()
        self._is_complete = self._is_loaded = False

    @property
    def is_complete(self) -> bool:
        """Whether the states came from `collect`."""
        return self._is_complete

    @property
    def is_loaded(self) -> bool:
        """Whether they came from `load` or `deserialize`."""
        return self._is_loaded

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._objects)

    def __len__(self) -> int:
        return len(self._objects)

    def register(self, op: Any, name: str | None = None) -> str:
        """Adds a reader or a generator, and gives it the state that was loaded under its name."""
        if not (hasattr(op, "get_state") and hasattr(op, "set_state")):
            raise TypeError(f"{op!r:.80} has no get_state and set_state")
        if name is None:
            known = [key for key, value in self._objects.items() if value is op]
            unnamed = sum(key.startswith(_UNNAMED) for key in self._objects)
            name = known[0] if known else f"{_UNNAMED}{unnamed}"
        elif name.startswith(_UNNAMED):
            raise ValueError(f"a name must not start with {_UNNAMED!r}")
        if self._is_loaded and name not in self._states:
            raise KeyError(f"the checkpoint has no state for {name!r}")
        self._apply(name, op)
        self._objects[name] = op
        return name

    def _apply(self, name: str, op: Any) -> None:
        if name in self._unapplied:
            if (kind := self._kinds.get(name, type(op).__name__)) != type(op).__name__:
                raise TypeError(f"the state {name!r} is of a {kind}, not a {type(op).__name__}")
            op.set_state(self._states[name])
            self._unapplied.discard(name)

    def get_state(self, name: str) -> Any:
        return self._states[name]

    def set_state(self, name: str, value: Any, op_type: type | str | None = None) -> None:
        """It is applied by `restore`, or when an object is registered under that name."""
        if self._is_complete and name not in self._objects:
            raise KeyError(f"nothing is registered as {name!r}")
        self._states[name] = value
        self._unapplied.add(name)
        if op_type is not None:
            self._kinds[name] = (
                op_type.rpartition(".")[2] if isinstance(op_type, str) else op_type.__name__
            )

    def _check_all_are_registered(self) -> None:
        if extra := sorted(self._states.keys() - self._objects.keys()):
            raise RuntimeError(
                f"the checkpoint has a state for {extra[0]!r}, which is not registered"
            )

    def collect(self) -> None:
        """Takes the present state of everything that is registered."""
        self._check_all_are_registered()
        self._states = {name: op.get_state() for name, op in self._objects.items()}
        self._kinds = {name: type(op).__name__ for name, op in self._objects.items()}
        self._unapplied, self._is_complete, self._is_loaded = set(), True, False

    def restore(self) -> None:
        """Gives the loaded states to the objects that have not yet had them."""
        self._check_all_are_registered()
        if self._states and (lacking := sorted(self._objects.keys() - self._states.keys())):
            raise RuntimeError(f"the checkpoint has no state for {lacking[0]!r}")
        for name, op in self._objects.items():
            self._apply(name, op)

    def serialize(self) -> str:
        if not self._states:
            raise RuntimeError("the checkpoint is empty; call collect first")
        states = {name: str(state) for name, state in self._states.items()}
        return json.dumps(
            {"format": _FORMAT, "version": _VERSION, "states": states, "kinds": self._kinds}
        )

    def deserialize(self, data: str | bytes) -> None:
        try:
            saved = json.loads(data)
            name, version = saved["format"], saved["version"]
            states, kinds = dict(saved["states"]), dict(saved["kinds"])
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ValueError(
                f"it is not one of Headrace's dynamic checkpoints: {error!r}"
            ) from None
        if (name, version) != (_FORMAT, _VERSION):
            raise ValueError(
                f"it is {name!r:.80} of version {version!r:.20}, not {_FORMAT!r} of {_VERSION}"
            )
        self._states, self._kinds, self._unapplied = states, kinds, set(states)
        self._is_complete, self._is_loaded = False, True

    def save(self, filename: Path) -> str:
        """`{seq}` in the file's name becomes the next number. Returns the name."""
        pattern, text = os.fsdecode(filename), self.serialize()
        path = pattern.format(seq=max(_numbered_files(pattern) or [-1]) + 1)
        write_whole(path, text.encode())
        return path

    def load(self, filename: Path) -> str:
        """`{seq}` in the file's name becomes the highest number there is. Returns the name."""
        pattern = os.fsdecode(filename)
        numbers = _numbered_files(pattern)
        if numbers == []:
            raise FileNotFoundError(f"no file is named like {pattern}")
        path = pattern.format(seq=max(numbers or [0]))
        try:
            self.deserialize(read_at_most(path, _MOST_BYTES, "a checkpoint"))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        return path


def current() -> Checkpoint:
    """That of the current `EvalContext`."""
    return EvalContext.current().checkpoint
