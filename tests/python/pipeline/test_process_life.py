"""Forks, exits, threads and exhaustion. Most tests have a process of their own."""

import concurrent.futures

import pytest

from helpers import SUPPORT, arrays, assert_same, build, training

PRELUDE = f"""
import ctypes, gc, os, resource, sys, threading, time
import numpy as np
sys.path.insert(0, {str(SUPPORT)!r})
from headrace import fn
from helpers import arrays, build, encode, picture, training
folder, decoder = sys.argv[1:]

def status(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key))

def resident_mib():
    return int(open("/proc/self/statm").read().split()[1]) / 256
"""


@pytest.fixture
def script(python, image_folder, decoder):
    return lambda text, **options: python("-c", PRELUDE + text, image_folder, decoder, **options)


def test_a_forked_child_gets_an_error_and_exits(script):
    process = script("""
pipeline = build(lambda: training(folder, decoder), 8)
held = pipeline.run()
for _ in range(20):
    if not (child := os.fork()):
        try:
            pipeline.run()
        except RuntimeError as error:
            assert "before a fork" in str(error)
            del held, pipeline
            assert len(build(lambda: training(folder, "cpu"), 2).run()[0]) == 2
            sys.exit(7)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    pipeline.run()
print("parent goes on")
""")
    assert process.stdout == "parent goes on\n"


@pytest.mark.parametrize(
    "ending",
    ["pass", "sys.exit(0)", "threading.Thread(target=loop, daemon=True).start(); time.sleep(0.2)"],
)
def test_exit_with_batches_in_flight(script, ending):
    process = script(f"""
def graph():
    images, labels = training(folder, decoder)
    return images, fn.python_function(labels, function=lambda label: (time.sleep(0.001), label)[1])

def loop():
    while True:
        pipeline.run()

pipeline = build(graph, 32, prefetch_queue_depth=4)
held = pipeline.run()
{ending}
""")
    assert process.stderr == ""


@pytest.mark.parametrize("reader", ["files=['held']", "file_list='held'"])
def test_work_that_outlasts_python_does_not_enter_it(python, reader):
    """A lease keeps the run, or the build, from opening a file until Python has ended."""
    text = f"""
import ctypes, fcntl, os, signal, threading, time
from headrace import fn, pipeline_def
signal.signal(signal.SIGIO, signal.SIG_IGN)
held = os.open("held", os.O_CREAT | os.O_WRONLY)
os.write(held, b"held 0")
fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
libc = ctypes.CDLL(None)
for call in [(libc.usleep, 200_000), (libc.close, held), (libc.usleep, 200_000)]:
    libc["__cxa_atexit"](*call, None)  # to run after Python has ended

@pipeline_def(batch_size=1)
def graph():
    return fn.python_function(fn.readers.file({reader})[0], function=lambda data: data)

threading.Thread(target=lambda: graph().run(), daemon=True).start()
while fcntl.fcntl(held, fcntl.F_GETLEASE) == fcntl.F_WRLCK:
    time.sleep(0.001)
"""
    assert python("-c", text).stderr == ""


def test_a_daemon_thread_ends_quietly_when_its_pipeline_is_stopped(python):
    text = """
import atexit, threading
atexit.register(lambda: thread.join())
from headrace import fn, pipeline_def

def loop():
    while True:
        pipeline.run()

pipeline = pipeline_def(lambda: fn.random.uniform(), batch_size=1)()
pipeline.run()
thread = threading.Thread(target=loop, daemon=True)
thread.start()
"""
    assert python("-c", text).stderr == ""


def test_a_handler_that_runs_after_headraces_can_still_call_python(python):
    text = """
import atexit
def last():
    pipeline = headrace.Pipeline(1)
    with pipeline:
        pipeline.set_outputs(headrace.fn.python_function(function=lambda: numpy.int32(7)))
    print(pipeline.run()[0].at(0))
atexit.register(last)
import headrace, numpy
"""
    process = python("-c", text)
    assert (process.stdout, process.stderr) == ("7\n", "")


