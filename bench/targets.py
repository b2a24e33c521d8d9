"""The speed targets, as ratios to the best peer in the same run."""

import dataclasses
from typing import Any

from workloads import AWKWARD

Result = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Target:
    workload: str
    measure: str
    bound: float  # the least multiple of a rate, or else the largest share

    def judge(self, ours: Result, peers: list[Result]) -> tuple[bool, str]:
        """A peer is taken at its fastest setting, but for latency, where it is at its best."""
        key, unit, scale = MEASURES[self.measure]
        is_latency = self.measure in ("median", "p99")
        peer = min(peers, key=lambda result: result[key] if is_latency else -result["rate"])
        ratio = ours[key] / peer[key]
        is_met = ratio >= self.bound if self.measure == "rate" else ratio <= self.bound
        return is_met, (
            f"{self.workload:24}{unit:16}{ours[key] * scale:12,.{2 * is_latency}f}"
            f"{peer[key] * scale:12,.{2 * is_latency}f}  {peer['library']:13}{ratio:6.3g}"
            f"  {'>=' if self.measure == 'rate' else '<='} {self.bound:<5}"
        )


MEASURES = {
    "rate": ("rate", "images/s", 1),
    "cpu": ("cpu_seconds_per_batch", "CPU us a batch", 1e6),
    "median": ("median_seconds", "median ms", 1e3),
    "p99": ("p99_seconds", "p99 ms", 1e3),
}
HEADING = f"{'workload':24}{'measure':16}{'Headrace':>12}{'peer':>12}  {'':13}{'ratio':>6}  target"

_NO_CLIFFS = [Target(name, "rate", 1) for name in AWKWARD]
TARGETS = {
    "gpu": [
        Target("train", "rate", 13),
        Target("train", "cpu", 0.25),
        Target("train-4-threads", "rate", 3),
        Target("train-randaugment", "rate", 3),
        Target("val", "rate", 5),
        Target("simclr", "rate", 10),
        Target("simclr-host", "rate", 6),
        Target("resize", "rate", 7),
        Target("resize-16", "cpu", 0.25),
        Target("serve", "median", 0.6),
        Target("serve", "p99", 0.6),
        Target("train-png", "rate", 8),
        Target("segmentation", "rate", 4),
        Target("train-progressive", "rate", 4),
        Target("train-webp", "rate", 1.3),
        Target("step-resnet18", "rate", 0.94),
        Target("step-resnet50", "rate", 0.975),
        *_NO_CLIFFS,
    ],
    "cpu": [
        Target("train", "rate", 4),
        Target("val", "rate", 2.5),
        Target("simclr", "rate", 5),
        Target("simclr-host", "rate", 5),
        Target("resize", "rate", 1),
        Target("serve", "median", 0.35),
        Target("serve", "p99", 0.5),
        Target("train-png", "rate", 2),
        Target("segmentation", "rate", 2),
        Target("train-progressive", "rate", 2),
        Target("train-webp", "rate", 1.3),
        *_NO_CLIFFS,
    ],
}
MOST_GPU_BYTES = 1.5e9  # for `train`
