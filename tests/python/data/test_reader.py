import os

import numpy as np
import pytest

from headrace import fn
from helpers import arrays, build


def make_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(name))


def read_epoch(**arguments):
    """Gives each file's content, which is its name, and its label."""
    pipeline = build(lambda: fn.readers.file(name="reader", **arguments), 1)
    batches = [pipeline.run() for _ in range(pipeline.epoch_size("reader"))]
    return [(os.fsdecode(files.at(0).tobytes()), int(labels.at(0)[0])) for files, labels in batches]


def test_classes_and_files_are_in_byte_order(tmp_path):
    make_files(tmp_path, "b/9.jpg", "b/10.JPEG", "b/deep/er/1.png", "B/é.jfif", "10/a.jpg")
    make_files(tmp_path, "b/._9.jpg", "b/.DS_Store", "b/Thumbs.db", "b/\udcff.jpg")
    (tmp_path / "9 empty").mkdir()
    assert read_epoch(file_root=tmp_path) == [
        ("10/a.jpg", 0),
        ("B/é.jfif", 2),
        ("b/10.JPEG", 3),
        ("b/9.jpg", 3),
        ("b/\udcff.jpg", 3),
        ("b/deep/er/1.png", 3),
    ]


def test_a_flat_folder_has_label_zero(tmp_path):
    make_files(tmp_path, "a.jpg", "b.jpg")
    assert read_epoch(file_root=tmp_path) == [("a.jpg", 0), ("b.jpg", 0)]


@pytest.mark.parametrize(
    ("extra", "warning"), [(".ipynb_checkpoints/x.jpg", "hidden"), ("x.jpg", "beside")]
)
def test_what_is_left_out_gets_a_warning(tmp_path, extra, warning):
    make_files(tmp_path, "a/1.jpg", extra)
    with pytest.warns(UserWarning, match=warning):
        assert read_epoch(file_root=tmp_path) == [("a/1.jpg", 0)]


def test_filters(tmp_path):
    make_files(tmp_path, "cat/1.raw", "cat/2.RAW", "cat/3.jpg", "ant/4.raw")
    filters = {"file_root": tmp_path, "file_filters": "*.raw", "dir_filters": ["c*"]}
    assert read_epoch(**filters) == [("cat/1.raw", 0), ("cat/2.RAW", 0)]
    assert read_epoch(**filters, case_sensitive_filter=True) == [("cat/1.raw", 0)]


def test_files_and_labels(tmp_path):
    make_files(tmp_path, "a", "b")
    assert read_epoch(files=[tmp_path / "b", tmp_path / "a"]) == [("b", 0), ("a", 1)]
    assert read_epoch(files=["a", "b"], labels=[7, -1], file_root=tmp_path) == [("a", 7), ("b", -1)]


@pytest.mark.parametrize(
    "content",
    [
        "my cat.jpg 3\né,1.jpg -1\n".encode(),
        "\ufeffmy cat.jpg 3\r\n\r\n  é,1.jpg\t-1 \r\n".encode(),
        "my cat.jpg 3\ré,1.jpg -1".encode(),
        'my cat.jpg,3.0\n"é,1.jpg",-1\n,\n'.encode(),
        '"my cat.jpg";"3"\né,1.jpg; -1;\n'.encode(),
        "my cat.jpg\t3\r\né,1.jpg\t-1\r\n".encode("utf-16"),
    ],
    ids=["clean", "windows", "mac", "commas", "semicolons", "utf-16"],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, content):
    make_files(tmp_path, "my cat.jpg", "é,1.jpg")
    (tmp_path / "list.txt").write_bytes(content)
    assert read_epoch(file_list=tmp_path / "list.txt") == [("my cat.jpg", 3), ("é,1.jpg", -1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,label\na.jpg,1", 'line 1: .*ends in "label"'),
        ("a.jpg 1\r\n\r\nb.jpg cat", 'line 3: .*ends in "cat"'),
        ("a.jpg 1.5", 'line 1: .*ends in "1.5"'),
        ("a.jpg 3000000000", "line 1: the label 3000000000 does not fit"),
        ("7", "line 1: it has a label but no path"),
        ("a\0b 1", "line 1: .*not a text file"),
        ("a" * 5000 + " 1", "line 1: it is over the limit"),
    ],
    ids=lambda text: repr(text[:12]),
)
def test_a_bad_list_names_its_line(tmp_path, content, message):
    (tmp_path / "list.txt").write_text(content)
    with pytest.raises(RuntimeError, match=rf"list\.txt: {message}"):
        read_epoch(file_list=tmp_path / "list.txt")


def test_unreadable_files_have_their_own_messages(tmp_path):
    (tmp_path / "link").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    make_files(tmp_path, "good")
    names = ["missing", "link", "pipe", "good"]
    pipeline = build(lambda: fn.readers.file(files=names, file_root=tmp_path), 1)
    for message in ["missing: No such file", "link is a link to a file", "pipe is not a regular"]:
        with pytest.raises(RuntimeError, match=f"{tmp_path}/{message}"):
            pipeline.run()
    assert pipeline.run()[0].at(0).tobytes() == b"good"


def test_bad_folders_and_shards(tmp_path):
    with pytest.raises(RuntimeError, match=f"no files were found in {tmp_path}"):
        read_epoch(file_root=tmp_path)
    with pytest.raises(RuntimeError, match=r"cannot list .*absent"):
        read_epoch(file_root=tmp_path / "absent")
    make_files(tmp_path, "a/1.jpg")
    with pytest.raises(RuntimeError, match="cannot fill 2 shards"):
        read_epoch(file_root=tmp_path, num_shards=2)
    (tmp_path / "a/loop").symlink_to("..")
    with pytest.raises(RuntimeError, match="a link to a folder that contains it"):
        read_epoch(file_root=tmp_path)


def epochs(count, samples=60, seed=1, **arguments):
    size = samples // arguments.get("num_shards", 1)
    pipeline = build(
        lambda: fn.readers.file(files=[__file__] * samples, **arguments)[1], size, seed=seed
    )
    return [np.concatenate(arrays(pipeline.run()[0])).tolist() for _ in range(count)]


@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
def test_ranks_with_different_seeds_cover_every_epoch(shuffle):
    ranks = [epochs(5, seed=12 + r, num_shards=4, shard_id=r, **{shuffle: True}) for r in range(4)]
    for shards in zip(*ranks, strict=True):
        assert sorted(index for shard in shards for index in shard) == list(range(60))
        assert all(max(shard) - min(shard) > 20 for shard in shards)


@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
def test_the_order_follows_seed_and_epoch(shuffle):
    first, second = epochs(2, **{shuffle: True})
    assert first != second
    assert epochs(1, **{shuffle: True}) == [first]
    assert epochs(1, seed=2, **{shuffle: True}) != [first]


def test_only_shuffle_after_epoch_deals_again():
    kept = epochs(2, num_shards=2, random_shuffle=True, stick_to_shard=True)
    dealt = epochs(2, num_shards=2, shuffle_after_epoch=True)
    assert set(kept[0]) == set(kept[1])
    assert set(dealt[0]) != set(dealt[1])


def test_every_order_is_equally_likely():
    orders = epochs(2400, samples=4, random_shuffle=True)
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert ((counts - 100) ** 2 / 100).sum() < 60  # chi-squared, 23 degrees of freedom
