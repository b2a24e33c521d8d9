"""Graphs for DALI and Headrace alike. As a script, DALI saves each, with its first batch."""

import sys
from pathlib import Path

import numpy as np

SIZES = [np.float32([30, 40, 1.5]), np.float32([64, 20, 1])]


def val(library, folder):
    fn = library.fn
    files, labels = fn.readers.file(file_root=folder, name="reader")
    images = fn.resize(fn.decoders.image(files), resize_shorter=64)
    return fn.crop_mirror_normalize(images, crop=[56, 56], mean=[120.0, 110, 100]), labels


def serve(library, folder, decoder="cpu"):
    fn, types = library.fn, library.types
    files = fn.external_source(name="IMAGE", dtype=types.UINT8, ndim=1)
    size = fn.external_source(name="SIZE", dtype=types.FLOAT, ndim=1)
    images = fn.decoders.image(files, device=decoder)
    images = fn.color_space_conversion(images, image_type=types.RGB, output_type=types.BGR)
    images = fn.resize(images, resize_y=size[0] * size[2], resize_x=size[1] * size[2])
    return fn.crop_mirror_normalize(images, mean=120), size


def syntax(library, folder):
    size = library.fn.external_source(name="SIZE")
    if size[2] > 1:
        size = -size * np.float32([1, 2, 3])
    return library.math.max(size[::-1], 2.0), size[1:] // 7 + 1, size[library.newaxis]


def augmentation(library, folder):
    fn, math = library.fn, library.math
    images = fn.decoders.image(fn.readers.file(file_root=folder)[0])
    matrix = fn.transforms.rotation(angle=9, center=[40, 30])
    images = fn.warp_affine(fn.slice(images, start=[2, 3], shape=[80, 70]), matrix, fill_value=0)
    images = fn.erase(fn.pad(images, align=[32, 32, 1]), anchor=[5, 5], shape=[9, 9])
    level = fn.copy(math.sqrt(fn.reductions.mean(images)), name="LEVEL")
    return fn.brightness(images, brightness=0.5), level


GRAPHS = [val, serve, syntax, augmentation]


def make(library, graph, *arguments):
    @library.pipeline_def(batch_size=2, num_threads=1, device_id=None, enable_conditionals=True)
    def pipeline():
        return graph(library, *arguments)

    return pipeline(prefetch_queue_depth=1, seed=3)


def first_batch(pipeline, graph, folder):
    files = [np.fromfile(path, np.uint8) for path in sorted(Path(folder).glob("*/*"))[:2]]
    inputs = {serve: {"IMAGE": files, "SIZE": SIZES}, syntax: {"SIZE": SIZES}}.get(graph, {})
    return [np.array(sample) for batch in pipeline.run(**inputs) for sample in batch.as_cpu()]


def main(folder, output):
    import nvidia.dali as dali

    def flow(library, folder):
        return library.fn.optical_flow(library.fn.external_source(name="CLIP", device="gpu"))

    for graph in GRAPHS:
        make(dali, graph, folder).serialize(filename=f"{output}/{graph.__name__}.dali")
        batch = first_batch(make(dali, graph, folder), graph, folder)
        np.savez(f"{output}/{graph.__name__}.npz", *batch)
    make(dali, serve, folder, "mixed").serialize(filename=f"{output}/mixed.dali")
    make(dali, flow, folder).serialize(filename=f"{output}/flow.dali")


if __name__ == "__main__":
    main(*sys.argv[1:])
