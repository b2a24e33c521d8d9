"""Random numbers: their generators, and the operators of `fn.random`."""

from __future__ import annotations

import operator
import re
import secrets
import threading
from typing import Any

from ... import _core

__all__ = ["RNG", "get_default_rng", "set_seed"]

_WORD = 2**64
_STATE = re.compile(r"headrace-rng-1:([0-9a-f]{1,16}):([0-9a-f]{1,16})")


class RNG:
    """A seed and a count of draws. Each call of a random operator is one draw.

    So the calls after `RNG(seed)` give what the first batch of `Pipeline(seed=seed)` would.
    """

    _seed: int
    _count: int

    def __init__(self, seed: int | None = None, state: Any = None) -> None:
        if seed is not None and state is not None:
            raise ValueError("give `seed` or `state`, not both")
        self.seed = secrets.randbits(64) if seed is None else seed
        if state is not None:
            self.state = state

    def _draw(self) -> tuple[int, int]:
        self._count = (self._count + 1) % _WORD
        return self._seed, self._count

    def __call__(self) -> int:
        """A random number of 32 bits."""
        return _core.random_key(*self._draw()) % 2**32

    @property
    def seed(self) -> int:
        """Setting it starts the draws again."""
        return self._seed

    @seed.setter
    def seed(self, value: int) -> None:
        self._seed, self._count = operator.index(value) % _WORD, 0

    @property
    def state(self) -> str:
        return f"headrace-rng-1:{self._seed:x}:{self._count:x}"

    @state.setter
    def state(self, value: Any) -> None:
        match = _STATE.fullmatch(str(value))
        if not match:
            raise ValueError(f"{value!r:.80} is not the state of one of Headrace's generators")
        self._seed, self._count = int(match[1], 16), int(match[2], 16)

    def get_state(self, *, cuda_stream: Any = None) -> str:
        return self.state

    def set_state(self, value: Any) -> None:
        self.state = value

    def advance(self, n: int) -> None:
        """Passes over so many draws."""
        if operator.index(n) < 0:
            raise ValueError(f"a generator cannot go back {-n} draws")
        self._count = (self._count + operator.index(n)) % _WORD

    def clone(self) -> RNG:
        return RNG(state=self.state)

    def __repr__(self) -> str:
        return f"RNG(state={self.state!r})"


class _Default(threading.local):
    def __init__(self) -> None:
        self.generator = RNG()


_default = _Default()


def get_default_rng() -> RNG:
    """This thread's generator, for calls without `rng`."""
    return _default.generator


def set_seed(seed: int) -> None:
    """Seeds this thread's generator."""
    _default.generator.seed = seed
