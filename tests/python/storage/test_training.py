"""Whole runs from an S3 server that checks signatures."""

import gzip
import json
import os
import subprocess
import sys
import textwrap

import pytest

import servers
import writing
from headrace import fn
from helpers import SUPPORT, build, encode, picture
from remote_reading import isolated, write_files  # noqa: F401
from shards import content, pipeline_of, take, write_shards

COUNTS = [20 + 7 * index % 30 for index in range(23)] + [49]
TOTAL = sum(COUNTS)
SHARDS = "s3://data/shards/{0000..0023}.tar"
ORDER = {"random_shuffle": True, "window_bytes": 100_000}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("buckets")
    write_shards(root / "data" / "shards", COUNTS)
    write_shards(root / "data" / "many", [2] * 600)
    write_files(root / "data" / "files", {f"{n % 5}/{n}.jpg": content(n) for n in range(200)})
    images = {f"{n % 2}/{n}.jpg": encode(picture(9, 9, seed=n)) if n else b"bad" for n in range(5)}
    write_files(root / "data" / "images", images)
    (root / "data" / "images.tar.gz").write_bytes(gzip.compress(writing.tar(images.items())))
    (root / "data" / "cut.tar").write_bytes(writing.tar(images.items())[:3000])
    return root


@pytest.fixture(scope="module")
def store(root):
    with servers.s3_server(root) as server:
        yield server


def files_of(root):
    return build(lambda: fn.readers.file(file_root=root, random_shuffle=True), 16)


def test_three_epochs_through_faults_are_those_of_a_clean_run(root, store):
    files = take(files_of(root / "data" / "files"), 3 * 200)
    local = root / "data" / "shards" / "*.tar"
    streamed = take(pipeline_of(local, 16, stream=True, **ORDER), 3 * TOTAL)
    scanned = take(pipeline_of(local, 16, random_shuffle=True), 300)
    with servers.proxy(store, share=0.05) as faulty, servers.environment(s3=faulty):
        pipelines = [
            files_of("s3://data/files"),
            pipeline_of(SHARDS, 16, **ORDER),
            pipeline_of(SHARDS, 16, stream=False, random_shuffle=True),
        ]
        for pipeline in pipelines:
            pipeline.schedule_run()
        for pipeline, expected in zip(pipelines, (files, streamed, scanned), strict=True):
            assert take(pipeline, len(expected)) == expected
        assert all(faulty.counts()[fault] for fault in servers.FAULTS)


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_first_batch_needs_few_of_the_shards(store, ranks):
    with servers.proxy(store) as counted, servers.environment(s3=counted):
        paths = "s3://data/many/{0000..0599}.tar"
        pipeline = pipeline_of(paths, random_shuffle=True, num_shards=ranks)
        pipeline.build()
        assert "requests" not in counted.counts()
        pipeline.run()
        assert counted.counts()["requests"] < 600


def test_an_object_that_changes_mid_run_is_an_error(tmp_path):
    write_files(tmp_path, {"a": content(1), "b": content(2)})
    with servers.http_server(tmp_path) as server:
        names = [f"{server.url}/{name}" for name in "ab"]
        pipeline = build(lambda: fn.readers.file(files=names), 2, on_error="skip")
        assert take(pipeline, 2) == [1, 2]
        write_files(tmp_path, {"b": content(3)})
        with pytest.raises(RuntimeError, match="/b has changed"):
            assert set(take(pipeline, 5000)) == {1, 2}


@pytest.mark.parametrize("kind", ["files", "stream"])
def test_the_run_goes_on_after_an_outage(tmp_path, kind):
    data, is_down = write_shards(tmp_path, [8])[0].read_bytes(), [True]

    def respond(request):
        if is_down:
            return request.refuse(503, "SlowDown")
        request.serve(data if kind == "stream" else content(int(request.path[1:])))

    with (
        servers.scripted_server(respond) as server,
        servers.environment(HEADRACE_STORAGE_TIMEOUT=0.3),
    ):
        options = {"on_error": "skip", "prefetch_queue_depth": 1}
        if kind == "stream":
            pipeline = pipeline_of(f"{server.url}/a.tar", options=options)
        else:
            names = [f"{server.url}/{n}" for n in range(8)]
            pipeline = build(lambda: fn.readers.file(files=names), 4, **options)
        with pytest.raises(RuntimeError, match=f"{server.url}.*503"):
            pipeline.run()
        os.environ["HEADRACE_STORAGE_TIMEOUT"] = "20"
        is_down.clear()
        for batch in range(1, 8):
            try:
                assert take(pipeline, 4) == [batch % 2 * 4 + n for n in range(4)]
            except RuntimeError as error:  # these were being read during the outage
                assert "503" in str(error) and batch <= 3
        assert pipeline.skipped() == []


