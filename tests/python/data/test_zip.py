"""Zip archives in place of folders, from Python's zipfile and from Info-ZIP's zip."""

import json
import os
import shutil
import struct
import subprocess
import warnings
import zipfile

import numpy as np
import pytest

import writing
from headrace import fn
from headrace._cli import main
from helpers import arrays, assert_same, build, own_warnings, samples_of, texts
from servers import environment, scripted_server
from zip_writing import from_windows, pack

NAMES = [
    "b/2.jpg",
    "b/10.JPG",
    "b/deep/er/1.png",
    "b/z.jpg",
    "b-c/0.jpg",
    "b.c/0.jpg",
    "é 猫/é.jpg",
]
NAMES += ["a/empty.jpg", "a/notes.txt", "a/.hidden.jpg", ".cache/0.jpg", "loose.jpg"]
MEMBERS = {name: b"" if "empty" in name else name.encode() * 40 for name in NAMES} | {"aa/": b""}


def write_folder(root, members):
    for name, data in members.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (root / name).mkdir()
        else:
            (root / name).write_bytes(data)
    return root


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "train", MEMBERS)


@pytest.fixture
def save(tmp_path):
    def write(data):
        (tmp_path / "data.zip").write_bytes(data)
        return tmp_path / "data.zip"

    return write


@pytest.fixture
def info_zip(tmp_path):
    if not shutil.which("zip"):
        pytest.skip("needs Info-ZIP's zip")

    def run(folder, *options):
        path = tmp_path / "info.zip"
        if "-" in options:  # to a pipe, with data descriptors
            path.write_bytes(subprocess.check_output(["zip", "-qr", *options, "."], cwd=folder))
        else:
            subprocess.run(["zip", "-qr", *options, path, "."], cwd=folder, check=True)
        return path

    return run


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
        "warnings": [str(w.message).rpartition(str(root))[2] for w in own_warnings(caught)],
    }


def read(root, *names):
    return texts(samples_of(lambda: fn.readers.file(file_root=root, files=names), len(names))[0])


def names_in(root):
    pipeline = build(lambda: fn.readers.file(file_root=root, name="reader"), 1)
    sources = [pipeline.run()[0][0].source_info() for _ in range(pipeline.epoch_size("reader"))]
    return [source.removeprefix(f"{root}/") for source in sources]


