"""RandAugment (Cubuk and others, arXiv 1909.13719)."""

from collections.abc import Sequence
from typing import Any

from . import _suites
from .core._augmentation import Augmentation, refuse_unused, select, signed_bin

_FARTHEST = (100, 100 / 224)


def get_rand_augment_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """Its 14 augmentations, each of which grows with the magnitude."""
    shifts = _suites.translations(use_shape, max_translate_abs, max_translate_rel, _FARTHEST)
    return [*shifts, *_suites.turns(0.3, 30), *_suites.growing_colours((0, 0.9), 4)]


def get_rand_augment_non_monotonic_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """The same, with AutoAugment's ranges."""
    shifts = _suites.translations(use_shape, max_translate_abs, max_translate_rel, _FARTHEST)
    return [*shifts, *_suites.turns(0.3, 30), *_suites.original_colours()]


def apply_rand_augment(
    augmentations: Sequence[Augmentation],
    data: Any,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> Any:
    """Gives each sample `n` random augmentations at bin `m`. Each gets the keywords it takes."""
    if n < 0 or m not in range(num_magnitude_bins):
        raise ValueError(
            f"RandAugment needs n >= 0 and m from 0 to {num_magnitude_bins - 1}, not {n} and {m}"
        )
    refuse_unused("RandAugment", augmentations, kwargs)
    for layer in range(n):
        chosen = _suites.draw_below(len(augmentations), _suites.derived_seed(seed, 2 * layer))
        magnitude = signed_bin(m, seed=_suites.derived_seed(seed, 2 * layer + 1))
        data = select(
            augmentations,
            chosen,
            data,
            magnitude_bin=magnitude,
            num_magnitude_bins=num_magnitude_bins,
            **kwargs,
        )
    return data


def rand_augment(
    data: Any,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: int | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
    monotonic_mag: bool = True,
    excluded: Sequence[str] | None = None,
) -> Any:
    """`apply_rand_augment` with a usual suite. With `shape`, shifts are shares of it."""
    make = get_rand_augment_suite if monotonic_mag else get_rand_augment_non_monotonic_suite
    suite = _suites.without(make(shape is not None, max_translate_abs, max_translate_rel), excluded)
    keywords = _suites.warp_keywords(suite, shape, fill_value, interp_type)
    return apply_rand_augment(suite, data, n, m, num_magnitude_bins, seed, **keywords)
