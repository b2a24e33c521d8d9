"""Caffe's and Caffe2's databases, as the `lmdb` package writes them."""

import pickle
import shutil
import subprocess

import numpy as np
import pytest

import caffe_cases
import headrace
from caffe_writing import database, datum, number, small_database, tensors
from headrace import fn
from helpers import arrays, assert_same, build, samples_of, texts
from servers import environment, scripted_server

lmdb = pytest.importorskip("lmdb")


def numbered(count, padding=0, first=0):
    return [datum(b"%d" % i + b" " * padding, i) for i in range(first, first + count)]


def labels_of(path, count, **arguments):
    images, labels = samples_of(lambda: fn.readers.caffe(path=path, **arguments), count)
    assert [int(text) for text in texts(images)] == [label[0] for label in labels]
    return [int(label[0]) for label in labels]


@pytest.fixture(params=[0, 1], ids=["LMDB 0.9", "LMDB 1.0"])
def version(request):
    """The package's option that chooses the format."""
    if hasattr(lmdb.Environment, "lib_version"):
        return {"lib_version": request.param}
    return pytest.skip("this lmdb package writes one format") if request.param else {}


def write_databases(folder):
    random = np.random.default_rng(0)

    def noise(*shape):
        return random.integers(0, 256, shape, np.uint8)

    def file(i):
        return noise(1 + 900 * i).tobytes()

    def more(i):
        return np.float32([i / 3] * i), np.int32([[-i, 7], [8, 9]]), np.int64([i - 2**40])

    def box(i):
        return np.int32([i, 2, 30, 40])

    def classes(i):
        return np.int32(random.permutation(9)[:i])

    makers = {
        "no image": lambda i: tensors(np.int32([i]), np.int64([i, -i])),
        "weighted": lambda i: tensors(file(i), classes(i), np.float32(noise(i) / 7), box(i)),
        "sparse": lambda i: tensors(file(i), classes(i), box(0), box(i)),
        "sparse floats": lambda i: tensors(file(i), np.float32(classes(i)), box(0), box(i)),
        "files": lambda i: datum(file(i), i - 3, encoded=[None, True][i % 2]),
        "gray": lambda i: datum(noise(i + 1, 5).tobytes(), i, (1, i + 1, 5), encoded=False),
        "color": lambda i: datum(noise(3, 2, 5).tobytes(), i, (3, 2, 5), encoded=False),
        "no label": lambda i: datum(file(i)),
        "single": lambda i: tensors(file(i), np.int32([i - 3]), box(i)),
        "pixels": lambda i: tensors(noise(*[4, i + 1, 3][: 2 + i % 2]), np.float32([i / 2])),
        "dense": lambda i: tensors(file(i), np.float32(noise(i)), *more(i), box(i)),
    }
    for name, make in makers.items():
        database(folder / name, [make(i) for i in range(7)])


def compare_sparse_labels(case, expected):
    """DALI fails unless the record has two tensors too many, of which it gives the second."""
    name, arguments = case
    with pytest.raises(RuntimeError, match="has 4 tensor"):
        caffe_cases.make(headrace, name, arguments).run()
    pipeline = caffe_cases.make(headrace, name, arguments | {"additional_inputs": 1, "bbox": True})
    images, vectors, classes, _, boxes = (samples for _, samples in caffe_cases.read(pipeline))
    for ours, (_, theirs) in zip((images, vectors, boxes), expected, strict=True):
        assert_same(ours, theirs)
    assert [sorted(listed) for listed in classes] == [list(np.flatnonzero(v)) for v in vectors]


@pytest.mark.filterwarnings("ignore:.*raw pixels")
def test_the_readers_agree_with_dali(tmp_path, dali_python, monkeypatch):
    write_databases(tmp_path)
    subprocess.run([dali_python, caffe_cases.__file__, tmp_path], check=True)
    monkeypatch.chdir(tmp_path)
    files, results = pickle.loads((tmp_path / "dali.pickle").read_bytes())
    for case, file, expected in zip(caffe_cases.CASES, files, results, strict=True):
        if case[1].get("label_type") == 1:
            compare_sparse_labels(case, expected)
            continue
        for pipeline in (caffe_cases.make(headrace, *case), headrace.Pipeline.deserialize(file)):
            for ours, theirs in zip(caffe_cases.read(pipeline), expected, strict=True):
                assert ours[0] == theirs[0], case
                assert_same(ours[1], theirs[1])


