"""Lists as Python's csv and spreadsheets write them."""

import csv

import numpy as np
import pytest

import writing
from headrace import fn
from helpers import samples_of, texts

NAMES = ['5" disk.jpg', '"a".jpg', 'b,"c";d"', '""', "two\nlines 1.jpg", "e\r\nf.jpg", "plain.jpg"]


def read(folder, count):
    files, labels = samples_of(lambda: fn.readers.file(file_list=folder / "list.csv"), count)
    return list(zip(texts(files), np.concatenate(labels).tolist(), strict=True))


def save(folder, rows, **dialect):
    with open(folder / "list.csv", "w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t ")
def test_every_dialect_gives_the_names_back(tmp_path, delimiter, quoting):
    for name in NAMES:
        (tmp_path / name).write_bytes(name.encode())
    rows = [(name, label) for label, name in enumerate(NAMES)]
    for padding in [(), ("", "")]:
        padded = [padding, *(row + padding for row in rows)]
        save(tmp_path, padded, delimiter=delimiter, quoting=quoting)
        assert read(tmp_path, len(rows) + 1) == [*rows, rows[0]]


def test_a_list_without_labels(tmp_path):
    for number, name in enumerate(NAMES):
        (tmp_path / name).write_bytes(writing.npy(np.array(number)))
    save(tmp_path, [[name] for name in NAMES])
    (arrays,) = samples_of(lambda: fn.readers.numpy(file_list=tmp_path / "list.csv"), len(NAMES))
    assert arrays == list(range(len(NAMES)))


def test_quotes_that_are_not_csv_belong_to_the_name(tmp_path):
    rows = [('"a.jpg', 1), ('b""c.jpg', 2), ('d"e.jpg', 3), ('"f" g.jpg', 4)]
    for name, _ in rows:
        (tmp_path / name).write_text(name)
    (tmp_path / "list.csv").write_text('"a.jpg 1\nb""c.jpg 2\n"d"e.jpg" 3\n"f" g.jpg 4\n')
    assert read(tmp_path, 4) == rows


def test_the_line_that_names_excels_separator(tmp_path):
    (tmp_path / "a.jpg").write_text("a")
    (tmp_path / "list.csv").write_text("sep=;\na.jpg;3\n")
    assert read(tmp_path, 1) == [("a", 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('"a\r\nb\nc",1\nd,cat', 'line 4: .*ends in "cat"'),
        ('"a.jpg,1\nb" c.jpg,2', "line 2: it closes a quote that an earlier line opened"),
        ('"",1', "line 1: it has a label but no path"),
    ],
)
def test_a_bad_row_names_its_line(tmp_path, content, message):
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(RuntimeError, match=rf"list\.csv: {message}"):
        read(tmp_path, 1)
