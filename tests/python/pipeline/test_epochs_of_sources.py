"""Python sources end, start again and resume alike at any prefetch depth, and in workers."""

import numpy as np
import pytest

from headrace import fn
from helpers import build
from numbered import numbers_in


def items(first, count):
    return [np.int32([number]) for number in range(first, first + count)]


class StartsAgainByItself:
    def __init__(self, count):
        self.count, self.given = count, 0

    def __iter__(self):
        return self

    def __next__(self):
        self.given = (self.given + 1) % (self.count + 1)
        if not self.given:
            raise StopIteration
        return np.int32([self.given - 1])


def epoch(pipeline):
    seen = []
    try:
        while True:
            seen.append([numbers_in(batch)[0] for batch in pipeline.run()])
    except StopIteration:
        pipeline.reset()
    return seen


@pytest.mark.parametrize("depth", [1, 2, 5])
@pytest.mark.parametrize("size", [3, 5, -1])
@pytest.mark.parametrize("resets", ["by itself", "by reset()", "by the next loop"])
@pytest.mark.parametrize("cycle", ["raise", None])
def test_no_epoch_of_an_iterator_is_empty(depth, size, resets, cycle):
    pytorch = pytest.importorskip("headrace.plugin.pytorch")
    source = items(0, 3) if cycle else StartsAgainByItself(3)
    pipeline = build(lambda: fn.external_source(source, cycle=cycle), 1, prefetch_queue_depth=depth)
    batches = pytorch.DALIGenericIterator(pipeline, ["x"], size, auto_reset=resets == "by itself")
    for _ in range(4):
        assert [int(batch["x"]) for (batch,) in batches] == [0, 1, 2]
        if resets == "by reset()":
            batches.reset()


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_reset_acts_only_after_the_last_batch(depth):
    pipeline = build(
        lambda: fn.external_source(items(0, 3), cycle="raise"), 1, prefetch_queue_depth=depth
    )
    pipeline.run()
    pipeline.reset()
    assert epoch(pipeline) == [[1], [2]]
    for _ in range(3):
        pipeline.run()
    pipeline.reset()
    assert epoch(pipeline) == [[0], [1], [2]]


def unequal(parallel, batch, cycle="raise", **options):
    def graph():
        common = {"parallel": parallel, "batch": batch, "prefetch_queue_depth": 3}
        return [
            fn.external_source(items(0, 3), cycle="raise", **common),
            fn.external_source(items(10, 7), cycle=cycle, **common),
        ]

    return build(graph, 1, py_num_workers=2, **options)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("cycle", ["raise", "quiet"])
def test_workers_give_the_same_batches_of_unequal_sources(batch, cycle):
    serial, parallel = unequal(False, batch, cycle), unequal(True, batch, cycle)
    expected = [epoch(serial) for _ in range(6)]
    assert expected[:2] == [[[0, 10], [1, 11], [2, 12]], [[0, 14], [1, 15], [2, 16]]]
    assert [epoch(parallel) for _ in range(6)] == expected


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("cycle", ["raise", "quiet"])
def test_unequal_sources_resume_where_each_was(parallel, cycle):
    pipeline = unequal(parallel, True, cycle)
    for _ in range(4):
        epoch(pipeline)
        pipeline.run()
        resumed = unequal(parallel, True, cycle, checkpoint=pipeline.checkpoint())
        assert [epoch(resumed), epoch(resumed)] == [epoch(pipeline), epoch(pipeline)]


def test_an_exception_before_a_checkpoint_is_not_raised_again():
    class Flaky(StartsAgainByItself):
        def __next__(self):
            if (item := super().__next__()) == 2:
                raise OSError("sample 2")
            return item

    def make(**options):
        return build(lambda: fn.external_source(Flaky(20), batch=False), 2, **options)

    pipeline = make()
    pipeline.run()
    with pytest.raises(OSError, match="sample 2"):
        pipeline.run()
    resumed = make(checkpoint=pipeline.checkpoint())
    assert numbers_in(resumed.run()[0]) == numbers_in(pipeline.run()[0]) == [3, 4]


def test_inputs_of_a_call_that_fails_do_not_reach_the_next():
    def graph():
        drawn = fn.external_source(items(0, 2), cycle="raise")
        return drawn, fn.external_source(name="a"), fn.external_source(name="b")

    def ask(number):
        return [numbers_in(x)[0] for x in pipeline.run(a=[np.int32(number)], b=[np.int32(number)])]

    pipeline = build(graph, 1)
    with pytest.raises(RuntimeError, match='"b"'):
        pipeline.run(a=[np.int32(7)], b=["text"])
    with pytest.raises(RuntimeError, match="has not been fed"):
        pipeline.run(a=[np.int32(7)])
    assert [ask(1), ask(2)] == [[0, 1, 1], [1, 2, 2]]
    with pytest.raises(StopIteration):
        ask(3)
    pipeline.reset()
    assert ask(4) == [0, 4, 4]
