"""What the plug-ins, the loader and the command line need of a pipeline besides its public methods.

Nothing outside this package touches a pipeline's private members. These functions are not public
either, and may change in any release. Unless it says otherwise, each one builds the pipeline.
"""

from typing import Any

from .. import _core
from . import _checkpoint
from ._pipeline import Pipeline
from ._readers import Reader
from ._running import Place
from ._skips import ALWAYS_SKIP

# Options without a public argument. They must be set before the pipeline is built.


def pin_outputs(pipeline: Pipeline) -> None:
    """Puts the outputs on the host in pinned memory."""
    pipeline._pins_outputs = True


def always_skip(pipeline: Pipeline) -> None:
    """Skips bad samples even while most of the data is bad."""
    pipeline._error_policy = ALWAYS_SKIP


# The graph


def input_names(pipeline: Pipeline) -> list[str]:
    """The external sources that an output depends on."""
    return pipeline._built().input_names


def output_count(pipeline: Pipeline) -> int:
    return len(pipeline._built().output_slots)


def has_python_sources(pipeline: Pipeline) -> bool:
    """Whether any external source has a callable or an iterable, and so cannot be fed."""
    return any(node.feeder and node.feeder.source is not None for node in pipeline._built().nodes)


def calls_python(pipeline: Pipeline) -> bool:
    """Whether a Python source or function keeps it from being saved. This does not build it."""
    nodes = pipeline._all_nodes()
    return any(node.callback or (node.feeder and node.feeder.source is not None) for node in nodes)


def data_sets(pipeline: Pipeline) -> list[list[int]]:
    """For each reader, its number of samples and the fingerprint of their names and labels."""
    return pipeline._built().data_sets


def reader(pipeline: Pipeline, name: str) -> Reader:
    return pipeline._reader(name)


def warn_of_streams(pipeline: Pipeline) -> None:
    """Gives the warnings that would otherwise come with the next batch."""
    pipeline._built().warn_of_streams(stacklevel=3)


# Bad samples


def skips_bad_samples(pipeline: Pipeline) -> bool:
    """This does not build the pipeline."""
    return bool(pipeline._error_policy)


def last_skipped(pipeline: Pipeline) -> list[tuple[int, str | None, str]]:
    """The index, source and reason of each sample that the last `run` skipped.

    Before the first, it gives the archives that could not be read to their ends.
    """
    return _core.pipeline_skipped(pipeline._built().handle)


def silence_skip_warning(pipeline: Pipeline) -> None:
    """For a caller that reports bad samples by itself."""
    pipeline._built().skips.has_warned = True


def excess_of_bad(pipeline: Pipeline) -> int:
    """How far bad samples have lately outnumbered good ones, which `seek` can restore."""
    return pipeline._built().place().excess_of_bad


# The place in the data


def place(pipeline: Pipeline) -> Place | None:
    """The place before the next batch, for `checkpoint_at`. It is None in debug mode."""
    return pipeline._place()


def checkpoint_at(pipeline: Pipeline, earlier: Place | None, iterator: list[int]) -> bytes:
    """A checkpoint from an earlier place, which also holds an iterator's counters."""
    return _checkpoint.dump(pipeline._state(earlier) | {"iterator": iterator})


def restored_iterator(pipeline: Pipeline) -> Any:
    """Those counters, from the pipeline's `checkpoint=`, or None. This does not build it."""
    return pipeline._restored.get("iterator")


def seek(pipeline: Pipeline, batch: int, excess_of_bad: int | None = None) -> None:
    """Throws away what was fed, and draws random numbers as from this batch on.

    It is for a pipeline that is fed its data or its readers' indices.
    """
    pipeline._built().seek(batch, 0, excess_of_bad)


def discard_fed(pipeline: Pipeline) -> None:
    """Throws away the batches that are on their way, and stays at the same place."""
    running = pipeline._built()
    now = running.place()
    running.seek(now.batch, now.sample)
