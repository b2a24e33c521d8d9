"""A function of images, with a parameter that is looked up by a magnitude's bin."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

import numpy as np

from ... import _conditionals, fn, types
from ..._conditionals.runtime import switch
from ...data_node import DataNode

_SETTINGS = ("mag_range", "randomly_negate", "mag_to_param", "param_device", "name")


@dataclasses.dataclass(frozen=True)
class SignedBin:
    bin: Any
    random_sign: Any  # 1 negates the magnitude

    def __getitem__(self, index: int) -> SignedBin:
        chosen = self.bin[index] if isinstance(self.bin, DataNode) else self.bin
        return SignedBin(chosen, self.random_sign[index])


def signed_bin(
    magnitude_bin: int | DataNode,
    random_sign: DataNode | None = None,
    seed: int | None = None,
    shape: Sequence[int] | None = None,
) -> SignedBin:
    """A bin with a sign, for `randomly_negate`. The sign is drawn unless it is given."""
    if random_sign is None:
        random_sign = fn.random.coin_flip(seed=seed, shape=shape)
    elif seed is not None or shape is not None:
        raise ValueError("signed_bin: give `random_sign`, or `seed` and `shape`, not both")
    return SignedBin(magnitude_bin, random_sign)


class Augmentation:
    """Calls `op(data, parameter, ...)`, with those of its keywords that `op` has."""

    def __init__(
        self,
        op: Callable[..., Any],
        mag_range: Any = None,
        randomly_negate: bool | None = None,
        mag_to_param: Callable[[Any], Any] | None = None,
        param_device: str | None = None,
        name: str | None = None,
    ) -> None:
        self.op = op
        self.mag_range = mag_range
        self.randomly_negate = bool(randomly_negate)
        self.mag_to_param: Callable[[Any], Any] = mag_to_param or np.array
        self.param_device = param_device or "cpu"
        self.name = name or op.__name__
        signature = inspect.signature(op)
        try:
            signature.bind_partial(None, None)
        except TypeError:
            raise TypeError(f"`{self.name}` must take the data and a parameter") from None
        self._keywords = {
            p.name: p.default is p.empty
            for p in list(signature.parameters.values())[2:]
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        }

    def __repr__(self) -> str:
        return f"Augmentation({self.name}, {self.mag_range}, negates={self.randomly_negate})"

    def augmentation(
        self, *settings: Any, augmentation_cls: Any = None, **named: Any
    ) -> Augmentation:
        """A copy in which the given settings, in the constructor's order, are replaced."""
        kept = {name: getattr(self, name) for name in _SETTINGS}
        changed = dict(zip(_SETTINGS, settings, strict=False)) | named
        copy: Augmentation = (augmentation_cls or type(self))(self.op, **kept | changed)
        return copy

    def _magnitudes(self, bins: int | None) -> Any:
        if isinstance(self.mag_range, np.ndarray):
            if bins not in (None, len(self.mag_range)):
                raise ValueError(f"`{self.name}` has {len(self.mag_range)} magnitudes, not {bins}")
            return self.mag_range
        if bins is None or np.shape(self.mag_range) != (2,):
            raise ValueError(
                f"`{self.name}` needs `num_magnitude_bins`, and two ends in `mag_range`"
            )
        return np.linspace(self.mag_range[0], self.mag_range[1], bins, dtype=np.float32)

    def _parameter(self, chosen: Any, bins: int | None) -> Any:
        if chosen is None:
            raise ValueError(f"`{self.name}` needs `magnitude_bin`")
        if self.randomly_negate and not isinstance(chosen, SignedBin):
            chosen = signed_bin(chosen)
        index = chosen.bin if isinstance(chosen, SignedBin) else chosen
        magnitudes, subscripts = self._magnitudes(bins), []
        if self.randomly_negate:
            magnitudes = np.stack([magnitudes, -magnitudes], 1)
            subscripts.append(chosen.random_sign)
        if isinstance(index, DataNode):
            subscripts.insert(0, index)
        else:
            magnitudes = magnitudes[index]
        table = types.Constant(self._tabulate(magnitudes, len(subscripts)), device="cpu")
        return table[tuple(subscripts)] if subscripts else table

    def _tabulate(self, magnitudes: Any, depth: int) -> Any:
        if depth:
            return np.stack([self._tabulate(item, depth - 1) for item in magnitudes])
        return np.asarray(self.mag_to_param(magnitudes))

    def __call__(
        self,
        data: DataNode,
        *,
        magnitude_bin: int | DataNode | SignedBin | None = None,
        num_magnitude_bins: int | None = None,
        **keywords: Any,
    ) -> Any:
        for name, is_required in self._keywords.items():
            if is_required and name not in keywords:
                raise TypeError(f"the augmentation `{self.name}` needs `{name}`")
        parameter = None
        if self.mag_range is not None:
            parameter = self._parameter(magnitude_bin, num_magnitude_bins)
            if (data.device if self.param_device == "auto" else self.param_device) == "gpu":
                parameter = parameter.gpu()
        taken = {name: value for name, value in keywords.items() if name in self._keywords}
        return _conditionals.convert(self.op)(data, parameter, **taken)


@overload
def augmentation(function: Callable[..., Any], **settings: Any) -> Augmentation: ...
@overload
def augmentation(**settings: Any) -> Callable[[Callable[..., Any]], Augmentation]: ...
def augmentation(
    function: Callable[..., Any] | None = None, *, augmentation_cls: Any = None, **settings: Any
) -> Any:
    """Makes an augmentation of `function(data, parameter, ...)`.

    mag_range: the first and last magnitude, or all in an array. Without it, there's no parameter.
    randomly_negate: half of the magnitudes are negated.
    mag_to_param: turns a magnitude into the parameter, an array, as the graph is made.
    param_device: "cpu", "gpu", or "auto" for that of the data.
    name: the default is the function's.
    """
    make: Any = functools.partial(augmentation_cls or Augmentation, **settings)
    if isinstance(function, Augmentation):
        raise TypeError(
            f"`{function.name}` is an augmentation already; call its `augmentation` method"
        )
    return make if function is None else make(function)


def select(
    ops: Sequence[Callable[..., Any]], selected_op_idx: DataNode, *op_args: Any, **op_kwargs: Any
) -> Any:
    """Calls one of `ops` for each sample. Each runs only on its own samples."""
    calls = [functools.partial(_conditionals.convert(op), *op_args, **op_kwargs) for op in ops]
    return switch(selected_op_idx, calls)


def refuse_unused(
    owner: str, augmentations: Sequence[Augmentation], keywords: Mapping[str, Any]
) -> None:
    if not augmentations:
        raise ValueError(f"{owner}: there is no augmentation to choose")
    for name in keywords:
        if not any(name in item._keywords for item in augmentations):
            raise TypeError(f"{owner}: no augmentation takes `{name}`")
