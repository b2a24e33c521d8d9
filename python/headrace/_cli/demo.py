"""Run the training pipeline, print its speed, and write a contact sheet."""

import argparse
import io
import math
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from tqdm import tqdm

from .. import _core, fn
from .._base.files import write_whole
from ..pipeline import pipeline_def
from . import data_sets, videos
from .arguments import batch_size, positive

MEAN = np.array([0.485, 0.456, 0.406]) * 255
STD = np.array([0.229, 0.224, 0.225]) * 255
SIDE = 224
FRAMES = 8  # of a clip, which is then one row of the sheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, help="images or videos; without it, images are drawn"
    )
    parser.add_argument("--batch-size", type=batch_size, default=64, help="images or frames")
    parser.add_argument("--batches", type=positive, default=50)
    parser.add_argument("--output", type=Path, default=Path("headrace-demo.png"))


@pipeline_def(device_id="auto")
def _training(folder: Path) -> Any:
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="reader")
    images = fn.decoders.image_random_crop(files, device="mixed")
    images = fn.resize(images, size=SIDE)
    images = fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=fn.random.coin_flip())
    return images, labels


@pipeline_def(device_id="auto")
def _training_on_clips(folder: Path) -> Any:
    clips, labels = fn.readers.video(
        file_root=folder,
        sequence_length=FRAMES,
        stride=4,
        sampling="random",
        pad_mode="edge",
        random_shuffle=True,
        device="gpu",
        name="reader",
    )
    clips = fn.random_resized_crop(clips, size=SIDE)
    clips = fn.crop_mirror_normalize(clips, mean=MEAN, std=STD, mirror=fn.random.coin_flip())
    return clips, labels


def _draw_images(folder: Path) -> None:
    """Polygons on a gradient, with a class for each number of sides."""
    random = np.random.default_rng(0)
    for sides in (3, 4, 5, 6):
        (folder / str(sides)).mkdir()
        for index in range(8):
            size = (int(random.integers(400, 500)), int(random.integers(300, 400)))
            corners = random.integers(0, 256, (2, 2, 3), np.uint8)
            image = Image.fromarray(corners).resize(size, Image.Resampling.BILINEAR)
            for _ in range(12):
                x, y, radius, turn = random.integers([0, 0, 20, 0], [*size, 90, 360]).tolist()
                colour = tuple(random.integers(0, 256, 3).tolist())
                ImageDraw.Draw(image).regular_polygon((x, y, radius), sides, turn, colour, "white")
            image.save(folder / str(sides) / f"{index}.jpg", quality=92)


def _write_sheet(batch: Any, path: Path) -> None:
    images = (
        batch.as_cpu().as_array().reshape(-1, 3, SIDE, SIDE)[:32].transpose(0, 2, 3, 1) * STD + MEAN
    )
    columns = min(len(images), 8)
    sheet = Image.new("RGB", (columns * SIDE, math.ceil(len(images) / columns) * SIDE))
    for index, pixels in enumerate(images.round().clip(0, 255).astype(np.uint8)):
        sheet.paste(Image.fromarray(pixels), (index % columns * SIDE, index // columns * SIDE))
    file = io.BytesIO()
    sheet.save(file, "PNG")
    write_whole(path, file.getvalue())


def _demonstrate(folder: Path, options: argparse.Namespace) -> None:
    if videos.are_videos([str(folder)], data_sets.IMAGE_EXTENSIONS):
        title, unit, size = "Videos", "clip", max(options.batch_size // FRAMES, 1)
        pipeline = _training_on_clips(folder, batch_size=size)
    else:
        title, unit, size = "Images", "image", options.batch_size
        pipeline = _training(folder, batch_size=size)
    gpu = pipeline.device_id
    device = f"CPU ({_core.simd()})" if gpu is None else f"GPU {gpu} ({_core.describe_gpu(gpu)[0]})"
    print(f"{title}: {pipeline.epoch_size('reader')} in {options.folder or 'a generated set'}")
    print(f"Device: {device}")
    for _ in range(8):  # until the pools are filled
        images, _ = pipeline.run()
    start = time.perf_counter()
    for _ in tqdm(range(options.batches), unit=unit, unit_scale=size, leave=False):
        images, _ = pipeline.run()
    images.data_ptr()  # waits for the GPU
    rate = options.batches * size / (time.perf_counter() - start)
    print(f"Speed:  {rate:,.0f} {unit}s a second")
    _write_sheet(images, options.output)
    print(f"Sheet:  {options.output}")


def run(options: argparse.Namespace) -> None:
    if options.folder:
        _demonstrate(options.folder, options)
        return
    with tempfile.TemporaryDirectory() as folder:
        _draw_images(Path(folder))
        _demonstrate(Path(folder), options)