@pytest.mark.filterwarnings("ignore:.*no end marker")
def test_a_credential_in_an_address_is_never_shown_or_stored(tmp_path):
    write_shards(tmp_path, [3])
    write_files(tmp_path, {"cut.tar": (tmp_path / "0000.tar").read_bytes()[:1700]})
    with servers.http_server(tmp_path) as server:
        start = server.url.replace("//", "//me:hunter2@")
        paths = [f"{start}/{name}.tar?Signature=hunter2" for name in ("0000", "cut", "none")]
        texts = []
        for stream in (True, False):
            with pytest.raises(RuntimeError) as error:
                take(pipeline_of(paths, stream=stream), 9)
            pipeline = pipeline_of(paths, options={"on_error": "skip"}, stream=stream)
            with pytest.warns(UserWarning) as warned:
                pipeline.epoch_size("reader")
                texts += [sample.source_info() for sample in pipeline.run()[0]]
            with pytest.raises(RuntimeError, match="holds a credential") as refusal:
                pipeline.serialize()
            texts += [error.value, refusal.value, *(warning.message for warning in warned)]
            texts += [pipeline.skipped(), pipeline.checkpoint(), pipeline.explain()]
        assert f"{server.url}/0000.tar:512:0.bin" in texts
        assert "hunter2" not in " ".join(map(str, texts))


@pytest.mark.parametrize("secret", ["hunter2", "hunter2/hunter2+x"])
@pytest.mark.parametrize("scheme", ["s3", "gs", "ftp"])
def test_keys_that_are_written_into_an_address_are_not_shown(scheme, secret):
    with pytest.raises(RuntimeError, match=f"{scheme}://bucket/a") as error:
        pipeline_of(f"{scheme}://key:{secret}@bucket/a.tar").run()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("path", "samples", "bad"),
    [
        ("images", 5, ["images/0/0.jpg"]),
        ("images.tar.gz", 5, ["images.tar.gz:512:0/0.jpg"]),
        ("c*.tar", 2, ["cut.tar", "cut.tar:512:0/0.jpg"]),
    ],
)
def test_check(store, python, path, samples, bad):
    with servers.environment(s3=store):
        output = python("-m", "headrace", "check", f"s3://data/{path}", "--json", status=1)
    report = json.loads(output.stdout)
    assert report["samples"] == samples
    assert sorted(entry["source"] for entry in report["bad"]) == [
        f"s3://data/{name}" for name in bad
    ]


RANK = f"""
import json, os, pathlib, signal, sys
import torch.distributed
from headrace.plugin.pytorch import DALIRaggedIterator
from shards import pipeline_of

torch.distributed.init_process_group("gloo")
rank = torch.distributed.get_rank()
saved = pathlib.Path(f"{{rank}}.json")
state = json.loads(saved.read_text()) if saved.exists() else {{"seen": [], "checkpoint": None}}
options = {{"checkpoint": state["checkpoint"], "seed": rank}}
pipeline = pipeline_of("{SHARDS}", 6, options=options, num_shards=2, shard_id=rank, **{ORDER})
as_lists = [DALIRaggedIterator.SPARSE_LIST_TAG]
iterator = DALIRaggedIterator(pipeline, ["data"], reader_name="reader", output_types=as_lists)
for step, (batch,) in enumerate(iterator):
    torch.distributed.barrier()  # it would hang if the ranks took different numbers of steps
    if step == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    state["seen"] += [int(bytes(sample.numpy()).split()[0]) for sample in batch["data"]]
    state["checkpoint"] = iterator.checkpoints()[0].decode()
    saved.write_text(json.dumps(state))
"""


def test_a_killed_torchrun_job_resumes_with_none_lost_or_repeated(store, tmp_path):
    pytest.importorskip("torch")
    assert TOTAL % 12 == 0
    (tmp_path / "rank.py").write_text(textwrap.dedent(RANK))
    path = os.pathsep.join([str(SUPPORT), *filter(None, [os.environ.get("PYTHONPATH")])])

    def run(last_step):
        command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        command += ["--standalone", "--local-addr=127.0.0.1"]
        with servers.environment(s3=store, PYTHONPATH=path, GLOO_SOCKET_IFNAME="lo"):
            process = subprocess.run(
                [*command, "rank.py", str(last_step)],
                cwd=tmp_path,
                timeout=300,
                capture_output=True,
            )
        seen = [json.loads((tmp_path / f"{rank}.json").read_text())["seen"] for rank in (0, 1)]
        return process.returncode, seen

    status, seen = run(23)
    assert (status != 0, list(map(len, seen))) == (True, [23 * 6] * 2)
    status, seen = run(-1)
    assert (status, sorted(seen[0] + seen[1])) == (0, list(range(TOTAL)))