def test_a_deep_tree_that_was_changed_in_many_commits(tmp_path, version):
    random = np.random.default_rng(0)
    with lmdb.open(str(tmp_path), sync=False, map_size=2**28, **version) as opened:
        for _ in range(5):
            with opened.begin(write=True) as transaction:
                for index in random.integers(0, 2500, 600).tolist():
                    key = b"%d" % index + b"\xff" * (index % 300)
                    size = int(random.choice([0, 1, 50, 1900, 2030, 4070, 9000]))
                    transaction.put(key, datum(random.bytes(size + index % 20), index))
                    if index % 7 == 0:
                        transaction.delete(key)
        assert opened.stat()["depth"] >= 3
        with opened.begin() as transaction:
            expected = [value for _, value in transaction.cursor()]
    images, labels = samples_of(lambda: fn.readers.caffe(path=tmp_path), len(expected) + 1)
    found = [datum(x.tobytes(), int(y[0])) for x, y in zip(images, labels, strict=True)]
    assert found == [*expected, expected[0]]


def test_the_files_that_seed_the_fuzzer_are_databases(tmp_path, version):
    values = numbered(3) + numbered(2, 600, first=3)
    (tmp_path / "data.mdb").write_bytes(small_database(values, version.get("lib_version", 0)))
    assert labels_of(tmp_path, 5) == [0, 1, 2, 3, 4]


def test_a_data_file_is_all_that_is_needed(tmp_path):
    path = database(tmp_path / "train.lmdb", {b"a\0\xff": datum(b"7", 7)}, subdir=False, lock=False)
    images, _ = build(lambda: fn.readers.caffe(path=path), 1).run()
    assert images[0].source_info() == f"{path} at key a\\x00\\xff"
    assert list(tmp_path.iterdir()) == [path]


def test_a_database_at_an_address(tmp_path):
    data = (
        database(tmp_path, numbered(200, 900) + numbered(9, 5000, 200)) / "data.mdb"
    ).read_bytes()
    with scripted_server(lambda request: request.serve(data)) as server, environment():
        for path in ("train", "train/", "train/data.mdb", "train/data.mdb?key=1", "train?key=1"):
            assert labels_of(f"{server.url}/{path}", 1, sample_index=205) == [205]
        requests = list(server.requests)
    assert {request.path for request in requests} == {"/train/data.mdb", "/train/data.mdb?key=1"}
    assert len({request.headers["Range"] for request in requests}) < 15  # for over 50 leaves


def test_many_databases_are_one_data_set(tmp_path):
    paths = [database(tmp_path / f"{i}", numbered(i % 2 * 2, first=i - 1)) for i in range(40)]
    assert labels_of(paths, 41) == [*range(40), 0]
    shards = [labels_of(paths, 20, random_shuffle=True, num_shards=2, shard_id=i) for i in (0, 1)]
    assert sorted(shards[0] + shards[1]) == list(range(40))
    assert shards[0] != sorted(shards[0])
    assert labels_of(paths, 2, sample_index=37) == [37, 37]


def test_a_checkpoint_fits_a_compacted_copy_and_no_other_database(tmp_path):
    def start(name, **options):
        return build(
            lambda: fn.readers.caffe(path=tmp_path / name, random_shuffle=True), 4, **options
        )

    database(tmp_path / "first", numbered(30))
    database(tmp_path / "other", numbered(30, padding=1))
    (tmp_path / "copy").mkdir()
    with lmdb.open(str(tmp_path / "first"), readonly=True) as opened:
        opened.copy(str(tmp_path / "copy"), compact=True)
    pipeline = start("first")
    pipeline.run()
    checkpoint = pipeline.checkpoint()
    assert_same(arrays(start("copy", checkpoint=checkpoint).run()[1]), arrays(pipeline.run()[1]))
    with pytest.raises(ValueError, match="from another data set"):
        start("other", checkpoint=checkpoint).run()


def test_raw_pixels_with_several_channels_get_a_warning(tmp_path):
    database(tmp_path, [datum(bytes(12), 0, (3, 2, 2), encoded=False)])
    with pytest.warns(UserWarning, match="Caffe's tools store CHW"):
        build(lambda: fn.readers.caffe(path=tmp_path), 1).run()


