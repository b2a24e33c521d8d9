"""AutoAugment (Cubuk and others, arXiv 1805.09501)."""

from typing import Any

import numpy as np

from .. import fn, types
from . import _policies, _suites
from . import augmentations as a
from .core._augmentation import Augmentation, refuse_unused, select, signed_bin
from .core.policy import Policy


def _read_policy(name: str, text: str, *translation: Any) -> Policy:
    shifts = _suites.translations(translation[0], translation[1], translation[2], (250, 1.0))
    suite = [
        *shifts,
        *_suites.turns(0.3, 30),
        *_suites.original_colours(),
        a.invert,
        a.solarize_add,
    ]
    by_name = {item.name: item for item in suite}

    def step(
        word: str, probability: str, chosen: str = ""
    ) -> tuple[Augmentation, float, int | None]:
        return by_name[word], float(probability), int(chosen) if chosen else None

    lines = text.strip().splitlines()
    return Policy(name, 11, [[step(*part.split()) for part in line.split(",")] for line in lines])


def get_image_net_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    """The policy known as v0."""
    return _read_policy(
        "ImageNetPolicy", _policies.IMAGE_NET, use_shape, max_translate_abs, max_translate_rel
    )


def get_reduced_image_net_policy() -> Policy:
    return _read_policy("ReducedImageNetPolicy", _policies.REDUCED_IMAGE_NET, False, None, None)


def get_reduced_cifar10_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    return _read_policy(
        "ReducedCifar10Policy",
        _policies.REDUCED_CIFAR10,
        use_shape,
        max_translate_abs,
        max_translate_rel,
    )


def get_svhn_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    return _read_policy(
        "SvhnPolicy", _policies.SVHN, use_shape, max_translate_abs, max_translate_rel
    )


def apply_auto_augment(policy: Policy, data: Any, seed: int | None = None, **kwargs: Any) -> Any:
    """Takes each sample through a random sub-policy. Each step gets the keywords that it takes."""
    refuse_unused(policy.name, list(policy.augmentations.values()), kwargs)
    chosen = _suites.draw_below(len(policy.sub_policies), seed)

    def look_up(values: list[Any]) -> Any:
        return types.Constant(np.array(values))[chosen]

    for layer in range(max(map(len, policy.sub_policies))):
        steps = [(*row[layer:], (a.identity, 0, None))[0] for row in policy.sub_policies]
        choices = list(dict.fromkeys([a.identity, *(item for item, _, _ in steps)]))
        runs = fn.random.coin_flip(
            probability=look_up([float(p) for _, p, _ in steps]),
            seed=_suites.derived_seed(seed, 2 * layer + 1),
        )
        magnitude = signed_bin(
            look_up([level or 0 for _, _, level in steps]),
            seed=_suites.derived_seed(seed, 2 * layer + 2),
        )
        index = runs * look_up([choices.index(item) for item, _, _ in steps])
        data = select(
            choices,
            index,
            data,
            magnitude_bin=magnitude,
            num_magnitude_bins=policy.num_magnitude_bins,
            **kwargs,
        )
    return data


def auto_augment(
    data: Any,
    policy_name: str = "image_net",
    shape: Any = None,
    fill_value: int | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: int | None = None,
) -> Any:
    """`apply_auto_augment` with a usual policy. With `shape`, shifts are shares of it."""
    makers: dict[str, Any] = {
        "image_net": get_image_net_policy,
        "reduced_image_net": lambda *translation: get_reduced_image_net_policy(),
        "reduced_cifar10": get_reduced_cifar10_policy,
        "svhn": get_svhn_policy,
    }
    if policy_name not in makers:
        raise ValueError(f"`policy_name` must be one of {', '.join(makers)}, not {policy_name!r}")
    policy = makers[policy_name](shape is not None, max_translate_abs, max_translate_rel)
    keywords = _suites.warp_keywords(
        list(policy.augmentations.values()), shape, fill_value, interp_type
    )
    return apply_auto_augment(policy, data, seed, **keywords)


def auto_augment_image_net(data: Any, *arguments: Any, **keywords: Any) -> Any:
    """`auto_augment` with the policy "image_net"."""
    return auto_augment(data, "image_net", *arguments, **keywords)
