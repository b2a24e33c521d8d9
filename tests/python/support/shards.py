"""Archives whose samples say which they are. Sample n has the text of n, and then padding."""

import itertools

import writing
from headrace import fn, tfrecord
from helpers import arrays, build

FORMATS = ("tar", "tfrecord", "rec")


def content(number, size=300):
    return f"{number} ".encode() + bytes([65 + number % 26]) * (size + number * 37 % size)


def archive(format, numbers, size=300):
    if format == "tar":
        pairs = [[(f"{n}.bin", content(n, size)), (f"{n}.cls", b"%d" % n)] for n in numbers]
        return writing.tar(itertools.chain(*pairs))
    if format == "tfrecord":
        return writing.tfrecord([writing.example({"data": content(n, size)}) for n in numbers])
    return writing.recordio([(content(n, size), n) for n in numbers])


def write_shards(folder, counts, format="tar", size=300, pack=bytes):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index:04}.{format}" for index in range(len(counts))]
    ends = list(itertools.accumulate(counts))
    for path, count, end in zip(paths, counts, ends, strict=True):
        path.write_bytes(pack(archive(format, range(end - count, end), size)))
    return paths


def read(format, paths, **arguments):
    if format == "tar":
        return fn.readers.webdataset(paths=paths, ext=["bin", "cls"], name="reader", **arguments)[0]
    if format == "rec":
        return fn.readers.mxnet(path=paths, name="reader", **arguments)[0]
    features = {"data": tfrecord.FixedLenFeature((), tfrecord.string)}
    return fn.readers.tfrecord(path=paths, features=features, name="reader", **arguments)["data"]


def pipeline_of(paths, batch_size=4, format="tar", options=(), **arguments):
    return build(lambda: read(format, paths, **arguments), batch_size, **dict(options))


def numbers_of(batch, size=300):
    """It checks that each sample is whole."""
    samples = [sample.tobytes() for sample in arrays(batch)]
    numbers = [int(sample.partition(b" ")[0]) for sample in samples]
    assert samples == [content(number, size) for number in numbers]
    return numbers


def take(pipeline, count, size=300):
    batches = range(-(-count // pipeline.max_batch_size))
    return [n for _ in batches for n in numbers_of(pipeline.run()[0], size)][:count]
