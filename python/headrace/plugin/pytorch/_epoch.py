"""One loop over a `DataLoader`. _base/handover.py says what a commit is."""

from __future__ import annotations

import dataclasses
import itertools
from typing import TYPE_CHECKING, Any, Self

from ... import distributed as ranks
from ..._base.handover import Handover, Result
from . import _order
from ._batches import CompiledBatches, add_to_checksum
from ._compiled import Recipe
from ._recorded import RecordedBatches

if TYPE_CHECKING:
    from ._loader import DataLoader


def size_of(dataset: Any) -> list[list[int]]:
    return [[len(dataset), 0]] if hasattr(dataset, "__len__") else []


@dataclasses.dataclass
class Progress:
    """The part of a state that an epoch changes. It is replaced as a whole."""

    step: int = 0
    checksum: int = 0  # of the indices so far
    capacity: int = 0
    is_finished: bool = False
    rank: int = dataclasses.field(default_factory=ranks.rank)
    sampler_epoch: int | None = None
    random: list[Any] = dataclasses.field(default_factory=list)
    graph: list[Any] = dataclasses.field(default_factory=list)
    data: list[Any] = dataclasses.field(default_factory=list)
    excess_of_bad: int = 0

    def having(self, **changes: Any) -> Progress:
        return Progress(**vars(self) | changes)


class Tracker:
    """What the loader keeps of an epoch. The epoch itself is freed when its loop is left."""

    def __init__(self, progress: Progress) -> None:
        self.latest = progress
        self.handover = Handover()

    def progress(self) -> Progress:
        """The progress before the next batch that a caller will get."""
        waiting, latest = [*self.handover.waiting], self.latest
        progress: Progress = waiting[0].before if waiting else latest
        return progress


class Epoch:
    """It starts at its first batch, since frameworks call `set_epoch` after `iter`."""

    _batches: CompiledBatches | RecordedBatches | None = None

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader
        self._tracker = Tracker(Progress())
        self._saved: dict[str, Any] | None = None  # the state that it goes on from
        self._is_planned = self._has_started = self._is_over = False
        self._known_skips = 0

    def _is_past(self, saved: dict[str, Any], epoch: int | None) -> bool:
        """After a last batch, only the sampler's epoch can show that the script is still in it."""
        return bool(saved["is_finished"]) and (epoch is None or epoch != saved["sampler_epoch"])

    def _replay_past(self, saved: dict[str, Any]) -> None:
        """Brings the loader's own generators to where that epoch left them."""
        if len(saved["random"]) > 1 and self._loader.batch_sampler is not None:
            with _order.replaying(self._loader, saved["random"]):
                for _ in _order.Order(self._loader).batches:
                    pass

    def _plan(self) -> None:
        loader, saved = self._loader, self._loader._resumed
        epoch = getattr(_order.epoch_sampler(loader), "epoch", None)
        excess = loader.state_dict().get("excess_of_bad", 0)
        if saved and self._is_past(saved, epoch):
            self._replay_past(saved)
            saved = None
        self._tracker.latest = Progress(
            step=saved["step"] if saved else 0,
            sampler_epoch=epoch,
            random=saved["random"] if saved else _order.random_states(loader),
            excess_of_bad=excess,
        )
        self._saved, self._is_planned = saved, True

    def _open_compiled(self, recipe: Recipe) -> tuple[CompiledBatches, Progress]:
        loader, progress = self._loader, self._tracker.latest
        order, checksum = _order.Order(loader), 0
        for indices in itertools.islice(order.batches, progress.step):
            checksum = add_to_checksum(checksum, indices)
        known = vars(progress) if self._has_started else self._saved
        if known and known["rank"] == progress.rank and known["checksum"] != checksum:
            when = "it was interrupted" if self._has_started else "the state was saved"
            raise ValueError(f"the sampler does not give the order that it gave before {when}")
        compiled = loader._compile(recipe, order.capacity, order.limits_replacements)
        batches = CompiledBatches(
            compiled, order, progress.step, progress.excess_of_bad, loader._place
        )
        facts = {"graph": recipe.graph, "data": compiled.data, "capacity": order.capacity}
        return batches, progress.having(checksum=checksum, **facts)

    def _open(self) -> None:
        """Goes to the present step: at the start, or after an interruption that lost a batch."""
        loader, progress = self._loader, self._tracker.latest
        recipe = loader._recipe()
        loader._is_compiled, loader._recording.options = bool(recipe), loader._options()
        is_replay = self._has_started or self._saved is not None
        batches: CompiledBatches | RecordedBatches
        with _order.replaying(loader, progress.random, progress.sampler_epoch, is_replay):
            if recipe:
                batches, progress = self._open_compiled(recipe)
            else:
                batches = RecordedBatches(loader, loader._recording)
                batches.go_to(progress.step)
                progress = progress.having(data=size_of(loader.dataset))
        try:
            self._length = len(loader)
        except TypeError:
            self._length = -1
        if loader.distributed and not self._has_started:
            loader.sampler.set_epoch((progress.sampler_epoch or 0) + 1)
        self._batches, self._tracker.latest = batches, progress  # commit
        if not self._has_started:
            loader._epoch, loader._resumed, self._has_started = self._tracker, None, True

    def _start(self) -> None:
        try:
            if not self._is_planned:
                self._plan()
            self._open()
        except Exception:
            self._loader._resumed = None
            raise

    def _note_skips(self, batches: CompiledBatches) -> None:
        pipeline = batches.compiled.pipeline
        if (count := len(pipeline._built().skips.entries)) > self._known_skips:
            self._loader._recording.report.skipped |= dict.fromkeys(pipeline.skipped())
            self._known_skips = count

    def _commit_next(self) -> Result:
        if self._is_over:
            raise StopIteration
        if self._batches is None or self._batches.is_broken:
            self._start()
        assert self._batches is not None
        batches, tracker, before = self._batches, self._tracker, self._tracker.latest
        try:
            batch = batches.peek()
        except StopIteration:
            tracker.latest = before.having(is_finished=True)
            self._close()
            raise
        if isinstance(batches, CompiledBatches):
            self._note_skips(batches)
        step = before.step + 1
        after = before.having(
            step=step, is_finished=step == self._length, **batches.facts(before.checksum)
        )
        result = (
            Result(before, error=batch) if isinstance(batch, Exception) else Result(before, batch)
        )
        batches.advance()  # commit
        tracker.latest, tracker.handover.waiting[result] = after, None
        return result

    def __next__(self) -> Any:
        handover = self._tracker.handover
        return handover.take(lambda: handover.first() or self._commit_next())

    def _close(self) -> None:
        compiled = getattr(self._batches, "compiled", None)
        self._batches, self._is_over = None, True
        if compiled:
            self._loader._idle = compiled

    __del__ = _close

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)
