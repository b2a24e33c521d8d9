"""TrivialAugment (Müller and Hutter, arXiv 2103.10158)."""

from collections.abc import Sequence
from typing import Any

from . import _suites
from .core._augmentation import Augmentation, refuse_unused, select, signed_bin


def get_trivial_augment_wide_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """RandAugment's augmentations, with wider ranges."""
    shifts = _suites.translations(use_shape, max_translate_abs, max_translate_rel, (32, 1.0))
    return [*shifts, *_suites.turns(0.99, 135), *_suites.growing_colours((0.01, 0.99), 2)]


def apply_trivial_augment(
    augmentations: Sequence[Augmentation],
    data: Any,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> Any:
    """Gives each sample a random augmentation at a random bin, with the keywords it takes."""
    refuse_unused("TrivialAugment", augmentations, kwargs)
    chosen = _suites.draw_below(len(augmentations), seed)
    level = _suites.draw_below(num_magnitude_bins, _suites.derived_seed(seed, 1))
    magnitude = signed_bin(level, seed=_suites.derived_seed(seed, 2))
    return select(
        augmentations,
        chosen,
        data,
        magnitude_bin=magnitude,
        num_magnitude_bins=num_magnitude_bins,
        **kwargs,
    )


def trivial_augment_wide(
    data: Any,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: int | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
    excluded: Sequence[str] | None = None,
) -> Any:
    """`apply_trivial_augment` with the wide suite. With `shape`, shifts are shares of it."""
    whole = get_trivial_augment_wide_suite(shape is not None, max_translate_abs, max_translate_rel)
    suite = _suites.without(whole, excluded)
    keywords = _suites.warp_keywords(suite, shape, fill_value, interp_type)
    return apply_trivial_augment(suite, data, num_magnitude_bins, seed, **keywords)
