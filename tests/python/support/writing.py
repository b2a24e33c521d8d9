"""Small data sets in each format. test_real_writers.py checks the readers against others' files."""

import io
import struct
import tarfile

import numpy as np
from PIL import Image

RECORDIO_MAGIC = struct.pack("<I", 0xCED7230A)


def tar(members, format=tarfile.PAX_FORMAT):
    """From pairs of a name and bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for name, data in members:
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def tar_index(data):
    """As DALI's, for a tar whose samples each have two members."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        members = [f"{m.name.partition('.')[2]} {m.offset_data} {m.size} {m.name}" for m in archive]
    samples = [" ".join(members[i : i + 2]) for i in range(0, len(members), 2)]
    return "\n".join([f"v1.2 {len(samples)}", *samples, ""])


def _varint(value):
    value %= 2**64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number, data):
    return bytes([number << 3 | 2]) + _varint(len(data)) + data


def _feature(values):
    if isinstance(values, bytes):
        return _field(1, _field(1, values))
    if values and isinstance(values[0], float):
        return _field(2, _field(1, np.float32(values).tobytes()))
    return _field(3, _field(1, b"".join(map(_varint, values))))


def example(features):
    """A tf.train.Example, from bytes and lists of ints or floats."""
    entries = [_field(1, k.encode()) + _field(2, _feature(v)) for k, v in features.items()]
    return _field(1, b"".join(_field(1, entry) for entry in entries))


def tfrecord(records):
    """Without checksums."""
    return b"".join(struct.pack("<QI", len(data), 0) + data + bytes(4) for data in records)


def recordio(samples):
    """From pairs of bytes and a label."""
    records = [struct.pack("<IfQQ", 0, label, 0, 0) + data for data, label in samples]
    return b"".join(
        RECORDIO_MAGIC + struct.pack("<I", len(r)) + r + bytes(-len(r) % 4) for r in records
    )


def npy(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


def coco(images=4, seed=0):
    """Annotations of "0.jpg" and so on, with polygons and runs. The last image has no objects."""
    random = np.random.default_rng(seed)
    listed, objects = [], []
    for index, image_id in enumerate(random.permutation(images).tolist()):
        height, width = random.integers(9, 40, 2).tolist()
        listed.append(
            {"id": image_id * 3, "file_name": f"{index}.jpg", "height": height, "width": width}
        )
        for number in range(4 if index < images - 1 else 0):
            sides = random.integers(3, 7, number % 2 + 1)
            mask = [random.uniform(-3, 43, 2 * n).round(2).tolist() for n in sides]
            if number == 3:
                mask = {"size": [height, width], "counts": [20, 9, 5, 11, height * width - 45]}
            objects.append(
                {
                    "id": len(objects),
                    "image_id": image_id * 3,
                    "category_id": 40 if number == 3 else int(random.choice([7, 2, 90])),
                    "bbox": random.uniform(0, 9, 4).round(2).tolist(),
                    "segmentation": mask,
                    "iscrowd": int(number == 3),
                }
            )
    return {
        "info": {"about": "tests"},
        "images": listed,
        "annotations": [objects[i] for i in random.permutation(len(objects))],
        "categories": [{"id": i, "name": f"c{i}"} for i in (7, 90, 2, 40)],
    }


def images_of_every_kind(pixels):
    """Names and files, from RGBA pixels."""
    image = Image.fromarray(pixels)
    wide = Image.fromarray(pixels[..., 0].astype(np.uint16) * 251 + pixels[..., 1])
    kinds = [
        ("JPEG", ["L", "RGB", "CMYK"], {}),
        ("JPEG", ["RGB"], {"progressive": True}),
        ("PNG", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"], {}),
        ("WEBP", ["RGB", "RGBA"], {}),
        ("WEBP", ["RGB", "RGBA"], {"lossless": True}),
        ("TIFF", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16"], {}),
        ("TIFF", ["P", "RGB", "I;16"], {"compression": "tiff_lzw", "strip_size": 200}),
        ("TIFF", ["RGB", "YCbCr"], {"compression": "jpeg"}),
        ("BMP", ["1", "L", "P", "RGB"], {}),
        ("GIF", ["L", "P"], {}),
        ("GIF", ["P"], {"interlace": False}),
        ("PPM", ["1", "L", "RGB", "I;16"], {}),
        ("JPEG2000", ["L", "RGB", "RGBA", "I;16"], {}),
        ("JPEG2000", ["RGB"], {"no_jp2": True, "tile_size": (16, 16)}),
    ]
    files = {}
    for format, modes, options in kinds:
        for mode in modes:
            buffer = io.BytesIO()
            source = image if mode.endswith("A") else image.convert("RGB")
            (wide if mode == "I;16" else source.convert(mode)).save(buffer, format, **options)
            files["-".join([format, mode, *options])] = buffer.getvalue()
    return files


def bmp(width, height, bits, compression, extra, pixels):
    """`extra` is the palette or the masks."""
    info = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression) + extra
    return b"BM" + struct.pack("<I4xI", 14 + len(info + pixels), 14 + len(info)) + info + pixels
