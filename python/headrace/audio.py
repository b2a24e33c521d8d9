"""Ready graphs for speech: the features that Whisper and NeMo's models take.

Each function adds nodes to the pipeline being defined, and works on its input's device.
"""

import numpy as np

from . import math
from ._graph.calling import call
from .data_node import DataNode

__all__ = ["nemo_features", "whisper_features"]

_WHISPER_RATE = 16000
_WHISPER_SECONDS = 30


def whisper_features(samples: DataNode, *, mel_bins: int = 80) -> DataNode:
    """Gives Whisper's log-mel spectrogram, as float32 of the shape (`mel_bins`, 3000).

    `samples` is float32 with one channel at 16 kHz, which is cut or padded to 30 seconds.
    Whisper large-v3 takes 128 bins.
    """
    spectra = call(
        "_speech_spectrogram",
        samples,
        signal_length=_WHISPER_SECONDS * _WHISPER_RATE,
        window_length=400,
        window_step=160,
        window_fn=np.hanning(401)[:-1],
        drop_last_frame=True,
    )
    bands = call("mel_filter_bank", spectra, nfilter=mel_bins, sample_rate=_WHISPER_RATE)
    levels = call("to_decibels", bands, multiplier=1, reference=1, cutoff_db=-10)
    return (math.max(levels, call("reductions.max", levels) - 8) + 4) / 4


def nemo_features(
    samples: DataNode,
    *,
    mel_bins: int = 80,
    sample_rate: int = 16000,
    window_size: float = 0.025,
    window_stride: float = 0.01,
    normalize: bool = True,
    dither: float = 0,
) -> DataNode:
    """Gives NeMo's log-mel spectrogram, as float32 of the shape (`mel_bins`, frames).

    `samples` is float32 with one channel at `sample_rate`, and there is a frame for each whole
    stride of it. The window's size and stride are in seconds. `normalize` gives each bin a mean of
    0 and a deviation of 1 over the frames. `dither` is the deviation of noise that is added first;
    NeMo trains with 1e-5.
    """
    if dither:
        samples = call("noise.gaussian", samples, stddev=dither)
    length = int(window_size * sample_rate)
    spectra = call(
        "_speech_spectrogram",
        call("preemphasis_filter", samples, border="zero"),
        nfft=1 << (length - 1).bit_length(),
        # PyTorch centres a window of an odd length one sample earlier.
        window_length=length + length % 2,
        window_fn=np.pad(np.hanning(length), (0, length % 2)),
        window_step=int(window_stride * sample_rate),
        reflect_padding=False,
        drop_last_frame=True,
    )
    bands = call("mel_filter_bank", spectra, nfilter=mel_bins, sample_rate=sample_rate)
    levels: DataNode = call("_shifted_logarithm", bands, shift=2**-24)
    return call("_standardize_bins", levels, guard=1e-5) if normalize else levels
