"""Compares the DataLoader with PyTorch's on hand-written data sets, with equally many workers."""

import argparse
import os
import statistics
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import torch

from headrace.plugin.pytorch import DataLoader
from recipes import RECIPES

NO_SLOWER = 0.95  # within the noise
TARGETS = {
    "gpu": {"plain": 10, "timm": 10, "multi-crop": 10},
    "cpu": {"plain": 3, "timm": 2.5, "multi-crop": 2.5},
}


def rate(loader: Any, seconds: float, on_gpu: bool) -> float:
    """Workers finish their batches in waves, so only whole waves are timed."""
    batches, wave = iter(loader), max(loader.num_workers, 1)

    def run_for(least: float) -> float:
        start, count = time.perf_counter(), 0
        while count % wave or not count or time.perf_counter() - start < least:
            images, _ = next(batches)
            for view in images if isinstance(images, list) else [images]:
                view.to("cuda" if on_gpu else "cpu", non_blocking=True)
            count += 1
        if on_gpu:
            torch.cuda.synchronize()
        return count * loader.batch_size / (time.perf_counter() - start)

    run_for(seconds / 2)
    return run_for(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEGs, in a folder for each class")
    parser.add_argument("--device", choices=TARGETS, default="cpu")
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="for each run")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Headrace: 0% of the samples")
    on_gpu, is_met = options.device == "gpu", True
    print(f"{'recipe':12}{'batch':>6}{'Headrace':>10}{'PyTorch':>10}{'ratio':>7}{'target':>7}")
    for name in options.recipes:
        batch = (256 if on_gpu else 64) // (4 if name == "multi-crop" else 1)
        dataset = RECIPES[name](options.photos, 1_000_000)
        common = {"shuffle": True, "num_workers": options.workers, "pin_memory": on_gpu}
        loaders = [
            DataLoader(dataset, batch, device="cuda" if on_gpu else None, **common),
            torch.utils.data.DataLoader(dataset, batch, **common),
        ]
        rounds = [
            [rate(loader, options.seconds, on_gpu) for loader in loaders]
            for _ in range(options.rounds)
        ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        target = TARGETS[options.device].get(name, NO_SLOWER)
        print(
            f"{name:12}{batch:6}{ours:10,.0f}{theirs:10,.0f}{ours / theirs:7.1f}{target:7}",
            flush=True,
        )
        is_met &= ours / theirs >= target
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
