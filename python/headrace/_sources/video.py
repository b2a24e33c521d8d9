"""A fed video, which becomes batches of consecutive sequences.

The node is two sources and a decoder. One source has the file, as the first sample of a batch that
is fed again and again without a copy. The other has the frame at which each sequence starts.
"""

from __future__ import annotations

import dataclasses
import itertools
from typing import Any

import numpy as np

from .. import _core, _graph, tensors, types
from .._graph import calling
from . import feeding, standalone
from .node import Feeder, external_source

_OWNER = "experimental.inputs.video"
_PAD_MODES = {"partial": "none", "pad": "constant"}
_HINTS = ["affine", "no_copy", "bytes_per_sample_hint", "seed", "preserve"]
_unnamed = itertools.count()


def _count_frames(batch: _core.Batch) -> int:
    source = _graph.Node("external_source", "cpu", [], name="file")
    inspection = _graph.Node("_inspect_video", "cpu", [_graph.Edge(source, 0)], output_count=3)
    graph = _graph.lower([source, inspection], [_graph.Edge(inspection, 0)])
    op = standalone.create_op(graph, 1, standalone.CURRENT_GPU, standalone.runtime(1))
    (facts,) = _core.op_run(op, b"\1", [(batch, b"\1")], 0, 0, 0)
    return int(np.asarray(tensors._wrap(facts)[0])[0])


@dataclasses.dataclass(eq=False)
class VideoFeeder(Feeder):
    """Its names are those of the file's source, and of the starts'."""

    sequence_length: int

    def cut(
        self, pipeline: _core.Pipeline, fed: _core.Batch, batch_size: int, what: str
    ) -> list[tuple[str, _core.Batch]]:
        """The batches, for both sources, that go through the whole video."""
        samples = tensors._wrap(fed).as_cpu()
        if len(samples) != 1:
            raise RuntimeError(f"{what}: it takes one video at a time, not {len(samples)}")
        try:
            frames = _count_frames(samples._batch)
        except RuntimeError as error:
            cause = str(error).partition(": sample 0: ")[2] or error
            raise RuntimeError(f"{what}: {cause}") from None
        file = np.asarray(samples[0])
        starts = np.arange(0, frames, self.sequence_length, dtype=np.int32)
        files: dict[int, _core.Batch] = {}  # by the batch's size
        batches = []
        for first in range(0, len(starts), batch_size):
            size = min(batch_size, len(starts) - first)
            if size not in files:
                files[size] = feeding.make_batch(pipeline, [file] + [file[:0]] * (size - 1), what)
            own_starts = feeding.make_batch(pipeline, starts[first : first + size], what)
            batches += [(self.names[0], files[size]), (self.names[1], own_starts)]
        return batches


def join_sources(decoder: _graph.Node, blocking: bool = False) -> None:
    """Has the two sources of a `_video_sequences` node fed as one."""
    starts, length = decoder.arguments.get("start_frame"), decoder.arguments.get("sequence_length")
    if not isinstance(starts, _graph.Edge) or not isinstance(length, bytes):
        raise ValueError(f"{decoder.describe()}: it lacks its starts or its length")
    sources = [decoder.inputs[0].node, starts.node]
    names, frames = [source.name or "" for source in sources], int(np.frombuffer(length)[0])
    feeder = VideoFeeder(
        None, None, "no", True, False, False, 1, blocking, False, None, names, frames
    )
    for source in sources:
        source.feeder = feeder


def video(
    *,
    sequence_length: int,
    last_sequence_policy: str = "partial",
    adjust_orientation: bool = True,
    color_matrix: str = "auto",
    blocking: bool = False,
    device: str | None = "cpu",
    name: str | None = None,
    **hints: Any,
) -> Any:
    """Cuts each video that is given to `Pipeline.feed_input` into consecutive sequences, as FHWC.

    A video's last batch may be short. So may its last sequence, unless `last_sequence_policy` is
    "pad", which fills it with zeros.
    """
    calling.refuse_unknown(_OWNER, hints, _HINTS)
    if last_sequence_policy not in _PAD_MODES:
        raise ValueError(f'{_OWNER}: `last_sequence_policy` must be "partial" or "pad"')
    if not isinstance(sequence_length, int | np.integer) or sequence_length < 1:
        raise ValueError(f"{_OWNER}: `sequence_length` must be a whole number above 0")
    if _graph.scopes.pipelines and hasattr(_graph.scopes.pipelines[-1], "_run_source"):
        raise RuntimeError(f"{_OWNER} does not run in debug mode; use decoders.video there")
    device = calling.choose_device(_OWNER, ["cpu", "mixed"], device or "cpu", [])
    name = name or f"video {next(_unnamed)}"
    file = external_source(name=name, dtype=types.UINT8, ndim=1)
    starts = external_source(name=f"{name} (starts)")
    sequences = calling.call(
        "_video_sequences",
        file,
        start_frame=starts,
        sequence_length=sequence_length,
        pad_mode=_PAD_MODES[last_sequence_policy],
        adjust_orientation=adjust_orientation,
        color_matrix=color_matrix,
        device=device,
    )
    join_sources(sequences._edge.node, blocking)
    return sequences
