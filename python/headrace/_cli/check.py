"""Decode a whole data set, and report what it holds and which files are bad."""

import argparse
import contextlib
import itertools
import json
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from .. import _core, fn
from ..pipeline import Pipeline, _internal
from . import check_audio, check_images, check_videos, data_sets
from .arguments import pixel_count, thread_count
from .common import MOST_LISTED, Medium, listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    data_sets.add_arguments(parser)
    check_audio.add_arguments(parser)
    parser.add_argument("--max-pixels", type=pixel_count, help="a larger image is bad")
    parser.add_argument("--threads", type=thread_count, default=0)
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")


def _choose_medium(options: argparse.Namespace) -> Medium:
    if not options.video and check_audio.applies(options):
        return check_audio.SOUNDS
    options.video = data_sets.has_videos(*data_sets.identify(options), options)
    return check_videos.VIDEOS if options.video else check_images.IMAGES


def _make_pipeline(medium: Medium, options: argparse.Namespace) -> tuple[Pipeline, list[str]]:
    """The pipeline, which is built, and the names of its labels' classes."""
    with Pipeline(medium.batch_size, options.threads, on_error="skip") as pipeline:
        indices = fn.external_source(name="indices")
        facts, text, labels = medium.inspect(options)
        # What is fed sets the batch's size, and means that bad samples are not replaced.
        pipeline.set_outputs(indices, facts, text, *([] if labels is None else [labels]))
    _internal.always_skip(pipeline)
    pipeline.build()
    return pipeline, [] if labels is None else pipeline.reader_contents().classes


class _Findings:
    def __init__(self, classes: list[str], medium: Medium) -> None:
        self.medium = medium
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
        for row, sample in zip(facts.as_array().tolist(), texts, strict=True):
            text = np.asarray(sample).tobytes().decode(errors="replace")
            self.facts[(*row, text) if self.medium.text_is_fact else tuple(row)] += 1
            if text and not self.medium.text_is_fact:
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
    size = pipeline.max_batch_size
    with tqdm(unit=findings.medium.name, leave=False, disable=None) as progress:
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


def _build(medium: Medium, options: argparse.Namespace) -> tuple[Pipeline, list[str]]:
    """COCO's classes go by their ids, or by their names if the ids cannot be labels."""
    try:
        return _make_pipeline(medium, options)
    except RuntimeError as error:
        if "`avoid_class_remapping`" not in str(error):
            raise
        options.coco_by_name = True
        return _make_pipeline(medium, options)


def _make_report(medium: Medium, options: argparse.Namespace) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        pipeline, classes = _build(medium, options)
        contents = pipeline.reader_contents()
        _internal.silence_skip_warning(pipeline)
        findings = _Findings(classes, medium)
        _inspect(pipeline, findings)
    return {
        "samples": pipeline.epoch_size("reader"),
        "classes": dict(findings.classes),
        **medium.summarize(findings.facts),
        "warnings": [str(warning.message) for warning in caught],
        "left_out": {"count": contents.left_out, "names": contents.left_out_names},
        "damaged": findings.damaged,
        "bad": findings.bad,
    }


def _lines(medium: Medium, report: dict[str, Any]) -> Iterator[str]:
    yield f"Samples:  {report['samples']:,}, of which {report['decoded']:,} decode"
    if classes := report["classes"]:
        sizes = f"{min(classes.values()):,} to {max(classes.values()):,}"
        yield f"Classes:  {len(classes):,}, of {sizes} samples: {listed(classes)}"
    if report["decoded"]:
        yield from medium.lines(report)
    yield from (f"Warning:  {warning}" for warning in report["warnings"])
    yield f"Left out: {report['left_out']['count']:,}"
    yield from (f"  {name}" for name in report["left_out"]["names"][:MOST_LISTED])
    for title, key in (("Damaged: ", "damaged"), ("Bad:     ", "bad")):
        yield f"{title} {len(report[key]):,}"
        for entry in report[key]:
            source, reason = entry.values()
            yield f"  {reason}" if source in reason else f"  {source}: {reason}"


def run(options: argparse.Namespace) -> int:
    medium = _choose_medium(options)
    report = _make_report(medium, options)
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        for line in _lines(medium, report):  # a file's name may hold any byte
            print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))
    return 1 if report["bad"] else 0
