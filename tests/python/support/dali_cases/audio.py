"""Decoding sound, resampling it, and its spectra. Downsampling differs on purpose."""

import functools

import numpy as np

import sound_writing
from sound_writing import voice

from . import kit

LENGTHS = [2600, 1031, 9001, 640]


def signals(k, channels=None, dtype=np.float32, scale=2.0**-15, shift=0):
    samples = [voice(n, channels or 1, seed=n) * float(scale) + shift for n in LENGTHS]
    return k.data([s if channels else s[:, 0] for s in samples], dtype)


def bursts(k, dtype=np.float32, scale=2.0**-15):
    """Sound at the start, in the middle, at the end and nowhere, with a faint hiss around it."""
    samples = np.random.default_rng(0).normal(0, 1e-5, (4, 9000)) * [[1], [1], [1], [0]]
    for row, start in zip(samples, (0, 4000, 8300), strict=False):
        row[start : start + 700] = voice(700)[:, 0] * scale
    return k.data(samples, dtype)


def spectra(k, bins=257, layout="ft", outer=()):
    random = np.random.default_rng(bins)
    samples = [random.random((*outer, bins, frames)) ** 8 for frames in (1, 7, 40, 300)]
    return k.data([s.T.copy() if layout == "tf" else s for s in samples], layout=layout)


