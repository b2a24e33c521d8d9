"""Slow and faulty file systems, and archives that change."""

import errno
import fcntl
import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import pytest

import writing
from helpers import SUPPORT
from shards import FORMATS, archive, content, numbers_of, pipeline_of, write_shards

START = """
import ctypes, json, os, signal
from headrace import fn
from helpers import build
from shards import *

signal.signal(signal.SIGINT, signal.default_int_handler)
shim = ctypes.CDLL(os.environ["LD_PRELOAD"])
def get(name):
    return ctypes.c_int.in_dll(shim, name).value
def put(**values):
    for name, value in values.items():
        ctypes.c_int.in_dll(shim, name).value = value
def files(batch_size=8, options=(), **arguments):
    graph = lambda: fn.readers.file(file_root="faulty", file_filters=["*"], **arguments)
    return build(graph, batch_size, **dict(options))
"""


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "faulty_storage.so"
    command = [
        "cc",
        "-D_GNU_SOURCE",
        "-shared",
        "-fPIC",
        SUPPORT / "faulty_storage.c",
        "-ldl",
        "-o",
        path,
    ]
    subprocess.run(command, check=True)
    search_path = os.pathsep.join([str(SUPPORT), *filter(None, [os.environ.get("PYTHONPATH")])])
    return {"LD_PRELOAD": str(path), "FAULTY_PATH": "faulty/", "PYTHONPATH": search_path}


@pytest.fixture
def run(python, shim):
    """Runs a program with the shim, and gives the JSON that it prints."""
    return lambda text: json.loads(python("-c", START + textwrap.dedent(text), env=shim).stdout)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "faulty").mkdir()
    for number in range(300):
        (tmp_path / "faulty" / f"{number:03}").write_bytes(content(number))


def test_slow_files_are_read_far_ahead_and_in_the_same_order(run, folder):
    quick, slow, most = run("""
        quick = take(files(random_shuffle=True), 900)
        put(delay_microseconds=20_000, most_in_flight=0)
        print(json.dumps([quick, take(files(random_shuffle=True), 900), get("most_in_flight")]))
    """)
    assert slow == quick
    assert most > 2 * 8  # more than the batches in flight have, and there are two threads


def test_files_in_the_page_cache_are_read_by_the_workers_and_not_ahead(run, folder):
    assert (
        run("""
        take(pipeline := files(), 800)
        print(get("opens"))
    """)
        <= 800 + 3 * 8 + 64
    )  # a few may be read ahead after the machine has stalled


@pytest.mark.parametrize(
    "graph",
    [
        "fn.readers.file(**where, sample_index=fn.random.uniform(values=[3, 50], dtype=6))",
        "fn.io.file.read(fn.external_source(name_of, batch=False))",
        "(fn.readers.file(**where)[0].gpu(), fn.readers.file(**where, random_shuffle=True)[0])",
    ],
)
def test_what_cannot_be_foreseen_is_still_read_a_batch_at_once(run, folder, graph):
    quick, slow, most = run(f"""
        where = dict(file_root="faulty", file_filters=["*"])
        name_of = lambda sample: b"faulty/%03d" % sample.idx_in_epoch
        quick = take(build(lambda: {graph}, 16), 96)
        put(delay_microseconds=20_000, most_in_flight=0)
        print(json.dumps([quick, take(build(lambda: {graph}, 16), 96), get("most_in_flight")]))
    """)
    assert slow == quick
    assert most > 4


def test_bad_samples_get_the_same_replacements_from_slow_storage(run, folder, tmp_path):
    for number in range(0, 300, 7):
        (tmp_path / "faulty" / f"{number:03}").unlink()
        (tmp_path / "faulty" / f"{number:03}").symlink_to("nowhere")
    quick, slow = run("""
        def epoch():
            pipeline = files(options={"on_error": "skip"}, random_shuffle=True)
            return take(pipeline, 304), sorted(pipeline.skipped())
        quick = epoch()
        put(delay_microseconds=3000)
        print(json.dumps([quick, epoch()]))
    """)
    assert slow == quick
    assert len(slow[1]) == 43


