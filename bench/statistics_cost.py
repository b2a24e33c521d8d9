"""Measures what the always-on statistics cost, by turning them off for comparison."""

import functools
import os
import sys

import headrace
import turns
from workloads import WORKLOADS, Setup, Step

TARGET = 0.02


def main() -> int:
    parser = turns.make_parser(__doc__)
    parser.add_argument("--workloads", nargs="+", default=["train", "simclr", "resize-16"])
    options = parser.parse_args()
    gpu = options.device == "gpu"

    def make(name: str, is_on: bool) -> Step:
        os.environ["HEADRACE_STATISTICS"] = str(int(is_on))
        workload = WORKLOADS[name]
        batch = workload.gpu_batch if gpu else workload.cpu_batch
        return workload.make(Setup(headrace, options.photos, gpu, batch, {}, {}))

    costs = []
    for name in options.workloads:
        cost, error = turns.extra_time(functools.partial(make, name), options)
        costs.append(cost)
        print(f"{name}: {cost:+.1%} (standard error {error:.1%}), target under {TARGET:.0%}")
    return 0 if max(costs) < TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
