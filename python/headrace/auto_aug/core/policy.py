"""What AutoAugment chooses from."""

from collections.abc import Sequence

from ._augmentation import Augmentation

_Step = tuple[Augmentation, float, int | None]


class Policy:
    """Sub-policies, each a list of steps: an augmentation, its probability, and its bin."""

    def __init__(
        self, name: str, num_magnitude_bins: int, sub_policies: Sequence[Sequence[_Step]]
    ) -> None:
        self.name = name
        self.num_magnitude_bins = num_magnitude_bins
        self.sub_policies = tuple(tuple(steps) for steps in sub_policies)
        for steps in self.sub_policies:
            for step in steps:
                self._check(step)

    def _check(self, step: _Step) -> None:
        if len(step) != 3 or not isinstance(step[0], Augmentation):
            raise TypeError(
                f"{self.name}: a step is an augmentation, a probability and a bin, not {step!r}"
            )
        item, probability, chosen = step
        if not 0 <= probability <= 1:
            raise ValueError(f"{self.name}: `{item.name}` has the probability {probability}")
        if item.mag_range is not None and chosen not in range(self.num_magnitude_bins):
            raise ValueError(
                f"{self.name}: `{item.name}` needs a bin below {self.num_magnitude_bins}, "
                f"not {chosen}"
            )

    @property
    def augmentations(self) -> dict[str, Augmentation]:
        """By name. If any two share one, all the names start with a number."""
        found = list(dict.fromkeys(step[0] for steps in self.sub_policies for step in steps))
        if len({item.name for item in found}) == len(found):
            return {item.name: item for item in sorted(found, key=lambda item: item.name)}
        digits = len(str(len(found) - 1))
        return {f"{number:0{digits}}__{item.name}": item for number, item in enumerate(found)}

    def __repr__(self) -> str:
        rows = [[(item.name, *rest) for item, *rest in steps] for steps in self.sub_policies]
        return f"Policy({self.name!r}, {self.num_magnitude_bins}, {rows})"
