"""The readers, on files from the formats' own tools, and beside DALI's readers."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import headrace
import reader_cases
from headrace import fn, tfrecord
from helpers import SUPPORT, assert_same, samples_of, texts
from real_writers import COUNT, payload

HERE = SUPPORT
PAYLOADS = [np.frombuffer(payload(index), np.uint8) for index in range(COUNT)]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    python = os.environ.get("HEADRACE_WRITERS_PYTHON")
    if not python:
        pytest.skip("HEADRACE_WRITERS_PYTHON does not name an interpreter with the formats' tools")
    folder = tmp_path_factory.mktemp("written")
    subprocess.run([python, HERE / "real_writers.py", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def indexed(written, dali_python):
    tools = Path(dali_python).parent
    for command in [
        "tfrecord2idx data.tfrecord tf.idx",
        "wds2idx plain.tar plain.idx",
        "wds2idx pax.tar pax.idx",
    ]:
        tool, *paths = command.split()
        subprocess.run([dali_python, tools / tool, *paths], cwd=written, check=True)
    return written


def test_tensorflow(written, python):
    features = {
        "image": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "label": tfrecord.FixedLenFeature((), tfrecord.int64, 0),
        "boxes": tfrecord.VarLenFeature(tfrecord.float32, 0),
        "big": tfrecord.VarLenFeature(tfrecord.int64, 0),
    }
    path = written / "data.tfrecord"
    images, labels, boxes, big = samples_of(
        lambda: list(fn.readers.tfrecord(path=path, features=features).values()), COUNT
    )
    assert_same(images, PAYLOADS)
    assert labels == list(range(-3, COUNT - 3))
    assert_same(boxes, [np.arange(i % 3 * 4, dtype=np.float32) / 4 for i in range(COUNT)])
    assert big[5].tolist() == [2**62 + 5, -(2**63), 0, 1]
    report = python(
        "-m", "headrace", "check", path, env={"HEADRACE_SIMD": "scalar"}, status=1
    ).stdout
    assert f"Samples:  {COUNT}," in report
    assert "checksum" not in report


def test_mxnet(written):
    data, labels = samples_of(lambda: fn.readers.mxnet(path=written / "data.rec"), COUNT)
    assert_same(data, PAYLOADS)
    assert_same(labels, [np.float32([i, 0.5] if i % 2 else [i]) for i in range(COUNT)])


@pytest.mark.parametrize("name", ["plain", "pax"])
def test_webdataset_with_and_without_dalis_index(indexed, name):
    for index in (None, indexed / f"{name}.idx"):
        arguments = {"paths": indexed / f"{name}.tar", "index_paths": index, "ext": ["bin", "cls"]}
        data, labels = samples_of(lambda a=arguments: fn.readers.webdataset(**a), COUNT)
        assert_same(data, PAYLOADS)
        assert texts(labels) == [str(i) for i in range(COUNT)]


def test_masks_are_pycocotools(written):
    arguments = {"annotations_file": written / "coco.json", "file_root": written}
    arguments |= {"pixelwise_masks": True, "avoid_class_remapping": True}
    ids, _, _, masks = samples_of(lambda: fn.readers.coco(**arguments), 60)
    expected = np.load(written / "masks.npz")
    assert_same(masks, [expected[key][..., None] for key in texts(ids)])


def test_readers_agree_with_dali(indexed, dali_python, monkeypatch):
    monkeypatch.chdir(indexed)
    Path("arrays/sub").mkdir(parents=True)
    for index in range(9):
        array = np.random.default_rng(index).random((3 + index, 13 - index))
        np.save(f"arrays/{'sub/' * (index % 2)}{index}.npy", array.T if index % 3 else array)
    subprocess.run([dali_python, HERE / "reader_cases.py", indexed], check=True)
    files, theirs = pickle.loads(Path("dali.pickle").read_bytes())
    pipelines = [*reader_cases.pipelines(headrace), *map(headrace.Pipeline.deserialize, files)]
    for our_case, their_case in zip(map(reader_cases.read, pipelines), theirs, strict=True):
        for (layout, samples), (their_layout, expected) in zip(our_case, their_case, strict=True):
            assert layout == their_layout
            if layout == "HWC":  # DALI merges overlapping masks wrongly; pycocotools is the judge
                samples, expected = (
                    [np.sign(mask) for mask in masks] for masks in (samples, expected)
                )
            assert_same(samples, expected)
