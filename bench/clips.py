"""Times random clips for training on Headrace, torchcodec and decord, in alternating turns.

A clip is 16 frames at stride 4, from one of the starts that a step of 7 gives. It gets a random
resized crop to 224x224 and a random mirror, and is normalised to float32. Each library runs on one
thread, and the rate is clips for each second of CPU time, so other work on the machine matters
little.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

LENGTH, STRIDE, STEP, SIDE, BATCH, COPIES = 16, 4, 7, 224, 16, 200
MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]
TARGETS = {"torchcodec": 1.35, "decord": 1.6}


def prepare_headrace(paths: list[str], seed: int) -> Callable[[], Any]:
    from headrace import fn, pipeline_def

    @pipeline_def(batch_size=BATCH, num_threads=1, prefetch_queue_depth=1, seed=seed)
    def clips() -> Any:
        frames = fn.readers.video(
            filenames=paths, sequence_length=LENGTH, stride=STRIDE, step=STEP, random_shuffle=True
        )
        frames = fn.random_resized_crop(frames, size=SIDE)
        return fn.crop_mirror_normalize(frames, mean=MEAN, std=STD, mirror=fn.random.coin_flip())

    return clips().run


def prepare_peer(name: str, paths: list[str], seed: int) -> Callable[[], Any]:
    import torch
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    random.seed(seed)
    augment = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()])
    normalize = v2.Normalize(MEAN, STD, inplace=True)

    def choose(count: int) -> list[int]:
        start = random.randrange(0, count - (LENGTH - 1) * STRIDE, STEP)
        return list(range(start, start + LENGTH * STRIDE, STRIDE))

    def with_torchcodec(path: str) -> Any:
        from torchcodec.decoders import VideoDecoder

        decoder = VideoDecoder(path, num_ffmpeg_threads=1)
        return decoder.get_frames_at(choose(len(decoder))).data

    def with_decord(path: str) -> Any:
        import decord

        reader = decord.VideoReader(path, num_threads=1)
        return torch.from_dlpack(reader.get_batch(choose(len(reader))).to_dlpack()).movedim(3, 1)

    read = with_torchcodec if name == "torchcodec" else with_decord
    read(paths[0])  # imports the library
    return lambda: torch.stack(
        [normalize(augment(read(path)).float()) for path in random.sample(paths, BATCH)]
    )


def measure(name: str, video: Path, batches: int, seed: int) -> float:
    """Headrace makes a batch ahead, so each library's time runs from the end of a first batch."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{number}{video.suffix}" for number in range(COPIES)]
        for path in paths:
            Path(path).symlink_to(video.resolve())
        is_ours = name == "headrace"
        step = prepare_headrace(paths, seed) if is_ours else prepare_peer(name, paths, seed)
        step()
        start = time.process_time()
        for _ in range(batches):
            step()
        return batches * BATCH / (time.process_time() - start)


def compare(video: Path, options: argparse.Namespace) -> list[str]:
    """Prints the median rates, and gives the peers whose target is missed."""
    rates: dict[str, list[float]] = {name: [] for name in ["headrace", *TARGETS]}
    for turn in range(options.turns):
        for name, own in rates.items():
            python = sys.executable if name == "headrace" else options.peers
            more = ["--batches", str(options.batches), "--measure", name, str(turn)]
            own.append(
                json.loads(subprocess.check_output([python, __file__, python, video, *more]))
            )
    ours, *others = (statistics.median(own) for own in rates.values())
    print(f"{video.name}: Headrace {ours:.2f} clips a CPU second")
    missed = []
    for (name, target), rate in zip(TARGETS.items(), others, strict=True):
        print(f"  {name:11}{rate:6.2f}, a ratio of {ours / rate:.2f} (target {target})")
        missed += [f"{name} on {video.name}"] * (ours < target * rate)
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", metavar="PYTHON", help="has torchvision, torchcodec and decord")
    parser.add_argument("videos", nargs="+", type=Path, help="each has at least 61 frames")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--batches", type=int, default=4, help="in each turn")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        name, seed = options.measure
        print(measure(name, options.videos[0], options.batches, int(seed)))
        return 0
    missed = [miss for video in options.videos for miss in compare(video, options)]
    if missed:
        print("MISSED:", ", ".join(missed))
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
