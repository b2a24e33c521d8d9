"""A pipeline's options: what was given, and what the library is told."""

from __future__ import annotations

import dataclasses
import operator
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import distributed, types
from ._skips import POLICIES

_GPU_CURRENT, _GPU_AUTO, _GPU_NONE = -1, -2, -3
DECLARATIONS: dict[str, Callable[[Any], Any]] = {
    "output_dtype": lambda batch: batch.dtype,
    "output_ndim": lambda batch: batch[0].ndim(),
    "output_layout": lambda batch: batch.layout(),
}


@dataclasses.dataclass(frozen=True)
class Options:
    """In the order in which the extension reads them."""

    batch_size: int
    threads: int
    gpu: int
    depth: int
    seed: int
    fuse: bool
    on_error: int
    pins_outputs: bool
    is_unseeded: bool


def _option(name: str) -> Any:
    return property(lambda self: self._given[name])


def whole_number(name: str, value: Any) -> int:
    """The library checks the range of a number that it can be given."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be a whole number, not {value!r:.80}") from None
    if abs(number) >= 2**31:
        raise ValueError(f"`{name}` is {number}, which is out of range")
    return number


def _gpu_option(device_id: int | str | None) -> int:
    if device_id == "cpu":
        return _GPU_NONE
    if device_id == "auto":
        return _GPU_AUTO
    if device_id == "rank":
        gpu = distributed.local_gpu()
        return _GPU_AUTO if gpu is None else gpu
    if device_id in (None, -1, types.CPU_ONLY_DEVICE_ID):
        return _GPU_CURRENT
    if isinstance(device_id, str) or (index := whole_number("device_id", device_id)) < 0:
        raise ValueError(
            f'`device_id` must be a GPU\'s index, None, "auto", "rank" or "cpu", not {device_id!r}'
        )
    return index


class Configuration:
    """The part of `Pipeline` that holds its options."""

    _pins_outputs = False

    def __init__(self, given: dict[str, Any]) -> None:
        py_start_method, on_error, seed = given["py_start_method"], given["on_error"], given["seed"]
        self._given = given
        if py_start_method not in ("fork", "spawn"):
            raise ValueError(
                f'`py_start_method` must be "fork" or "spawn", not {py_start_method!r}'
            )
        if on_error not in POLICIES:
            raise ValueError(f'`on_error` must be "raise" or "skip", not {on_error!r}')
        self._error_policy = POLICIES[on_error]
        _gpu_option(given["device_id"])
        if isinstance(seed, str | bytes):
            raise TypeError(f"`seed` must be a whole number, not {seed!r:.80}")
        self._seed = secrets.randbits(53) if seed is None or seed < 0 else int(seed)
        self._restored: dict[str, Any] = {}  # the checkpoint that it goes on from

    batch_size = max_batch_size = _option("batch_size")
    num_threads = _option("num_threads")
    exec_pipelined = _option("exec_pipelined")
    exec_async = _option("exec_async")
    exec_dynamic = _option("exec_dynamic")
    prefetch_queue_depth = _option("prefetch_queue_depth")
    set_affinity = _option("set_affinity")
    enable_checkpointing = _option("enable_checkpointing")
    max_streams = _option("max_streams")
    default_cuda_stream_priority = _option("default_cuda_stream_priority")
    enable_memory_stats = _option("enable_memory_stats")
    py_num_workers = _option("py_num_workers")
    py_start_method = _option("py_start_method")

    @property
    def seed(self) -> int:
        return self._seed

    def _is_unseeded(self) -> bool:
        seed = self._given["seed"]
        return (seed is None or seed < 0) and not self._restored

    def _options(self) -> Options:
        depth = self.prefetch_queue_depth if self.exec_pipelined else 1
        depth = max(depth.values()) if isinstance(depth, Mapping) else depth
        if whole_number("prefetch_queue_depth", depth) < 1:
            raise ValueError("`prefetch_queue_depth` must be at least 1")
        return Options(
            whole_number("batch_size", self.max_batch_size),
            max(whole_number("num_threads", self.num_threads or 0), 0),
            _gpu_option(self._given["device_id"]),
            depth,
            self._seed,
            self._given["fuse"],
            self._error_policy,
            self._pins_outputs,
            self._is_unseeded(),
        )

    def _declared(self, option: str, count: int) -> Sequence[Any]:
        """An option's value for each output."""
        wanted = self._given[option]
        values = wanted if isinstance(wanted, list | tuple) else [wanted] * count
        if len(values) != count:
            raise RuntimeError(f"`{option}` has {len(values)} values for {count} output(s)")
        return values

    def _checked(self, outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        for option, read in DECLARATIONS.items():
            if self._given[option] is None:
                continue
            for index, wanted in enumerate(self._declared(option, len(outputs))):
                if wanted is not None and (found := read(outputs[index])) != wanted:
                    raise RuntimeError(
                        f"output {index} has {found!r}, but `{option}` says {wanted!r}"
                    )
        return outputs
