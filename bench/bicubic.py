"""Compares the compiled loader with Pillow's exact bicubic resize and the fast bilinear one."""

import sys

import torch
from torchvision import transforms

import turns
from headrace.plugin.pytorch import DataLoader
from loader import training_set
from workloads import WORKLOADS, Step

TARGET = 0.85


def main() -> int:
    options = turns.make_parser(__doc__).parse_args()
    gpu = options.device == "gpu"
    batch = WORKLOADS["train"].gpu_batch if gpu else WORKLOADS["train"].cpu_batch

    def make(is_bicubic: bool) -> Step:
        dataset = training_set(options.photos, batch * (1000 if gpu else 200))
        if is_bicubic:
            crop = dataset.dataset.transform.transforms[0]
            crop.interpolation = transforms.InterpolationMode.BICUBIC
        torch.manual_seed(0)
        return iter(DataLoader(dataset, batch, True, device="cuda" if gpu else None)).__next__

    extra, error = turns.extra_time(make, options)
    share = 1 / (1 + extra)
    print(f"{share:.1%} of the bilinear rate (standard error {error:.1%}), target {TARGET:.0%}")
    return 0 if share >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
