"""Checkpoints, saved pipelines and traces go where a plain `open` would put them, but whole."""

import os
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from headrace import fn
from headrace._base.files import write_whole
from helpers import build

WRITERS = {
    "checkpoint": "pipeline.checkpoint(path)",
    "saved": "pipeline.serialize(filename=path)",
    "trace": "pipeline.profile(trace=path)",
}
PIPELINE = """
from headrace import fn, pipeline_def
pipeline = pipeline_def(lambda: fn.random.uniform(), batch_size=2)()
pipeline.run()
"""


@pytest.fixture(params=WRITERS)
def writer(request):
    return WRITERS[request.param]


def write_with(writer, path):
    pipeline = build(fn.random.uniform, 2)
    pipeline.run()
    eval(writer, {"pipeline": pipeline, "path": path})


def test_links_and_the_mode_are_kept(writer, tmp_path):
    (tmp_path / "runs").mkdir()
    target = tmp_path / "runs/state"
    target.write_text("old")
    target.chmod(0o640)
    (tmp_path / "runs/best").symlink_to("state")
    (tmp_path / "latest").symlink_to("runs/best")
    write_with(writer, tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink() and (tmp_path / "runs/best").is_symlink()
    assert target.read_text().startswith("{")
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert sorted(os.listdir(tmp_path / "runs")) == ["best", "state"]


def test_a_failed_write_leaves_the_old_file(writer, python, tmp_path):
    (tmp_path / "file").write_text("old")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))"
    process = python("-c", f"{PIPELINE}\n{limit}\npath = 'file'\n{writer}", status=1)
    assert process.stderr.endswith("File too large: 'file'\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


def test_a_dangling_link_gets_a_file_with_the_usual_mode(tmp_path):
    (tmp_path / "link").symlink_to("a" * 255)
    write_whole(tmp_path / "link", b"new")
    (tmp_path / "plain").touch()
    assert (tmp_path / ("a" * 255)).read_bytes() == b"new"
    assert (tmp_path / "link").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(tmp_path):
    (path := tmp_path / "file").touch()
    os.chown(path, 1234, 4321)
    write_whole(path, b"new")
    assert (path.stat().st_uid, path.stat().st_gid, path.read_bytes()) == (1234, 4321, b"new")


def test_a_file_in_a_folder_that_is_not_writable(python):
    script = """
import os, sys
from headrace._base.files import write_whole
if os.geteuid() == 0:
    os.setuid(1234)
write_whole(sys.argv[1], b"new")
"""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_text("longer than the new")
        path.chmod(0o666)
        os.chmod(folder, 0o555)
        python("-c", script, path)
        assert path.read_text() == "new"


def test_a_fifo_gets_each_write_in_one_piece(tmp_path):
    os.mkfifo(path := tmp_path / "fifo")
    contents = [bytes([n]) * 300_000 for n in range(4)]
    with open(os.open(path, os.O_RDWR), "rb") as reader, ThreadPoolExecutor(4) as pool:
        writes = pool.map(lambda data: write_whole(path, data), contents)
        assert sorted(reader.read(300_000) for _ in contents) == contents
        list(writes)
    assert path.is_fifo()


def test_standard_output_keeps_what_it_has(python, tmp_path):
    script = """
import os
from headrace._base.files import write_whole
write_whole("/dev/stdout", b"to a pipe")
os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT), 1)
os.write(1, b"before ")
write_whole("/dev/stdout", b"data")
os.write(1, b" after")
"""
    assert python("-c", script).stdout == "to a pipe"
    assert (tmp_path / "log").read_text() == "before data after"


def test_an_open_file_is_written_by_its_descriptor(tmp_path):
    with open(tmp_path / "file", "w+b") as file:
        write_whole(f"/dev/fd/{file.fileno()}", b"new")
        assert file.read() == b"new"


def test_threads_never_show_half_a_file(tmp_path):
    contents = [bytes([n]) * 100_000 for n in range(40)]

    def write_and_read(data):
        write_whole(tmp_path / "file", data)
        return (tmp_path / "file").read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_and_read, contents)) <= set(contents)
    assert os.listdir(tmp_path) == ["file"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("absent/file", "No such file"),
        ("folder", "Is a directory"),
        ("loop", "Too many levels"),
        ("new/", "No such file"),
    ],
)
def test_an_error_names_the_path_as_it_was_given(name, reason, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("folder")
    os.symlink("loop", "loop")
    with pytest.raises(OSError, match=f"{reason}.*: '{name}'$"):
        write_whole(name, b"new")
    assert sorted(os.listdir()) == ["folder", "loop"]
