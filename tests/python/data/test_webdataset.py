import bz2
import gzip
import os
import subprocess
import tarfile

import numpy as np
import pytest

import writing
from headrace import fn, types
from helpers import build, own_warnings, samples_of, texts

KEYS = ["a", "d" * 70 + "/" + "e" * 47, "é 猫", "dotted.folder/b", "./c"]


def members(keys, extensions=("jpg", "cls")):
    return [(f"{key}.{e}", f"{key} {e}".encode()) for key in keys for e in extensions]


@pytest.fixture
def shard(tmp_path):
    def write(data, name="shard.tar"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else writing.tar(data))
        return tmp_path / name

    return write


def reader(paths, **arguments):
    return lambda: fn.readers.webdataset(
        paths=paths, name="r", **{"ext": ["jpg", "cls"], **arguments}
    )


def epoch(paths, on_error="raise", **arguments):
    pipeline = build(reader(paths, **arguments), 1, on_error=on_error)
    return [tuple(texts(b.at(0) for b in pipeline.run())) for _ in range(pipeline.epoch_size("r"))]


def expected(keys):
    return [(f"{key} jpg", f"{key} cls") for key in keys]


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_and_foreign_names(shard, format):
    assert epoch(shard(writing.tar(members(KEYS), format))) == expected(KEYS)


@pytest.mark.parametrize("format", ["ustar", "gnu", "pax", "v7"])
def test_a_folder_packed_by_tar_in_any_order(tmp_path, format):
    keys = [f"{i:02}" for i in range(30)]
    (tmp_path / "data").mkdir()
    for name, data in members(keys):
        (tmp_path / "data" / name).write_bytes(data)
    os.symlink("00.jpg", tmp_path / "data/link.jpg")
    names = np.random.default_rng(0).permutation(
        [f"data/{n}" for n in os.listdir(tmp_path / "data")]
    )
    command = ["tar", f"--format={format}", "--no-recursion", "-cf", "a.tar", "data", *names]
    subprocess.run(command, cwd=tmp_path, check=True)
    with pytest.warns(match=r"link\.jpg: it is a link"):
        assert sorted(epoch(tmp_path / "a.tar")) == expected(keys)
        contents = build(reader(tmp_path / "a.tar"), 1).reader_contents()
    assert contents == ([], 1, [f"{tmp_path}/a.tar:data/link.jpg"])


def test_hidden_members_other_cases_and_joined_archives(shard):
    first = [("._a.jpg", b"x"), ("a.JPG", b"a jpg"), ("._a.cls", b"x"), ("a.cls", b"a cls")]
    path = shard(
        writing.tar([*first, ("README", b""), ("stats.json", b"")]) + writing.tar(members("aab"))
    )
    assert epoch(path) == expected("aaab")
    with pytest.warns(match=r"a\.JPG: its extension"):
        assert epoch(shard(first), case_sensitive_extensions=True) == [("", "a cls")]


def test_alternatives_types_and_sources(shard):
    path = shard(
        [
            ("a.png", b"1"),
            ("a.x.bin", np.int16([3, -4]).tobytes()),
            ("b.jpg", b"2"),
            ("b.x.bin", b"odd"),
        ]
    )
    pipeline = build(reader(path, ext=["jpg;png", "x.bin"], dtypes=[types.UINT8, types.INT16]), 1)
    images, numbers = pipeline.run()
    assert numbers.at(0).tolist() == [3, -4]
    assert [b[0].source_info() for b in (images, numbers)] == [
        f"{path}:512:a.png",
        f"{path}:1536:a.x.bin",
    ]
    with pytest.raises(
        RuntimeError, match=r"b\.x\.bin: its 3 bytes are not a whole number of int16"
    ):
        pipeline.run()