def files(k, channels):
    samples = voice(700, channels)
    codes = np.arange(256, dtype=np.uint8).tobytes() * channels
    laws = [
        sound_writing.riff(
            sound_writing.format_chunk(law, channels, 8000, 8), sound_writing.chunk(b"data", codes)
        )
        for law in (sound_writing.A_LAW, sound_writing.MU_LAW)
    ]
    contents = [
        sound_writing.wav(samples),
        sound_writing.wav((samples // 256 + 128).astype(np.uint8), 8000),
        sound_writing.wav(samples.astype(np.int32) * 65521, 11025, is_extensible=True),
        sound_writing.rf64(samples),
        sound_writing.flac(samples),
        sound_writing.ima_adpcm(5, min(channels, 2)),
        *laws,
    ]
    return k.on_host([np.frombuffer(data, np.uint8) for data in contents], np.uint8)


def expressions(lines, tolerance=0, **options):
    """As in the kit, where the functions above are also at hand."""
    for text in filter(None, map(str.strip, lines.splitlines())):

        def graph(k, text=text):
            makers = (signals, bursts, spectra, files)
            return eval(text, k.names(text) | {m.__name__: functools.partial(m, k) for m in makers})

        kit.add(text, graph, tolerance, **options)


expressions(
    """
    fn.decoders.audio(files(1))
    fn.decoders.audio(files(2))
    fn.audio_decoder(files(1), downmix=True, dtype=INT16)
    fn.decoders.audio(files(2), dtype=INT16)
    fn.decoders.audio(files(3), dtype=INT32)
    fn.decoders.audio(files(2), downmix=True)
    """,
    batch_size=8,
)
expressions("fn.decoders.audio(files(3), downmix=True, dtype=INT16)", 1, batch_size=8)
# DALI adds up the positions of its outputs in float32, so they drift by up to a 500th of a sample.
expressions(
    """
    fn.decoders.audio(files(2), sample_rate=32000)
    fn.decoders.audio(files(2), sample_rate=16000, downmix=True, quality=10)
    """,
    0.005,
    batch_size=8,
)
expressions(
    """
    fn.audio_resample(signals(), scale=2)
    fn.audio_resample(signals(), scale=1)
    fn.audio_resample(signals(2), in_rate=each(4, 2, 1, 8), out_rate=8, quality=0)
    fn.experimental.audio_resample(signals(3), scale=4, quality=100)
    fn.audio_resample(signals(1, np.int16, 1), scale=2, dtype=FLOAT)
    fn.audio_resample(signals(2, np.uint16, 1, 32768), scale=2, dtype=FLOAT, quality=77)
    """,
    3e-6,
)
expressions(
    """
    fn.audio_resample(signals(), in_rate=16000, out_rate=22050)
    fn.audio_resample(signals(2), scale=each(1.1, 1.5, 1.001, 3))
    fn.audio_resample(signals(), out_length=9999)
    """,
    0.001,
)
expressions(
    """
    fn.audio_resample(signals(2, np.int16, 1), scale=2)
    fn.audio_resample(signals(), scale=2, dtype=UINT8)
    fn.audio_resample(signals(1, np.uint8, 1 / 256, 128), scale=2)
    fn.audio_resample(signals(1, np.uint8, 1 / 256, 128), scale=4, dtype=INT16)
    fn.audio_resample(signals(1, np.int32, 65536), scale=2, dtype=INT8)
    """,
    1,
)
expressions(
    """
    fn.preemphasis_filter(signals())
    fn.preemphasis_filter(signals(2), border='zero', preemph_coeff=each(0, 1, 0.5, -0.3))
    fn.preemphasis_filter(signals(1, np.int16, 1), border='reflect')
    fn.preemphasis_filter(signals(1, np.uint8, 1 / 256, 128), dtype=INT16, border='reflect')
    fn.preemphasis_filter(signals(1, np.float64), dtype=FLOAT64)
    fn.nonsilent_region(bursts())
    fn.nonsilent_region(bursts(), cutoff_db=-20, window_length=64)
    fn.nonsilent_region(bursts(), cutoff_db=-3, reference_power=0.01)
    fn.nonsilent_region(bursts(), reference_power=0.04, window_length=1)
    fn.nonsilent_region(bursts(np.int16, 1), window_length=300, reset_interval=900)
    fn.nonsilent_region(signals(), cutoff_db=-3, window_length=1024)
    """
)
expressions(
    """
    fn.spectrogram(signals())
    fn.spectrogram(signals(1), window_length=400, window_step=160, layout='tf')
    fn.spectrogram(signals(), nfft=512, window_length=401, window_step=77, reflect_padding=False)
    fn.spectrogram(signals(), nfft=1024, window_length=600, center_windows=False, power=1)
    fn.spectrogram(signals(), window_length=441, window_step=1000, power=1)
    fn.spectrogram(signals(), window_length=314, window_step=100)
    fn.spectrogram(signals(), window_length=135, window_fn=np.blackman(135).tolist())
    fn.spectrogram(signals(), window_length=2048, window_step=64, power=1)
    fn.power_spectrum(signals()[:640], power=1)
    fn.power_spectrum(signals(), nfft=1024, power=1)
    fn.power_spectrum(signals(3), nfft=64, axis=0)
    fn.power_spectrum(spectra(30, 'cft', [2]), axis=1)
    fn.power_spectrum(spectra(17, 'tf'))
    """,
    1e-4,
    relative=1e-4,
)
expressions(
    """
    fn.mel_filter_bank(spectra())
    fn.mel_filter_bank(spectra(201, 'tf'), nfilter=80, sample_rate=16000)
    fn.mel_filter_bank(spectra(65, None, [2]), nfilter=9, mel_formula='htk', freq_low=300)
    fn.mel_filter_bank(spectra(9), nfilter=40, sample_rate=8000, freq_high=3100)
    fn.mel_filter_bank(spectra(129, None), nfilter=23, freq_low=1200, freq_high=9000)
    """,
    1e-7,
    relative=1e-5,
)
expressions(
    """
    fn.mel_filter_bank(spectra(), nfilter=64, normalize=False, mel_formula='htk')
    fn.mfcc(spectra(40))
    fn.mfcc(spectra(12), dct_type=1, lifter=22)
    fn.mfcc(spectra(40, 'tf'), axis=1, n_mfcc=13, normalize=True, lifter=2.5)
    fn.mfcc(spectra(23, 'cft', [2]), axis=1, dct_type=3)
    fn.mfcc(spectra(23), dct_type=3, normalize=True, n_mfcc=99)
    fn.mfcc(spectra(9), dct_type=4)
    fn.mfcc(spectra(64), dct_type=4, normalize=True)
    fn.to_decibels(spectra())
    fn.to_decibels(spectra(80), reference=0.5, cutoff_db=-80)
    fn.to_decibels(signals(), multiplier=20, cutoff_db=-60)
    fn.to_decibels(bursts(), multiplier=np.log(10), reference=1, cutoff_db=-20)
    """,
    2e-5,
    relative=1e-6,
)
expressions(
    """
    fn.to_decibels(fn.mel_filter_bank(fn.spectrogram(signals())), reference=1, cutoff_db=-80)
    fn.mfcc(fn.to_decibels(fn.mel_filter_bank(fn.spectrogram(signals()), nfilter=40)))
    """,
    0.005,
)
