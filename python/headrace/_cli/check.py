"""Decode a whole data set, and report what it holds and which files are bad."""

import argparse
import contextlib
import itertools
import json
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from tqdm import tqdm

from .. import _core, fn, types
from .._graph import calling
from ..pipeline import Pipeline, _internal
from . import check_audio, data_sets, videos
from .arguments import pixel_count, thread_count
from .common import spread

_BATCH = 128
_VIDEO_BATCH = 8  # each file is in memory whole
_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    data_sets.add_arguments(parser)
    check_audio.add_arguments(parser)
    parser.add_argument("--max-pixels", type=pixel_count, help="a larger image is bad")
    parser.add_argument("--threads", type=thread_count, default=0)
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")


def _make_pipeline(options: argparse.Namespace, coco_by_name: bool = False) -> Pipeline:
    kind, paths = data_sets.identify(options)
    with Pipeline(
        _VIDEO_BATCH if options.video else _BATCH, options.threads, on_error="skip"
    ) as pipeline:
        indices = fn.external_source(name="indices")
        images, labels = data_sets.read(kind, paths, options, coco_by_name, name="reader")
        if options.video:
            facts, text, _ = calling.call("_inspect_video", images, work="decode")
        else:
            facts, text = calling.call("_inspect_image", images, max_pixels=options.max_pixels)
        # What is fed sets the batch's size, and means that bad samples are not replaced.
        pipeline.set_outputs(indices, facts, text, *([] if labels is None else [labels]))
    _internal.always_skip(pipeline)
    return pipeline


class _Findings:
    def __init__(self, classes: list[str], are_videos: bool) -> None:
        self.are_videos = are_videos
        self._class_names = classes
        self.classes: Counter[str] = Counter(dict.fromkeys(filter(None, classes), 0))
        self.facts: Counter[tuple[Any, ...]] = Counter()
        self.damaged: list[dict[str, str]] = []
        self.bad: list[dict[str, str]] = []
        self._bad_archives: set[str | None] = set()  # a stream lists them with every batch

    def _names_of(self, labels: Any) -> list[str]:
        if labels.dtype == np.uint8:  # text, from a tar
            return bytes(labels).decode(errors="replace").split()
        if self._class_names:
            return [self._class_names[label] or "(unlisted)" for label in labels]
        return [str(label).removesuffix(".0") for label in labels]

    def add_good(self, facts: Any, texts: Any, labels: Any = ()) -> None:
        """A text names a video's codec, or says what damage an image has."""
        for row, sample in zip(facts.as_array().tolist(), texts, strict=True):
            text = np.asarray(sample).tobytes().decode(errors="replace")
            self.facts[(*row, text) if self.are_videos else tuple(row)] += 1
            if text and not self.are_videos:
                self.damaged.append({"source": sample.source_info(), "reason": text})
        for sample in labels:
            self.classes.update(self._names_of(np.asarray(sample)))

    def add_bad(self, pipeline: Pipeline) -> None:
        skipped = _internal.last_skipped(pipeline)
        for index, source, reason in skipped:
            if index >= 0 or source not in self._bad_archives:
                self.bad.append({"source": source or "", "reason": reason})
        self._bad_archives |= {source for index, source, _ in skipped if index < 0}


def _inspect(pipeline: Pipeline, findings: _Findings) -> None:
    """A stream's length is learnt on the way, so that it is read only once."""
    reader = _internal.reader(pipeline, "reader")
    findings.add_bad(pipeline)
    size, unit = pipeline.max_batch_size, "video" if findings.are_videos else "image"
    with tqdm(unit=unit, leave=False, disable=None) as progress:
        for start in itertools.count(-size, size):  # one batch is fed ahead
            known = reader.meta(enough=start + 2 * size)["epoch_size"]
            progress.total = None if reader.may_have_more else known
            if ahead := range(start + size, min(start + 2 * size, known)):
                pipeline.feed_input("indices", np.array(ahead))
            if start >= known:
                break
            if start >= 0:
                with contextlib.suppress(_core.AllSkippedError):
                    findings.add_good(*pipeline.run()[1:])
                findings.add_bad(pipeline)
                progress.update(min(size, known - start))
    _internal.warn_of_streams(pipeline)