FORMS = {
    "deflated": lambda: pack(MEMBERS),
    "stored": lambda: pack(MEMBERS, zipfile.ZIP_STORED),
    "data descriptors": lambda: pack(MEMBERS, is_streamed=True),
    "ZIP64": lambda: pack(MEMBERS, is_zip64=True),
    "ZIP64 with descriptors": lambda: pack(MEMBERS, is_zip64=True, is_streamed=True),
    "bytes in front": lambda: b"#!/bin/sh\n" * 99 + pack(MEMBERS),
    "bytes in front of ZIP64": lambda: pack({"x": b""}) + pack(MEMBERS, is_zip64=True),
    "the longest comment": lambda: pack(MEMBERS, is_zip64=True, comment=b"c" * 65535),
    "an archive as the comment": lambda: pack(MEMBERS, comment=pack({"x.jpg": b""})),
    "padding": lambda: pack(MEMBERS) + bytes(999),
    "macOS": lambda: pack(MEMBERS | {"__MACOSX/b/._2.jpg": b"\0\5\x16\7"}),
    "dots": lambda: pack({f"./{name}": data for name, data in MEMBERS.items()} | {"./": b""}),
    "replaced members": lambda: pack([("b/2.jpg", b"old"), *MEMBERS.items()]),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_archive_is_its_unpacked_folder(folder, save, form):
    expected = describe(folder)
    assert expected["contents"].classes == ["a", "aa", "b", "b-c", "b.c", "é 猫"]
    assert len(expected["warnings"]) == 2
    assert describe(save(FORMS[form]())) == expected


@pytest.mark.parametrize("options", [[], ["-0"], ["-9", "-X"], ["-fz"], ["-fd"], ["-"]], ids=str)
def test_info_zips_archives(folder, info_zip, options):
    assert describe(info_zip(folder, *options)) == describe(folder)


def test_a_folder_in_an_archive_with_filters_lists_and_names(folder, save, tmp_path):
    others = {"data/train2/x/0.jpg": b"", "data/val/0.jpg": b"val"}
    path = save(pack({f"data/train/{name}": data for name, data in MEMBERS.items()} | others))
    (tmp_path / "list.txt").write_text(f"b/z.jpg 5\n./b//2.jpg 3\n{folder}/loose.jpg 1\n")
    for arguments in (
        {},
        {"file_filters": "*.txt", "dir_filters": ["a*"]},
        {"files": ["a/notes.txt", "b/deep/../z.jpg"], "labels": [4, 2]},
    ):
        assert describe(f"{path}/data/train", **arguments) == describe(folder, **arguments)
    ours, theirs = (
        describe(root, file_list=tmp_path / "list.txt") for root in (f"{path}/data/train/", folder)
    )
    assert (ours["samples"], ours["fingerprint"]) == (theirs["samples"], theirs["fingerprint"])
    assert read(f"{path}/data/train", "../val/0.jpg") == ["val"]
    with pytest.raises(
        RuntimeError, match=r"data\.zip has no folder train/, but .* data/val/0\.jpg"
    ):
        read(f"{path}/train", "loose.jpg")
    for name in ("b", "b/3.jpg", "../../../data/val/0.jpg"):
        with pytest.raises(RuntimeError, match=rf"train/{name}.*data\.zip has no such member"):
            read(f"{path}/data/train", name)


def test_a_folder_may_be_named_like_an_archive(tmp_path):
    write_folder(tmp_path / "outer.zip", {"a/0.jpg": b"", "inner.ZIP": pack({"1.jpg": b""})})
    assert names_in(tmp_path / "outer.zip") == ["a/0.jpg"]
    assert names_in(tmp_path / "outer.zip/inner.ZIP") == ["1.jpg"]


def test_a_packed_outer_folder_gets_a_warning(save):
    with pytest.warns(UserWarning, match="every label is 0.*add /train to the path"):
        names_in(save(pack({"train/a/0.jpg": b"", "train/b/0.jpg": b""})))
    assert names_in(save(pack({"a/0.jpg": b""}))) == ["a/0.jpg"]


def test_names_from_other_systems(save):
    high = bytes(range(128, 256))
    members = {b"a\\caf\x82.jpg": b"", b"b\\" + high + b".jpg": b"", "c/猫.jpg".encode(): b""}
    expected = ["a/café.jpg", f"b/{high.decode('cp437')}.jpg", "c/猫.jpg"]
    assert names_in(save(from_windows(members))) == expected
    assert names_in(save(from_windows({b"\x94L.jpg": b""}, unicode_name="猫.jpg"))) == ["猫.jpg"]
    assert names_in(save(pack({"a\\b.jpg": b"", "/../c.jpg": b""}))) == ["a\\b.jpg", "c.jpg"]


def test_more_members_than_16_bits_count(save):
    path = save(pack({f"{i}": b"%d" % i for i in range(2**16 + 2)}, zipfile.ZIP_STORED))
    assert read(path, "0", "65537") == ["0", "65537"]


def test_members_past_4_gib(tmp_path):
    with open(tmp_path / "large.zip", "wb") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("near", b"near")
        archive.start_dir = 5 * 2**30  # a hole, which takes no room on the disk
        archive.writestr("far", b"far")
    assert read(tmp_path / "large.zip", "near", "far") == ["near", "far"]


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


def test_check(image_folder, tmp_path, capsys):
    def report(path):
        assert main(["check", str(path), "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        return found["decoded"], found["classes"]

    flat = shutil.make_archive(tmp_path / "flat", "zip", image_folder)
    nested = shutil.make_archive(tmp_path / "nested", "zip", image_folder.parent, image_folder.name)
    assert report(flat) == report(f"{nested}/{image_folder.name}") == report(image_folder)


def with_entry(data, offset, value):
    """Changes four bytes of the first entry in the directory."""
    at = data.index(b"PK\1\2") + offset
    return data[:at] + struct.pack("<I", value) + data[at + 4 :]


TWO = {"a.jpg": b"data" * 99, "b.jpg": b"more"}
DEFLATED, STORED = pack(TWO), pack(TWO, zipfile.ZIP_STORED)
FAULTS = [
    ("the file is empty", b""),
    ("an HTML or XML page, not a zip archive", b"<html>"),
    ("has no members", pack({})),
    ("is truncated", DEFLATED[:-1]),
    ("is truncated", pack({"in.zip": STORED, "b": b"b"}, zipfile.ZIP_STORED)[: len(STORED) + 50]),
    ("too short for the members", DEFLATED[20:]),
    ("something that is no entry", with_entry(DEFLATED, 28, 999)),
    ("as many entries as it claims", DEFLATED[:-12] + b"\3" + DEFLATED[-11:]),
    ("members overlap", with_entry(STORED, 42, STORED.index(b"PK\3\4", 4))),
    ("a.jpg.*fails its CRC-32", STORED.replace(b"datad", b"dataD", 1)),
    ("a.jpg.*another name", STORED.replace(b"a.jpg", b"c.jpg", 1)),
    ("a.jpg.*not where the directory says", with_entry(STORED, 42, 1)),
    ("a.jpg.*does not inflate to the size", with_entry(DEFLATED, 24, 395)),
    ("a.jpg.*does not inflate to the size", with_entry(DEFLATED, 24, 397)),
    ("a.jpg.*cannot have the sizes", with_entry(DEFLATED, 24, 2**30)),
    ("a.jpg.*cannot have the sizes", with_entry(STORED, 20, 4)),
    ("a.jpg.*cannot have the sizes", with_entry(with_entry(STORED, 20, 400), 24, 400)),
    ("a.jpg.*over the limit of 2 GiB", with_entry(DEFLATED, 24, 2**31)),
    ("a.jpg.*compressed with bzip2", pack(TWO, zipfile.ZIP_BZIP2)),
    ("a.jpg.*compressed with LZMA", pack(TWO, zipfile.ZIP_LZMA)),
]


@pytest.mark.parametrize(("message", "data"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_named(save, message, data):
    with pytest.raises(RuntimeError, match=rf"data\.zip.*{message}"):
        read(save(data), "a.jpg")


def test_no_changed_byte_gives_other_data(save):
    harmless = 0
    for at in range(len(DEFLATED)):
        path = save(DEFLATED[:at] + bytes([DEFLATED[at] ^ 0x11]) + DEFLATED[at + 1 :])
        try:
            found = read(path, *TWO)
        except RuntimeError:
            continue
        assert found == [data.decode() for data in TWO.values()], at
        harmless += 1
    assert 0 < harmless < len(DEFLATED) / 2


def test_a_bad_member_is_skipped(save):
    path = save(STORED.replace(b"datad", b"dataD", 1))
    pipeline = build(lambda: fn.readers.file(file_root=path), 2, on_error="skip")
    with pytest.warns(UserWarning, match="CRC-32"):
        assert texts(arrays(pipeline.run()[0])) == ["more", "more"]
    assert [entry.source for entry in pipeline.skipped()] == [f"{path}/a.jpg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["-P", "word"], "is encrypted"), (["-s", "64k"], "one part of a split archive")],
)
def test_what_info_zip_writes_and_cannot_be_read(tmp_path, info_zip, options, message):
    folder = write_folder(tmp_path / "in", {"a.jpg": np.random.default_rng(0).bytes(99_000)})
    with pytest.raises(RuntimeError, match=message):
        read(info_zip(folder, *options), "a.jpg")


def test_a_link_is_not_taken_for_its_file(tmp_path, info_zip):
    folder = write_folder(tmp_path / "in", {"b.jpg": b"data"})
    (folder / "a.jpg").symlink_to("b.jpg")
    with (
        pytest.warns(UserWarning, match=r"1 link\(s\), such as a\.jpg"),
        pytest.raises(RuntimeError, match="the member is a link"),
    ):
        names_in(info_zip(folder, "--symlinks"))