def test_a_missing_component(shard):
    path = shard(members("a") + members("b", ["cls"]) + members("c"))
    assert epoch(path)[1] == ("", "b cls")
    assert epoch(path, missing_component_behavior="skip") == expected("ac")
    with pytest.raises(RuntimeError, match=r"shard\.tar: the member b\.jpg is missing"):
        build(reader(path, missing_component_behavior="error"), 1).build()
    with pytest.warns(match=r"b\.jpg is missing"):
        assert epoch(path, "skip", missing_component_behavior="error")[1] in expected("ac")
    with pytest.raises(RuntimeError, match=r"shard\.tar:b\.jpg \(missing\): the file is empty"):
        build(lambda: fn.decoders.image(reader(path, sample_index=1)()[0]), 1).run()


WHOLE = writing.tar(members("abc"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bz2.compress(WHOLE), "bzip2; unpack it"),
        (WHOLE[:2563], r"member b\.jpg: .*shard\.tar is truncated"),
        (WHOLE[:2100], "truncated"),
        (b"", "the file is empty"),
        (b"<html>" * 200, "HTML or XML page, not a tar archive"),
        (WHOLE[:2048] + b"x" + WHOLE[2049:], "byte 2048 does not start a tar header"),
        (writing.tar([("a.png", b"")]), r"no samples were found, but .* such as .*a\.png"),
        (writing.tar([("n" * 5000 + ".jpg", b"")]), "limit of 4095 bytes"),
    ],
    ids=range(8),
)
def test_a_bad_archive(shard, data, message):
    with pytest.raises(RuntimeError, match=message):
        epoch(shard(data))


def test_a_gzipped_archive_can_only_be_streamed(shard):
    assert epoch(shard(gzip.compress(WHOLE))) == expected("abc")
    with pytest.raises(RuntimeError, match="gzip; unpack it"):
        epoch(shard(gzip.compress(WHOLE)), stream=False)


def test_a_cut_between_members_gets_a_warning(shard):
    with pytest.warns(match="no end marker and may be truncated"):
        assert epoch(shard(WHOLE[:4096])) == expected("ab")


def test_skipping_keeps_what_a_bad_archive_has(shard, tmp_path):
    paths = [shard(WHOLE[:2563], "cut.tar"), tmp_path / "gone.tar", shard(members("z"))]
    with pytest.warns(match="bad data is being skipped") as caught:
        assert epoch(paths, "skip") == expected("az")
    assert len(own_warnings(caught)) == 1
    skipped = build(reader(paths), 1, on_error="skip").skipped()
    assert [entry.source for entry in skipped] == [str(path) for path in paths[:2]]


def test_an_index_is_used_and_checked(shard):
    path, index = shard(WHOLE), writing.tar_index(WHOLE)
    assert epoch(path, index_paths=shard(index.replace("\n", "\r\n").encode(), "i")) == expected(
        "abc"
    )
    assert epoch(path, index_paths=shard(b"v1.1 1\njpg 2560 5 cls 3584 5", "i")) == expected("b")
    for unusable in (b"", index[:-20].encode(), b"v1.2 1\njpg 999999 5 a.jpg"):
        with pytest.warns(match="1 file.* without their index"):
            assert epoch(path, index_paths=shard(unusable, "i")) == expected("abc")
    with pytest.raises(RuntimeError, match="the index does not fit the archive"):
        epoch(path, index_paths=shard(index.replace("512 5", "512 4").encode(), "i"))


def test_a_tar_in_class_order_is_mixed_from_the_first_batch(shard):
    path = shard([(f"{i:05}.cls", b"%d" % (i // 1000)) for i in range(10_000)])
    (labels,) = samples_of(reader(path, ext="cls", random_shuffle=True), 128)
    assert len(set(texts(labels))) == 10


def test_many_archives_need_few_descriptors(shard):
    paths = [shard(members([str(i)]), f"{i}.tar") for i in range(400)]
    before = len(os.listdir("/proc/self/fd"))
    pipeline = build(reader(paths), 400)
    assert texts(map(np.asarray, pipeline.run()[0])) == [f"{i} jpg" for i in range(400)]
    assert len(os.listdir("/proc/self/fd")) - before < 140
