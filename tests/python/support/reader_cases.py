"""Readers, for Headrace and for DALI. As a script, it saves DALI's files and what it reads."""

import os
import pickle
import sys

import numpy as np


def cases(library):
    fn, tf = library.fn, library.tfrecord
    features = {
        "image": tf.FixedLenFeature((), tf.string, ""),
        "label": tf.FixedLenFeature([1], tf.int64, -1),
        "boxes": tf.VarLenFeature([4], tf.float32, 0.0),
        "big": tf.FixedLenFeature([2, 2], tf.int64, 0),
    }
    plain = {"label": tf.FixedLenFeature([], tf.int64, 7), "big": tf.VarLenFeature(tf.int64, 0)}
    coco = {"annotations_file": "coco.json", "file_root": "."}
    tar = {"paths": "plain.tar", "ext": ["bin", "cls"]}
    return [
        (
            fn.readers.tfrecord,
            {"path": "data.tfrecord", "index_path": "tf.idx", "features": features},
        ),
        (fn.readers.mxnet, {"path": "data.rec", "index_path": "data.idx"}),
        (fn.tfrecord_reader, {"path": "data.tfrecord", "index_path": "tf.idx", "features": plain}),
        (fn.mxnet_reader, {"path": "data.rec", "index_path": "data.idx"}),
        (fn.coco_reader, coco | {"save_img_ids": True}),
        (fn.numpy_reader, {"file_root": "arrays"}),
        (
            fn.readers.mxnet,
            {"path": "data.rec", "index_path": "data.idx", "num_shards": 5, "shard_id": 3},
        ),
        (fn.readers.webdataset, tar),
        (
            fn.readers.webdataset,
            tar | {"index_paths": "plain.idx", "num_shards": 5, "pad_last_batch": True},
        ),
        (fn.readers.coco, coco | {"image_ids": True}),
        (fn.readers.coco, coco | {"polygon_masks": True, "ltrb": True, "ratio": True}),
        (fn.readers.coco, coco | {"masks": True, "size_threshold": 3.0, "skip_empty": True}),
        (fn.readers.coco, coco | {"pixelwise_masks": True, "include_iscrowd": False}),
        (
            fn.readers.coco,
            coco | {"avoid_class_remapping": True, "images": ["7.jpg", "2.jpg", "7.jpg"]},
        ),
        (fn.readers.numpy, {"file_root": "arrays"}),
        (
            fn.readers.numpy,
            {"file_root": "arrays", "rel_roi_start": [0.2, 0.3], "rel_roi_shape": [0.5, 0.5]},
        ),
        (
            fn.readers.numpy,
            {"file_root": "arrays", "roi_start": [1], "rel_roi_end": [0.7], "roi_axes": [1]},
        ),
        (
            fn.readers.numpy,
            {"file_root": "arrays", "roi_end": [8, 8], "out_of_bounds_policy": "trim_to_shape"},
        ),
    ]


def pipelines(library):
    for reader, arguments in cases(library):
        pipeline = library.Pipeline(4, 1, None)
        with pipeline:
            outputs = reader(**arguments)
            outputs = list(outputs.values()) if isinstance(outputs, dict) else outputs
            pipeline.set_outputs(*(outputs if isinstance(outputs, list) else [outputs]))
        yield pipeline


def read(pipeline):
    batches = (batch for _ in range(16) for batch in pipeline.run())
    return [(batch.layout(), [np.array(sample) for sample in batch]) for batch in batches]


if __name__ == "__main__":
    import nvidia.dali.tfrecord

    os.chdir(sys.argv[1])
    files = [pipeline.serialize() for pipeline in pipelines(nvidia.dali)]
    loaded = [nvidia.dali.Pipeline.deserialize(file) for file in files]
    results = [read(pipeline) for pipeline in [*pipelines(nvidia.dali), *loaded]]
    with open("dali.pickle", "wb") as file:
        pickle.dump((files, results), file)
