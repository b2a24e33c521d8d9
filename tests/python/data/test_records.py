"""TFRecord, RecordIO and .npy, with files that are wrong in some way."""

import bz2
import gzip
import struct

import numpy as np
import pytest

import writing
from headrace import fn, ops, tfrecord, types
from helpers import apply, assert_same, build, samples_of, texts

FixedLen, VarLen = tfrecord.FixedLenFeature, tfrecord.VarLenFeature


@pytest.fixture
def save(tmp_path):
    def write(data, name="file"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def read_examples(path, features, count=1, **arguments):
    reader = ops.readers.TFRecord(path=path, features=features, **arguments)
    return samples_of(lambda: list(reader().values()), count)


def test_what_a_record_lacks_is_the_default(save):
    path = save(writing.tfrecord([writing.example({"short": [5]})]))
    features = {
        "short": FixedLen([3], tfrecord.int64, -1),
        "absent": FixedLen((), tfrecord.float32, 0.5),
        "text": FixedLen((), tfrecord.string, ""),
        "rows": VarLen([4], tfrecord.float32, 0.0),
    }
    expected = [np.int64([5, -1, -1]), np.array(0.5, "f4"), np.uint8([]), np.zeros((0, 4), "f4")]
    assert_same([samples[0] for samples in read_examples(path, features)], expected)


EXAMPLES = writing.tfrecord([writing.example({"x": [1, 2, 3]})] * 2)


@pytest.mark.parametrize(
    ("data", "feature", "message"),
    [
        (
            EXAMPLES,
            FixedLen([2], tfrecord.int64),
            "at index 0: .* has 3 values, but its shape takes 2",
        ),
        (EXAMPLES, VarLen([2], tfrecord.int64, 0), "a multiple of 2"),
        (EXAMPLES, VarLen(tfrecord.float32, 0), '"x" has integers, not floats'),
        (EXAMPLES[:-5], None, "truncated"),
        (EXAMPLES + bytes(64), None, "no record starts at byte 64"),
        (bz2.compress(EXAMPLES), None, "bzip2; unpack it"),
        (struct.pack("<QI", 2**40, 0), None, "truncated"),
        (writing.tfrecord([b"\x0a\x7fshort"]), None, "not a tf.train.Example"),
        (EXAMPLES[:-1] + b"\1", None, "at index 32: the record fails its checksum"),
    ],
    ids=range(9),
)
def test_a_bad_tfrecord(save, data, feature, message):
    with pytest.raises(RuntimeError, match=message):
        read_examples(save(data), {"x": feature or VarLen(tfrecord.int64, 0)}, 2)


def test_a_gzipped_tfrecord_can_only_be_streamed(save):
    features = {"x": VarLen(tfrecord.int64, 0)}
    (plain,) = read_examples(save(EXAMPLES), features, 2)
    path = save(gzip.compress(EXAMPLES))
    assert_same(read_examples(path, features, 2)[0], plain)
    with pytest.raises(RuntimeError, match="gzip; unpack it"):
        read_examples(path, features, 2, stream=False)


def test_a_record_over_the_limit_is_refused_unread(save):
    with open(path := save(struct.pack("<QI", 2**31, 0)), "ab") as file:
        file.truncate(2**31 + 16)
    with pytest.raises(RuntimeError, match="over the limit of 2 GiB"):
        read_examples(path, {"x": VarLen(tfrecord.int64, 0)})


RECORDS = writing.recordio([(b"one", 1.0), (b"three", 3.0)])


def test_recordio_with_an_index_and_several_files(save):
    paths, index = [save(RECORDS, "a"), save(RECORDS, "b")], save(b"7\t36\n", "index")
    assert (
        texts(samples_of(lambda: fn.readers.mxnet(path=paths[0], index_path=index), 2)[0])
        == ["three"] * 2
    )
    with pytest.warns(match="1 index.* for 2 file"):
        data, labels = samples_of(lambda: fn.readers.mxnet(path=paths, index_path=index), 4)
    assert texts(data) == ["one", "three"] * 2
    assert_same(labels, list(np.float32([[1], [3]] * 2)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (RECORDS[:-9], "truncated"),
        (EXAMPLES, "not a RecordIO file"),
        (RECORDS + b"trailing", "no record starts at byte 76"),
        (RECORDS[:8] + b"\xff" * 4 + RECORDS[12:], "too short for its header and labels"),
    ],
    ids=range(4),
)
def test_a_bad_recordio(save, data, message):
    with pytest.raises(RuntimeError, match=message):
        samples_of(lambda: fn.readers.mxnet(path=save(data)), 2)


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "<u2", ">i2", "<i4", ">u8", "<f2", ">f4", "<f8"]
)
def test_arrays_and_their_regions(save, dtype, device):
    random = np.random.default_rng(0)
    for shape in [(), (7,), (0, 3), (4, 5), (3, 4, 5)]:
        array = np.array(random.uniform(0, 100, shape) // 30, dtype)
        native = array.astype(array.dtype.newbyteorder("="))
        stored = [writing.npy(array), writing.npy(array.copy("F"), (2, 0))]
        files = [save(data, f"{i}.npy") for i, data in enumerate(stored)]
        assert_same(
            samples_of(lambda f=files: fn.readers.numpy(files=f, device=device), 2)[0], [native] * 2
        )
        for _ in range(4 * bool(shape)):
            start, size = random.integers([[-2], [0]], 5, (2, len(shape)))
            box = {
                "roi_start": start,
                "roi_shape": size,
                "out_of_bounds_policy": "pad",
                "fill_value": 1,
            }
            (parts,) = samples_of(lambda f=files, b=box: fn.readers.numpy(files=f, **b), 2)
            padded = np.pad(native, (2, 9), constant_values=1)
            assert_same(parts, [padded[tuple(map(slice, start + 2, start + size + 2))]] * 2)


def test_arrays_from_a_folder_and_a_list(save, tmp_path):
    for number, name in enumerate(["b.npy", "a/deep/c.NPY", "a/z z.npy", "._b.npy", "other.txt"]):
        save(writing.npy(np.array(number)), name)
    assert samples_of(lambda: fn.readers.numpy(file_root=tmp_path), 4)[0] == [0, 2, 1, 0]
    listed = save("\ufeffa/z z.npy\r\n\r\n b.npy ".encode(), "list")
    assert samples_of(lambda: fn.readers.numpy(file_list=listed), 2)[0] == [2, 0]


def test_a_region_of_an_array_over_the_limit(tmp_path):
    array = np.lib.format.open_memmap(tmp_path / "big.npy", "w+", np.uint8, (2**16, 2**16))
    array[-1, -2:] = 5, 6
    array.flush()
    corner = {"roi_start": [2**16 - 1, 2**16 - 2]}
    assert samples_of(lambda: fn.readers.numpy(file_root=tmp_path, **corner), 1)[0][0].tolist() == [
        [5, 6]
    ]
    with pytest.raises(RuntimeError, match=r"big\.npy: a sample is over the limit"):
        samples_of(lambda: fn.readers.numpy(file_root=tmp_path), 1)


ARRAY = writing.npy(np.zeros((3, 4)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ARRAY[:-1], "truncated"),
        (ARRAY[:40], "truncated"),
        (b"PK\3\4", r"\.npz archive"),
        (writing.npy(np.zeros(2, complex)), "complex numbers"),
        (writing.npy(np.zeros(2, "i4,f4")), "records"),
        (writing.npy(np.array(["text"])), "not plain numbers"),
        (writing.npy(np.zeros([1] * 9)), "limit of 8 dimensions"),
        (
            ARRAY.replace(b"(3, 4), }" + b" " * 19, b"(4294967296, 4294967296), } "),
            "header is damaged",
        ),
        (writing.npy(np.zeros(3, "f4")), r"2-D float64 and 1-D float32 .* from .*b\.npy"),
    ],
    ids=range(9),
)
def test_a_bad_array(save, data, message):
    with pytest.raises(RuntimeError, match=message):
        samples_of(lambda: fn.readers.numpy(files=[save(ARRAY, "a.npy"), save(data, "b.npy")]), 2)


def test_reading_files_by_name(save, tmp_path):
    names = [bytes(save(b"first", "é")), bytes(save(b"", "empty")) + bytes(3)]
    assert texts(apply(fn.io.file.read, names)) == ["first", ""]
    with pytest.raises(RuntimeError, match=r"cannot open .*gone: No such file"):
        apply(fn.io.file.read, [bytes(tmp_path / "gone")])


def test_a_reader_follows_given_indices(save):
    path = save(RECORDS)
    assert texts(
        apply(lambda i: fn.readers.mxnet(path=path, sample_index=i), np.array([1, 1, 0]))
    ) == ["three", "three", "one"]
    with pytest.raises(RuntimeError, match="`sample_index` is 2, but there are 2 samples"):
        build(lambda: fn.readers.mxnet(path=path, sample_index=types.Constant(2)), 1).run()
