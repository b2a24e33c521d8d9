"""A pipeline stays right when its surroundings change: threads, forks, folders, and exit."""

import concurrent.futures
import io
import os
import pickle
import tarfile

import numpy as np
import pytest

from headrace import fn, pipeline_def
from helpers import arrays, build
from numbered import numbered_folder, numbers_in


@pytest.mark.parametrize("debug", [False, True])
def test_threads_get_their_own_answers(debug, device):
    def graph():
        return fn.external_source(name="x", device=device) + fn.external_source(name="y")

    def ask(number):
        data = [np.full(50000, number, np.int32)]
        return numbers_in(pipeline.run(x=data, y=data)[0])

    pipeline = pipeline_def(graph, batch_size=1, num_threads=2, debug=debug)()
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ask, range(200))) == [[2 * number] for number in range(200)]


def test_threads_share_a_server_of_the_proxy():
    proxy = pytest.importorskip("headrace.plugin.pytorch.experimental.proxy")
    server = proxy.DALIServer(build(lambda: fn.external_source(name="x") + 1, 1))
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda n: int(server.produce_data(server.proxy(n))), range(200))
        assert list(answers) == list(range(1, 201))


def test_the_proxys_epoch_goes_on_after_a_bad_sample():
    proxy = pytest.importorskip("headrace.plugin.pytorch.experimental.proxy")
    server = proxy.DALIServer(build(lambda: fn.reshape(fn.external_source(name="x"), shape=[1]), 1))
    batches = iter(proxy.DataLoader(server, [server.proxy(x) for x in ([1], [2, 2], [3], [4])]))
    assert int(next(batches)) == 1
    with pytest.raises(RuntimeError, match="reshape"):
        next(batches)
    assert [int(batch) for batch in batches] == [3, 4]


@pytest.mark.parametrize("way", ["checkpoint", "pickle"])
def test_a_forked_child_saves_the_place_of_the_fork(way, tmp_path):
    pipeline = build(fn.random.uniform, 2)
    for _ in range(3):
        pipeline.run()
    if not os.fork():
        try:
            data = pipeline.checkpoint() if way == "checkpoint" else pickle.dumps(pipeline)
            (tmp_path / "saved").write_bytes(data)
        finally:
            os._exit(0)
    os.wait()
    if way == "checkpoint":
        resumed = build(fn.random.uniform, 2, checkpoint=tmp_path / "saved")
    else:
        resumed = pickle.loads((tmp_path / "saved").read_bytes())
    np.testing.assert_array_equal(arrays(resumed.run()[0]), arrays(pipeline.run()[0]))


def fill(folder, value):
    numbered_folder(folder / "data", 2)
    for path in (folder / "data").glob("*/a.png"):
        path.write_bytes(bytes([value]))
    np.save(folder / "data/a.npy", np.uint8([value]))
    (folder / "list.txt").write_text("data/000/a.png 0\n")
    for number in range(140):  # more than a process keeps open
        with tarfile.open(folder / f"{number}.tar", "w") as tar:
            member = tarfile.TarInfo("a.bin")
            member.size = 1
            tar.addfile(member, io.BytesIO(bytes([value])))


def test_relative_paths_are_fixed_as_the_pipeline_is_built(tmp_path, monkeypatch):
    def graph():
        return [
            fn.readers.file(file_root="data", dir_filters=["0*"], file_filters=["*.png"])[0],
            fn.readers.file(file_list="list.txt")[0],
            fn.readers.file(files=["data/001/a.png"])[0],
            fn.readers.numpy(files=["data/a.npy"]),
            fn.readers.webdataset(paths=[f"{n}.tar" for n in range(140)], ext=["bin"]),
            fn.io.file.read(np.frombuffer(b"data/000/a.png", np.uint8)),
        ]

    for value in (1, 2):
        fill(tmp_path / str(value), value)
    monkeypatch.chdir(tmp_path / "1")
    pipeline = build(graph, 140)
    pipeline.build()
    monkeypatch.chdir(tmp_path / "2")
    outputs = pipeline.run()
    assert [set(numbers_in(batch)) for batch in outputs] == [{1}] * 6
    assert outputs[0][0].source_info() == "data/000/a.png"


def test_an_early_atexit_handler_can_save_and_gets_a_reason_for_the_rest(python):
    script = """
import atexit, json

@atexit.register
def last_words():
    print(json.loads(pipeline.checkpoint())["position"], pipeline.skipped(), pipeline.empty())
    feed = lambda: pipeline.feed_input("x", [1])
    for action in pipeline.run, pipeline.profile, pipeline.reset, feed:
        try:
            action()
        except RuntimeError as error:
            print("stopped as Python began to exit" in str(error))

from headrace import fn, pipeline_def
pipeline = pipeline_def(lambda: fn.external_source(name="x"), batch_size=1)()
pipeline.run(x=[1])
"""
    process = python("-c", script)
    assert (process.stdout.splitlines(), process.stderr) == (["[1, 1] [] False"] + ["True"] * 4, "")
