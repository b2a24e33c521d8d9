"""Times the clips of clips.py on the GPU, against DALI and PyNvVideoCodec.

The rate is clips a second. PyNvVideoCodec only decodes them, with no cropping or resizing.
"""

import argparse
import importlib
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from pathlib import Path
from typing import Any

from clips import BATCH, COPIES, LENGTH, MEAN, SIDE, STD, STEP, STRIDE
from measure import gpu_waiter, time_steps

TIMES_DALI, FEW_THREADS = 10, 2
Step = Callable[[], Any]


def pipeline(library: str, paths: list[str], threads: int, reader: str, **more: Any) -> Step:
    module = importlib.import_module(library)
    fn = module.fn

    @module.pipeline_def(batch_size=BATCH, num_threads=threads, device_id=0, seed=1)
    def clips() -> Any:
        frames = attrgetter(reader)(fn)(
            filenames=paths,
            sequence_length=LENGTH,
            stride=STRIDE,
            step=STEP,
            random_shuffle=True,
            initial_fill=BATCH,  # DALI would decode 1,024 clips before its first batch
            device="gpu",
            **more,
        )
        frames = fn.random_resized_crop(frames, size=SIDE)
        mirror = fn.random.coin_flip()
        return fn.crop_mirror_normalize(
            frames, mean=MEAN, std=STD, mirror=mirror, output_layout="FCHW"
        )

    return clips().run


def codec_threads(paths: list[str], threads: int) -> Step:
    """Each thread keeps one decoder. A step gives a batch, and two more are under way."""
    import PyNvVideoCodec as codec

    own, pool = threading.local(), ThreadPoolExecutor(threads)

    def read(path: str) -> None:
        if hasattr(own, "decoder"):
            own.decoder.reconfigure_decoder(path)
        else:
            own.decoder = codec.SimpleDecoder(path, use_device_memory=True)
        start = random.randrange(0, len(own.decoder) - (LENGTH - 1) * STRIDE, STEP)
        own.decoder.get_batch_frames_by_index(list(range(start, start + LENGTH * STRIDE, STRIDE)))

    queue = [pool.submit(read, random.choice(paths)) for _ in range(2 * BATCH)]

    def step() -> None:
        for _ in range(BATCH):
            queue.append(pool.submit(read, random.choice(paths)))
            queue.pop(0).result()

    return step


def settings(library: str, paths: list[str]) -> Iterator[tuple[str, Step]]:
    cores = len(os.sched_getaffinity(0))
    if library == "headrace":
        yield f"{cores} threads", pipeline(library, paths, cores, "readers.video")
        yield f"{FEW_THREADS} threads", pipeline(library, paths, FEW_THREADS, "readers.video")
        yield (
            "no engines",
            pipeline(library, paths, cores, "readers.video", video_engines="none"),
        )
    elif library == "nvidia.dali":
        yield "readers.video", pipeline(library, paths, 4, "readers.video")
    else:
        for threads in (7, 14):
            yield f"{threads} threads", codec_threads(paths, threads)


def measure(library: str, folder: Path, seconds: float) -> dict[str, float]:
    wait, rates = gpu_waiter(), {}
    for name, step in settings(library, sorted(map(str, folder.iterdir()))):
        timed = time_steps(step, wait, seconds)
        rates[name] = timed["batches_per_second"] * BATCH
        cores = timed["cpu_seconds_per_batch"] * timed["batches_per_second"]
        print(
            f"  {library:16}{name:16}{rates[name]:8.1f} clips/s{cores:6.1f} cores busy",
            file=sys.stderr,
        )
        del step
    return rates


def compare(video: Path, options: argparse.Namespace) -> bool:
    def rates(python: str, library: str) -> list[float]:
        more = ["--seconds", str(options.seconds), "--measure", library]
        output = subprocess.check_output([python, __file__, python, folder, *more])
        return list(json.loads(output.splitlines()[-1]).values())

    print(video.name, flush=True)
    # The links outlast each library's process, since DALI hangs if they go while it reads ahead.
    with tempfile.TemporaryDirectory() as folder:
        for number in range(COPIES):
            Path(folder, f"{number}{video.suffix}").symlink_to(video.resolve())
        ours, with_few, _ = rates(sys.executable, "headrace")
        dali = max(rates(options.peers, "nvidia.dali"))
        codec = max(rates(options.peers, "PyNvVideoCodec"))
    print(f"  {ours / dali:.1f} times DALI (target {TIMES_DALI})")
    print(
        f"  with {FEW_THREADS} threads, {with_few / codec:.2f} times PyNvVideoCodec (target 1)",
        flush=True,
    )
    return ours >= TIMES_DALI * dali and with_few >= codec


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", metavar="PYTHON", help="has DALI and PyNvVideoCodec")
    parser.add_argument("videos", nargs="+", type=Path, help="each has at least 61 frames")
    parser.add_argument("--seconds", type=float, default=5, help="for each setting")
    parser.add_argument("--measure", metavar="LIBRARY", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.measure, options.videos[0], options.seconds)))
        return 0
    verdicts = [compare(video, options) for video in options.videos]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
