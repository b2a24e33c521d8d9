"""COCO's annotations in DALI's binary files, written and read by either library."""

import json
import pickle
import subprocess

import numpy as np
import pytest

import writing
from headrace import fn
from helpers import arrays, assert_same, build

# What decides the outputs, and what is applied as the files are saved.
USES = [
    ({}, {"ltrb": True, "skip_empty": True}),
    ({"polygon_masks": True, "image_ids": True}, {"ratio": True}),
    ({"pixelwise_masks": True}, {}),
]
IN_DALI = """
import pickle, sys
import numpy as np
from nvidia.dali import fn, pipeline_def
def read(arguments):
    graph = lambda: tuple(fn.readers.coco(file_root=".", **arguments))
    outputs = pipeline_def(graph, batch_size=4, num_threads=1, device_id=None)().run()
    return [[np.array(sample) for sample in batch] for batch in outputs]
pickle.dump([read(each) for each in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = writing.coco()
    (tmp_path / "a.json").write_text(json.dumps(data))
    for image in data["images"]:
        (tmp_path / image["file_name"]).write_text(image["file_name"])


def read(**arguments):
    return [
        arrays(b)
        for b in build(lambda: tuple(fn.readers.coco(file_root=".", **arguments)), 4).run()
    ]


def saving(folder):
    return {
        "annotations_file": "a.json",
        "save_preprocessed_annotations": True,
        "save_preprocessed_annotations_dir": folder,
    }


@pytest.mark.parametrize(("use", "applied"), USES)
def test_saved_annotations_give_the_same_samples(use, applied):
    expected = read(**saving("ours"), **use, **applied)
    for pair in zip(read(preprocessed_annotations="ours", **use), expected, strict=True):
        assert_same(*pair)


@pytest.mark.parametrize(("use", "applied"), USES)
def test_dali_reads_ours_and_we_read_dalis(use, applied, dali_python, tmp_path):
    expected = read(**saving("ours"), **use, **applied)
    (tmp_path / "theirs").mkdir()
    runs = [saving("theirs") | use | applied, {"preprocessed_annotations": "ours", **use}]
    output = subprocess.check_output([dali_python, "-c", IN_DALI], input=pickle.dumps(runs))
    from_json, from_ours = pickle.loads(output)
    pairs = [
        *zip(from_ours, from_json, strict=True),
        *zip(read(preprocessed_annotations="theirs", **use), expected, strict=True),
    ]
    for actual, wanted in pairs:
        for a, b in zip(actual, wanted, strict=True):
            np.testing.assert_allclose(a, b, 1e-6, strict=True)


@pytest.mark.parametrize("name", ["boxes", "counts", "filenames", "vertices", "masks_rles"])
def test_a_file_that_is_cut_is_an_error(name, tmp_path):
    read(**saving("ours"), pixelwise_masks=True)
    path = tmp_path / "ours" / f"{name}.dat"
    path.write_bytes(path.read_bytes()[:-7])
    with pytest.raises(RuntimeError, match=r"ours: \w+\.dat is damaged"):
        read(preprocessed_annotations="ours", pixelwise_masks=True)


def test_what_the_files_cannot_give_is_refused():
    read(**saving("ours"))
    with pytest.raises(RuntimeError, match=r"ours/polygons_count\.dat"):
        read(preprocessed_annotations="ours", polygon_masks=True)
    with pytest.raises(RuntimeError, match="ltrb"):
        read(preprocessed_annotations="ours", ltrb=True)