def test_the_profile_says_when_storage_is_the_limit(run, folder):
    assert (
        run("""
        put(delay_microseconds=50_000)
        take(pipeline := files(), 64)
        print(json.dumps(pipeline.profile().limit))
    """)
        == "storage"
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("open", errno.EINTR),
        ("open", errno.ESTALE),
        ("read", errno.ESTALE),
        ("read", errno.EIO),
        ("read", errno.EINTR),
    ],
)
def test_a_passing_fault_costs_nothing(run, folder, tmp_path, call, cause):
    write_shards(tmp_path / "faulty" / ".shards", [40, 40])
    loose, archived, streamed, left = run(f"""
        put({call}_errno={cause}, period=5, faults=1000)
        paths = "faulty/.shards/*.tar"
        pipelines = files(), pipeline_of(paths), pipeline_of(paths, stream=True)
        print(json.dumps([*(take(pipeline, 80) for pipeline in pipelines), get("faults")]))
    """)
    assert loose == archived == streamed == list(range(80))
    assert left < 990


def test_a_file_under_a_lease_is_waited_for(run, folder, tmp_path):
    previous = signal.signal(signal.SIGIO, lambda *_: None)
    with open(tmp_path / "faulty" / "003", "r+b") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)

        def let_go_when_asked():
            while fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_WRLCK and not ended.wait(0.01):
                pass
            time.sleep(0.2)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)

        ended = threading.Event()
        (holder := threading.Thread(target=let_go_when_asked)).start()
        try:
            assert run("print(take(files(), 8))") == list(range(8))
        finally:
            ended.set()
            holder.join()
            signal.signal(signal.SIGIO, previous)


@pytest.mark.parametrize("format", FORMATS)
def test_a_fault_in_the_scan_loses_no_sample(run, tmp_path, format):
    write_shards(tmp_path / "faulty", [30, 30], format, size=30_000)
    assert run(f"""
        put(read_errno={errno.EIO}, first_fault=9, faults=1)
        pipeline = pipeline_of("faulty/*", format="{format}", options={{"on_error": "skip"}})
        print(json.dumps([pipeline.epoch_size("reader"), pipeline.skipped(), get("faults")]))
    """) == [60, [], 0]


@pytest.mark.parametrize(
    ("pipeline", "first"),
    [
        ("files(4, options)", 4),
        ("pipeline_of('faulty/.shards/*', options=options, stream=True)", 4),
        ("pipeline_of('faulty/.shards/*', options=options, stream=False)", 0),  # it is not built
    ],
)
def test_a_lasting_fault_is_an_error_and_never_a_bad_sample(run, folder, tmp_path, pipeline, first):
    write_shards(tmp_path / "faulty" / ".shards", [20])
    error, later, skipped = run(f"""
        options = {{"on_error": "skip", "prefetch_queue_depth": 1}}
        pipeline = {pipeline}
        put(read_errno={errno.EIO}, faults=10**6)
        try:
            pipeline.run()
        except RuntimeError as error:
            put(faults=0)
            print(json.dumps([str(error), take(pipeline, 8), pipeline.skipped()]))
    """)
    assert "faulty/" in error and "Input/output error" in error
    assert (later, skipped) == (list(range(first, first + 8)), [])


@pytest.mark.parametrize(
    "program",
    [
        "hang(); pipeline_of('faulty/.shards/*.tar').build()",
        "hang(); pipeline_of('faulty/.shards/*.tar', stream=True).run()",
        "put(delay_microseconds=9000); take(p := files(), 40); hang(); take(p, 9999)",
    ],
    ids=["building", "streaming", "reading"],
)
def test_ctrl_c_and_exit_do_not_wait_for_storage(shim, folder, tmp_path, program):
    """Each read takes ten minutes, so the test ends only if none is waited for."""
    write_shards(tmp_path / "faulty" / ".shards", [10, 10, 10])
    start = "def hang(): put(delay_microseconds=600 * 10**6); print(flush=True)\n"
    command = [sys.executable, "-c", START + start + program]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | shim, **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.parametrize("stream", [False, True])
