"""`readers.nemo_asr`, its batches of similar length, and `headrace check` on sound."""

import json
import os
import pickle
import subprocess

import numpy as np
import pytest

import servers
import sound_writing as sounds
import writing
from headrace import Pipeline, fn
from headrace._cli import main
from helpers import arrays, assert_same, build, samples_of, texts

SAMPLES = sounds.voice(8000, 2)
MONO = (SAMPLES / 32768).astype(np.float32).mean(1)
LINES = [
    {"audio_filepath": "a.wav", "duration": 1.0, "text": "all of it"},
    {"audio_filepath": "a.flac", "offset": 0.2501, "duration": 0.5, "text": 'naïve "猫"'},
    {"audio_filepath": "a.wav", "offset": 0.75, "duration": 0.3, "text": "", "lang": "en"},
    {"audio_filepath": "a.flac"},
]
EXPECTED = [MONO, MONO[2000:6000], MONO[6000:], MONO]
TEXT = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in LINES)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.wav").write_bytes(sounds.wav(SAMPLES, 8000))
    (tmp_path / "a.flac").write_bytes(sounds.flac(SAMPLES, 8000))
    (tmp_path / "m.json").write_text(TEXT)
    return tmp_path


def reader(folder, **arguments):
    manifests = [folder / "m.json"]
    return lambda: fn.readers.nemo_asr(manifest_filepaths=manifests, name="reader", **arguments)


