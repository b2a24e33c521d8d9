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


@pytest.mark.parametrize("name", [*TYPES, "UINT32", "UINT64"])
@pytest.mark.parametrize("fused", [False, True])
def test_where_bounds_cross_the_upper_one_wins(name, fused, device):
    """The sizes choose a table, strips and single elements."""
    dtype = types.to_numpy_type(getattr(types, name))
    pixels = picture(150, 120) // 2
    images = [image.astype(np.uint8 if fused else dtype) for image in (pixels, pixels[:4])]
    images.append(images[0][:1, :1])
    low, high = dtype([70, 10, 127]), dtype([30, 90, 0])

    def graph(x):
        bounds = (types.Constant(bound, getattr(types, name)) for bound in (low, high))
        return math.clamp(fn.cast(x, dtype=getattr(types, name)) if fused else x, *bounds)

    expected = [np.minimum(np.maximum(image.astype(dtype), low), high) for image in images]
    assert_same(apply(graph, images, device=device), expected)


@pytest.mark.parametrize(("layout", "axes"), [("FHWC", "HW"), ("CHW", "HW"), ("HWC", "C")])
def test_an_axis_does_not_broadcast_along_another(layout, axes):
    cubes = [np.arange(3 ** len(layout), dtype=np.int32).reshape([3] * len(layout))]

    def lowered(keep_dims):
        def graph(x):
            return x - fn.reductions.min(x, axis_names=axes, keep_dims=keep_dims)

        return apply(graph, cubes, layout=layout)

    least = cubes[0].min(tuple(map(layout.index, axes)), keepdims=True)
    assert_same(lowered(True), [cubes[0] - least])
    with pytest.raises(RuntimeError, match=f'the layouts "{layout}" and .* do not broadcast'):
        lowered(False)


@pytest.mark.parametrize("rows", [1, 2, 9])
@pytest.mark.parametrize("columns", [1, 2, 3, 7, 8, 9, 15, 31, 32, 33])
def test_normalize_writes_every_element_of_a_short_sample(device, rows, columns):
    """On the GPU, one thread takes a whole sample that is shorter than a warp."""
    sample = np.arange(1, rows * columns + 1, dtype=np.float32).reshape(rows, columns)
    means = -np.arange(columns, dtype=np.float32)[None]
    ours = apply(lambda x: fn.normalize(x, mean=means, stddev=2.0), [sample], device=device)
    assert_same(ours, [(sample - means) / 2])
