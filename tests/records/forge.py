"""Takes files apart and puts them together by the format's page alone, with none of pex's code."""

import struct
import zlib

START, END, TEXTS = 1, 2, 3
MACHINES, WARNINGS, COLLECTION = 10, 11, 12
JOBS, THREADS, SYMBOLS = 20, 21, 22
TREE, PROCEDURES = 30, 31


def split(data):
    records = []
    while data:
        length = int.from_bytes(data[:2])
        records.append(data[:length])
        data = data[length:]
    return records


def subtype(record):
    return int.from_bytes(record[22:24])


def sections(record):
    """Each section as a list of entries."""
    triplets = [struct.unpack_from(">IHH", record, 32 + 8 * n) for n in range(int.from_bytes(record[28:30]))]
    return [[record[at + n * size : at + (n + 1) * size] for n in range(count)] for at, size, count in triplets]


def rebuilt(record, new_sections, new_subtype=None):
    offset = 32 + 8 * len(new_sections)
    triplets = body = b""
    for entries in new_sections:
        triplets += struct.pack(">IHH", offset + len(body), len(entries[0]) if entries else 0, len(entries))
        body += b"".join(entries)
    rest = struct.pack(">HIHH", new_subtype or subtype(record), 0, len(new_sections), 0)
    return (offset + len(body)).to_bytes(2) + record[2:22] + rest + triplets + body


def sealed(records):
    """A file of these records, with right checksums."""
    covered = data = b""
    for record in records:
        covered += record[:24] + record[28:]
        data += record[:24] + zlib.crc32(covered).to_bytes(4) + record[28:]
    return data


def edited(data, wanted, edit):
    """The file with `edit` applied to the sections of each record of one subtype."""
    return sealed([rebuilt(r, edit(sections(r))) if subtype(r) == wanted else r for r in split(data)])


def patched(data, wanted, section, entry, offset, value):
    """The file with some bytes of one entry overwritten."""

    def edit(found):
        old = found[section][entry]
        found[section][entry] = old[:offset] + value + old[offset + len(value) :]
        return found

    return edited(data, wanted, edit)


def stranger(record_type, body=b"", segment=0):
    """A record from z/OS, written at noon on 1 March 2025."""
    header = struct.pack(">BxBBI", segment, 0x1E, record_type, 4_320_000) + bytes.fromhex("0125060f")
    return (18 + len(body)).to_bytes(2) + header + "SYSA".encode("cp037") + body


def described_at(data):
    """The length of the shortest start of the file that is of any use."""
    records = split(data)
    return sum(map(len, records[: [subtype(record) for record in records].index(COLLECTION) + 1]))
