"""Times speech from files to NeMo's and Whisper's features, on Headrace and on its peers.

The libraries take turns, and each one's best turn counts. On the CPU the measure is CPU time, which
credits the peers that use one thread with perfect scaling. On the GPU it is the time that passes,
and the files are WAV, since decoding FLAC would be most of the work.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from measure import gpu_waiter, time_steps

BATCH, RATE, BINS = 32, 16000, 80
WHISPER_SAMPLES = 30 * RATE
# For each device and model: the ratio to reach, and the peers whose best it is taken against.
TARGETS = {
    "cpu": {
        "nemo": (2, ["nvidia.dali"]),
        "whisper": (4, ["nvidia.dali", "librosa", "transformers"]),
    },
    "gpu": {"nemo": (3, ["nvidia.dali"])},
}
# A peer's features must be Headrace's to within this. DALI normalises over one more frame.
TOLERANCE = 0.05


def dali_features(dali: Any, model: str, samples: Any) -> Any:
    fn, framing = dali.fn, {"window_length": 400, "window_step": 160}
    if model == "nemo":
        samples = fn.preemphasis_filter(samples, border="zero")
        window = np.hanning(400).tolist()
        spectra = fn.spectrogram(
            samples, nfft=512, window_fn=window, reflect_padding=False, **framing
        )
        bands = fn.mel_filter_bank(spectra, nfilter=BINS, sample_rate=RATE)
        levels = fn.to_decibels(bands + 2**-24, multiplier=np.log(10), reference=1)
        return fn.normalize(levels, axes=[1], ddof=1)
    samples = fn.pad(samples, shape=[WHISPER_SAMPLES])
    spectra = fn.spectrogram(samples, window_fn=np.hanning(401)[:-1].tolist(), **framing)
    bands = fn.mel_filter_bank(spectra, nfilter=BINS, sample_rate=RATE)
    levels = fn.to_decibels(bands, multiplier=1, reference=1, cutoff_db=-10)
    return (
        importlib.import_module("nvidia.dali.math").max(levels, fn.reductions.max(levels) - 8) + 4
    ) / 4


def make_pipeline(task: dict[str, Any], threads: int, depth: int) -> Any:
    library, model = importlib.import_module(task["library"]), task["model"]

    def graph() -> Any:
        files, _ = library.fn.readers.file(files=[task["path"]] * BATCH)
        samples, _ = library.fn.decoders.audio(files, downmix=True)
        samples = samples.gpu() if task["gpu"] else samples
        if task["library"] == "headrace":
            features = getattr(library.audio, f"{model}_features")(samples)
        else:
            features = dali_features(library, model, samples)
        return library.fn.pad(features, axes=[1], align=16) if model == "nemo" else features

    return library.pipeline_def(graph)(
        batch_size=BATCH,
        num_threads=threads,
        prefetch_queue_depth=depth,
        device_id=0 if task["gpu"] else None,
    )


def make_extractor(name: str, path: str) -> Callable[[], Any]:
    """A function that gives Whisper's features of the file."""
    library, soundfile = importlib.import_module(name), importlib.import_module("soundfile")
    if name == "transformers":
        extractor = library.WhisperFeatureExtractor()
        return lambda: extractor(
            soundfile.read(path, dtype="float32")[0], sampling_rate=RATE
        ).input_features[0]
    filters = library.filters.mel(sr=RATE, n_fft=400, n_mels=BINS)

    def extract() -> Any:
        samples = library.util.fix_length(
            soundfile.read(path, dtype="float32")[0], size=WHISPER_SAMPLES
        )
        spectra = abs(library.stft(samples, n_fft=400, hop_length=160, pad_mode="reflect")) ** 2
        levels = np.log10(np.maximum(filters @ spectra[:, :-1], 1e-10))
        return (np.maximum(levels, levels.max() - 8) + 4) / 4

    return extract


def measure(task: dict[str, Any]) -> float:
    """Saves one sample's features, and gives the milliseconds that a sample takes."""
    wait = gpu_waiter() if task["gpu"] else lambda: None

    def milliseconds(step: Callable[[], Any], samples: int) -> float:
        result = time_steps(step, wait, task["seconds"])
        seconds = (
            1 / result["batches_per_second"] if task["gpu"] else result["cpu_seconds_per_batch"]
        )
        return 1000 * seconds / samples

    if task["library"] in ("librosa", "transformers"):
        extract = make_extractor(task["library"], task["path"])
        np.save(task["features"], extract())
        return milliseconds(extract, 1)
    cores, times = len(os.sched_getaffinity(0)), []
    settings = [(cores, 2)]
    if task["gpu"] and task["library"] != "headrace":
        settings += [(cores, 4), (max(cores // 2, 1), 2), (max(cores - 2, 1), 4)]
    for threads, depth in settings:
        pipeline = make_pipeline(task, threads, depth)
        np.save(task["features"], np.array(pipeline.run()[0].as_cpu()[0]))
        times.append(milliseconds(pipeline.run, BATCH))
    return min(times)


def save_as_wav(source: Path, path: Path) -> Path:
    from headrace import fn, pipeline_def, types

    def graph() -> Any:
        file = fn.readers.file(files=[source])[0]
        return fn.decoders.audio(file, downmix=True, sample_rate=RATE, dtype=types.INT16)[0]

    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(pipeline_def(graph)(batch_size=1).run()[0].at(0).tobytes())
    return path


def compare(options: argparse.Namespace, model: str, path: Path, folder: Path) -> bool:
    target, peers = TARGETS[options.device][model]
    pythons = {"headrace": sys.executable, "nvidia.dali": options.dali_python}
    best = dict.fromkeys(["headrace", *peers], float("inf"))
    for library in [*best] * options.turns:
        task = {"library": library, "model": model, "path": str(path), "seconds": options.seconds}
        task |= {"gpu": options.device == "gpu", "features": str(folder / library)}
        command = [pythons.get(library, options.peer_python), __file__, "--task", json.dumps(task)]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        best[library] = min(best[library], float(subprocess.check_output(command, env=environment)))
    ours = np.load(folder / "headrace.npy")[:, :1000]
    for library, milliseconds in best.items():
        difference = abs(np.load(folder / f"{library}.npy")[:, :1000] - ours).max()
        print(f"{model:8} {library:13} {milliseconds:8.3f} ms a file, off by {difference:.1e}")
        if not difference < TOLERANCE:
            sys.exit(f"{library} does not give the same features")
    ratio = min(best[peer] for peer in peers) / best["headrace"]
    print(f"{model:8} {ratio:.1f} times the fastest peer; the target is {target}")
    return ratio >= target


def main() -> int:
    if sys.argv[1:2] == ["--task"]:
        print(measure(json.loads(sys.argv[2])))
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="10 to 30 seconds of mono FLAC at 16 kHz")
    parser.add_argument("--device", choices=[*TARGETS], default="cpu")
    parser.add_argument(
        "--dali-python", default=os.environ.get("HEADRACE_DALI_PYTHON", sys.executable)
    )
    parser.add_argument(
        "--peer-python", default=sys.executable, help="has librosa, soundfile and transformers"
    )
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="for each turn")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name), options.speech
        if options.device == "gpu":
            path = save_as_wav(path, folder / "speech.wav")
        are_met = [compare(options, model, path, folder) for model in TARGETS[options.device]]
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
