"""An integer that a double would round stays exact, or is refused."""

import numpy as np
import pytest

from headrace import Pipeline, fn, math, tfrecord, types
from headrace._conditionals import convert
from helpers import apply, arrays, build, samples_of

ODD = 2**60 + 1
ZEROS = [np.zeros(1, np.int64), np.zeros(2, np.int64)]


@pytest.mark.parametrize(
    "number", [2**31, 2**53 + 1, -(2**53) - 1, 2**63 - 2, 2**63 - 1, -(2**63), -(2**63) + 1]
)
@pytest.mark.parametrize(
    "wrap",
    [
        int,
        np.int64,
        types.Constant,
        lambda n: [n],
        lambda n: np.array([n]),
        lambda n: types.Constant(n, types.INT64),
        lambda n: types.Constant(n, shape=[1]),
        lambda n: fn.full(n, shape=[1]),
    ],
)
def test_a_constant_is_exact(number, wrap, device):
    results = apply(lambda x: x + wrap(number), ZEROS, device=device)
    assert [result.tolist() for result in results] == [[number], [number] * 2]


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        ([2**64 - 2, 2**63 + 1, 1], None, np.uint64([2**64 - 2, 2**63 + 1, 1])),
        ([[ODD, -1], [3, -ODD]], None, np.int64([[ODD, -1], [3, -ODD]])),
        ([ODD, -ODD], types.UINT64, np.uint64([ODD, 0])),
        ([2**63 + 1, ODD], np.int64, np.int64([2**63 - 1, ODD])),
        ([ODD], types.INT32, np.int32([2**31 - 1])),
        ([ODD], types.FLOAT64, np.float64([ODD])),
    ],
)
def test_a_constant_takes_its_type_and_survives_saving(value, dtype, expected):
    pipeline = build(lambda: types.Constant(value, dtype), 1)
    for runner in (pipeline, Pipeline.deserialize(pipeline.serialize())):
        np.testing.assert_array_equal(arrays(runner.run()[0])[0], expected, strict=True)


def test_a_saved_file_with_an_integer_that_would_be_rounded_is_refused():
    saved = build(lambda: types.Constant([777], types.INT64), 1).serialize()
    with pytest.raises(RuntimeError, match=f"{ODD} would be rounded"):
        Pipeline.deserialize(saved.replace(b"[777]", b"[%d]" % ODD))


def test_neighbours_compare_unequal():
    numbers = [np.int64([ODD - 1, ODD, ODD + 1])]
    assert apply(lambda x: x == ODD, numbers)[0].tolist() == [False, True, False]
    assert apply(lambda x: math.max(x, ODD), numbers)[0].tolist() == [ODD, ODD, ODD + 1]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: x + 2**64, "input 1: an integer may have 64 bits, not 65"),
        (lambda x: x + types.Constant(-(2**63) - 1), "may have 64 bits"),
        (lambda x: x * [2**63 + 1, -1], f"{2**63 + 1} would be rounded"),
        (lambda x: types.Constant([ODD, 0.0], types.INT64), f"{ODD} would be rounded"),
        (lambda x: fn.pad(x, fill_value=ODD), f"pad: `fill_value` .* {ODD} would be rounded"),
        (lambda x: fn.pad(x, fill_value=x[0] - ODD), f"`fill_value` has -{ODD}, which would be"),
        (lambda x: fn.erase(x, fill_value=np.uint64([ODD])), "would be rounded"),
        (lambda x: fn.random.uniform(values=[1, ODD], dtype=types.INT64), "would be rounded"),
        (lambda x: fn.one_hot(x, num_classes=2, on_value=ODD), "would be rounded"),
        (lambda x: tfrecord.FixedLenFeature([1], tfrecord.int64, ODD), "would be rounded"),
        (lambda x: x[: 2**53 + 1], "would be rounded"),
        (
            lambda x: fn.lookup_table(x, keys=[0], values=[2**24 + 1], dtype=types.INT32),
            "`values` has 16777217, which would be rounded",
        ),
        (
            lambda x: fn.lookup_table(x, default_value=2**40 + 1, dtype=types.INT64),
            "`default_value` has 1099511627777",
        ),
    ],
)
def test_what_would_be_rounded_is_refused(graph, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        apply(graph, ZEROS)


@pytest.mark.parametrize("fill", [2**53, 2**60, 2**63 - 1, -(2**63)])
def test_a_fill_value_that_survives_is_taken(fill, device):
    for graph in (lambda x, _: fn.pad(x, fill_value=fill), lambda x, n: fn.pad(x, fill_value=n)):
        assert apply(graph, ZEROS, np.int64([fill] * 2), device=device)[0].tolist() == [0, fill]


def test_one_hot_keeps_more_than_a_floats_bits(device):
    def graph(x):
        return fn.one_hot(x, num_classes=2, on_value=2**53 - 1, off_value=-1, dtype=types.INT64)

    assert apply(graph, np.int32([1]), device=device)[0].tolist() == [-1, 2**53 - 1]


def test_any_integer_may_be_a_condition():
    def graph(x):
        return 1 if x else 2

    assert apply(convert(graph), np.int64([ODD, 0])) == [1, 2]


def test_an_operators_seed_counts_by_its_last_53_bits():
    def draws(seed):
        return samples_of(lambda: fn.random.uniform(seed=seed), 4)

    assert draws(2**70 + 5) == draws(np.int64(2**60 + 5)) == draws(5) != draws(6)
