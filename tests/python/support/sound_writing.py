"""Writes WAV and FLAC files, so that tests need no encoder."""

import struct

import numpy as np

PCM, FLOAT, A_LAW, MU_LAW, IMA_ADPCM = 1, 3, 6, 7, 0x11
FLAC_BLOCK = 256


def voice(length, channels=1, seed=0, rate=16000):
    """int16 samples with gliding harmonics, a changing loudness and some noise."""
    random = np.random.default_rng(seed)
    time = np.arange(length)[:, None] / rate
    phase = 2 * np.pi * random.uniform(90, 250, channels) * (time + 0.02 * np.sin(5 * time))
    tones = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 12))
    sound = tones * (1.1 + np.sin(9 * time)) + random.normal(0, 0.02, (length, channels))
    return (sound * 5000).astype(np.int16)


def chunk(name, data, size=None):
    return (
        name + struct.pack("<I", len(data) if size is None else size) + data + bytes(len(data) % 2)
    )


def format_chunk(codec, channels, rate, bits, block=None, is_extensible=False):
    block = channels * -(-bits // 8) if block is None else block
    fields = struct.pack("<HIIHH", channels, rate, rate * block % 2**32, block, bits)
    if not is_extensible:
        return chunk(b"fmt ", struct.pack("<H", codec) + fields)
    guid = struct.pack("<H", codec) + bytes.fromhex("000000001000800000aa00389b71")
    return chunk(b"fmt ", b"\xfe\xff" + fields + struct.pack("<HHI", 22, bits, 0) + guid)


def riff(*chunks, name=b"RIFF", size=None):
    body = b"WAVE" + b"".join(chunks)
    return name + struct.pack("<I", len(body) if size is None else size) + body


def wav(samples, rate=16000, **options):
    """`samples` is [length][channels], of the type to store."""
    codec, bits = FLOAT if samples.dtype.kind == "f" else PCM, 8 * samples.itemsize
    header = format_chunk(codec, samples.shape[1], rate, bits, **options)
    return riff(header, chunk(b"data", samples.tobytes()))


def rf64(samples, rate=16000):
    sizes = chunk(b"ds64", struct.pack("<QQQI", 0, samples.nbytes, len(samples), 0))
    header = format_chunk(PCM, samples.shape[1], rate, 16)
    data = chunk(b"data", samples.tobytes(), 2**32 - 1)
    return riff(sizes, header, data, chunk(b"LIST", b"INFO"), name=b"RF64", size=2**32 - 1)


def ima_adpcm(blocks, channels, rate=16000):
    """Random codes, in blocks of 65 samples."""
    data = np.random.default_rng(0).integers(0, 256, (blocks, 9, channels, 4), np.uint8)
    data[:, 0, :, 2:] %= np.uint8([40, 1])
    fields = struct.pack("<HHIIHHHH", IMA_ADPCM, channels, rate, rate, 36 * channels, 4, 2, 65)
    return riff(chunk(b"fmt ", fields), chunk(b"data", data.tobytes()))


def _crc_table(polynomial, bits):
    table = []
    for byte in range(256):
        value = byte << (bits - 8)
        for _ in range(8):
            value = (value << 1 ^ (polynomial if value >> (bits - 1) else 0)) % (1 << bits)
        table.append(value)
    return table


_CRC_TABLES = {8: _crc_table(0x07, 8), 16: _crc_table(0x8005, 16)}


def _with_crc(data, bits):
    value, table = 0, _CRC_TABLES[bits]
    for byte in data:
        value = (value << 8) % (1 << bits) ^ table[value >> (bits - 8) ^ byte]
    return data + value.to_bytes(bits // 8)


def flac_frames(samples):
    """Frames that hold int16 samples verbatim."""
    for number, first in enumerate(range(0, len(samples), FLAC_BLOCK)):
        block = samples[first : first + FLAC_BLOCK]
        header = bytes([0xFF, 0xF8, 0x70, (block.shape[1] - 1) << 4 | 8])
        header += chr(number).encode() + (len(block) - 1).to_bytes(2)
        channels = b"".join(b"\2" + channel.astype(">i2").tobytes() for channel in block.T)
        yield _with_crc(_with_crc(header, 8) + channels, 16)


def flac(samples, rate=16000, stated_length=None, frames=None):
    length = len(samples) if stated_length is None else stated_length
    fields = rate << 44 | (samples.shape[1] - 1) << 41 | 15 << 36 | length
    info = FLAC_BLOCK.to_bytes(2) * 2 + bytes(6) + fields.to_bytes(8) + bytes(16)
    return b"fLaC\x80\0\0\x22" + info + b"".join(frames or flac_frames(samples))


def id3_tag(size=300):
    return b"ID3\4\0\0\0\0" + bytes([size >> 7, size & 127]) + bytes(size)
