"""What a pipeline says about its readers, its plan and its speed."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import _core
from .._base.files import Path, write_whole
from .._graph.calling import suggestion
from . import _profile, _steps
from ._execution import Execution
from ._readers import Reader
from ._skips import Skipped


class ReaderContents(NamedTuple):
    classes: list[str]  # by label, for a folder or COCO's categories
    left_out: int  # files and members that were found, and are not read
    left_out_names: list[str]  # the first 1,000


class Inspection(Execution):
    """The part of `Pipeline` that answers questions about it."""

    _profiled_before: _profile.Totals | None = None

    def _readers(self) -> dict[str, Reader]:
        return {reader.name: reader for reader in self._built().readers}

    def _reader(self, name: str) -> Reader:
        if name not in (readers := self._readers()):
            hint = suggestion(name, readers)
            raise RuntimeError(f"the pipeline has no reader named {name!r}{hint}")
        return readers[name]

    def reader_meta(self, name: str | None = None) -> Any:
        """A reader's size and sharding or, without a name, a dict of every reader's.

        A stream reads the archives that it has not yet counted.
        """
        if name is None:
            return {name: reader.meta() for name, reader in self._readers().items()}
        return self._reader(name).meta()

    def reader_contents(self, name: str | None = None) -> ReaderContents:
        """What a reader found besides its samples. The default is the first reader."""
        running = self._built()
        names = [reader.name for reader in running.readers]
        name = self._reader(next(iter(names), "") if name is None else name).name
        return ReaderContents(*_core.pipeline_reader_contents(running.handle, names.index(name)))

    def skipped(self) -> list[Skipped]:
        """The source and reason of the bad samples in the batches so far, each once."""
        return list(self._built().skips.entries)

    def epoch_size(self, name: str | None = None) -> Any:
        """The samples in all of a reader's shards, with padding, or a dict of every reader's."""
        if name is None:
            return {reader: self.epoch_size(reader) for reader in self._readers()}
        return self.reader_meta(name)["epoch_size_padded"]

    def explain(self) -> str:
        """The plan: each step with its device, what was fused into it, and every copy."""
        return self._built().plan

    def decoder_statistics(self) -> dict[str, int]:
        """How many of the images returned so far were decoded where.

        "redone_on_cpu" counts those in which the GPU found damage, or that it gave up on.
        """
        return _core.pipeline_decoder_statistics(self._built().handle)

    def executor_statistics(self) -> dict[str, dict[str, Any]]:
        """For each operator: its device, calls, seconds of host and GPU time, and output memory.

        "fused" lists the members of its chain, of which the last is charged with the work.
        """
        return {step.name: step.statistics() for step in _steps.read_steps(self._built().handle)}

    def profile(self, *, trace: Path | None = None, reset: bool = False) -> _profile.Profile:
        """Where the time has gone, since the start or the last `reset`. Print the result.

        trace: Where to write the latest batches as a Chrome trace.
        reset: The next profile starts from here, which leaves out a warm-up.
        """
        running = self._built()
        totals = _profile.Totals.read(running.handle, running.clock)
        if self._profiled_before:
            totals.subtract(self._profiled_before)
        if reset:
            self._profiled_before = _profile.Totals.read(running.handle, running.clock)
        if trace is not None:
            _profile.write_trace(running.handle, running.clock, trace)
        return _profile.make_profile(totals)

    def save_graph_to_dot_file(
        self,
        filename: Path,
        show_tensors: bool = False,
        show_ids: bool | None = None,
        use_colors: bool = False,
    ) -> None:
        """Draws the plan for Graphviz. `show_tensors` numbers the edges as `explain` does."""
        running = self._built()
        steps = _steps.read_steps(running.handle)
        text = _steps.to_dot(steps, running.output_slots, show_tensors, use_colors)
        write_whole(filename, text.encode(errors="replace"))
