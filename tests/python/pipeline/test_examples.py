"""Each example runs with the GPU, real or emulated, and with none."""

import importlib
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import headrace
from helpers import NO_GPU, arrays

EXAMPLES = Path(__file__).parents[3] / "examples"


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


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


@pytest.fixture
def shapes(tmp_path):
    """A COCO data set: on black, a red rectangle with label 1 and a green one with label 2."""
    listed, objects = [], []
    for index in range(8):
        pixels = np.zeros((120, 160, 3), np.uint8)
        for channel, (x, y, w, h) in enumerate([(5 + index, 20, 50, 70), (80, 9 * index, 60, 45)]):
            pixels[y : y + h, x : x + w, channel] = 255
            outline = [[x, y, x + w, y, x + w, y + h, x, y + h]]
            fields = {"image_id": index, "category_id": channel + 1, "bbox": [x, y, w, h]}
            objects.append({"id": len(objects), "segmentation": outline, **fields})
        Image.fromarray(pixels).save(tmp_path / f"{index}.jpg", quality=98, subsampling=0)
        listed.append({"id": index, "file_name": f"{index}.jpg", "height": 120, "width": 160})
    content = {"images": listed, "annotations": objects, "categories": [{"id": 1}, {"id": 2}]}
    (tmp_path / "coco.json").write_text(json.dumps(content))
    return tmp_path, tmp_path / "coco.json"


def assert_drawn(path, side):
    sheet = np.asarray(Image.open(path))
    assert sheet.shape == (4 * side, 4 * side, 3)
    assert len({tile.tobytes() for row in np.split(sheet, 4) for tile in np.split(row, 4, 1)}) == 16


def test_detection(example, shapes, tmp_path):
    counts = re.findall(r"(\d) box\(es\) match (\d+) ", example("detection.py", *shapes, "out.png"))
    assert len(counts) == 16
    assert all(1 <= int(boxes) <= int(anchors) for boxes, anchors in counts)
    assert_drawn(tmp_path / "out.png", 300)


def test_the_boxes_stay_on_their_objects(module, shapes):
    example = module("detection")
    batches = example.detection(*shapes, example.make_anchors(), batch_size=64, seed=2).run()
    for pixels, boxes, labels, matches in zip(*map(arrays, batches), strict=True):
        assert set(matches) - {0} == set(labels)
        for box, label in zip(boxes, labels, strict=True):
            rows, columns = np.nonzero(pixels[..., label - 1] > 110)
            seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
            np.testing.assert_allclose(box * 300, seen, atol=9)  # a crop rounds to a pixel of 8


def test_segmentation(example, shapes, tmp_path):
    assert len(re.findall(r"labels \[[12]", example("segmentation.py", *shapes, "out.png"))) == 16
    assert_drawn(tmp_path / "out.png", 256)


def test_the_masks_stay_on_their_objects(module, shapes):
    batches = module("segmentation").segmentation(*shapes, batch_size=32, seed=2).run()
    for pixels, mask in zip(*map(arrays, batches), strict=True):
        assert set(np.unique(mask)) <= {0, 1, 2, 255}
        assert pixels[mask[..., 0] == 255].max(initial=0) < 150
        for label in (1, 2):
            assert ((mask[..., 0] == label) != (pixels[..., label - 1] > 127)).mean() < 0.003


def save_scans(folder, shape):
    """Each scan is bright where it is labelled."""
    for index in range(2):
        labels = np.zeros((1, *shape), np.uint8)
        labels[0, 9:25, 20 - 9 * index : 35, 5:22] = 1
        np.save(folder / f"{index}_x.npy", np.float32(labels * 10))
        np.save(folder / f"{index}_y.npy", labels)


def test_scans(example, tmp_path):
    save_scans(tmp_path, (130, 128, 135))
    assert example("scans.py", tmp_path, "out.png").count("(1, 128, 128, 128)") == 4
    with Image.open(tmp_path / "out.png") as sheet:
        assert sheet.size == (512, 128)
        assert np.std(sheet) > 10


def test_the_labels_stay_on_their_voxels(module, tmp_path):
    save_scans(tmp_path, (60, 50, 70))
    make = headrace.pipeline_def(module("scans").patches, batch_size=32, device_id="auto", seed=2)
    scans, labels = map(np.stack, map(arrays, make(headrace, tmp_path, 32).run()))
    assert (labels.mean((1, 2, 3, 4)) > 0.1).sum() >= 8
    assert ((scans > 5) != labels).mean() < 0.1 * labels.mean()


def test_mixing(example, image_folder, tmp_path):
    lines = example("mixing.py", image_folder, "out.png").splitlines()
    shares = [[float(part.split()[0]) for part in line.split(", ")] for line in lines]
    assert [sum(row) for row in shares] == pytest.approx([1] * 16, abs=0.011)
    assert sum(len(row) == 2 for row in shares) >= 8
    assert_drawn(tmp_path / "out.png", 224)


def test_the_targets_are_mixed_as_the_pixels_are(module, tmp_path):
    """Flat black and white, which no augmentation changes at the magnitude 0."""
    for name, level in [("black", 0), ("white", 255)]:
        (tmp_path / name).mkdir()
        Image.new("RGB", (40, 40), (level,) * 3).save(tmp_path / name / "flat.png")
    batches = module("mixing").mixed(tmp_path, 2, strength=0, batch_size=64, seed=2).run()
    pixels, targets = (np.stack(arrays(batch)) for batch in batches)
    np.testing.assert_allclose(pixels.mean((1, 2, 3)) / 255, targets[:, 1], atol=0.003)
    is_flat = np.ptp(pixels, (1, 2, 3)) == 0
    is_mixed = (targets > 0.05).all(1)
    assert min((is_mixed & is_flat).sum(), (is_mixed & ~is_flat).sum()) >= 5
