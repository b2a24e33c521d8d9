"""Parquet and Arrow files, as pyarrow and Hugging Face's datasets write them."""

import json
import os
import random
import textwrap

import numpy as np
import pytest

import servers
from headrace import fn
from helpers import arrays, assert_same, build, encode, picture, pillow_decode, samples_of, texts
from remote_reading import isolated  # noqa: F401
from shards import content, take

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def write(path, columns, rows=10, **options):
    table = pa.table(columns)
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=rows, **options)
    else:
        new = pa.ipc.new_file if path.suffix == ".feather" else pa.ipc.new_stream
        with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, rows)
    return path


def numbered(path, numbers, rows=10, **options):
    return write(
        path, {"data": [content(n) for n in numbers], "other": list(numbers)}, rows, **options
    )


def pipeline_of(paths, batch_size=4, options=(), columns="data", **arguments):
    def graph():
        return fn.readers.parquet(paths=paths, columns=columns, name="reader", **arguments)

    return build(graph, batch_size, **dict(options))


@pytest.fixture(scope="module")
def datasets():
    """It is imported before `isolated` applies, because it keeps the environment's settings."""
    return pytest.importorskip("datasets")


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_what_datasets_writes(datasets, tmp_path, decoder, kind):
    files = [encode(picture(20 + n, 30, seed=n), "PNG" if n % 2 else "JPEG") for n in range(25)]
    rows = {
        "image": [{"bytes": data, "path": None} for data in files],
        "label": [n % 3 for n in range(25)],
        "text": [f"Ünï {n}" * (n % 4) for n in range(25)],
    }
    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(3),
        "text": datasets.Value("string"),
    }
    data = datasets.Dataset.from_dict(rows, datasets.Features(features))
    data.to_parquet(tmp_path / "a.parquet", batch_size=7)
    data.save_to_disk(tmp_path, num_shards=2)

    def graph():
        images, *others = fn.readers.parquet(paths=tmp_path / f"*.{kind}", columns=list(rows))
        return fn.decoders.image(images, device=decoder), *others

    images, labels, words = samples_of(graph, 25, 4)
    assert_same(images, list(map(pillow_decode, files)))
    assert_same(labels, [np.int64([label]) for label in rows["label"]])
    assert texts(words) == rows["text"]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.feather"])
def test_every_kind_of_column(tmp_path, name):
    words, lists = [b"ab", b"", b"cde", b"f", b"gh"], [[1, 2], [], [3], [4, 5, 6], [7]]
    columns = {
        str(t): (pa.array(words).cast(t), [np.frombuffer(w, np.uint8) for w in words])
        for t in (pa.binary(), pa.large_binary(), pa.string(), pa.large_string())
    }
    for dtype in (np.bool_, np.int8, np.uint16, np.int32, np.uint64, np.float16, np.float64):
        values = np.array([1, 0, 3, 4, 0]).astype(dtype)
        columns[values.dtype.name] = pa.array(values), list(values[:, None])
    columns["list"] = pa.array(lists, pa.list_(pa.float32())), list(map(np.float32, lists))
    pairs = np.arange(10, dtype=np.int16).reshape(5, 2)
    columns["pair"] = pa.array(pairs.tolist(), pa.list_(pa.int16(), 2)), list(pairs)
    columns["with.dot"] = pa.array(range(5)), list(np.arange(5)[:, None])
    stored = {name: array for name, (array, _) in columns.items()}
    stored["outer"] = pa.array([{"a": n, "inner": {"b": [n, 9]}} for n in range(5)])
    expected = {name: samples for name, (_, samples) in columns.items()}
    expected["outer.inner.b"] = [np.int64([n, 9]) for n in range(5)]
    path = write(tmp_path / name, stored, rows=2)
    outputs = samples_of(lambda: fn.readers.parquet(paths=path, columns=list(expected)), 5)
    for ours, theirs in zip(outputs, expected.values(), strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("a.parquet", {"compression": codec}) for codec in ("none", "gzip", "zstd")),
        ("a.parquet", {"use_dictionary": False, "data_page_version": "2.0", "data_page_size": 999}),
        ("a.arrow", {"compression": "zstd"}),
    ],
)
def test_encodings(tmp_path, name, options):
    assert take(pipeline_of(numbered(tmp_path / name, range(35), **options)), 40) == [
        *range(35),
        *range(5),
    ]