def _summarize(facts: Counter[tuple[int, ...]]) -> dict[str, Any]:
    codecs = [description.partition(":")[0] for description in _core.codecs()]
    formats: Counter[str] = Counter()
    pixels: Counter[str] = Counter()
    heights: Counter[int] = Counter()
    widths: Counter[int] = Counter()
    turned = 0
    for (codec, height, width, channels, dtype, orientation), count in facts.items():
        formats[codecs[codec]] += count
        pixels[f"{channels} x {types.DALIDataType(dtype).name.lower()}"] += count
        heights[height] += count
        widths[width] += count
        turned += count * (orientation != 1)
    return {
        "decoded": facts.total(),
        "formats": dict(formats.most_common()),
        "pixels": dict(pixels.most_common()),
        "height": spread(heights),
        "width": spread(widths),
        "turned_by_exif": turned,
    }


def _build(options: argparse.Namespace) -> Pipeline:
    """COCO's classes go by their ids, or by their names if the ids cannot be labels."""
    pipeline = _make_pipeline(options)
    try:
        pipeline.build()
    except RuntimeError as error:
        if "`avoid_class_remapping`" not in str(error):
            raise
        return _make_pipeline(options, coco_by_name=True)
    return pipeline


def _make_report(options: argparse.Namespace) -> dict[str, Any]:
    is_audio = not options.video and check_audio.applies(options)
    options.video = not is_audio and data_sets.has_videos(*data_sets.identify(options), options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pipeline = check_audio.make_pipeline(options) if is_audio else _build(options)
        contents = pipeline.reader_contents()
        _internal.silence_skip_warning(pipeline)
        findings = _Findings([] if is_audio else contents.classes, options.video)
        _inspect(pipeline, findings)
    summarize = videos.summarize if options.video else _summarize
    return {
        "samples": pipeline.epoch_size("reader"),
        "classes": dict(findings.classes),
        **(check_audio.summarize if is_audio else summarize)(findings.facts),
        "warnings": [str(warning.message) for warning in caught],
        "left_out": {"count": contents.left_out, "names": contents.left_out_names},
        "damaged": findings.damaged,
        "bad": findings.bad,
    }


def _counts(counts: Mapping[str, int]) -> str:
    more = f", and {len(counts) - _LISTED:,} more" if len(counts) > _LISTED else ""
    return ", ".join(f"{name} {n:,}" for name, n in list(counts.items())[:_LISTED]) + more


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"Samples:  {report['samples']:,}, of which {report['decoded']:,} decode"
    if classes := report["classes"]:
        sizes = f"{min(classes.values()):,} to {max(classes.values()):,}"
        yield f"Classes:  {len(classes):,}, of {sizes} samples: {_counts(classes)}"
    if report["decoded"] and "hours" in report:
        yield from check_audio.lines(report, _counts)
    elif report["decoded"]:
        yield f"Formats:  {_counts(report['formats'])}"
        yield f"Pixels:   {_counts(report['pixels'])}"
        yield f"Height:   {_counts(report['height'])}"
        yield f"Width:    {_counts(report['width'])}"
        if "frames" in report:
            yield f"Frames:   {_counts(report['frames'])}"
            yield f"Seconds:  {_counts(report['seconds'])}"
            yield f"GOP:      {_counts(report['frames_a_keyframe'])} frames a keyframe"
            yield f"Turned:   {report['turned']:,} by their display matrix"
        else:
            yield f"Turned:   {report['turned_by_exif']:,} by their EXIF orientation"
    yield from (f"Warning:  {warning}" for warning in report["warnings"])
    yield f"Left out: {report['left_out']['count']:,}"
    yield from (f"  {name}" for name in report["left_out"]["names"][:_LISTED])
    for title, key in (("Damaged: ", "damaged"), ("Bad:     ", "bad")):
        yield f"{title} {len(report[key]):,}"
        for entry in report[key]:
            source, reason = entry.values()
            yield f"  {reason}" if source in reason else f"  {source}: {reason}"


def run(options: argparse.Namespace) -> int:
    report = _make_report(options)
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        for line in _lines(report):  # a file's name may hold any byte
            print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))
    return 1 if report["bad"] else 0
