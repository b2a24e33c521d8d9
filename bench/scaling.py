"""How `train` on the CPU scales with the threads, and what a pipeline costs while it is idle."""

import argparse
import multiprocessing
import os
import sys
import time
from pathlib import Path

import headrace
from measure import time_steps
from workloads import Setup, train

LEAST_EFFICIENCY = 0.8
MOST_IDLE_CORES = 0.005


def rate_of(photos: Path, threads: int, seconds: float) -> float:
    step = train(Setup(headrace, photos, False, 64, {"num_threads": threads}, {}))
    return 64 * time_steps(step, lambda: None, seconds)["batches_per_second"]


def idle_cores(photos: Path) -> float:
    step = train(Setup(headrace, photos, False, 64, {}, {}))
    step()
    time.sleep(1)  # for the batches in flight
    before = time.process_time()
    time.sleep(1)
    return time.process_time() - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--seconds", type=float, default=2, help="for each thread count")
    options = parser.parse_args()
    photos, seconds, cores = options.photos, options.seconds, len(os.sched_getaffinity(0))
    rates = {}
    print(f"{'threads':>8}{'images/s':>10}{'efficiency':>12}")
    for threads in sorted({min(2**power, cores) for power in range(cores.bit_length() + 1)}):
        rates[threads] = rate_of(photos, threads, seconds)
        efficiency = rates[threads] / rates[1] / threads
        print(f"{threads:8}{rates[threads]:10,.0f}{efficiency:12.0%}")
    # Cores that share a physical one, or its cache, slow each other whatever runs on them.
    with multiprocessing.Pool(cores) as pool:
        apart = sum(pool.starmap(rate_of, [(photos, 1, 2 * seconds)] * cores, 1))
    print(f"{cores} processes of one thread: {apart:,.0f} images/s, {apart / rates[1] / cores:.0%}")
    print(f"idle: {(idle := idle_cores(photos)):.3%} of a core")
    return 0 if efficiency >= LEAST_EFFICIENCY and idle <= MOST_IDLE_CORES else 1


if __name__ == "__main__":
    sys.exit(main())