PLAIN = {"compression": "none", "use_dictionary": False}


@pytest.fixture
def read_by_pyarrow(monkeypatch):
    """The names of the columns that were not found in place."""
    names, read = set(), pq.ParquetFile.read_row_group

    def note_and_read(file, index, columns, **options):
        table = read(file, index, columns, **options)
        names.update(columns)
        return table

    monkeypatch.setattr(pq.ParquetFile, "read_row_group", note_and_read)
    return names


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"data_page_version": "2.0"},
        {"write_page_checksum": True},
        {"write_statistics": False, "write_page_index": True},
    ],
    ids=str,
)
def test_large_plain_values_are_found_in_place(tmp_path, read_by_pyarrow, options):
    """The first row group is loaded in several pieces."""
    sizes = [9_000_000, 0, 1, 3_000_000, *range(5000, 5019)]
    values = [random.Random(size).randbytes(size) for size in sizes]
    table = pa.table({"image": [{"bytes": value, "path": "a"} for value in values]})
    table = table.append_column(pa.field("required", pa.binary(), False), [values[::-1]])
    table = table.append_column("text", [[str(size) for size in sizes]])
    pages = {"data_page_size": 12_000, "write_batch_size": 1}
    pq.write_table(table, tmp_path / "a.parquet", 10, **PLAIN, **pages, **options)
    outputs = pipeline_of(tmp_path / "a.parquet", 23, columns=["image", "text", "required"]).run()
    images, words, required = ([row.tobytes() for row in arrays(batch)] for batch in outputs)
    assert (images, required) == (values, values[::-1])
    assert list(map(int, words)) == sizes
    assert read_by_pyarrow == {"text"}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "zstd", "lz4"])
@pytest.mark.parametrize("has_dictionary", [False, True])
def test_large_values_that_do_not_compress(tmp_path, version, codec, has_dictionary):
    values = [random.Random(n % 5).randbytes(9000) for n in range(7)]
    options = {"data_page_version": version, "compression": codec, "use_dictionary": has_dictionary}
    path = write(tmp_path / "a.parquet", {"data": values}, **options)
    assert [row.tobytes() for row in arrays(pipeline_of(path, 7).run()[0])] == values


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_null_among_large_values_takes_no_other_rows_value(tmp_path, version):
    values = [content(n, 9000) if n != 2 else None for n in range(6)]
    path = write(tmp_path / "a.parquet", {"data": values}, data_page_version=version, **PLAIN)
    with pytest.raises(RuntimeError, match='at row 2: its "data" is null'):
        pipeline_of(path, 6).run()


def test_damage_to_large_values_is_found_by_their_checksum(tmp_path):
    values = [content(n, 9000) for n in range(4)]
    path = write(tmp_path / "a.parquet", {"data": values}, write_page_checksum=True, **PLAIN)
    path.write_bytes(path.read_bytes().replace(values[1], values[1][:-1] + b"?"))
    with pytest.raises(RuntimeError, match=r"a\.parquet: row group 0: .*CRC"):
        pipeline_of(path).run()


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_mutated_pages_give_an_error_or_the_true_values_or_pyarrows(tmp_path, version):
    values, draw = [b"%d" % n + b"\xaa" * (4200 + n) for n in range(5)], random.Random(0)
    options = {"data_page_version": version, "data_page_size": 8000, "write_batch_size": 1}
    path = write(tmp_path / "a.parquet", {"data": values}, **PLAIN, **options)
    data, errors = path.read_bytes(), 0
    places = [at for at, byte in enumerate(data) if byte != 0xAA]
    for _ in range(count := int(os.environ.get("HEADRACE_TEST_MUTANTS", 200))):
        mutant = bytearray(data)
        mutant[draw.choice(places)] = draw.randrange(256)
        path.write_bytes(mutant)
        try:
            found = [row.tobytes() for row in arrays(pipeline_of(path, 5).run()[0])]
        except RuntimeError:
            errors += 1
        else:
            assert found == values or found == pq.read_table(path)["data"].to_pylist()
    assert 0 < errors < count


