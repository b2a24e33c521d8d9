"""An untidy COCO file gives the boxes and masks that pycocotools finds in it."""

import json
import os
import subprocess

import numpy as np
import pytest

import writing
from headrace import fn
from helpers import samples_of, texts

REFERENCE = """
import json
import numpy as np
from pycocotools import coco, mask

data = coco.COCO("a.json")
labels = [category["id"] for category in data.dataset["categories"]]
samples = []
for id, image in sorted(data.imgs.items()):
    objects = data.imgToAnns[id]
    pixels = np.zeros((image["height"], image["width"]), int)
    places = [labels.index(item["category_id"]) + 1 for item in objects]
    for item, place in zip(objects, places):
        pixels = np.maximum(pixels, data.annToMask(item) * place)
    boxes = [item["bbox"] or mask.toBbox(data.annToRLE(item)).tolist() for item in objects]
    samples.append([image["file_name"], boxes, places, pixels.tolist()])
with open("expected.json", "w") as file:
    json.dump(samples, file)
"""


def untidy(count):
    data = writing.coco(count)
    for image in data["images"]:
        image |= {"id": f"frame {image['id']}", "date": "\udc80", "hash": 2**100}
    for number, item in enumerate(data["annotations"]):
        item |= {"id": f"#{number}", "image_id": f"frame {item['image_id']}", "area": float("nan")}
        item |= {"category_id": f"c{item['category_id']}", "iscrowd": bool(item["iscrowd"])}
        item["bbox"] = [int(value) + 1 for value in item["bbox"]]
        mask = item["segmentation"]
        if isinstance(mask, list):  # quarters are the same in float32
            item["segmentation"] = [
                [round(4 * value) / 4 for value in polygon] + [5] * (number % 2) for polygon in mask
            ]
            continue
        item["bbox"] = []
        other = {**mask, "counts": [60, 3, sum(mask["counts"]) - 63]}
        item["segmentation"] = [mask, other] if number % 2 else other
    data["images"] += data["images"][:5]
    data["categories"] = [{"id": category["name"]} for category in data["categories"]] * 2
    return data


def test_boxes_labels_and_masks(tmp_path):
    python = os.environ.get("HEADRACE_WRITERS_PYTHON")
    if not python:
        pytest.skip("HEADRACE_WRITERS_PYTHON does not name an interpreter with pycocotools")
    count = 30
    for index in range(count):
        (tmp_path / f"{index}.jpg").write_text(f"{index}.jpg")
    (tmp_path / "a.json").write_text(json.dumps(untidy(count)))
    subprocess.run([python, "-c", REFERENCE], cwd=tmp_path, check=True)
    arguments = {"annotations_file": tmp_path / "a.json", "file_root": tmp_path}
    with pytest.warns(match="an odd number of coordinates"):
        files, boxes, labels, masks = samples_of(
            lambda: fn.readers.coco(**arguments, pixelwise_masks=True), count
        )
    ours = [
        [name, box.tolist(), label.tolist(), np.squeeze(mask, 2).tolist()]
        for name, box, label, mask in zip(texts(files), boxes, labels, masks, strict=True)
    ]
    assert ours == json.loads((tmp_path / "expected.json").read_text())