IMAGE, ONE = b"image", np.int32([1])
BAD_RECORDS = [
    ("caffe", {}, b"\xff\xd8\xff\xe0", "not Caffe's Datum"),
    ("caffe", {}, b"", "has no image"),
    ("caffe", {}, datum(label=1) + b"\x35\0\0\0\0", "`float_data`"),
    ("caffe", {}, datum(bytes(11), 0, (3, 2, 2), False), "11 bytes, but claims to be 2 x 2 x 3"),
    ("caffe", {}, datum(bytes(4), 0, (1, -2, -2), False), "claims to be -2 x -2 x 1"),
    ("caffe2", {}, datum(IMAGE, 1), "not Caffe2's TensorProtos"),
    ("caffe2", {}, tensors(IMAGE, ONE)[:-1], "not Caffe2's TensorProtos"),
    ("caffe2", {}, tensors(IMAGE, ONE) + number(1, 5), "not Caffe2's TensorProtos"),
    ("caffe2", {}, tensors(IMAGE), r"has 1 tensor\(s\), but the arguments call for 2"),
    ("caffe2", {}, tensors(ONE, ONE), "the image is neither"),
    ("caffe2", {}, tensors(IMAGE, IMAGE), "the label: it has Caffe2's type 4"),
    ("caffe2", {}, tensors(IMAGE, np.int32([1, 2])), "the label has 2 numbers"),
    ("caffe2", {"bbox": True}, tensors(IMAGE, ONE, ONE), "the box is not four int32"),
    ("caffe2", {"bbox": True}, tensors(IMAGE, ONE, *np.int32([[1] * 4] * 2)), "has 4 tensor"),
    ("caffe2", {"label_type": 1}, tensors(IMAGE, ONE), "class 1, but `num_labels` is 1"),
    ("caffe2", {"label_type": 1}, tensors(IMAGE, -ONE), "class -1,"),
    ("caffe2", {"label_type": 1}, tensors(IMAGE, np.float32([0.5])), "class 0.5,"),
    ("caffe2", {"label_type": 3}, tensors(IMAGE, ONE, ONE), "lacks a float32 weight"),
    ("caffe2", {"label_type": 3}, tensors(IMAGE, ONE, np.float32([])), "lacks a float32 weight"),
]


@pytest.mark.parametrize(("reader", "arguments", "record", "message"), BAD_RECORDS)
def test_a_bad_record_is_named(tmp_path, reader, arguments, record, message):
    database(tmp_path, {b"odd": record})
    with pytest.raises(RuntimeError, match=f"at key odd.*{message}"):
        build(lambda: getattr(fn.readers, reader)(path=tmp_path, **arguments), 1).run()


def test_bad_records_and_databases_are_skipped(tmp_path):
    good = database(tmp_path / "good", [*numbered(5), b"\xff"])
    cut = tmp_path / "cut.mdb"
    cut.write_bytes(small_database(numbered(4, first=5))[:-256])
    paths = [good, tmp_path / "missing", cut]
    pipeline = build(lambda: fn.readers.caffe(path=paths), 9, on_error="skip")
    with pytest.warns(UserWarning, match="skip"):
        labels = [label[0] for label in arrays(pipeline.run()[1])]
    assert labels[:5] + labels[6:] == list(range(8))
    sources = {entry.source for entry in pipeline.skipped()}
    assert sources == {f"{good} at key 00000005", str(paths[1]), str(cut)}


def test_a_database_that_cannot_be_read_says_why(tmp_path):
    def refuse(path, message):
        with pytest.raises(RuntimeError, match=message):
            build(lambda: fn.readers.caffe(path=path), 1).run()

    refuse(tmp_path, "cannot open .*data.mdb")
    refuse(database(tmp_path / "empty", []), "no samples were found in .*empty")
    with lmdb.open(str(tmp_path / "named"), max_dbs=1) as opened:
        opened.open_db(b"images")
    refuse(tmp_path / "named", "has named databases")
    whole = small_database(numbered(3))
    for data, message in [
        (b"version https://git-lfs", "a Git LFS pointer, not an LMDB database"),
        (whole[:8] + whole[12:], "32-bit"),
        (whole[:92] + b"\4" + whole[93:], "several values for a key"),
        (whole[:120] + b"\4" + whole[121:], "has 3 values, but claims 4"),
        (whole.replace(b"00000002", b"00000001"), "page 5 has keys that are out of order"),
        (whole[:1024] + bytes(512), "page 4 is not the page that the tree has there"),
    ]:
        (tmp_path / "data.mdb").write_bytes(data)
        refuse(tmp_path, message)


def test_a_lost_page_is_never_read_as_data(tmp_path, version):
    """Downloads leave files that are cut short, or that have zeros in place of a part."""
    whole = database(tmp_path / "whole", numbered(6, 900) + numbered(4, 3000, 6), **version)
    data = (whole / "data.mdb").read_bytes()
    size = data.index(b"\xde\xc0\xef\xbe", 100) // 256 * 256
    for start in range(0, len(data), size):
        zeroed = data[:start] + bytes(size) + data[start + size :]
        for damaged in (data[:start], data[: start + 99], zeroed):
            (tmp_path / "data.mdb").write_bytes(damaged)
            with pytest.raises(RuntimeError, match=r"data\.mdb"):
                labels_of(tmp_path, 10)


def test_a_file_that_is_cut_while_it_is_read_is_an_error(tmp_path):
    whole = database(tmp_path / "whole", numbered(50, 5000))
    path = shutil.copy(whole / "data.mdb", tmp_path)
    pipeline = build(lambda: fn.readers.caffe(path=path), 1)
    pipeline.run()
    with open(path, "wb"), pytest.raises(RuntimeError, match=r"truncated|changed"):
        [pipeline.run() for _ in range(50)]
