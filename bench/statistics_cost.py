"""Measures what the always-on statistics cost, by turning them off for comparison.

Pipelines with and without them take short turns, so that drift in the machine hits both alike.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

import headrace
from measure import gpu_waiter
from workloads import WORKLOADS, Setup

TARGET = 0.02


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--workloads", nargs="+", default=["train", "simclr", "resize-16"])
    parser.add_argument("--turns", type=int, default=40)
    parser.add_argument("--seconds", type=float, default=0.1, help="for each turn")
    options = parser.parse_args()
    gpu = options.device == "gpu"
    wait = gpu_waiter() if gpu else lambda: None

    def seconds_a_batch(name: str, setting: str) -> float:
        os.environ["HEADRACE_STATISTICS"] = setting
        workload = WORKLOADS[name]
        batch = workload.gpu_batch if gpu else workload.cpu_batch
        step = workload.make(Setup(headrace, options.photos, gpu, batch, {}, {}))
        for _ in range(20 if gpu else 3):
            step()
        wait()
        start, steps = time.perf_counter(), 0
        while time.perf_counter() - start < options.seconds:
            step()
            steps += 1
        wait()
        return (time.perf_counter() - start) / steps

    costs = []
    for name in options.workloads:
        ratios = []
        for turn in range(options.turns):
            times = {setting: seconds_a_batch(name, setting) for setting in ("01", "10")[turn % 2]}
            ratios.append(times["1"] / times["0"] - 1)
        costs.append(statistics.median(ratios))
        error = 1.25 * statistics.stdev(ratios) / len(ratios) ** 0.5
        print(f"{name}: {costs[-1]:+.1%} (standard error {error:.1%}), target under {TARGET:.0%}")
    return 0 if max(costs) < TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
