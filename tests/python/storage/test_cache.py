"""The disk cache. tests/c/test_remote.c has ranges, and hits that need no request."""

import contextlib
import os
import subprocess
import sys
import time

import pytest

from remote_reading import (
    DATA,
    error_of,
    isolated,  # noqa: F401
    program,
    read,
    read_all,
    write_files,
)
from servers import environment, http_server, scripted_server

COUNT = 40
FILES = {str(number): DATA[number:] for number in range(COUNT)}


@pytest.fixture
def server(tmp_path):
    write_files(tmp_path, FILES)
    os.environ["HEADRACE_CACHE_DIR"] = str(tmp_path / "new/cache")
    with http_server(tmp_path) as server:
        yield server


def entries():
    found = os.walk(os.environ["HEADRACE_CACHE_DIR"])
    return [os.path.join(root, n) for root, _, names in found for n in names if n != "ledger"]


def cached_bytes():
    return sum(map(os.path.getsize, entries()))


def hits(server, query=""):
    """Reads all the files in turn, and counts those that were not downloaded."""
    server.requests.clear()
    for name, data in FILES.items():
        assert read(f"{server.url}/{name}{query}") == data
    return COUNT - sum(seen.headers["Range"] != "bytes=0-0" for seen in server.requests)


def test_an_entry_serves_until_its_object_changes(server, tmp_path):
    assert [hits(server), hits(server)] == [0, COUNT]
    (tmp_path / "other").write_bytes(DATA[::-1])
    (tmp_path / "other").replace(tmp_path / "0")
    assert read(server.url + "/0") == DATA[::-1]
    assert len(entries()) == COUNT
    (tmp_path / "0").unlink()
    assert "no such object" in error_of(read, server.url + "/0")


def test_endpoints_do_not_share_entries_and_nothing_is_kept_without_a_version(tmp_path):
    def respond(request):
        request.serve(request.path.encode(), None if "none" in request.path else '"1"')

    with scripted_server(respond) as server:
        for count, name in enumerate(["none", "this", "that"]):
            with environment(AWS_ENDPOINT_URL=f"{server.url}/{name}", HEADRACE_CACHE_DIR=tmp_path):
                assert read("s3://bucket/a").decode() == f"/{name}/bucket/a"
                assert len(entries()) == count


def test_a_damaged_entry_is_replaced(server):
    hits(server)
    cut, unwritten, changed, *_ = entries()
    os.truncate(cut, 50_000)
    for path, offset, data in [(unwritten, 0, bytes(99_000)), (changed, 70_000, b"damage")]:
        with open(path, "r+b") as file:
            file.seek(offset)
            file.write(data)
    assert [hits(server), hits(server)] == [COUNT - 3, COUNT]


def test_a_small_cache_keeps_its_share_of_hits(server):
    os.environ["HEADRACE_CACHE_SIZE"] = "1000K"
    assert [hits(server), hits(server), hits(server)] == [0, 10, 10]
    assert cached_bytes() <= 1000 * 1024


def test_old_entries_make_way_and_a_lower_limit_shrinks_the_cache(server):
    os.environ["HEADRACE_CACHE_SIZE"] = f"{COUNT * 100}KiB"
    hits(server)
    for path in entries():
        os.utime(path, (0, time.time() - 86400))
    assert hits(server, "?other") == 0
    assert hits(server, "?other") > COUNT * 0.8  # a busy machine may give up on a few
    os.environ["HEADRACE_CACHE_SIZE"] = "0.5M"
    hits(server)
    assert 0 < cached_bytes() <= 512 * 1024


def test_the_limit_holds_for_processes_that_are_killed(server):
    script = """
        names = [str(number) for number in range(40)]
        for turn in range(10**9):
            files = read_all([f"{sys.argv[1]}/{name}" for name in names])
            assert files == [open(name, "rb").read() for name in names]
            os.utime(names[turn % 40])
            print(flush=True)
    """
    os.environ["HEADRACE_CACHE_SIZE"] = "2M"
    folder = os.environ["HEADRACE_CACHE_DIR"].removesuffix("/new/cache")
    command = [sys.executable, *program(script), server.url]
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE))
            for _ in range(3)
        ]
        for process in processes:
            stack.callback(process.kill)
        assert all(process.stdout.readline() for process in processes * 2)
    assert 1 << 20 < cached_bytes() <= 2 << 20
    assert hits(server) >= 5
    assert cached_bytes() <= 2 << 20


def test_a_disk_that_takes_nothing_costs_only_speed(server, tmp_path, python):
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        assert read(sys.argv[1]) == read(sys.argv[1]) == open("0", "rb").read()
    """
    python(*program(script), server.url + "/0")
    assert not entries()
    os.environ["HEADRACE_CACHE_DIR"] = str(tmp_path / "0/under-a-file")
    assert read_all([server.url + "/0"] * 2) == [DATA] * 2


def test_a_wrong_size_is_an_error(server):
    os.environ["HEADRACE_CACHE_SIZE"] = "large"
    assert "HEADRACE_CACHE_SIZE must be" in error_of(read, server.url + "/0")
