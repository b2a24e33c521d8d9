"""Chains of element-wise operators: one pass, with the bytes of the steps one by one."""

import operator
import random

import numpy as np
import pytest

from headrace import fn, math, types
from helpers import apply, assert_same, build, picture

TYPES = ["UINT8", "INT8", "INT16", "UINT16", "INT32", "INT64", "FLOAT", "FLOAT64"]
BINARY = [operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv]
BINARY += [math.min, math.max, lambda a, b: (a < b) * a, lambda a, b: (a >= b) + b]
UNARY = [operator.neg, math.abs, math.floor, lambda x: math.sqrt(math.fabs(x))]
UNARY += [lambda x: math.clamp(x, 3, 200), lambda x: fn.brightness(fn.cast(x, dtype=types.UINT8))]
UNARY += [lambda x: fn.lookup_table(fn.cast(x, dtype=types.UINT8), keys=[0, 9], values=[4, 2])]


def chain(seed, images):
    draw = random.Random(seed)
    values = [images] if seed % 2 else [images, images[:, ::-1]]  # one image allows a table
    constants = [3, 0.7, np.uint8(77), np.float32([1, -2, 0.5]), np.int16([5, 6, 7])]
    for _ in range(draw.randint(2, 20)):
        last, kind = values[-1], draw.random()
        if kind < 0.2:
            values.append(fn.cast(last, dtype=getattr(types, draw.choice(TYPES))))
        elif kind < 0.45:
            values.append(draw.choice(UNARY)(last))
        else:
            values.append(draw.choice(BINARY)(last, draw.choice(draw.choice([values, constants]))))
    return values[-1]


@pytest.mark.parametrize("seed", range(80))
def test_fusion_size_and_device_never_change_a_result(seed):
    """The sizes choose a table, strips and single elements, and all start with the same pixels."""
    large = picture(150, 120)
    images = [large, large[:4], large[:0]]

    def run(**options):
        return apply(lambda x: chain(seed, x), images, layout="HWC", **options)

    expected = run(fuse=False)
    assert_same([expected[1]], [expected[0][:4]])
    assert_same(run(), expected)
    assert_same(run(device="gpu"), expected)
    if seed % 2:
        corner = apply(lambda x: chain(seed, x), [large[:1, :2]], layout="HWC")
        assert_same(corner, [expected[0][:1, :2]])


def test_a_chain_is_one_launch_and_stores_nothing_between():
    def graph():
        x = fn.external_source(name="x", device="gpu", layout="HWC")
        bright = fn.brightness(x, brightness=1.5)
        return fn.cast(math.clamp(bright * bright - x * 0.5, 0, 99), dtype=types.INT16)

    pipeline = build(graph, 2)
    steps = [line for line in pipeline.explain().splitlines() if line.startswith("gpu")]
    assert sum("brightness" in line and "+ cast" in line for line in steps) == 1
    assert not any("_arithmetic" in line and "+ cast" not in line for line in steps)


def test_a_value_that_is_an_output_is_kept(device):
    def graph():
        half = fn.external_source(name="x", device=device) / 2
        return half + 1, half

    more, half = build(graph, 1).run(x=[np.arange(20)])
    assert_same([more.as_cpu().at(0) - 1], [half.as_cpu().at(0)])
    assert half.as_cpu().at(0).tolist() == (np.arange(20) / 2).tolist()
