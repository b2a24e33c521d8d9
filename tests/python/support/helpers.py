import ctypes
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from headrace import Pipeline, fn

SUPPORT = Path(__file__).parent
MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
NO_GPU = {"HEADRACE_EMULATE_GPU": None, "CUDA_VISIBLE_DEVICES": ""}


def picture(height, width, channels=3, seed=0):
    """Smooth colours with edges and grain, so that it compresses like a photo."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width]
    waves = [
        np.sin(x * random.uniform(0.02, 0.3) + y * random.uniform(0.02, 0.3)) * 90
        for _ in range(channels)
    ]
    squares = ((x // 13 + y // 9) % 2 * 50)[..., None]
    grain = random.normal(0, 8, (height, width, channels))
    return (np.stack(waves, -1) + squares + grain + 100).clip(0, 255).astype(np.uint8)


def encode(pixels, format="JPEG", orientation=None, **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if orientation is not None:
        options["exif"] = exif = Image.Exif()
        exif[0x112] = orientation
    buffer = io.BytesIO()
    image.save(buffer, format, **({} if format == "TIFF" else {"quality": 90}) | options)
    return buffer.getvalue()


def pillow_decode(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def arrays(batch):
    host = batch.as_cpu()
    return [host.at(index) for index in range(len(host))]


def build(graph, batch_size, **options):
    pipeline = Pipeline(batch_size, **{"num_threads": 2, "seed": 1, **options})
    with pipeline:
        outputs = graph()
        pipeline.set_outputs(*(outputs if isinstance(outputs, tuple | list) else [outputs]))
    return pipeline


def apply(graph, *batches, device="cpu", layout=None, **options):
    """Feeds a batch for each of the graph's arguments, and gives its first output's samples.

    The first batch goes to `device`, with `layout`.
    """

    def whole():
        first = fn.external_source(name="0", device=device, layout=layout)
        return graph(first, *(fn.external_source(name=str(i)) for i in range(1, len(batches))))

    pipeline = build(whole, len(batches[0]), **options)
    return arrays(pipeline.run(**{str(i): batch for i, batch in enumerate(batches)})[0])


def decode(files, decoder, operator=fn.decoders.image, **arguments):
    """Gives the images, and how they were decoded."""
    pipeline = build(
        lambda: operator(fn.external_source(name="files"), device=decoder, **arguments), len(files)
    )
    return arrays(pipeline.run(files=files)[0]), pipeline.decoder_statistics()


def assert_fares_alike(files, **arguments):
    """Both devices skip the same files and give the same pixels for the rest.

    Gives how many were kept, and how the GPU's pipeline decoded them.
    """

    def run(decoder):
        def graph():
            data, numbers = (fn.external_source(name=name) for name in ("data", "numbers"))
            return fn.decoders.image(data, device=decoder, **arguments), numbers

        pipeline, kept = build(graph, 100, on_error="skip"), {}
        for first in range(0, len(files), 100):
            part = files[first : first + 100]
            images, numbers = map(arrays, pipeline.run(data=part, numbers=np.arange(len(part))))
            kept |= {first + n: image.tobytes() for n, image in zip(numbers, images, strict=True)}
        return kept, pipeline.decoder_statistics()

    (ours, counts), (expected, _) = run("mixed"), run("cpu")
    assert ours == expected
    return len(ours), counts


def training(folder, decoder):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True, name="reader")
    images = fn.resize(fn.decoders.image_random_crop(files, device=decoder), size=[224, 224])
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=mirror), labels


def assert_same(actual, expected):
    assert len(actual) == len(expected)
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        np.testing.assert_array_equal(ours, theirs, f"sample {index}", strict=True)


def samples_of(graph, count, batch_size=None, **options):
    """The first samples of a graph's outputs: a list of arrays for each."""
    pipeline = build(graph, batch_size or count, **options)
    batches = [pipeline.run() for _ in range(-(-count // pipeline.batch_size))]
    return [
        [s for batch in output for s in arrays(batch)][:count]
        for output in zip(*batches, strict=True)
    ]


def texts(samples):
    return [sample.tobytes().decode() for sample in samples]


def gpu_used():
    """Bytes, by all processes, so a test that reads it must have the GPU to itself."""
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
    return total.value - free.value


def own_warnings(caught):
    """Leaves out what other tests cause: warnings of forks, and of files that were left open."""
    return [
        warning
        for warning in caught
        if warning.category is not ResourceWarning and "fork()" not in str(warning.message)
    ]