SAVED_FORMS = {
    "plain": TEXT.encode(),
    "escaped": "".join(json.dumps(line) + "\n" for line in LINES).encode(),
    "from Windows": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "blank lines, and no last line break": ("\n" + TEXT.replace("\n", "\n \n")).rstrip().encode(),
    "a number in quotes": TEXT.replace("0.5", '"0.5"').encode(),
    "nulls": TEXT.replace('flac"}', 'flac", "text": NaN, "offset": null, "duration": -1}').encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_manifest_as_people_save_it(form, folder):
    (folder / "m.json").write_bytes(SAVED_FORMS[form])
    samples, rates, transcripts = samples_of(reader(folder), 4)
    assert_same(samples, EXPECTED)
    assert rates == [8000] * 4
    assert texts(transcripts) == [line.get("text", "") for line in LINES]


DALI_ARGUMENTS = [
    {},
    {"downmix": False, "read_text": False, "read_idxs": True, "min_duration": 0.4},
    {"read_sample_rate": False, "read_idxs": True, "max_duration": 0.6},
    {"sample_rate": 16000, "quality": 20, "read_sample_rate": False},
    {"num_shards": 2, "shard_id": 1, "pad_last_batch": True, "read_idxs": True},
]
DALI_SCRIPT = f"""
import pickle, sys
import numpy as np
from nvidia.dali import fn, pipeline_def

@pipeline_def(batch_size=5, num_threads=1, device_id=None)
def graph(arguments):
    return tuple(fn.nemo_asr_reader(manifest_filepaths=["m.json"] * 2, **arguments))

pipelines = [graph(arguments) for arguments in {DALI_ARGUMENTS}]
results = [(p.serialize(), [list(map(np.array, b)) for b in p.run()]) for p in pipelines]
open("results", "wb").write(pickle.dumps(results))
"""


def test_the_reader_and_the_file_that_dali_saves_agree_with_dali(dali_python, folder, monkeypatch):
    monkeypatch.chdir(folder)
    subprocess.run([dali_python, "-c", DALI_SCRIPT], check=True)
    results = pickle.loads((folder / "results").read_bytes())
    for arguments, (saved, expected) in zip(DALI_ARGUMENTS, results, strict=True):
        own = build(
            lambda a=arguments: fn.nemo_asr_reader(manifest_filepaths=["m.json"] * 2, **a), 5
        )
        for pipeline in (own, Pipeline.deserialize(saved)):
            for batch, theirs in zip(pipeline.run(), expected, strict=True):
                for a, b in zip(arrays(batch), theirs, strict=True):
                    tolerance = 3e-6 * ("sample_rate" in arguments)
                    np.testing.assert_allclose(a, b, 0, tolerance, strict=True)


def test_the_rate_is_that_of_the_samples(folder):
    """DALI's reader gives the file's rate even after resampling."""
    samples, rates, _ = samples_of(reader(folder, sample_rate=4000), 1)
    assert (len(samples[0]), rates) == (4000, [4000])


def test_a_path_starts_from_the_working_directory_and_else_from_the_manifest(folder, monkeypatch):
    (folder / "work").mkdir()
    (folder / "work/a.wav").write_bytes(sounds.wav(SAMPLES * 0, 8000))
    monkeypatch.chdir(folder / "work")
    samples = samples_of(reader(folder), 2)[0]
    assert_same(samples, [MONO * 0, EXPECTED[1]])


WRONG_LINES = {
    'no "audio_filepath"': '{"path": "a.wav"}',
    '"audio_filepath" is not a path': '{"audio_filepath": ["a.wav"]}',
    '"text" is not a string': '{"audio_filepath": "a.wav", "text": 5}',
    '"duration" must be a number of seconds': '{"audio_filepath": "a.wav", "duration": "1,5"}',
    '"offset" must be a number of seconds': '{"audio_filepath": "a.wav", "offset": -2}',
    "its JSON is cut short": '{"audio_filepath": "a.wav", "te',
    "its JSON is wrong at byte 2": "{'audio_filepath': 'a.wav'}",
    "its JSON is wrong at byte 28": '{"audio_filepath": "a.wav"}{"audio_filepath": "a.wav"}',
    "not a whole JSON object": "a.wav,1.0,words",
    "is not UTF-8": '{"audio_filepath": "a.wav", "text": "caf\udce9 noir"}',
}


@pytest.mark.parametrize("message", WRONG_LINES)
def test_a_wrong_line_is_named_with_its_cause_and_can_be_skipped(message, folder):
    (folder / "m.json").write_bytes(os.fsencode(f"\n{WRONG_LINES[message]}\n{TEXT}"))
    with pytest.raises(RuntimeError, match=rf"m\.json: line 2: .*{message}"):
        build(reader(folder), 4).build()
    pipeline = build(reader(folder), 4, on_error="skip")
    with pytest.warns(match="line 2"):
        assert_same(arrays(pipeline.run()[0]), EXPECTED)
    assert pipeline.epoch_size("reader") == 4


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("\n", {}, r"m\.json is empty"),
        (TEXT, {"min_duration": 5}, "leave out every line"),
        (TEXT, {"bucket_size": 4}, 'line 4: it has no "duration", which `bucket_size` needs'),
        (TEXT.replace("a.flac", "b.flac"), {}, r"b\.flac.*No such file"),
        (TEXT.replace("0.75", "1.5"), {}, r"a\.wav.*offset is 1.5 seconds, .* lasts only 1\b"),
    ],
)
def test_other_faults(text, arguments, message, folder):
    (folder / "m.json").write_text(text)
    with pytest.raises(RuntimeError, match=message):
        samples_of(reader(folder, **arguments), 4)


def test_a_manifest_without_transcripts_is_warned_of(folder):
    (folder / "m.json").write_text(TEXT.replace('"text"', '"sentence"'))
    with pytest.warns(match="every transcript is empty"):
        build(reader(folder), 1).build()


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