def test_a_dictionary_column_gives_its_values(tmp_path):
    path = write(tmp_path / "a.parquet", {"data": pa.array(["x", "yz", "x"]).dictionary_encode()})
    assert texts(arrays(pipeline_of(path, 3).run()[0])) == ["x", "yz", "x"]


@pytest.mark.parametrize("name", ["parquet", "arrow"])
def test_shards_cover_an_epoch_and_resume(tmp_path, name):
    numbered(tmp_path / f"a.{name}", range(131), rows=17)
    numbered(tmp_path / f"b.{name}", range(131, 300), rows=40)
    seen = []
    for shard in range(3):
        arguments = {
            "num_shards": 3,
            "shard_id": shard,
            "random_shuffle": True,
            "window_bytes": 50_000,
        }
        pipeline = pipeline_of(tmp_path / f"*.{name}", **arguments)
        assert pipeline.epoch_size("reader") == 300
        seen += take(pipeline, 36)
        options = {"checkpoint": pipeline.checkpoint()}
        seen += take(pipeline_of(tmp_path / f"*.{name}", options=options, **arguments), 64)
    assert seen != sorted(seen) == list(range(300))


def test_only_the_wanted_columns_are_fetched_through_faults(tmp_path):
    noise = [random.Random(n).randbytes(20_000) for n in range(200)]
    write(tmp_path / "a.parquet", {"data": [content(n) for n in range(200)], "noise": noise})
    faults = {"share": 0.1, "faults": ("throttle", "reset", "cut")}
    with servers.http_server(tmp_path) as server, servers.proxy(server, **faults) as faulty:
        assert take(pipeline_of(f"{faulty.url}/a.parquet"), 200) == list(range(200))
        assert faulty.counts()["bytes"] < 2_000_000


def test_a_null_is_a_bad_sample(tmp_path):
    images = [{"bytes": content(0), "path": None}, {"bytes": None, "path": "a.jpg"}, None]
    path = write(tmp_path / "a.parquet", {"image": images, "list": [[1], [2], [3, None]]})
    with pytest.raises(
        RuntimeError, match=r'a\.parquet at row 1: its "image" is null, or names a file'
    ):
        pipeline_of(path, columns="image").run()
    with pytest.raises(RuntimeError, match=r'a\.parquet at row 2: its "list" is null'):
        pipeline_of(path, columns="list").run()
    pipeline = pipeline_of(path, 3, {"on_error": "skip"}, "image")
    with pytest.warns(UserWarning, match="bad data"):
        assert take(pipeline, 3) == [0, 0, 0]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("dta", "no column 'dta'; did you mean `data`"),
        ("data.x", "no column 'data.x'"),
        ("nested", "'nested' is list<element: list<element: int64>>, but only"),
    ],
)
def test_a_column_that_cannot_be_read_is_never_skipped(tmp_path, column, message):
    path = write(tmp_path / "a.parquet", {"data": [b"a"], "nested": [[[1]]]})
    with pytest.raises(RuntimeError, match=rf"a\.parquet: .*{message}"):
        pipeline_of(path, options={"on_error": "skip"}, columns=column).build()


