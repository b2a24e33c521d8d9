"""Times the first batch from 100,000 videos, and follows memory over many mixed clips."""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from headrace import fn, pipeline_def
from measure import free_gpu_bytes, gpu_waiter

VIDEOS, CLASSES, BATCH = 100_000, 400, 8
MOST_SECONDS, MOST_GROWTH = 5, 1.1


@pipeline_def(batch_size=BATCH, seed=0)
def clips(length: int, stride: int, device: str, **videos: Any) -> Any:
    frames, labels = fn.readers.video(
        sequence_length=length,
        stride=stride,
        sampling="random",
        pad_mode="edge",
        random_shuffle=True,
        device=device,
        **videos,
    )
    return fn.random_resized_crop(frames, size=224), labels


def time_first_batch(video: Path, device: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for number in range(VIDEOS):
            path = Path(folder, str(number % CLASSES), f"{number}{video.suffix}")
            path.parent.mkdir(exist_ok=True)
            path.symlink_to(video.resolve())
        start = time.perf_counter()
        pipeline = clips(16, 4, device, file_root=folder)
        pipeline.run()
        return time.perf_counter() - start


def follow_memory(videos: list[Path], device: str, count: int) -> dict[str, list[float]]:
    """The most MiB that were in use on each device during each fifth of the clips."""

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    gauges = {"Host": resident}
    if device == "gpu":
        gpu_waiter()
        free_at_first = free_gpu_bytes()
        gauges["GPU"] = lambda: free_at_first - free_gpu_bytes()
    pipeline = clips(2, 2, device, filenames=videos, labels=[])
    peaks = {name: [0.0] * 5 for name in gauges}
    for batch in range(count // BATCH):
        pipeline.run()
        fifth = 5 * batch * BATCH // count
        for name, gauge in gauges.items():
            peaks[name][fifth] = max(peaks[name][fifth], gauge() / 2**20)
    return peaks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="for the first batch")
    parser.add_argument("mixed", type=Path, nargs="+", help="videos of several sizes and codecs")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--clips", type=int, default=5_000, help="over which to follow memory")
    options = parser.parse_args()
    seconds = time_first_batch(options.video, options.device)
    print(f"First batch of {VIDEOS:,} videos: {seconds:.2f} s (target {MOST_SECONDS})")
    has_grown = False
    for name, peaks in follow_memory(options.mixed, options.device, options.clips).items():
        listed = ", ".join(f"{peak:.0f}" for peak in peaks)
        print(f"{name} MiB in each fifth of {options.clips:,} clips: {listed}")
        has_grown |= peaks[-1] > MOST_GROWTH * peaks[1]
    return seconds > MOST_SECONDS or has_grown


if __name__ == "__main__":
    sys.exit(main())
