"""Reading and listing addresses through the operators, for the tests of remote storage."""

import os
import random
import textwrap
from pathlib import Path

import pytest

import servers
from headrace import fn
from helpers import apply, build

DATA = random.Random(0).randbytes(100_000)


@pytest.fixture(autouse=True)
def isolated():
    """Importing this gives every test of a module an environment that leads nowhere."""
    with servers.environment(HEADRACE_STORAGE_TIMEOUT=20):
        yield


def read_all(addresses, **options):
    names = [os.fsencode(address) for address in addresses]
    return [sample.tobytes() for sample in apply(fn.io.file.read, names, **options)]


def read(address):
    return read_all([address])[0]


def error_of(action, *arguments):
    with pytest.raises(RuntimeError) as caught:
        action(*arguments)
    return str(caught.value)


def reader_of(root, batch_size=1):
    def graph():
        return fn.readers.file(file_root=root, file_filters=["*"], name="reader")

    return build(graph, batch_size, prefetch_queue_depth=1)


def count_files(root):
    return reader_of(root).epoch_size("reader")


def read_folder(root):
    """The bytes of each file in the subfolders of `root`, by its name from there."""
    files, _ = reader_of(root, count_files(root)).run()
    return {
        files[i].source_info().removeprefix(root).lstrip("/"): files.at(i).tobytes()
        for i in range(len(files))
    }


def program(text):
    """Arguments for an interpreter that runs `text`, with `read` and `read_all` at hand."""
    start = """
        import os, sys, threading, time
        from headrace import Pipeline, fn

        def read_all(addresses):
            pipeline = Pipeline(len(addresses), num_threads=2, prefetch_queue_depth=1)
            with pipeline:
                pipeline.set_outputs(fn.io.file.read(fn.external_source(name="names")))
            (files,) = pipeline.run(names=[address.encode() for address in addresses])
            return [files.at(i).tobytes() for i in range(len(addresses))]

        def read(address):
            return read_all([address])[0]
    """
    return "-c", textwrap.dedent(start) + textwrap.dedent(text)


def in_turn(*steps):
    """A scripted server's function that takes these steps, and then repeats the last."""
    rest = list(steps)
    return lambda request: (rest.pop(0) if len(rest) > 1 else rest[0])(request)


def serve_data(request):
    request.serve(DATA)


def write_files(root, files):
    for name, data in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