def test_many_shards_need_few_descriptors(run, tmp_path, stream):
    write_shards(tmp_path / "faulty", [3] * 100)
    numbers = run(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        put(delay_microseconds=2000)
        print(take(pipeline_of("faulty/*", 50, random_shuffle=True, stream={stream}), 300))
    """)
    assert sorted(numbers) == list(range(300))


def _index(format, data, numbers):
    if format == "tar":
        return writing.tar_index(data)
    sizes = [len(archive(format, [number])) for number in numbers]
    rows = [
        (sum(sizes[:i]), size) if format == "tfrecord" else (i, sum(sizes[:i]))
        for i, size in enumerate(sizes)
    ]
    return "".join(f"{a} {b}\n" for a, b in rows)


@pytest.mark.parametrize("format", FORMATS)
def test_a_sample_takes_one_read_with_or_without_an_index(run, tmp_path, format):
    (path,) = write_shards(tmp_path / "faulty", [40], format)
    (tmp_path / "index").write_text(_index(format, path.read_bytes(), range(40)))
    name = "index_paths" if format == "tar" else "index_path"
    assert run(f"""
        def count(**index):
            def graph():
                chosen = fn.external_source(name="i")
                return read("{format}", "faulty/*", sample_index=chosen, **index)
            (pipeline := build(graph, 40)).build()
            put(reads=0)
            import numpy
            assert numbers_of(pipeline.run(i=numpy.arange(40))[0]) == list(range(40))
            return get("reads")
        print([count(), count({name}="index")])
    """) == [40, 40]


def test_starting_takes_a_few_reads_a_shard_or_none(run, tmp_path):
    write_shards(tmp_path / "faulty", [100] * 20)
    scanned, streamed = run("""
        pipeline_of("faulty/*").build()
        scanned = get("reads")
        pipeline_of("faulty/*", stream=True).build()
        print([scanned, get("reads") - scanned])
    """)
    assert scanned <= 20 * 8
    assert streamed == 0


def _replace(path, data):
    path.with_suffix(".new").write_bytes(data)
    path.with_suffix(".new").replace(path)


def _overwrite(path, data):
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 1000))  # the clock may be coarse


@pytest.mark.parametrize("change", [_replace, _overwrite, lambda path, data: path.unlink()])
@pytest.mark.parametrize("format", FORMATS)
def test_a_shard_that_is_replaced_gives_the_old_data_or_an_error(tmp_path, format, change):
    paths = write_shards(tmp_path, [2] * 140, format)
    pipeline = pipeline_of(paths, 2, format, {"on_error": "skip"})
    pipeline.build()
    chosen = range(139, 0, -20) if change in (_replace, _overwrite) else [139]
    for index in chosen:
        change(paths[index], archive(format, [901, 900, 903]))
    errors = 0
    for index in range(140):
        try:
            assert numbers_of(pipeline.run()[0]) == [2 * index, 2 * index + 1]
        except RuntimeError as error:
            assert paths[index].name in str(error)
            assert index in chosen
            errors += 1
    assert errors >= (len(chosen) if change is _overwrite else 0)
    assert pipeline.skipped() == []


@pytest.mark.parametrize("stream", [False, True])
def test_a_half_downloaded_tar_gets_a_warning(tmp_path, stream):
    data = archive("tar", range(100))
    (tmp_path / "a.tar").write_bytes(data[: 512 * 200].ljust(len(data), b"\0"))
    with pytest.warns(UserWarning, match=r"long run of zeros.*a\.tar"):
        pipeline_of(tmp_path / "a.tar", stream=stream).run()
