"""Zip archives in place of folders."""

import json
import os
import warnings
import zipfile

import numpy as np
import pytest

import writing
from headrace import fn
from helpers import arrays, assert_same, build, samples_of
from servers import environment, scripted_server
from zip_writing import pack


def write_folder(root, members):
    for name, data in members.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (root / name).mkdir()
        else:
            (root / name).write_bytes(data)
    return root


@pytest.fixture
def save(tmp_path):
    def write(data):
        (tmp_path / "data.zip").write_bytes(data)
        return tmp_path / "data.zip"

    return write


def describe(root, reader=fn.readers.file, **arguments):
    """All that a user can see of a data set, without its root's name."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        pipeline = build(
            lambda: reader(file_root=root, random_shuffle=True, name="reader", **arguments), 20
        )
        batches = pipeline.run()
    return {
        "samples": [[(x.dtype, x.shape, x.tobytes()) for x in arrays(batch)] for batch in batches],
        "sources": [os.path.relpath(sample.source_info(), root) for sample in batches[0]],
        "contents": pipeline.reader_contents("reader"),
        "fingerprint": json.loads(pipeline.checkpoint())["data"],
        "warnings": [str(w.message).rpartition(str(root))[2] for w in caught],
    }


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("region", [{}, {"roi_start": [1, 1], "roi_end": [3, 2]}])
def test_arrays(tmp_path, save, method, region):
    values = np.arange(12.0).reshape(4, 3)
    members = {"a.npy": values, "odd.npy": values.T, "more/swapped.npy": values.astype(">f8")}
    members = {name: writing.npy(array) for name, array in members.items()}
    expected = describe(write_folder(tmp_path / "arrays", members), fn.readers.numpy, **region)
    assert describe(save(pack(members, method)), fn.readers.numpy, **region) == expected


def test_numpys_own_archives(tmp_path):
    values = [np.arange(5), np.arange(9)]
    np.savez_compressed(tmp_path / "arrays.npz", *values)
    (found,) = samples_of(lambda: fn.readers.numpy(file_root=tmp_path / "arrays.npz"), 2)
    assert_same(found, values)


def test_coco(tmp_path, save):
    annotations = writing.coco()
    annotations["images"][1]["file_name"] = "more\\1.jpg"
    (tmp_path / "coco.json").write_text(json.dumps(annotations))
    members = {f"images/{name}.jpg": name.encode() for name in ("0", "more/1", "2", "3")}
    arguments = {"reader": fn.readers.coco, "annotations_file": tmp_path / "coco.json"}
    expected = describe(write_folder(tmp_path, members) / "images", **arguments)
    assert describe(save(pack(members)) / "images", **arguments) == expected


def test_a_remote_member_takes_one_request():
    values = [np.full(20_000, i) for i in range(8)]
    data = pack({f"in/{i}.npy": writing.npy(x) for i, x in enumerate(values)}, zipfile.ZIP_STORED)
    with scripted_server(lambda request: request.serve(data)) as server, environment():
        root = f"{server.url}/data.zip/in?signature=secret"
        pipeline = build(lambda: fn.readers.numpy(file_root=root), 8)
        pipeline.build()
        (batch,) = pipeline.run()
        assert_same(arrays(batch), values)
        assert batch[0].source_info() == f"{server.url}/data.zip/in/0.npy"
        requests = list(server.requests)
    assert {request.path for request in requests} == {"/data.zip?signature=secret"}
    # Besides the members: the file's size, its end, and its directory.
    assert len({request.headers["Range"] for request in requests}) == 8 + 3


def test_a_storage_fault_is_no_bad_member():
    data = pack({"0.npy": writing.npy(np.zeros(20_000))}, zipfile.ZIP_STORED)

    def respond(request):
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        request.serve(data, '"2"' if last - first > 100_000 else '"1"')

    with scripted_server(respond) as server, environment():
        root = f"{server.url}/data.zip"
        pipeline = build(lambda: fn.readers.numpy(file_root=root), 1, on_error="skip")
        with pytest.raises(RuntimeError, match=r"data\.zip.* changed"):
            pipeline.run()
        assert not pipeline.skipped()
