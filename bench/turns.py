"""Comparing two of Headrace's own set-ups. They take short turns, so that drift hits both alike."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from measure import gpu_waiter
from workloads import Step


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--turns", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=0.1, help="for each turn")
    return parser


def extra_time(make: Callable[[bool], Step], options: argparse.Namespace) -> tuple[float, float]:
    """How much longer a batch of `make(True)` takes than one of `make(False)`, as a share.

    Gives the median and its standard error.
    """
    gpu = options.device == "gpu"
    wait = gpu_waiter() if gpu else lambda: None

    def seconds_a_batch(step: Step) -> float:
        for _ in range(20 if gpu else 3):
            step()
        wait()
        start, steps = time.perf_counter(), 0
        while time.perf_counter() - start < options.seconds:
            step()
            steps += 1
        wait()
        return (time.perf_counter() - start) / steps

    shares = []
    for turn in range(options.turns):
        times = {is_on: seconds_a_batch(make(is_on)) for is_on in (turn % 2 == 0, turn % 2 == 1)}
        shares.append(times[True] / times[False] - 1)
    return statistics.median(shares), 1.25 * statistics.stdev(shares) / len(shares) ** 0.5
