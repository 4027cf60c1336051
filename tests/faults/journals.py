"""Takes a journal apart and puts one together, from the format alone."""

import lzma
import struct
import subprocess
from dataclasses import dataclass

from harness import DATA

HEADER = b"WARPGLASS-J\n" + struct.pack("<I", 1)
MARKER = b"\xf7WGB"


@dataclass
class Record:
    origin: bytes  # The process and the thread.
    type: int
    body: bytes  # What follows the type and the size.


def kept(name):
    """A file of tests/data/format1."""
    return lzma.decompress((DATA / "format1" / f"{name}.xz").read_bytes())


def compress(content):
    return subprocess.check_output(["zstd", f"--stream-size={len(content)}"], input=content)


def decompress(frames):
    return subprocess.check_output(["zstd", "-d"], input=frames)


def blocks_of(journal):
    blocks, at = [], len(HEADER)
    while at < len(journal):
        size = 8 + struct.unpack_from("<I", journal, at + 4)[0]
        blocks.append(journal[at : at + size])
        at += size
    return blocks


def records_of(journal):
    batches = decompress(b"".join(block[8:] for block in blocks_of(journal)))
    records, at = [], 0
    while at < len(batches):
        origin, size = struct.unpack_from("<8sQ", batches, at)
        at, end = at + 16, at + 16 + size
        while at < end:
            kind, size = struct.unpack_from("<HH", batches, at)
            records.append(Record(origin, kind, batches[at + 4 : at + size]))
            at += size + -size % 8
    return records


def batch_of(record):
    stored = struct.pack("<HH", record.type, 4 + len(record.body)) + record.body
    stored += bytes(-len(stored) % 8)
    return record.origin + struct.pack("<Q", len(stored)) + stored


def journal_of(records):
    frame = compress(b"".join(map(batch_of, records)))
    return HEADER + MARKER + struct.pack("<I", len(frame)) + frame
