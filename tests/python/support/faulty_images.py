"""Small images whose pixels are whole, in wrappers that are unusual or slightly wrong."""

import struct
import zlib

import numpy as np
from PIL import Image

import writing
from helpers import encode, picture

HEIGHT, WIDTH = 21, 19
PIXELS = picture(HEIGHT, WIDTH)
INDICES = PIXELS[..., 0] // 16
COLOURS = np.random.default_rng(0).bytes(3 * 300)


def chunk(name, data=b"", checksum=None):
    checksum = zlib.crc32(name + data) if checksum is None else checksum
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", checksum)


def png(*chunks):
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def png_fields(colour_type, depth=8, interlace=0, compression=0):
    return struct.pack(">IIBBBBB", WIDTH, HEIGHT, depth, colour_type, compression, 0, interlace)


def png_rows(samples, depth=8, interlace=0):
    """Each with filter 0."""
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    rows = b""
    for y, x, down, across in [*passes, (1, 0, 2, 1)] if interlace else [(0, 0, 1, 1)]:
        for row in samples[y::down, x::across]:
            rows += b"\0" + np.packbits(row[..., None] >> np.arange(depth)[::-1] & 1).tobytes()
    return rows


ROWS = png_rows(PIXELS)
STREAM = zlib.compress(ROWS)
HEADER, DATA, END = chunk(b"IHDR", png_fields(2)), chunk(b"IDAT", STREAM), chunk(b"IEND")
TEXT, PALETTE = chunk(b"tEXt", b"a\0b"), chunk(b"PLTE", COLOURS[:48])
INDEXED = chunk(b"IHDR", png_fields(3, 4))
INDEX_DATA = chunk(b"IDAT", zlib.compress(png_rows(INDICES, 4)))


def _with_stream(*parts):
    return png(HEADER, *(chunk(b"IDAT", part) for part in parts), END)


def _with_palette(*chunks):
    return png(INDEXED, *chunks, INDEX_DATA, END)


def _pngs():
    repeating = zlib.compress(ROWS[: 7 * (1 + 3 * WIDTH)] * 3)
    frame = chunk(b"fcTL", struct.pack(">5I2H2B", 0, WIDTH, HEIGHT, 0, 0, 1, 1, 0, 0))
    animation = chunk(b"acTL", struct.pack(">II", 1, 0))
    return {
        "no Adler checksum": _with_stream(STREAM[:-4]),
        "half an Adler checksum": _with_stream(STREAM[:-2]),
        "too many rows": _with_stream(zlib.compress(ROWS * 2)),
        "bytes after the stream": _with_stream(STREAM + b"more", b"and more"),
        "tiny and empty chunks": _with_stream(b"", *(bytes([b]) for b in STREAM[:-4]), b""),
        "small window": _with_stream(b"\x08\x1d" + repeating[2:]),
        "cut in the last checksum": png(HEADER, DATA[:-2]),
        "length past the end": png(HEADER, b"\x7f" + DATA[1:], END),
        "wrong IEND": png(HEADER, DATA, chunk(b"IEND", b"x", 0)),
        "junk for IEND": png(HEADER, DATA, bytes(30)),
        "unknown critical chunk": png(HEADER, chunk(b"ABCD", b"x"), DATA, END),
        "digits in a name": png(HEADER, chunk(b"ab1_", b"x"), DATA, END),
        "header after text": png(TEXT, HEADER, DATA, END),
        "two headers": png(chunk(b"IHDR", png_fields(0)), HEADER, DATA, END),
        "long header": png(chunk(b"IHDR", png_fields(2) + b"x"), DATA, END),
        "unknown compression": png(chunk(b"IHDR", png_fields(2, compression=1)), DATA, END),
        "frame without IDAT": png(
            HEADER, animation, frame, chunk(b"fdAT", b"\0\0\0\1" + STREAM), END
        ),
        "needless palettes": png(HEADER, chunk(b"PLTE"), PALETTE, PALETTE, DATA, END),
        "two palettes": _with_palette(chunk(b"PLTE", COLOURS[48:96]), PALETTE),
        "long palette": _with_palette(chunk(b"PLTE", COLOURS[:768])),
        "short palette": _with_palette(chunk(b"PLTE", COLOURS[:15])),
        "ragged palette": _with_palette(chunk(b"PLTE", COLOURS[:17])),
        "empty palette": _with_palette(chunk(b"PLTE")),
        "no palette": _with_palette(),
        "late palette": png(INDEXED, INDEX_DATA, PALETTE, END),
        "early alphas": _with_palette(chunk(b"tRNS", COLOURS[:9]), PALETTE),
        "late alphas": png(INDEXED, PALETTE, INDEX_DATA, chunk(b"tRNS", COLOURS[:9]), END),
        "long alphas": _with_palette(PALETTE, chunk(b"tRNS", COLOURS[:40])),
        "empty alphas": _with_palette(PALETTE, chunk(b"tRNS")),
        "two alphas": _with_palette(PALETTE, chunk(b"tRNS", b"\1"), chunk(b"tRNS", COLOURS[:9])),
    }


