"""Measures the time and memory that a long `file_list` takes, up to the first batch."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_SECONDS, MOST_BYTES = 15, 1.5e9
MOST_GROWTH = 12  # for ten times the files
READ = """
import sys, time
start = time.perf_counter()
from headrace import Pipeline, fn
with Pipeline(256) as pipeline:
    pipeline.set_outputs(*fn.readers.file(file_list=sys.argv[1], random_shuffle=True))
pipeline.run()
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, 1024 * int(peak))
"""


def measure(folder: Path, count: int) -> tuple[float, float]:
    """The paths are as long as ImageNet-21k's, and name a thousand files."""
    lines = []
    for index in range(1000):
        path = folder / f"train/n{index // 10:08}/n{index // 10:08}_{index:06}.JPEG"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        lines.append(f"{path.relative_to(folder)} {21 * index}\n")
    with open(folder / "list.txt", "w") as file:
        for _ in range(count // 1000):
            file.writelines(lines)
    output = subprocess.check_output([sys.executable, "-c", READ, folder / "list.txt"])
    seconds, peak = map(float, output.split())
    print(f"{count:12,} files: {seconds:.2f} s, {peak / 1e6:,.0f} MB")
    return seconds, peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=14_000_000)
    count = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        tenth, whole = [measure(Path(folder), files) for files in (count // 10, count)]
    is_linear = all(large <= MOST_GROWTH * small for small, large in zip(tenth, whole, strict=True))
    return 0 if whole[0] < MOST_SECONDS and whole[1] < MOST_BYTES and is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
