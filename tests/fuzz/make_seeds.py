"""Writes a first corpus for each fuzz target into FOLDER/TARGET."""

import gzip
import json
import shutil
import subprocess
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "python" / "support"))

import caffe_writing
import faulty_images
import fits_writing
import sound_writing
import writing
import zip_writing
from helpers import encode, picture
from tiff_writing import jpeg_tiff, subsampled_tiff, tiff


def jpegs():
    for index, sampling in enumerate([0, 1, 2, 0, 2]):
        pixels = picture(9 + 8 * index, 40 - 5 * index, seed=index)
        options = {
            "subsampling": sampling,
            "optimize": index > 1,
            "restart_marker_blocks": index // 3,
        }
        yield encode(pixels, orientation=index + 1, **options)
        yield encode(pixels[..., 0], **options)
        yield encode(
            pixels[..., 0] if index > 3 else pixels, subsampling=sampling, progressive=True
        )


def png_contents():
    for depth in range(5):
        for colour_type in (0, 2, 3, 4, 6):
            yield bytes([20, 7, depth, colour_type, 9, 4]) + picture(5, 7).tobytes()


def deflate_streams():
    data = (picture(30, 60) // 32).tobytes() + bytes(9000)
    for level, strategy in [(0, 0), *((6, strategy) for strategy in range(5))]:
        for size in (40, 900, len(data)):
            packer = zlib.compressobj(level, wbits=-15, memLevel=2, strategy=strategy)
            yield packer.compress(data[:size]) + packer.flush()


def exifs():
    for order in "<>":
        exif = Image.Exif()
        exif.endian = order
        exif.update({0x10F: "maker", 0x112: 6})
        yield exif.tobytes()


def nal_units():
    avcc, hvcc = b"\1\x64\0\x1e\xff\xe1\0\2\x67s\1\0\2\x68p", b"\1" * 21 + b"\3\1 \0\1\0\3@\1v"
    for is_hevc, header in enumerate([avcc, hvcc]):
        units = [b"&\1i", b"\0\1b", b"\2\1p"] if is_hevc else [b"ei", b"\1b", b"Ap"]
        for start in (None, b"\0\0\1"):
            parts = [start + b"g\1s" if start else header]
            parts += [(start or len(unit).to_bytes(4, "big")) + unit for unit in units * 2]
            yield bytes([0x48 | is_hevc]) + b"".join(bytes([len(part)]) + part for part in parts)


def tiffs():
    pixels, alpha = picture(5, 7, 5), {338: [1]}
    yield tiff(pixels[..., :3], 8, tags={700: b'tiff:Orientation="6"'})
    yield tiff(pixels[..., :4].astype(np.uint16) * 251, 8, order=">", tags={338: [2]})
    yield tiff(pixels[..., :4], 2, True, 16, big=True, tags=alpha | {274: [9]})
    yield tiff(pixels.astype(np.uint16) * 251, 5, tags=alpha | {259: [8], 278: [2]})
    yield tiff(pixels[..., :2] // 16, 3, bits=4, tags={338: [2], 320: range(0, 48000, 1000)})
    yield tiff(pixels[..., :3], 0, True, bits=8, tags={338: [0, 0], 266: [2]})
    yield b"II\0*" + tiff(pixels[..., :1], 6, tags={284: [0]})[4:]
    yield subsampled_tiff(pixels[..., :3], 2, 2)
    yield jpeg_tiff(pixels[..., :3], 2, is_old=True)


def images():
    yield from tiffs()
    yield from faulty_images.read_by_pillow().values()
    yield from writing.images_of_every_kind(picture(17, 19, 4)).values()
    yield encode(picture(5, 7), "WEBP", 6, save_all=True, append_images=[Image.new("RGB", (7, 5))])
    yield encode(picture(5, 7)[..., 0].astype(np.float32), "TIFF")
    for bits in (4, 8):
        yield writing.bmp(
            6, 3, bits, 3 - bits // 4, bytes(range(64)), b"\3\1\0\0\0\4\1\2\3\4\0\2\1\1\0\1"
        )
    yield writing.bmp(2, -2, 16, 3, np.uint32([0xF800, 0x7E0, 0x1F]).tobytes(), bytes(range(8)))
    yield from (b"P1 2 2 0 1 10", b"P2 #c\n2 1 300 7 299", b"P3 1 1 15 1 2 3")


def lists():
    text = 'a b.jpg 1\r\n"c,d.png",-2\n\ne.jpg;3.0\n'
    return [text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")]


def sounds():
    for channels in (1, 2):
        samples = sound_writing.voice(700 // channels, channels)
        yield from (sound_writing.wav(samples.astype(kind)) for kind in ("u1", "i2", "i4", "f4"))
        yield sound_writing.wav(samples[:99].astype("f8"), is_extensible=True)
        yield from (sound_writing.rf64(samples), sound_writing.ima_adpcm(12, channels))
        yield sound_writing.flac(samples)
        yield sound_writing.id3_tag(9) + sound_writing.flac(samples, stated_length=0)
    yield from compressed_sounds()


def compressed_sounds():
    """For the media module. Their low rate leaves room for enough seconds to seek in."""
    source = sound_writing.wav(sound_writing.voice(24000), 8000)
    for format in ("ogg", "opus", "mp3") if shutil.which("ffmpeg") else ():
        command = ["ffmpeg", "-v", "error", "-i", "-", "-b:a", "12k", "-f", format, "-"]
        yield subprocess.run(command, input=source, stdout=subprocess.PIPE, check=True).stdout


def manifest_lines():
    yield b'{"audio_filepath": "a.wav", "offset": 1, "duration": "2.5", "text": "\\u00e9\\n"}'
    yield b'{"audio_filename": "a", "duration": -1, "text": NaN, "other": [1e999, {}]}'


def tars():
    names = ["a.jpg", "b.cls", "a.cls", "d" * 60 + "/" + "e" * 60 + ".PNG", "._a.jpg", "a.jpg"]
    for format in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        for members in (names[:3], names[3:]):
            data = writing.tar([(name, b"data") for name in members], format)[:4608]
            yield data
            yield b"index" + writing.tar_index(data).encode() + b"\0" + data


def records():
    example = writing.example({"image": b"abc", "label": [1, -2], "box": [0.5, 2.0]})
    parts = b"".join(
        writing.RECORDIO_MAGIC + bytes([16, 0, 0, flag << 5]) + bytes(16) for flag in (1, 2, 3)
    )
    yield from (example, parts)
    for data in (writing.tfrecord([example] * 2), writing.recordio([(b"abcde", 1.0)] * 2)):
        yield from (data, b"index0 0\n40 40\n\0" + data)


def streams():
    members = [
        (f"{n}.{extension}", bytes([n]) * 700) for n in range(4) for extension in ("jpg", "cls")
    ]
    samples = [bytes([n]) * (900 + n) for n in range(12)]
    labelled = [(sample, 1.0) for sample in samples]
    for data in (
        writing.tar(members)[:13312],
        writing.tfrecord(samples),
        writing.recordio(labelled),
    ):
        yield from (data, zlib.compress(data), gzip.compress(data, mtime=0) * 2)


def patterns():
    return [b"a-{08..11}.{x,y}", b"{a}{", b"see https://me:word@host/a b?sig=1: or http://b?c d"]


def zips():
    members = {"a/": b"", "a/é.jpg": b"data" * 30, "./b/../c": b"", "a/d.png": b"other"}
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        yield zip_writing.pack(members, method)
        yield b"#!stub" + zip_writing.pack(members, method, is_streamed=True, comment=b"note")
        yield zip_writing.pack(members, method, is_zip64=True)
    yield zip_writing.from_windows({b"caf\x82\\a.jpg": b"data"})
    yield zip_writing.from_windows({b"?.jpg": b"data"}, unicode_name="猫.jpg")


def databases():
    datum = caffe_writing.datum(bytes(12), -3, (3, 2, 2), encoded=False)
    numbers = [np.arange(3, dtype=dtype) for dtype in ("f4", "i4", "i8")]
    records = [datum, caffe_writing.tensors(b"image", *numbers, np.zeros((2, 3), "u1"))]
    yield from records
    for version in (0, 1):
        yield caffe_writing.small_database(records, version)
        yield caffe_writing.small_database([*records, caffe_writing.datum(bytes(600))] * 3, version)


def arrays():
    array = np.arange(24).reshape(2, 3, 4)
    yield from (writing.npy(array.astype(dtype)) for dtype in ("u1", ">i2", "f8", "?"))
    yield from (writing.npy(array.T, (2, 0)), writing.npy(np.array(1.0)))


def annotations():
    small = writing.coco(2)
    yield json.dumps(small).encode()
    small["images"][0] |= {"height": 4, "width": 5}
    for item in small["annotations"]:
        item["segmentation"] = {"counts": "3212M5"}
    yield json.dumps(small).encode()


def preprocessed_annotations():
    """One image of 3x4 pixels, with a polygon and a run-length mask."""
    boxes, triangle = np.float32([0, 0, 2, 2] * 2), np.float32([0, 0, 2, 0, 2, 2])
    parts = [[2], boxes.view("i4"), [1, 2], [7], [1, 0], [0, 0, 3], triangle.view("i4")]
    parts += [[3], [4], [1, 0], [1], [3, 0, 4, 0, 3, 0, 3, 4, 5]]
    yield b"NEXT".join([b"a.jpg\n", *(np.int32([1, *part]).tobytes() for part in parts)])


def listings():
    yield (
        b'<?xml version="1.0"?><ListBucketResult xmlns="x"><IsTruncated>true</IsTruncated>'
        b"<Contents><Key>a+b%2B&amp;</Key></Contents><EncodingType>url</EncodingType>"
        b"<NextContinuationToken>1/+=</NextContinuationToken></ListBucketResult>"
    )
    yield b"<Error><Code>PermanentRedirect</Code><Region>eu-west-1</Region></Error>"
    yield b'[{"type": "file", "path": "a/\\u00e9"}, {"type": "directory", "path": "a"}]'


def replies():
    headers = [
        'Content-Length: 5\r\nContent-Range: bytes 5-9/10\r\nETag: W/"a"',
        "Transfer-Encoding: chunked\r\nContent-Range: bytes 0-0/*\r\nContent-Encoding: identity",
        'Retry-After: Wed, 21 Oct 2015 07:28:00 GMT\r\nRateLimit: "api";r=0;t=55, "b";r=1',
        'Link: <a>; rel="prev", <https://host:443/b?c>; rel="next"\r\nLocation: ../a/./b#c',
        *(f"Location: {a}" for a in ("//a@b/c", "s3://a/b", "hf://datasets/a/b@refs/pr/1/c")),
    ]
    return [f"HTTP/1.1 206 OK\r\n{lines}\r\n\r\n".encode() for lines in headers]


def fits_files():
    files = list(fits_writing.every_kind((6, 12)).values())
    return [*files, gzip.compress(files[0]), fits_writing.plain(np.int16([1, 2]), BSCALE=0.5)]


def saved_pipelines():
    fixtures = Path(__file__).parents[1] / "fixtures"
    return [path.read_bytes() for path in sorted(fixtures.glob("pipeline-*"))]


if __name__ == "__main__":
    makers = {"jpeg": jpegs, "exif": exifs, "image": images, "list": lists, "tar": tars}
    makers |= {"records": records, "npy": arrays, "coco": annotations, "saved": saved_pipelines}
    makers |= {"audio": sounds, "manifest": manifest_lines}
    makers |= {"stream": streams, "pattern": patterns}
    makers |= {"zip": zips, "lmdb": databases, "png": png_contents}
    makers |= {"listing": listings, "reply": replies, "preprocessed": preprocessed_annotations}
    makers |= {"fits": fits_files, "deflate": deflate_streams, "units": nal_units}
    for target, make in makers.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(make()):
            (folder / f"seed-{number}").write_bytes(data)
