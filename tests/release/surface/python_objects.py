"""The attributes of objects, which their classes do not show."""

import warnings

from headrace import fn, tfrecord, types
from headrace.auto_aug import augmentations, auto_augment, core

from ..batches import make


def _read(device):
    files, labels = fn.readers.file(file_root="damaged", name="reader")
    return fn.decoders.image(files), labels.gpu()


def core_objects():
    pipeline = make(_read, "gpu", on_error="skip")
    with warnings.catch_warnings(action="ignore"):
        on_cpu, on_gpu = pipeline.run()
    return {
        "a batch on the CPU": on_cpu,
        "a batch on the GPU": on_gpu,
        "a sample on the CPU": on_cpu[0],
        "a sample on the GPU": on_gpu[0],
        "a profile": pipeline.profile(),
        "a skipped sample": pipeline.skipped()[0],
        "a reader's contents": pipeline.reader_contents(),
        "a reader's meta": pipeline.reader_meta("reader"),
        "a decoder's statistics": pipeline.decoder_statistics(),
        "an augmentation": augmentations.rotate,
        "a policy": auto_augment.get_svhn_policy(),
        "a signed bin": core.signed_bin(1),
        "a feature": tfrecord.FixedLenFeature([1], tfrecord.int64, 0),
        "a scalar constant": types.Constant(1),
        "a batch's info": types.BatchInfo(0, 0),
        "a sample's info": types.SampleInfo(0, 0, 0, 0),
    }


def pytorch_objects():
    from headrace.plugin import pytorch

    pipeline = make(lambda device: fn.random.uniform(), "cpu")
    return {
        "PyTorch's loader": pytorch.DataLoader(range(4)),
        "PyTorch's iterator": pytorch.DALIGenericIterator(pipeline, ["x"], size=4),
        "PyTorch's views": pytorch.Views(),
    }


def describe(objects):
    """Each object's attributes, or a dict's keys."""
    return {
        label: sorted(value) if isinstance(value, dict) else _attributes(value)
        for label, value in objects.items()
    }


def _attributes(value):
    names = {name for name in dir(value) if not name.startswith("_")} - set(dir(tuple))
    # What PyTorch's class gives may change with PyTorch's version.
    for base in type(value).__mro__:
        if base.__module__.startswith("torch.") and base.__name__ == "DataLoader":
            names -= set(dir(base(range(4))))
    return sorted(names)
