"""Making pipelines, and reducing their batches to lines that can be stored and compared."""

import functools
import hashlib

import numpy as np
import pytest

from headrace import fn, pipeline_def

SEED = 2024


def make(graph, device, **options):
    """A pipeline of `graph(device)`. With a checkpoint, the seed is left to that."""
    usual = {"batch_size": 4, "num_threads": 2, "seed": None if "checkpoint" in options else SEED}
    return pipeline_def(graph, **usual | options)(device)


def on(device, *nodes):
    return tuple(node.gpu() if device == "gpu" else node for node in nodes)


def decoder(device):
    return "mixed" if device == "gpu" else "cpu"


@functools.cache
def _has_media_module():
    try:
        make(lambda device: fn.decoders.video(fn.external_source(name="file")), "cpu").build()
    except RuntimeError as error:
        if "media module, which is not installed" not in str(error):
            raise
        return False
    return True


def need_video():
    if not _has_media_module():
        pytest.skip("needs the media module")


def summarize(outputs):
    """One batch's line, from a list of arrays for each output.

    It shows the first value of the first output's first four samples. The digest that follows
    covers the type, shape and values of every sample of every output.
    """
    digest = hashlib.sha256()
    for samples in outputs:
        digest.update(f"{len(samples)} samples".encode())
        for sample in samples:
            digest.update(f"{sample.dtype.name} {list(sample.shape)}".encode() + sample.tobytes())
    shown = [f"{float(sample.flat[0]):.3g}" if sample.size else "-" for sample in outputs[0][:4]]
    return f"{' '.join(shown)} #{digest.hexdigest()[:12]}"


def summarize_batch(outputs):
    """The line for what `Pipeline.run` gave."""
    on_host = [output.as_cpu() for output in outputs]
    return summarize([[np.array(sample) for sample in output] for output in on_host])


def take(pipeline, count):
    """The next `count` lines. The end of a source's epoch has one too."""
    lines = []
    for _ in range(count):
        try:
            lines.append(summarize_batch(pipeline.run()))
        except StopIteration:
            lines.append("end of epoch")
            pipeline.reset()
    return lines


def run(graph, device, count=3, **options):
    return take(make(graph, device, **options), count)
