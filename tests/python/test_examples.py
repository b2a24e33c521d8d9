"""Each example runs with the GPU, real or emulated, and with none."""

import json
import re
from pathlib import Path

import pytest

from helpers import NO_GPU

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(python, device):
    def run(name, *arguments):
        return python(EXAMPLES / name, *arguments, env=NO_GPU if device == "cpu" else None).stdout

    return run


def test_simclr(example, device, image_folder):
    output = example("simclr.py", image_folder)
    assert output.count(f"Tensor{device.upper()}(shape=[64, 96, 96, 1], dtype=FLOAT") == 2
    views = re.findall(r"\(200, 3, 96, 96\), mean (\S+), (\d+)% gray", output)
    assert len({mean for mean, _ in views}) == 3
    assert all(10 <= int(gray) <= 32 for _, gray in views)


def test_where_the_time_goes(example, device, image_folder, tmp_path):
    output = example("where_the_time_goes.py", image_folder)
    assert re.search(rf"\nresize \+ crop_mirror_normalize +{device} +\d", output)
    assert bool(re.search(r"\nto_cpu +copy +\d\S+ +\d", output)) == (device == "gpu")
    first, second = re.findall(r"The limit is (.+?):", output)
    assert first != second == "the consumer"
    assert "bytes, fused: ['resize', 'crop_mirror_normalize']" in output
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"prepare samples", "waiting for a batch"} <= {event["name"] for event in events}


def test_placement(example, device, image_folder, tmp_path):
    output = example("placement.py", image_folder / "class0/00.jpg")
    assert re.search(rf"\n{device} .* = resize\(.*\) \+ crop_mirror_normalize", output)
    assert "\ncopy" not in output
    assert "The plans are the same.\n[(3, 90, 120)] [[60.  80.   1.5]]" in output
    assert (tmp_path / "inference.dot").read_text().count("-> output") == 2


def test_resize_cost(example, device):
    launches = 2 if device == "gpu" else 0
    assert example("resize_cost.py").splitlines() == [
        f"{size} images: {launches} launches a batch, 0 allocations, 0 waits"
        for size in (1, 16, 256)
    ]


def test_debug_mode(example):
    lines = example("debug_mode.py").splitlines()
    assert [line.split()[0] for line in lines[::2]] == ["4", "1", "3"]
    assert lines[1::2] == ["the same"] * 3
