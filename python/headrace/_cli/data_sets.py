"""Choosing the reader for what a user names on the command line."""

import argparse
from pathlib import Path
from typing import Any

from .. import fn, tfrecord

_IMAGE_EXTENSIONS = "jpg;jpeg;jpe;jfif;png;webp;tif;tiff;bmp;gif;ppm;pgm;pbm;pnm;jp2;j2k"
_KINDS = {
    "tar": (".tar", ".tgz"),
    "tfrecord": (".tfrecord", ".tfrecords", ".tfrec"),
    "mxnet": (".rec",),
    "coco": (".json",),
    "list": (".txt", ".csv", ".tsv", ".lst"),
}
_ARCHIVES = ("tar", "tfrecord", "mxnet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a folder, a list, COCO's JSON, images, or tar, TFRecord or RecordIO files",
    )
    add("--kind", choices=[*_KINDS, "folder", "images"], help="if the names do not tell")
    add("--root", type=Path, help="the folder that a list's or COCO's names are relative to")
    add("--image", metavar="NAME", help="the extension in a tar, or the feature (image/encoded)")
    add("--label", metavar="NAME", help="the extension (cls), or the feature (image/class/label)")


def _kind_of(path: Path) -> str:
    if path.is_dir() or any(
        p.suffix.lower() == ".zip" and not p.is_dir() for p in (path, *path.parents)
    ):
        return "folder"
    suffixes = [suffix.lower() for suffix in path.suffixes]
    for suffix in reversed(suffixes):
        for kind, known in _KINDS.items():
            if suffix in known or suffix.partition("-")[0] in known:
                return kind
    return "tfrecord" if "-of-" in path.name and not suffixes else "images"


def identify(options: argparse.Namespace) -> tuple[str, list[Path]]:
    """The kind and the paths. A folder that has archives and no subfolders stands for those."""
    paths: list[Path] = options.paths
    if len(paths) == 1 and paths[0].is_dir() and options.kind != "folder":
        entries = [entry for entry in sorted(paths[0].iterdir()) if not entry.name.startswith(".")]
        if not any(entry.is_dir() for entry in entries):
            paths = [entry for entry in entries if _kind_of(entry) in _ARCHIVES] or paths
    kinds = {options.kind or _kind_of(path) for path in paths}
    kind = min(kinds)
    if len(kinds) > 1 or (len(paths) > 1 and kind not in (*_ARCHIVES, "images")):
        raise RuntimeError("give one folder, list or JSON file, or files of one kind")
    return kind, paths


def read(
    kind: str, paths: list[Path], options: argparse.Namespace, coco_by_name: bool, **common: Any
) -> tuple[Any, Any]:
    """Nodes for the images' bytes, and for their labels if there are any."""
    if kind == "tar":
        extensions = [options.image or _IMAGE_EXTENSIONS, options.label or "cls"]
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
    elif kind == "coco":
        root = options.root or paths[0].parent
        images, _, labels = fn.readers.coco(
            annotations_file=paths[0],
            file_root=root,
            avoid_class_remapping=not coco_by_name,
            **common,
        )
    elif kind == "images":
        images, labels = fn.readers.file(files=paths, **common)[0], None
    else:
        place = (
            {"file_list": paths[0], "file_root": options.root}
            if kind == "list"
            else {"file_root": paths[0]}
        )
        images, labels = fn.readers.file(**place, **common)
    return images, labels