@pytest.mark.parametrize("name", ["parquet", "arrow"])
@pytest.mark.parametrize(
    "spoil", [lambda d: d[: len(d) // 2], lambda d: b"", lambda d: b"<html>" + d]
)
def test_a_bad_file_is_named_or_skipped(tmp_path, name, spoil):
    numbered(tmp_path / f"a.{name}", range(30))
    (tmp_path / f"b.{name}").write_bytes(spoil((tmp_path / f"a.{name}").read_bytes()))
    with pytest.raises(RuntimeError, match=rf"b\.{name}: \w+"):
        pipeline_of(tmp_path / f"*.{name}").build()
    pipeline = pipeline_of(tmp_path / f"*.{name}", options={"on_error": "skip"})
    assert [source for source, _ in pipeline.skipped()] == [f"{tmp_path}/b.{name}"]
    assert pipeline.epoch_size("reader") == 30


def test_row_groups_that_lack_some_rows_are_refused(tmp_path):
    path = numbered(tmp_path / "a.parquet", range(1000), rows=700)
    before, _, after = path.read_bytes().rpartition(b"\x16\xd0\x0f")  # Thrift's 1000
    path.write_bytes(before + b"\x16\xd2\x0f" + after)
    assert pq.read_metadata(path).num_rows == 1001
    with pytest.raises(RuntimeError, match=r"a\.parquet: .*row groups have fewer rows"):
        pipeline_of(path).build()


def test_a_damaged_row_group_makes_its_rows_bad(tmp_path):
    path = numbered(tmp_path / "a.parquet", range(60), compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(content(25), content(25)[:-1] + b"?", 1))
    with pytest.raises(RuntimeError, match=r"a\.parquet: row group 2: .*CRC"):
        take(pipeline_of(path), 60)
    pipeline = pipeline_of(path, options={"on_error": "skip"}, random_shuffle=True)
    with pytest.warns(UserWarning, match="bad data"):
        assert set(take(pipeline, 60)) == {*range(20), *range(30, 60)}


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_mutated_files_give_samples_or_an_error(tmp_path, name):
    data, draw, errors = numbered(tmp_path / name, range(6), 2).read_bytes(), random.Random(0), 0
    for _ in range(150):
        mutant = bytearray(data)
        for _ in range(draw.randint(1, 4)):
            mutant[draw.choice([draw.randrange(500), -draw.randrange(500)])] = draw.randrange(256)
        (tmp_path / "mutant").write_bytes(mutant)
        try:
            assert len(pipeline_of(tmp_path / "mutant", 6).run()[0]) == 6
        except RuntimeError as error:
            errors += 1
            assert "mutant" in str(error) or "no samples" in str(error)
    assert 0 < errors < 150


def test_check(tmp_path, python):
    files = [encode(picture(9, 9)), b"no image", encode(picture(9, 9), "PNG")]
    write(tmp_path / "a.parquet", {"image": [{"bytes": f} for f in files], "label": [1, 1, 2]})
    output = python("-m", "headrace", "check", tmp_path, "--label", "label", "--json", status=1)
    report = json.loads(output.stdout)
    assert (report["samples"], report["classes"]) == (3, {"1": 1, "2": 1})
    assert [bad["source"] for bad in report["bad"]] == [f"{tmp_path}/a.parquet at row 1"]


def _program(before, after):
    define = """
        from headrace import fn, pipeline_def
        graph = lambda: fn.readers.parquet(paths="a.parquet", columns="data", random_shuffle=True)
        pipeline = pipeline_def(graph, batch_size=4)()
    """
    return "-c", f"{before}\n{textwrap.dedent(define)}\n{after}"


def test_the_process_ends_cleanly_while_row_groups_are_parsed(tmp_path, python):
    numbered(tmp_path / "a.parquet", range(4000))
    assert python(*_program("", "pipeline.run()")).stderr == ""


def test_without_pyarrow_the_error_names_the_extra(tmp_path, python):
    numbered(tmp_path / "a.parquet", range(4))
    program = _program("import sys; sys.modules['pyarrow'] = None", "pipeline.run()")
    assert "pip install headrace[parquet]" in python(*program, status=1).stderr