def test_a_part_of_a_huge_file_is_read_without_the_rest(folder):
    """The file is sparse, and so long that its size has wrapped round in its header."""
    length = 1_200_000_000
    with (folder / "a.wav").open("wb") as file:
        header = (
            sounds.format_chunk(sounds.PCM, 2, 8000, 16),
            sounds.chunk(b"data", b"", 4 * length % 2**32),
        )
        file.write(sounds.riff(*header))
        file.seek(4 * (length - len(SAMPLES)), os.SEEK_CUR)
        file.write(SAMPLES.tobytes())
    line = {"audio_filepath": "a.wav", "offset": length // 8000 - 1, "text": ""}
    (folder / "m.json").write_text(json.dumps(line))
    before = bytes_read()
    assert_same(samples_of(reader(folder), 1)[0], [MONO])
    assert bytes_read() - before < 1 << 20
    (folder / "m.json").write_text(json.dumps(line | {"offset": 0}))
    with pytest.raises(RuntimeError, match="over the limit of 536870912 samples"):
        samples_of(reader(folder, downmix=False), 1)


@pytest.mark.parametrize("name", ["long.wav", "long.flac"])
def test_a_part_of_a_long_object_is_fetched_without_the_rest(name, folder):
    samples = np.tile(SAMPLES, (150, 1))
    write = sounds.wav if name == "long.wav" else sounds.flac
    (folder / name).write_bytes(write(samples, 8000))
    line = {"audio_filepath": name, "offset": 140, "duration": 1, "text": ""}
    (folder / "m.json").write_text(json.dumps(line))
    with servers.http_server(folder) as server, servers.environment():
        samples_read = samples_of(
            lambda: fn.readers.nemo_asr(manifest_filepaths=f"{server.url}/m.json"), 1
        )[0]
    assert_same(samples_read, [MONO])
    ranges = {r.headers["Range"] for r in server.requests if r.path.endswith(name)}
    for first, last in (map(int, text.removeprefix("bytes=").split("-")) for text in ranges):
        assert last < 2**20 or first > 0.8 * samples.nbytes


def test_a_bad_sound_is_replaced_from_its_own_shard(folder):
    lines = [{"audio_filepath": "a.wav", "duration": 0.1 * (1 + i), "text": ""} for i in range(8)]
    lines[3]["audio_filepath"] = "missing.wav"
    (folder / "m.json").write_text("\n".join(map(json.dumps, lines)))
    graph = reader(
        folder, read_idxs=True, bucket_size=2, num_shards=2, shard_id=1, stick_to_shard=True
    )
    with pytest.warns(match="missing.wav"):
        indices = samples_of(graph, 40, 4, on_error="skip")[-1]
    assert set(np.concatenate(indices)) == {1, 5, 7}


COUNT, BATCH, BUCKET = 403, 8, 24
RANKS = np.random.default_rng(0).permutation(COUNT)


@pytest.fixture
def lengths(folder):
    """Line i lasts RANKS[i] + 1 samples."""
    lines = [{"audio_filepath": "a.wav", "duration": (rank + 1.5) / 8000} for rank in RANKS]
    (folder / "m.json").write_text("\n".join(map(json.dumps, lines)))

    def make(checkpoint=None, **arguments):
        options = {"read_text": False, "read_idxs": True, "bucket_size": BUCKET} | arguments
        return build(reader(folder, **options), BATCH, checkpoint=checkpoint)

    return make


def ranks_of(pipeline, batches):
    ranks = []
    for _ in range(batches):
        samples, _, indices = map(arrays, pipeline.run())
        ranks.append([len(sample) - 1 for sample in samples])
        assert ranks[-1] == RANKS[np.concatenate(indices)].tolist()
    return np.array(ranks)


def test_without_shuffling_the_shortest_come_first(lengths):
    assert ranks_of(lengths(), 51).ravel()[: COUNT + 2].tolist() == [*range(COUNT), 0, 1]


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize("order", ["random_shuffle", "shuffle_after_epoch"])
@pytest.mark.parametrize("is_padded", [False, True])
def test_batches_are_of_similar_length_and_each_epoch_is_whole(shards, order, is_padded, lengths):
    sizes = np.diff(np.arange(shards + 1) * COUNT // shards)
    options = {"num_shards": shards, "stick_to_shard": True, "pad_last_batch": is_padded}
    epochs, spreads = [[], [], []], []
    for shard, size in enumerate(sizes):
        stride = -(-sizes.max() // BATCH) * BATCH if is_padded else size
        ranks = ranks_of(
            lengths(shard_id=shard, **options, **{order: True}), -(-3 * stride // BATCH)
        )
        for epoch, seen in enumerate(epochs):
            seen += ranks.ravel()[epoch * stride :][:size].tolist()
        is_whole = [
            row * BATCH // stride == (row * BATCH + 7) // stride for row in range(len(ranks))
        ]
        spreads.append(np.ptp(ranks[is_whole], axis=1))
    assert all(sorted(seen) == list(range(COUNT)) for seen in epochs)
    assert max(map(np.max, spreads)) < 2 * BUCKET * shards
    # The batches come in a random order, and are made up afresh in each epoch.
    assert abs(np.corrcoef(epochs[0], range(COUNT))[0, 1]) < 0.5
    assert np.mean(np.equal(epochs[0], epochs[1])) < 0.1
    first_shard = [set(seen[: sizes[0]]) for seen in epochs]
    assert (first_shard[0] != first_shard[1]) == (shards > 1 and order == "shuffle_after_epoch")


def test_ranks_with_one_seed_take_like_lengths_at_once(lengths):
    options = {"num_shards": 3, "shuffle_after_epoch": True, "pad_last_batch": True}
    means = [ranks_of(lengths(shard_id=shard, **options), 34).mean(1) for shard in range(3)]
    assert np.ptp(means, axis=0).max() < 2 * BUCKET * 3 < np.ptp(means)


def test_a_checkpoint_resumes_exactly_and_only_on_the_same_buckets(lengths):
    options = {"num_shards": 2, "shard_id": 1, "random_shuffle": True}
    first = lengths(**options)
    ranks_of(first, 20)
    checkpoint = first.checkpoint()
    np.testing.assert_array_equal(ranks_of(lengths(checkpoint, **options), 20), ranks_of(first, 20))
    with pytest.raises((RuntimeError, ValueError), match="checkpoint"):
        lengths(checkpoint, bucket_size=BUCKET + 1, **options).run()


@pytest.fixture
def check(capsys):
    def run(*arguments, status=0):
        assert main(["check", *map(str, arguments)]) == status
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return run


def test_check_reports_on_a_manifest(check, folder):
    (folder / "cut.wav").write_bytes(sounds.wav(SAMPLES)[:999])
    (folder / "m.json").write_text(TEXT * 9 + '{"audio_filepath": "cut.wav"}\nwords\n')
    report = check(folder / "m.json", "--json", status=1)
    assert (report["samples"], report["decoded"]) == (37, 36)
    assert report["hours"] == pytest.approx(9 * 2.75 / 3600)
    assert report["seconds"] == {"least": 0.25, "median": 0.75, "most": 1}
    assert (report["rates"], report["channels"]) == ({"8000": 36}, {"2": 36})
    line, file = report["bad"]
    assert line["source"].endswith("m.json: line 38")
    assert file["source"].endswith("cut.wav")
    assert "cut short" in file["reason"]


def test_check_reports_on_folders_files_and_archives(check, folder):
    (folder / "speaker/chapter").mkdir(parents=True)
    (folder / "speaker/chapter/b.WAV").write_bytes(sounds.wav(SAMPLES[:, :1], 10))
    expected = "Hours:    0.223\nSeconds:  least 1.0, median 1.0, most 800.0\n"
    expected += "Rates:    8000 Hz: 2, 10 Hz: 1\nChannels: 2: 2, 1: 1\n"
    assert expected in check(folder)
    assert "Samples:  2, of which 2 decode" in check(folder / "a.wav", folder / "a.flac")
    members = [("0.flac", (folder / "a.flac").read_bytes()), ("0.txt", b"words"), ("1.wav", b"?")]
    (folder / "a.tar").write_bytes(writing.tar(members))
    report = check(folder / "a.tar", "--audio", "--json", status=1)
    assert (report["rates"], len(report["bad"])) == ({"8000": 1}, 1)
    assert check(folder / "a.tar", "--audio", "txt", "--json", status=1)["decoded"] == 0
