"""What the comparison with DALI leaves open: exact references, fusion, and the speech graphs."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import sound_writing as sounds
import writing
from headrace import audio, fn, pipeline_def
from headrace.experimental import dynamic as ndd
from helpers import apply, arrays, assert_same, build, samples_of

MANUAL = Path(__file__).parents[3] / "docs/audio.md"
SPEECH = [
    "jfk.flac",
    "transcoded_librispeech_16k.flac",
    "librispeech_198-209-0000.ogg",
    "librispeech_3436-172162-0000.ogg",
]


def voice(length):
    return (sounds.voice(length, seed=length)[:, 0] / 32768).astype(np.float32)


def tone(hertz, rate, length):
    return np.sin(2 * np.pi * hertz / rate * np.arange(length))


@pytest.mark.parametrize(
    "size", [*range(1, 34), 120, 257, 400, 441, 1024, 2 * 1103, 30011, 1 << 17]
)
def test_a_transform_of_any_size_is_numpys(size):
    signals = np.random.default_rng(size).normal(size=(9 if size < 9999 else 1, size))
    (ours,) = apply(lambda x: fn.power_spectrum(x, power=1), [signals.astype(np.float32)])
    np.testing.assert_allclose(ours, abs(np.fft.rfft(signals)), 0, 3e-6 * size**0.5)


def test_decibels_are_right_over_the_whole_range_of_float32(device):
    values = np.exp2(np.linspace(-149, 127.9, 99999)).astype(np.float32)
    values = np.concatenate([values, np.float32([1, np.inf, np.nan])])
    (ours,) = apply(
        lambda x: fn.to_decibels(x, reference=1, cutoff_db=-999), [values], device=device
    )
    np.testing.assert_allclose(ours, 10 * np.log10(values.astype(float)), 4e-7)


@pytest.mark.parametrize(("rate", "new_rate"), [(48000, 16000), (44100, 16000), (44100, 8000)])
def test_downsampling_keeps_what_fits_and_removes_the_rest(rate, new_rate, device):
    kept, removed = new_rate * np.array([[0.01, 0.2, 0.4], [0.625, 0.9, 1.3]])
    results = apply(
        lambda x: fn.audio_resample(x, in_rate=rate, out_rate=new_rate),
        [tone(hertz, rate, rate // 4).astype(np.float32) for hertz in (*kept, *removed)],
        device=device,
    )
    for hertz, result in zip(kept, results, strict=False):
        np.testing.assert_allclose(
            result[20:-20], tone(hertz, new_rate, new_rate // 4)[20:-20], 0, 2e-3
        )
    assert max(abs(result[20:-20]).max() for result in results[3:]) < 10 ** (-60 / 20)


def test_extreme_ratios_of_resampling():
    ones = [np.ones(100_000, np.float32)]
    assert apply(lambda x: fn.audio_resample(x, scale=0), ones)[0].shape == (0,)
    assert apply(lambda x: fn.audio_resample(x, scale=1e-30), ones)[0].shape == (1,)
    np.testing.assert_allclose(
        apply(lambda x: fn.audio_resample(x, out_length=50), ones)[0][25], 1, 1e-3
    )


def mel(x):
    return fn.mel_filter_bank(x, nfilter=40, sample_rate=16000)


def decibels(x):
    return fn.to_decibels(x, reference=2)


# Each graph, and how many steps share the pass of its spectrogram.
CHAINS = {
    "all": (lambda x: decibels(mel(fn.spectrogram(x))), 3),
    "time first": (lambda x: decibels(mel(fn.spectrogram(x, layout="tf", power=1, nfft=513))), 3),
    "more filters than bins": (
        lambda x: fn.mel_filter_bank(fn.spectrogram(x, window_length=6), nfilter=600),
        2,
    ),
    "no filters": (lambda x: decibels(fn.spectrogram(x, nfft=2048, window_step=30)), 2),
    "the peak as reference": (lambda x: fn.to_decibels(mel(fn.spectrogram(x))), 2),
    "filters twice": (lambda x: decibels(mel(mel(fn.spectrogram(x)))), 2),
    "filters last": (lambda x: mel(decibels(fn.spectrogram(x))), 2),
    "a value that is used twice": (lambda x: fn.cat(mel(s := fn.spectrogram(x)), s), 1),
    "padding": (lambda x: decibels(mel(fn.spectrogram(fn.pad(x, shape=[20000])))), 3),
    "NeMo": (audio.nemo_features, 3),
    "Whisper": (audio.whisper_features, 3),
}


@pytest.mark.parametrize("name", CHAINS)
def test_fusion_and_the_device_change_no_bit(name):
    graph, fused_steps = CHAINS[name]
    signals = [voice(length) for length in (200, 1500, 9000)]
    signals[2][1000:7000] = 0

    def run(device, **options):
        pipeline = build(lambda: graph(fn.external_source(name="x", device=device)), 3, **options)
        (line,) = re.findall(r".*spectrogram.*", pipeline.explain())
        return arrays(pipeline.run(x=signals)[0]), line.count(" + ") + 1

    expected, steps = run("cpu", fuse=False)
    assert steps == 1
    for device in ("cpu", "gpu"):
        results, steps = run(device)
        assert_same(results, expected)
        assert steps == fused_steps


@pytest.mark.parametrize("place", [0, 1, 255, 256, 257, 2047, 4000, 4863, 4864, 4998, 4999])
def test_no_frame_that_reaches_a_lone_click_counts_as_silent(place):
    signal = np.zeros(5000, np.float32)
    signal[place] = 1
    (ours,) = apply(lambda x: fn.spectrogram(x, window_step=25, window_fn=[1] * 512), [signal])
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(signal, 256, "reflect"), 512)[::25]
    np.testing.assert_allclose(ours.T, abs(np.fft.rfft(frames)) ** 2, 0, 1e-5)


def test_fused_steps_under_a_condition(device):
    @pipeline_def(batch_size=2, enable_conditionals=True)
    def graph():
        spectra = fn.spectrogram(fn.external_source(lambda: [voice(900)] * 2, device=device))
        if fn.external_source(lambda: np.array([False, True])):
            result = decibels(mel(spectra))
        else:
            result = np.ones((1, 1), np.float32)
        return result

    expected = apply(lambda x: decibels(mel(fn.spectrogram(x))), [voice(900)])
    assert_same(arrays(graph().run()[0])[1:], expected)


def test_dynamic_mode_gives_a_pipelines_bits(device):
    file = np.frombuffer(sounds.flac(sounds.voice(3000)), np.uint8)

    def features(operators, data):
        samples = operators.decoders.audio(data, downmix=True)[0]
        samples = samples.gpu() if device == "gpu" else samples
        start, length = operators.nonsilent_region(samples, cutoff_db=-3, window_length=64)
        samples = operators.slice(samples, start, length, axes=[0])
        return operators.to_decibels(operators.spectrogram(samples), reference=1)

    result = np.asarray(features(ndd, ndd.tensor(file)).cpu())
    assert_same([result], apply(lambda data: features(fn, data), [file]))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.spectrogram(fn.stack(x, x)), "expected one channel.*`downmix`"),
        (lambda x: fn.spectrogram(x > 0), "expected float32, not bool"),
        (lambda x: fn.spectrogram(x[:0]), "the signal is empty"),
        (lambda x: fn.spectrogram(x, center_windows=False), "300 samples are too few"),
        (lambda x: fn.spectrogram(x, nfft=256), "`nfft` is 256, which is less"),
        (lambda x: fn.spectrogram(x, window_fn=[1, 2]), "has 2 values"),
        (lambda x: fn.mel_filter_bank(x, freq_low=30000), "below the highest frequency"),
        (lambda x: fn.mfcc(x, dct_type=1, normalize=True), "`normalize` needs"),
        (lambda x: fn.to_decibels(x, reference=0), "`reference`"),
        (lambda x: fn.audio_resample(x), "give just one of"),
        (lambda x: fn.audio_resample(fn.stack(x, x), scale=2), "300 channels.*time comes first"),
        (lambda x: fn.audio_resample(x, scale=1e9), "over the limit"),
        (lambda x: fn.nonsilent_region(fn.stack(x, x)), "one channel"),
        (lambda x: fn.spec_augment(x), "expected a spectrogram"),
        (lambda x: audio.nemo_features(x[:100]), "100 samples are too few"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused(graph, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        apply(graph, [voice(300)])


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


@pytest.mark.parametrize("bins", [80, 128])
def test_whispers_features_equal_its_extractors(bins, transformers):
    signals = [voice(length) for length in (1, 16001, 479_900, 480_000, 500_000)] + [
        np.zeros(9, "f")
    ]
    extractor = transformers.WhisperFeatureExtractor(bins)
    ours = apply(lambda x: audio.whisper_features(x, mel_bins=bins), signals)
    np.testing.assert_allclose(
        ours, extractor(signals, sampling_rate=16000).input_features, 0, 1e-4
    )


@pytest.mark.parametrize(("bins", "rate"), [(80, 16000), (128, 16000), (64, 8000), (80, 22050)])
def test_nemos_features_equal_those_of_its_parakeet_models(bins, rate, transformers):
    """At 22,050 Hz the window has an odd length."""
    pytest.importorskip("librosa")  # which the extractor needs
    signals = [voice(length) for length in (3200, 16001, 40159)]
    window = int(rate * 0.025)
    extractor = transformers.ParakeetFeatureExtractor(
        bins, rate, rate // 100, 2 ** window.bit_length(), window
    )
    theirs = extractor(signals, sampling_rate=rate, return_tensors="pt")
    ours = apply(lambda x: audio.nemo_features(x, mel_bins=bins, sample_rate=rate), signals)
    for features, expected, mask in zip(ours, *theirs.values(), strict=True):
        np.testing.assert_allclose(features.T, expected[mask.bool()], 0, 1e-3)


def test_nemos_features_of_silence_with_and_without_dither():
    def run(**options):
        return apply(lambda x: audio.nemo_features(x, **options), [np.zeros(1600, np.float32)])[0]

    np.testing.assert_allclose(run(normalize=False), np.full((80, 10), np.log(2**-24)), 1e-6)
    assert not run().any()
    np.testing.assert_allclose(run(dither=0.01).std(1, ddof=1), 1, 1e-3)


def test_whisper_gives_the_same_transcripts(transformers, test_data):
    if not os.environ.get("HEADRACE_TEST_DOWNLOADS"):
        pytest.skip("HEADRACE_TEST_DOWNLOADS=1 allows downloading openai/whisper-tiny")
    import torch

    def graph():
        files, _ = fn.readers.file(files=[test_data / "media/audio" / name for name in SPEECH])
        samples, _ = fn.decoders.audio(files, downmix=True, sample_rate=16000)
        return samples, audio.whisper_features(samples)

    samples, ours = samples_of(graph, len(SPEECH))
    processor = transformers.WhisperProcessor.from_pretrained("openai/whisper-tiny")
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    theirs = processor(samples, sampling_rate=16000).input_features
    tokens = model.generate(torch.from_numpy(np.concatenate([ours, theirs])), language="en")
    transcripts = processor.batch_decode(tokens, skip_special_tokens=True)
    assert transcripts[: len(SPEECH)] == transcripts[len(SPEECH) :]
    assert "ask not what your country can do for you" in transcripts[0].lower()


def masks(layout="ft", device="cpu", **arguments):
    """Whether each value of 300 spectrograms of 40 bins and 100 frames is masked."""
    ones = np.ones((300, 40, 100) if layout == "ft" else (300, 100, 40), np.float32)
    results = apply(
        lambda x: fn.spec_augment(x, fill_value=7, **arguments), ones, layout=layout, device=device
    )
    assert set(np.unique(results)) == {1, 7}
    return np.equal(results, 7) if layout == "ft" else np.equal(results, 7).swapaxes(1, 2)


def test_a_mask_is_one_run_of_any_width_up_to_the_most_at_any_place():
    bands = masks(frequency_masks=1, frequency_width=5, time_masks=0)
    stretches = masks(frequency_masks=0, time_masks=1, time_width=0.1, length=50)
    for masked, axis, most, end in [(bands, 2, 5, 40), (stretches, 1, 5, 50)]:
        runs = masked.all(axis)
        np.testing.assert_array_equal(runs, masked.any(axis))
        assert set(runs.sum(1)) == set(range(most + 1))
        assert np.diff(runs, prepend=False, append=False).sum(1).max() == 2
        assert np.flatnonzero(runs.any(0)).tolist() == list(range(end))


def test_masks_follow_the_seed_and_not_the_layout_or_the_device():
    np.testing.assert_array_equal(masks(seed=3), masks("tf", "gpu", seed=3))
    assert (masks(seed=3) != masks(seed=4)).any()
    assert not masks(length=60, time_width=999)[..., 60:].any()


def test_the_manuals_examples_run(python, tmp_path):
    pyarrow, parquet = (pytest.importorskip(name) for name in ("pyarrow", "pyarrow.parquet"))
    data = sounds.flac(sounds.voice(4000))
    (tmp_path / "a.flac").write_bytes(data)
    line = '{"audio_filepath": "a.flac", "duration": 0.25, "text": "hello"}\n'
    (tmp_path / "train.json").write_text(line * 64)
    (tmp_path / "train-0.tar").write_bytes(writing.tar([("a.flac", data), ("a.txt", b"hello")]))
    rows = [{"audio": {"bytes": data, "path": "a.flac"}, "text": "hello"}]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "train-0.parquet")
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    promised = re.findall(r"print\(.*\)  # (.*)", "".join(examples))
    assert len(promised) >= 3
    assert python("-c", "\n".join(examples)).stdout.splitlines() == promised
