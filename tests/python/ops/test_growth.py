"""Work that must grow only in step with the batch or the graph."""

import sys

import numpy as np
import pytest

from headrace import fn
from helpers import apply, assert_same, build


def normalized_together(samples):
    """By channel, with the library's order of sums and its roundings."""
    sums = np.cumsum([[x.sum(0), (x * x).sum(0)] for x in map(np.float64, samples)], 0)[-1]
    size = sum(map(len, samples))
    mean = sums[0] / size
    variance = (sums[1] - mean * (2 * sums[0] - size * mean)) / size
    return [(x - np.float32(mean)) * np.float32(1 / np.sqrt(variance)) for x in samples]


def test_a_batch_is_summed_in_the_order_of_its_samples(device):
    random = np.random.default_rng(0)
    samples = [np.float32(random.normal(1e5, 1, (n % 3, 5))) for n in range(300)]
    ours = apply(lambda x: fn.normalize(x, batch=True, axes=[0]), samples, device=device)
    assert_same(ours, normalized_together(samples))


def test_a_large_batch_is_summed_once(device):
    """Summing it again for each sample would take 2^36 additions."""
    signs = np.resize(np.float32([-1, 1]), (2**16, 1, 16))

    def graph():
        return fn.normalize(fn.external_source(name="x", device=device), batch=True, axes=[0])

    (ours,) = build(graph, len(signs), prefetch_queue_depth=1).run(
        x=signs * np.resize(np.float32([-2, 2]), (2**16, 1, 1)) + 7
    )
    expected = signs * np.resize(np.float32([-1, 1]), (2**16, 1, 1))
    np.testing.assert_array_equal(ours.as_cpu().as_array(), expected)


def lines_run_by(action):
    count = 0

    def note(*event):
        nonlocal count
        count += 1
        return note

    before = sys.gettrace()
    sys.settrace(note)
    try:
        action()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("method", ["profile", "executor_statistics"])
def test_reports_are_linear_in_the_nodes(method):
    def cost(length):
        def graph():
            x = fn.random.uniform()
            for _ in range(length):
                x = fn.copy(x) + 1
            return x

        pipeline = build(graph, 1)
        pipeline.run()
        return lines_run_by(lambda: str(getattr(pipeline, method)()))

    assert cost(400) < 4.1 * cost(100)


def test_numbered_names_pass_over_those_that_are_given():
    pipeline = build(lambda: fn.copy(fn.copy(fn.copy(fn.copy(1), name="copy#2"))), 1)
    assert list(pipeline.executor_statistics())[1:] == ["copy", "copy#2", "copy#3", "copy#4"]
