"""Writes data sets into a folder with TensorFlow, MXNet, WebDataset and pycocotools."""

import ctypes
import importlib.util
import json
import os
import sys

import numpy as np

import writing

COUNT = 12


def payload(index):
    """Some hold RecordIO's magic number, which splits a record."""
    noise = np.random.default_rng(index).bytes(4 * index + 4)
    return (noise + writing.RECORDIO_MAGIC) * (index % 3) + noise[:index]


def write_tfrecord():
    import tensorflow as tf

    with tf.io.TFRecordWriter("data.tfrecord") as writer:
        for index in range(COUNT):
            example = tf.train.Example()
            features = example.features.feature
            features["image"].bytes_list.value.append(payload(index))
            features["label"].int64_list.value.append(index - 3)
            features["boxes"].float_list.value.extend(np.arange(index % 3 * 4) / 4)
            features["big"].int64_list.value.extend([2**62 + index, -(2**63), 0, 1])
            writer.write(example.SerializeToString())


def write_recordio():
    """MXNet's Python no longer imports, but its library writes the same files."""
    folder = importlib.util.find_spec("mxnet").submodule_search_locations[0]
    library, handle = ctypes.CDLL(f"{folder}/libmxnet.so"), ctypes.c_void_p()
    assert library.MXRecordIOWriterCreate(b"data.rec", ctypes.byref(handle)) == 0
    with open("data.idx", "w") as index_file:
        for index in range(COUNT):
            position = ctypes.c_size_t()
            library.MXRecordIOWriterTell(handle, ctypes.byref(position))
            index_file.write(f"{index}\t{position.value}\n")
            labels = np.float32([index, 0.5] if index % 2 else [])
            record = np.uint32(len(labels)).tobytes() + np.float32(index).tobytes() + bytes(16)
            record += labels.tobytes() + payload(index)
            assert (
                library.MXRecordIOWriterWriteRecord(handle, record, ctypes.c_size_t(len(record)))
                == 0
            )
    library.MXRecordIOWriterFree(handle)


def write_webdataset():
    import webdataset

    for name, format in (("plain.tar", None), ("pax.tar", "PAX")):
        with webdataset.TarWriter(name, format=format) as writer:
            for index in range(COUNT):
                key = f"{'folder/' * (index * bool(format) * 2)}{index:03}"
                writer.write({"__key__": key, "bin": payload(index), "cls": index})


def write_coco():
    from pycocotools import mask as masks

    data = writing.coco(60)
    images = {image["id"]: image for image in data["images"]}
    drawn = {str(key): np.zeros((i["height"], i["width"]), np.int32) for key, i in images.items()}
    for item in data["annotations"]:
        image, target = images[item["image_id"]], drawn[str(item["image_id"])]
        mask = item["segmentation"]
        if isinstance(mask, list):  # vertices are float32, as in DALI
            mask = [np.float32(polygon).tolist() for polygon in mask]
        runs = masks.frPyObjects(mask, image["height"], image["width"])
        runs = masks.merge(runs) if isinstance(runs, list) else runs
        if item["iscrowd"] and item["id"] % 8 == 3:
            item["segmentation"]["counts"] = runs["counts"].decode()
        if min(item["bbox"][2:]) >= 0.1:
            np.maximum(target, masks.decode(runs) * item["category_id"], out=target)
    for image in images.values():
        with open(image["file_name"], "w") as file:
            file.write(str(image["id"]))
    with open("coco.json", "w") as file:
        json.dump(data, file)
    np.savez("masks.npz", **drawn)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    for write in (write_webdataset, write_coco, write_recordio, write_tfrecord):
        write()
