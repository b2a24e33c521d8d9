"""Runs the workloads on Headrace and its peers, and prints them against the speed targets.

Each peer is shown at its best setting. Headrace gets its defaults and the thread count.
The `step` workloads need PyTorch beside each library. Their peer `torch` trains on one held batch.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import awkward_sets
from measure import measure
from targets import HEADING, MOST_GPU_BYTES, TARGETS, Result
from workloads import WORKLOADS, list_photos

PEER_WORKLOADS = {
    "torchvision": ("train", "val", "simclr", "simclr-host", "resize"),
    "cv2": ("resize",),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="JPEGs, in a folder for each class")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, help="default: with a target")
    parser.add_argument("--batch-sizes", nargs="+", type=int, help="instead of each workload's own")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=3, help="for each setting")
    parser.add_argument("--dali", metavar="PYTHON", help="an interpreter that has DALI")
    parser.add_argument("--torchvision", metavar="PYTHON", help="one that has torchvision")
    parser.add_argument("--opencv", metavar="PYTHON", help="one that has OpenCV")
    parser.add_argument("--json", type=Path, help="where to write every measurement")
    return parser.parse_args()


def print_row(best: Result) -> None:
    in_process = best["library"] != "torchvision"  # its workers' time is not seen
    cpu = f"{best['cpu_seconds_per_batch'] / best['batch'] * 1e6:,.1f}" if in_process else "-"
    print(
        f"{best['workload']:24}{best['batch']:6}  {best['library'] + ' ' + best['version']:27}"
        f"{best['rate']:10,.0f}{cpu:>12}"
        f"{best['median_seconds'] * 1e3:11.2f}{best['p99_seconds'] * 1e3:9.2f}",
        flush=True,
    )


def compare(options: argparse.Namespace, name: str, batch: int, folder: Path) -> list[Result]:
    """Prints a row for each library. Gives every measurement, Headrace's first."""
    workload, gpu, photos = WORKLOADS[name], options.device == "gpu", options.photos
    if workload.data_set:
        photos = awkward_sets.make(workload.data_set, list_photos(photos), batch, folder)
    interpreters = {"headrace": sys.executable, "nvidia.dali": options.dali}
    for library, python in [("torchvision", options.torchvision), ("cv2", options.opencv)]:
        if name in PEER_WORKLOADS[library] and (not gpu or name in ("train", "val")):
            interpreters[library] = python
    if name.startswith("step-"):
        interpreters["torch"] = sys.executable
    task = {"workload": name, "photos": str(photos), "gpu": gpu, "batch": batch}
    task |= {"threads": options.threads, "seconds": options.seconds}
    log = []
    for library, python in interpreters.items():
        if python and (library == "headrace" or not workload.peers_from):
            log += (results := measure(python, {**task, "library": library}))
            print_row(max(results, key=lambda result: result["rate"]))
    return log


def judge(log: list[Result], device: str) -> list[tuple[bool, str]]:
    def results(name: str, are_ours: bool) -> list[Result]:
        return [r for r in log if (r["workload"], r["library"] == "headrace") == (name, are_ours)]

    verdicts = []
    for target in TARGETS[device]:
        ours = results(target.workload, True)
        peers = results(WORKLOADS[target.workload].peers_from or target.workload, False)
        if ours and peers:
            verdicts.append(target.judge(ours[0], peers))
    for ours in results("train", True) if device == "gpu" else []:
        row = f"{'train':24}{'GPU memory, MB':16}{ours['gpu_bytes'] / 1e6:12,.0f}{'':35}"
        verdicts.append(
            (ours["gpu_bytes"] <= MOST_GPU_BYTES, f"{row}<= {MOST_GPU_BYTES / 1e6:,.0f}")
        )
    return verdicts


def main() -> int:
    options = parse_arguments()
    print(
        f"{'workload':24}{'batch':>6}  {'library':27}{'images/s':>10}"
        f"{'CPU us/img':>12}{'median ms':>11}{'p99 ms':>9}"
    )
    log = []
    for name in options.workloads or dict.fromkeys(t.workload for t in TARGETS[options.device]):
        workload = WORKLOADS[name]
        usual = workload.gpu_batch if options.device == "gpu" else workload.cpu_batch
        for batch in options.batch_sizes or [usual]:
            with tempfile.TemporaryDirectory() as folder:
                log += compare(options, name, batch, Path(folder))
    verdicts = [] if options.batch_sizes else judge(log, options.device)
    if verdicts:
        print(f"\n{HEADING}")
    for is_met, text in verdicts:
        print(text, "met" if is_met else "MISSED")
    if options.json:
        options.json.write_text(json.dumps(log, indent=1))
    return 0 if all(is_met for is_met, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