def _pngs_of_every_form():
    """All lack their Adler checksum."""
    depths = {0: (1, 2, 4, 8), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
    for colour_type, channels in [(0, 1), (2, 3), (3, 1), (4, 2), (6, 4)]:
        for depth in depths[colour_type]:
            samples = np.random.default_rng(depth).integers(0, 2**depth, (HEIGHT, WIDTH, channels))
            for interlace in (0, 1, 2):
                header = chunk(b"IHDR", png_fields(colour_type, depth, interlace))
                data = chunk(b"IDAT", zlib.compress(png_rows(samples, depth, interlace))[:-4])
                name = f"type {colour_type}, {depth} bits, interlace {interlace}"
                yield name, png(header, PALETTE, data, END)


def gif_blocks(codes, literal_bits=4):
    """Each code has the width that a decoder expects, if they start with the clear code."""
    digits, width, entries = "", literal_bits + 1, 0
    for code in codes:
        digits = f"{code:0{width}b}" + digits
        entries = 0 if code == 2**literal_bits else entries + 1
        width = min((2**literal_bits + 1 + entries).bit_length(), 12)
    data = int(digits, 2).to_bytes(-(-len(digits) // 8), "little")
    parts = [data[at : at + 255] for at in range(0, len(data), 255)]
    return bytes([literal_bits]) + b"".join(bytes([len(part)]) + part for part in parts)


LITERALS = INDICES.ravel().tolist()
BLOCKS = gif_blocks([16, *LITERALS, 17])


def gif(blocks=BLOCKS, *, screen=(WIDTH, HEIGHT), corner=(0, 0), table=COLOURS[:48], **parts):
    """`parts` are the bytes `before` the frame, its `local` table, and the bytes `after` it."""

    def flags_and_table(colours, gap):
        return bytes([128 | (len(colours) // 6).bit_length() - 1 if colours else 0]) + gap + colours

    start = b"GIF89a" + struct.pack("<HH", *screen) + flags_and_table(table, b"\0\0")
    frame = b"," + struct.pack("<4H", *corner, WIDTH, HEIGHT)
    frame += flags_and_table(parts.get("local", b""), b"")
    return start + parts.get("before", b"") + frame + blocks + parts.get("after", b"\0;")


def _gifs():
    transparent = b"!\xf9\4\1\0\0\5\0"
    return {
        "frame outside the screen": gif(screen=(9, 9), corner=(3, 12)),
        "frame inside the screen": gif(screen=(40, 30), corner=(3, 2), before=transparent),
        "empty screen": gif(screen=(0, 0)),
        "no trailer": gif(after=b"\0"),
        "no last block": gif(after=b""),
        "junk after the pixels": gif(after=b"\xffjunk"),
        "junk between blocks": gif(before=b"\0\0junk" + transparent + b"\0"),
        "unknown extension": gif(before=b"!\x42\2,;\1!\0"),
        "empty comment": gif(before=b"!\xfe\0"),
        "long control block": gif(before=b"!\xf9\6\1\0\0\5xx\0"),
        "two control blocks": gif(before=transparent + b"!\xf9\4\0\0\0\0\0"),
        "no table": gif(table=b""),
        "local table alone": gif(table=b"", local=COLOURS[48:96]),
        "both tables": gif(local=COLOURS[48:96]),
        "short table": gif(table=COLOURS[:12]),
        "short gray table": gif(table=bytes([0, 0, 0, 1, 1, 1])),
        "no end code": gif(gif_blocks([16, *LITERALS])),
        "no clear code": gif(gif_blocks([*LITERALS, 17])),
        "two clear codes": gif(gif_blocks([16, 16, *LITERALS, 17])),
        "too many pixels": gif(gif_blocks([16, *LITERALS * 2, 17])),
        "run past the last pixel": gif(gif_blocks([16, *LITERALS[:-1], 18, 17])),
        "empty block among the pixels": gif(BLOCKS[:257] + b"\0" + BLOCKS[257:]),
        "codes of two bits": gif(b"\1\x65\2" + b"\x14" * 100),
        "wide codes": gif(gif_blocks([2048, *LITERALS, 2049], 11)),
    }


def _edit(data, at, form, *values):
    return data[:at] + struct.pack(form, *values) + data[at + struct.calcsize(form) :]


def _bitmaps():
    noise = np.random.default_rng(1).bytes(4 * 20 * HEIGHT)
    indexed = encode(Image.fromarray(PIXELS).quantize(9), "BMP")
    masks = np.uint32([0xFF0000, 0xFF00, 0xFF]).tobytes()
    green_of_6 = np.uint32([0xF800, 0x7E0, 0x1F]).tobytes()
    bitmaps = {mode: encode(Image.fromarray(PIXELS).convert(mode), "BMP") for mode in "1LP"}
    bitmaps |= {
        "24 bits": encode(PIXELS, "BMP"),
        "15 bits": writing.bmp(WIDTH, HEIGHT, 16, 0, b"", noise),
        "16 bits": writing.bmp(WIDTH, -HEIGHT, 16, 3, green_of_6, noise),
        "masks for 24 bits": writing.bmp(WIDTH, HEIGHT, 24, 3, masks, noise),
        "empty masks": writing.bmp(WIDTH, HEIGHT, 32, 3, bytes(12), noise),
        "runs": writing.bmp(WIDTH, HEIGHT, 8, 1, noise[:1024], b"\x09\1\x0a\2\0\0" * HEIGHT),
        "core header": bytes(14) + struct.pack("<I4H", 12, WIDTH, HEIGHT, 1, 4) + noise,
    }
    files = {f"DIB {name}": data[14:] for name, data in bitmaps.items()}
    bitmaps["core header"] = b"BM" + _edit(bitmaps["core header"], 10, "<I", 14 + 12 + 48)[2:]
    bitmaps |= {
        "no offset": _edit(indexed, 10, "<I", 0),
        "offset without the palette": _edit(indexed, 10, "<I", 54),
        "too few colours": _edit(indexed, 46, "<I", 5),
        "wrong sizes": _edit(_edit(indexed, 2, "<I", 1), 34, "<I", 2**31),
    }
    files["DIB absent palette"] = _edit(files["DIB 24 bits"], 32, "<I", 256)
    return files | {f"BMP {name}": data for name, data in bitmaps.items()}


def _others():
    codestream = encode(PIXELS, "JPEG2000")
    box = codestream.index(b"jp2c") - 4
    wide = np.random.default_rng(2).integers(0, 1001, PIXELS.shape).astype(">u2")
    return {
        "PNM comment inside a number": b"P6 1#a\n9 2#b\r1 255\n" + PIXELS.tobytes(),
        "PNM comment before the last blank": b"P6 19 21 255#a\n\n" + PIXELS.tobytes(),
        "PNM halves": b"P6 19 21 10\n" + (PIXELS % 11).tobytes(),
        "PNM wide colours": b"P6 19 21 1000\n" + wide.tobytes(),
        "JPEG 2000 short box": _edit(codestream, box, ">I", 100),
        "JPEG 2000 CMYK": encode(Image.frombytes("CMYK", (15, 15), COLOURS), "JPEG2000"),
    }


def read_by_pillow():
    """Names and files."""
    pngs = _pngs() | dict(_pngs_of_every_form())
    files = {f"PNG {name}": data for name, data in pngs.items()}
    files |= {f"GIF {name}": data for name, data in _gifs().items()}
    return files | _bitmaps() | _others()
