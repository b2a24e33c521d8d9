"""One tiny data set in each reader's format.

Everything follows from integer formulas, so no library's version can change it. Names, labels and
the archives' sizes must stay as they are, since checkpoints hold a fingerprint of them.
"""

import io
import json
import shutil
import struct
import tarfile
import wave
from pathlib import Path

import numpy as np

SAMPLES = 11
ARCHIVES = {"first": range(6), "second": range(6, SAMPLES)}


def pixels(index):
    """Gradients and a texture, in a size of its own. The very first value is `index`."""
    y, x, channel = np.indices((20 + index, 37 - 2 * index, 3))
    values = 30 + (y * (3 + channel) + x * (7 - 2 * channel) + x * y % 13 + 17 * index) % 190
    values[0, 0, 0] = index
    return values.astype(np.uint8)


def image_file(index):
    height, width, _ = pixels(index).shape
    return f"P6 {width} {height} 255\n".encode() + pixels(index).tobytes()


def label(index):
    return index // 4


def image_name(index):
    return f"class{label(index)}/{index:02}.ppm"


def _tar(indices, bad=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for index in indices:
            image = b"not an image" if index == bad else image_file(index)
            for extension, data in (("ppm", image), ("cls", bytes([label(index)]))):
                member = tarfile.TarInfo(f"{index:02}.{extension}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def _protobuf_field(number, data):
    """A field of bytes, of which there are fewer than 2^14."""
    size = len(data)
    return (
        bytes([number << 3 | 2, *([size] if size < 128 else [size & 127 | 128, size >> 7])]) + data
    )


def _tfrecord(index):
    """A tf.train.Example. Its checksums are 0, which stands for none."""
    field = _protobuf_field
    features = {
        b"image": field(1, field(1, image_file(index))),
        b"label": field(3, field(1, bytes([label(index)]))),
    }
    entries = [field(1, field(1, name) + field(2, value)) for name, value in features.items()]
    example = field(1, b"".join(entries))
    return struct.pack("<QI", len(example), 0) + example + bytes(4)


def _recordio(index):
    record = struct.pack("<IfQQ", 0, label(index), index, 0) + image_file(index)
    return struct.pack("<II", 0xCED7230A, len(record)) + record + bytes(-len(record) % 4)


def _datum(index):
    return _protobuf_field(4, image_file(index)) + bytes([5 << 3, label(index)])


def _tensor_protos(index):
    """A string, and an int32."""
    field = _protobuf_field
    image = bytes([2 << 3, 4]) + field(6, image_file(index))
    return field(1, image) + field(1, bytes([2 << 3, 2]) + field(4, bytes([label(index)])))


def _lmdb(make_record, indices):
    """Two pages that describe a commit, and one leaf that holds every record."""
    page_bytes, nodes = 2**15, []
    for index in indices:
        record = make_record(index)
        node = struct.pack("<IHH", len(record), 0, 2) + b"%02d" % index + record
        nodes.append(node + bytes(len(node) % 2))
    starts = page_bytes - np.cumsum([len(node) for node in nodes])
    leaf = struct.pack("<Q2xHHH", 2, 2, 16 + 2 * len(nodes), starts[-1])
    leaf = (leaf + starts.astype("<u2").tobytes()).ljust(starts[-1], b"\0") + b"".join(nodes[::-1])
    commit = struct.pack("<II16xI36xq", 0xBEEFC0DE, 1, page_bytes, -1)
    commit += struct.pack("<6xH8xQ8xQQQQ", 1, 1, len(nodes), 2, 2, 1)
    first = [(struct.pack("<Q2xH4x", page, 8) + commit).ljust(page_bytes, b"\0") for page in (0, 1)]
    return b"".join(first) + leaf


def _coco():
    images, objects = [], []
    for index in range(SAMPLES):
        height, width, _ = pixels(index).shape
        images.append(
            {"id": index, "file_name": image_name(index), "height": height, "width": width}
        )
        for number in range(1 + index % 3):
            box = [1 + 3 * number, 2 + (index + 4 * number) % 7, 9 - number, 6 + 2 * number]
            objects.append(
                {"id": len(objects), "image_id": index, "category_id": 1 + number, "bbox": box}
            )
    categories = [{"id": number, "name": f"kind{number}"} for number in (1, 2, 3)]
    return json.dumps({"images": images, "annotations": objects, "categories": categories})


def _sound(index):
    """The image's bytes, as 16-bit samples."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(pixels(index)[:, :16].astype("<i2").tobytes())
    return buffer.getvalue()


def _fits(index):
    """One image, in the primary unit."""
    height, width, channels = pixels(index).shape
    sizes = {"NAXIS": 3, "NAXIS1": channels, "NAXIS2": width, "NAXIS3": height}
    cards = [
        f"{key:8}= {value:>20}" for key, value in {"SIMPLE": "T", "BITPIX": 8, **sizes}.items()
    ]
    header = "".join(card.ljust(80) for card in [*cards, "END"]).ljust(2880)
    data = pixels(index).tobytes()
    return header.encode() + data + bytes(-len(data) % 2880)


def _write_parquet(root):
    try:
        from pyarrow import parquet, table
    except ImportError:  # its cases are skipped
        return
    for name, indices in ARCHIVES.items():
        columns = {"image": list(map(image_file, indices)), "label": list(map(label, indices))}
        parquet.write_table(table(columns), root / f"{name}.parquet", row_group_size=2)


def write_all(root):
    """The cases name these by relative paths, so they run with `root` as the current folder."""

    def write(name, data):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)

    shutil.copytree(Path(__file__).parent / "jpeg", root / "jpeg")
    (root / "arrays").mkdir()
    for index in range(SAMPLES):
        write(f"images/{image_name(index)}", image_file(index))
        write(f"damaged/{image_name(index)}", image_file(index))
        np.save(root / f"arrays/{index:02}.npy", pixels(index))
        write(f"fits/{index:02}.fits", _fits(index))
    shutil.copy(Path(__file__).parent / "pattern.mp4", root)
    _write_parquet(root)
    for name, indices in ARCHIVES.items():
        write(f"{name}.tar", _tar(indices))
        write(f"{name}.tfrecord", b"".join(map(_tfrecord, indices)))
        write(f"{name}.rec", b"".join(map(_recordio, indices)))
        write(f"{name}.caffe/data.mdb", _lmdb(_datum, indices))
        write(f"{name}.caffe2/data.mdb", _lmdb(_tensor_protos, indices))
    lines = [f"images/{image_name(index)} {index}\n" for index in reversed(range(SAMPLES))]
    write("list.txt", "".join(lines).encode())
    for index in range(SAMPLES):
        write(f"sounds/{index}.wav", _sound(index))
    sounds = [{"audio_filepath": f"{i}.wav", "duration": 1 + i * 7 % 11} for i in range(SAMPLES)]
    write("sounds/manifest.json", "\n".join(map(json.dumps, sounds)).encode())
    write("coco.json", _coco().encode())

    # The first fault shows in the header. The second shows only while the pixels are decoded.
    write(f"damaged/{image_name(2)}", b"not an image")
    write(f"damaged/{image_name(7)}", (root / "jpeg/0.jpg").read_bytes()[:-100])
    write("damaged.tar", _tar(range(SAMPLES), bad=4))