def test_dropped_iterators_leave_nothing_behind(script):
    pytest.importorskip("torch")
    script("""
import subprocess
from headrace.plugin.pytorch import DALIClassificationIterator

# Left to adapt this threshold, glibc keeps up to 45 MiB of the emulated GPU's freed blocks in
# threads' arenas, where malloc_trim does not reach.
M_MMAP_THRESHOLD = -3
ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 128 << 10)

def counts():
    gc.collect()
    # The threads that read files belong to the process, and end after some idle seconds.
    deadline = time.monotonic() + 20
    while "headrace-io" in subprocess.getoutput(f"cat /proc/{os.getpid()}/task/*/comm"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    ctypes.CDLL(None).malloc_trim(0)  # the allocator keeps a varying amount of freed memory
    return np.array([status("Threads"), len(os.listdir("/proc/self/fd")), resident_mib()])

def graph():
    images, labels = training(folder, decoder)
    return images.cpu(), labels

kept = DALIClassificationIterator(build(graph, 4), reader_name="reader", auto_reset=True)
for turn in range(110):
    for batch in DALIClassificationIterator(build(graph, 4), reader_name="reader"):
        break
    next(kept, None)
    if turn == 9:
        before = counts()
assert np.all(counts() - before <= [0, 0, 16]), (before, counts())
""")


def test_two_pipelines_in_two_threads(image_folder, decoder):
    def batches(seed):
        pipeline = build(lambda: training(image_folder, decoder), 6, seed=seed)
        return [sample for _ in range(12) for sample in arrays(pipeline.run()[0])]

    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        for seed, together in enumerate(threads.map(batches, range(2))):
            assert_same(together, batches(seed))


@pytest.mark.parametrize("count", [4, 1], ids=["busy workers", "idle workers"])
def test_memory_returns_after_one_huge_image(script, count):
    script(f"""
small, huge = encode(picture(64, 64)), encode(np.zeros((8000, 8000, 3), np.uint8), "PNG")
images = fn.decoders.image(fn.external_source(name="f"), device=decoder)
pipeline = build(lambda: fn.resize(images, size=8), 4)

def settled():
    for _ in range(300):
        pipeline.run(f=[small] * {count})
    return resident_mib()

before = settled()
pipeline.run(f=[small, huge])
assert settled() < before + 16
""")


def test_running_out_of_host_memory_is_an_error_to_recover_from(python, image_folder):
    script = """
big, small = b"P4 16000 16000\\n" + bytes(32_000_000), encode(picture(64, 64))
pipeline = build(lambda: fn.decoders.image(fn.external_source(name="f")), 2, on_error="skip")
pipeline.run(f=[small] * 2)
resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") * 1024 + 2**29, -1))
try:
    pipeline.run(f=[small, big])
except MemoryError as error:
    print(error)
print(pipeline.run(f=[small])[0].shape())
"""
    lines = python("-c", PRELUDE + script, image_folder, "cpu").stdout.splitlines()
    assert lines == ["768012288 bytes are needed: out of host memory", "[(64, 64, 3)]"]


def test_running_out_of_gpu_memory_is_an_error_to_recover_from(python, image_folder, real_gpu):
    script = """
side = fn.external_source(name="side")
pipeline = build(lambda: fn.resize(fn.external_source(name="x").gpu(), size=side), 1024)
images = np.ones((1024, 2, 2, 1), np.uint8)
try:
    pipeline.run(x=images, side=np.full(1024, 40000.0))
except MemoryError as error:
    print(error)
print(pipeline.run(x=images, side=np.full(1024, 3.0))[0].as_cpu().as_array().sum())
"""
    error, total = python("-c", PRELUDE + script, image_folder, "mixed").stdout.splitlines()
    assert "cannot allocate GPU memory" in error
    assert total == str(1024 * 9)
