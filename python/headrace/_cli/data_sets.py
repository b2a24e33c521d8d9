"""Choosing the reader for what a user names on the command line."""

import argparse
import posixpath
import re
from pathlib import Path
from typing import Any

from .. import fn, tfrecord
from . import videos
from .common import has_extension

IMAGE_EXTENSIONS = "jpg;jpeg;jpe;jfif;png;webp;tif;tiff;bmp;gif;ppm;pgm;pbm;pnm;jp2;j2k"
_KINDS = {
    "tar": (".tar", ".tgz"),
    "tfrecord": (".tfrecord", ".tfrecords", ".tfrec"),
    "mxnet": (".rec",),
    "parquet": (".parquet", ".arrow"),
    "coco": (".json",),
    "list": (".txt", ".csv", ".tsv", ".lst"),
}
_ARCHIVES = ("tar", "tfrecord", "mxnet", "parquet")


def _is_address(path: str) -> bool:
    return bool(re.match(r"[\w+]+://", path))


def _path(text: str) -> str:
    return text if _is_address(text) else str(Path(text))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(coco_by_name=False)  # whether its classes go by their names or their ids
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        type=_path,
        metavar="PATH",
        help="a folder, a list, COCO's JSON, images, videos, or tar, TFRecord, RecordIO, Parquet "
        "or Arrow files",
    )
    add("--kind", choices=[*_KINDS, "folder", "images"], help="if the names do not tell")
    add("--video", action="store_true", help="the samples are videos, if the names do not tell")
    add("--root", type=_path, help="the folder that a list's or COCO's names are relative to")
    add("--image", metavar="NAME", help="the extension, feature (image/encoded) or column (image)")
    add(
        "--label",
        metavar="NAME",
        help="the extension (cls), feature (image/class/label) or column (none)",
    )


def _without_query(path: str) -> str:
    return path.partition("?")[0] if path.startswith(("http://", "https://")) else path


def _kind_of(text: str) -> str:
    """An address cannot be asked whether it is a folder, so its name decides."""
    path = Path(_without_query(text))
    is_in_zip = any(p.suffix.lower() == ".zip" and not p.is_dir() for p in (path, *path.parents))
    if is_in_zip or (text.endswith("/") if _is_address(text) else path.is_dir()):
        return "folder"
    suffixes = [suffix.lower() for suffix in path.suffixes]
    for suffix in reversed(suffixes):
        for kind, known in _KINDS.items():
            if suffix in known or suffix.partition("-")[0] in known:
                return kind
    if "-of-" in path.name and not suffixes:
        return "tfrecord"
    is_sample = has_extension(path.name, f"{IMAGE_EXTENSIONS};{videos.EXTENSIONS}")
    return (
        "folder"
        if _is_address(text) and not is_sample and not text.startswith("http")
        else "images"
    )


def identify(options: argparse.Namespace) -> tuple[str, list[str]]:
    """The kind and the paths. A local folder with archives and no subfolders stands for those."""
    paths: list[str] = options.paths
    if len(paths) == 1 and (folder := Path(paths[0])).is_dir() and options.kind != "folder":
        entries = [entry for entry in sorted(folder.iterdir()) if not entry.name.startswith(".")]
        if not any(entry.is_dir() for entry in entries):
            paths = [str(entry) for entry in entries if _kind_of(str(entry)) in _ARCHIVES] or paths
    kinds = {options.kind or _kind_of(path) for path in paths}
    kind = min(kinds)
    if len(kinds) > 1 or (len(paths) > 1 and kind not in (*_ARCHIVES, "images")):
        raise RuntimeError("give one folder, list or JSON file, or files of one kind")
    return kind, paths


def has_videos(kind: str, paths: list[str], options: argparse.Namespace) -> bool:
    is_loose = kind in ("folder", "images")
    return options.video or (is_loose and videos.are_videos(paths, IMAGE_EXTENSIONS))


def read(
    kind: str, paths: list[str], options: argparse.Namespace, **common: Any
) -> tuple[Any, Any]:
    """Nodes for the images' bytes, and for their labels if there are any."""
    if kind == "tar":
        usual = videos.EXTENSIONS if options.video else IMAGE_EXTENSIONS
        extensions = [options.image or usual, options.label or "cls"]
        images, labels = fn.readers.webdataset(paths=paths, ext=extensions, **common)
    elif kind == "tfrecord":
        image, label = options.image or "image/encoded", options.label or "image/class/label"
        if image == label:
            raise RuntimeError(f"--image and --label both name the feature {image!r}")
        features = {
            image: tfrecord.FixedLenFeature((), tfrecord.string),
            label: tfrecord.VarLenFeature(tfrecord.int64),
        }
        images, labels = fn.readers.tfrecord(path=paths, features=features, **common).values()
    elif kind == "mxnet":
        images, labels = fn.readers.mxnet(path=paths, **common)
    elif kind == "parquet":
        columns = [options.image or "image", *filter(None, [options.label])]
        outputs = fn.readers.parquet(paths=paths, columns=columns, **common)
        images, labels = outputs if options.label else (outputs, None)
    elif kind == "coco":
        root = options.root or posixpath.dirname(_without_query(paths[0])) or "."
        images, _, labels = fn.readers.coco(
            annotations_file=paths[0],
            file_root=root,
            avoid_class_remapping=not options.coco_by_name,
            **common,
        )
    elif kind == "images":
        images, labels = fn.readers.file(files=paths, **common)[0], None
    else:
        place = (
            {"file_list": paths[0], "file_root": options.root}
            if kind == "list"
            else {"file_root": paths[0], "file_filters": videos.PATTERNS if options.video else None}
        )
        images, labels = fn.readers.file(**place, **common)
    return images, labels
