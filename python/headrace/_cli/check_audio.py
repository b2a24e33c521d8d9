"""What `headrace check` does for sounds."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import fn, types
from .._graph import calling
from . import data_sets
from .common import Medium, has_extension, listed

_BATCH = 16  # a file may hold hours
_EXTENSIONS = "wav;flac;ogg;oga;opus;mp3;m4a;aac;aif;aiff;mka;sph"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--audio",
        nargs="?",
        const="",
        metavar="NAME",
        help="check sound, if the names do not tell; NAME is the extension or the column (audio)",
    )


def _is_manifest(path: str) -> bool:
    """COCO's annotations have the same extension, so the file's start decides."""
    if has_extension(path, "json") and os.path.isfile(path):
        with open(path, "rb") as file:
            return b"audio_file" in file.read(1 << 16).replace(b"\0", b"")
    return has_extension(path, "jsonl")


def _files_under(folder: str) -> Iterator[str]:
    """In order, at any depth, and without hidden ones."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.join(parent, n) for n in sorted(names) if not n.startswith("."))


def _holds_sound(folder: str) -> bool:
    """Whether the first folder that has images or sounds has mostly sounds."""
    for _, _, names in os.walk(folder):
        sounds = sum(has_extension(name, _EXTENSIONS) for name in names)
        images = sum(has_extension(name, data_sets.IMAGE_EXTENSIONS) for name in names)
        if sounds or images:
            return sounds > images
    return False


def applies(options: argparse.Namespace) -> bool:
    first = options.paths[0]
    if options.audio is not None or options.kind or options.image:
        return options.audio is not None
    return has_extension(first, _EXTENSIONS) or _is_manifest(first) or _holds_sound(first)


def _read_files(kind: str, paths: list[str], options: argparse.Namespace) -> Any:
    extensions = options.audio or _EXTENSIONS
    if kind == "tar":
        return fn.readers.webdataset(paths=paths, ext=[extensions], name="reader")
    if kind == "parquet":
        return fn.readers.parquet(paths=paths, columns=[options.audio or "audio"], name="reader")
    if kind == "folder" and os.path.isdir(paths[0]):
        files = [path for path in _files_under(paths[0]) if has_extension(path, extensions)]
        if not files:
            raise RuntimeError(f"{paths[0]} has no file with one of the extensions {extensions}")
        return fn.readers.file(files=files, name="reader")[0]
    if kind == "folder":
        patterns = [f"*.{extension}" for extension in extensions.split(";")]
        return fn.readers.file(file_root=paths[0], file_filters=patterns, name="reader")[0]
    named = argparse.Namespace(**{**vars(options), "image": options.audio})
    return data_sets.read(kind, paths, named, name="reader")[0]


def _facts(options: argparse.Namespace) -> Any:
    """A node with each sample's length, channels and rate."""
    paths = options.paths
    if all(has_extension(path, "json;jsonl") for path in paths):
        samples, rate = fn.readers.nemo_asr(
            manifest_filepaths=paths,
            downmix=False,
            dtype=types.INT16,
            read_text=False,
            name="reader",
        )
        return fn.cat(fn.shapes(samples), fn.reshape(fn.cast(rate, dtype=types.INT64), shape=[1]))
    are_sounds = all(has_extension(path, _EXTENSIONS) for path in paths)
    kind, paths = ("images", paths) if are_sounds else data_sets.identify(options)
    return calling.call("_inspect_audio", _read_files(kind, paths, options))


def _inspect(options: argparse.Namespace) -> tuple[Any, Any, None]:
    """No damage is put up with, so the text is empty."""
    return _facts(options), calling.constant(np.zeros(0, np.uint8)), None


def _summarize(facts: Counter[tuple[int, ...]]) -> dict[str, Any]:
    rates: Counter[str] = Counter()
    channels: Counter[str] = Counter()
    for (_, channel_count, rate), count in facts.items():
        rates[str(rate)] += count
        channels[str(channel_count)] += count
    seconds = np.repeat([length / rate for length, _, rate in facts], list(facts.values()) or 0)
    measures = {"least": 0, "median": 0.5, "most": 1} if facts else {}
    return {
        "decoded": facts.total(),
        "hours": float(seconds.sum()) / 3600,
        "seconds": {
            name: round(float(np.quantile(seconds, at)), 3) for name, at in measures.items()
        },
        "rates": dict(rates.most_common()),
        "channels": dict(channels.most_common()),
    }


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"Hours:    {report['hours']:,.3f}"
    yield f"Seconds:  {listed(report['seconds'])}"
    yield f"Rates:    {listed({f'{rate} Hz:': n for rate, n in report['rates'].items()})}"
    yield f"Channels: {listed({f'{number}:': n for number, n in report['channels'].items()})}"


SOUNDS = Medium("sound", _BATCH, _inspect, _summarize, _lines)
