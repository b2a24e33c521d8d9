"""Caffe's readers, for Headrace and for DALI. As a script, it saves what DALI reads."""

import os
import pickle
import sys

import numpy as np

SPARSE = {"label_type": 1, "num_labels": 9}
# The paths are those that test_lmdb.py writes.
CASES = [
    ("readers.caffe", {"path": "files"}),
    ("readers.caffe", {"path": "gray"}),
    ("readers.caffe", {"path": "color"}),
    ("readers.caffe", {"path": "no label"}),
    ("readers.caffe", {"path": ["files", "no label"], "num_shards": 3, "shard_id": 1}),
    ("readers.caffe", {"path": "files", "num_shards": 2, "pad_last_batch": True}),
    ("readers.caffe2", {"path": "single", "bbox": True}),
    ("readers.caffe2", {"path": "pixels"}),
    ("readers.caffe2", {"path": "dense", "label_type": 2}),
    ("caffe_reader", {"path": "files", "image_available": False}),
    ("readers.caffe", {"path": "files", "label_available": False}),
    ("caffe2_reader", {"path": "dense", "label_type": 2, "additional_inputs": 3, "bbox": True}),
    ("readers.caffe2", {"path": "dense", "label_type": 4, "additional_inputs": 2}),
    ("readers.caffe2", {"path": "no image", "image_available": False, "additional_inputs": 1}),
    ("readers.caffe2", {"path": "weighted", **SPARSE, "label_type": 3, "additional_inputs": 1}),
    ("readers.caffe2", {"path": "sparse", **SPARSE}),
    ("readers.caffe2", {"path": "sparse floats", **SPARSE}),
]


def make(library, name, arguments):
    reader = library.fn
    for part in name.split("."):
        reader = getattr(reader, part)
    pipeline = library.Pipeline(4, 1, None)
    with pipeline:
        outputs = reader(**arguments)
        pipeline.set_outputs(*(outputs if isinstance(outputs, list) else [outputs]))
    return pipeline


def read(pipeline):
    """For each output, its layout and its samples."""
    outputs = None
    for _ in range(5):
        batches = pipeline.run()
        outputs = outputs or [(batch.layout(), []) for batch in batches]
        for (_, samples), batch in zip(outputs, batches, strict=True):
            samples += [np.array(sample) for sample in batch]
    return outputs


if __name__ == "__main__":
    import nvidia.dali

    os.chdir(sys.argv[1])
    files = [make(nvidia.dali, *case).serialize() for case in CASES]
    results = [read(make(nvidia.dali, *case)) for case in CASES]
    with open("dali.pickle", "wb") as output:
        pickle.dump((files, results), output)
