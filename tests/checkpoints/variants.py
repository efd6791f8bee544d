"""Checkpoints at the edges of their formats. The real readers say which of them load."""

import io
import json
import struct
import zipfile


class _Pipe(io.BytesIO):
    """Makes `zipfile` write data descriptors."""

    def seek(self, *arguments):
        raise OSError


def zip_variants(whole, holding):
    """`holding` gives a checkpoint whose first tensor has the given bytes."""

    def repacked(rename=str, method=zipfile.ZIP_STORED, before=(), after=(), file=io.BytesIO, zip64=False):
        source, target = zipfile.ZipFile(io.BytesIO(whole)), file()
        records = [(rename(name), source.read(name)) for name in source.namelist()]
        with zipfile.ZipFile(target, "w", method) as archive:
            for name, data in [*((name, b"") for name in before), *records, *((name, b"") for name in after)]:
                with archive.open(name, "w", force_zip64=zip64) as record:
                    record.write(data)
        return target.getvalue()

    def put(at, data):
        return whole[:at] + data + whole[at + len(data) :]

    def with_wide_sizes():
        """The first entry's sizes and offset move into zip64's extra field, behind another field."""
        after_name = directory + 46 + int.from_bytes(whole[directory + 28 : directory + 30], "little")
        size = int.from_bytes(whole[directory + 24 : directory + 28], "little")
        extra = struct.pack("<HH2sHH3Q", 99, 2, b"ab", 1, 24, size, size, 0)
        data = bytearray(whole)
        data[directory + 20 : directory + 28] = b"\xff" * 8
        data[directory + 42 : directory + 46] = b"\xff" * 4
        struct.pack_into("<H", data, directory + 30, len(extra))
        struct.pack_into("<Q", data, end64 + 40, end64 - directory + len(extra))
        struct.pack_into("<Q", data, locator + 8, end64 + len(extra))
        return bytes(data[:after_name] + extra + data[after_name:])

    directory, end64, locator = whole.find(b"PK\1\2"), whole.rfind(b"PK\6\6"), whole.rfind(b"PK\6\7")
    longer_end64 = put(end64 + 4, struct.pack("<Q", 54))[:locator] + struct.pack("<HI4s", 99, 4, b"data")
    variants = {
        "comment": whole[:-2] + b"\5\0hello",
        "comment-cut": whole[:-2] + b"\5\0he",
        "padded": whole + bytes(1000),
        "padded-beyond-a-comment": holding(bytes(9000)) + bytes(66_000),
        "padded-far": whole + bytes(100_000),
        "prepended": b"HTTP/1.1 200 OK\r\n\r\n" + whole,
        "twice": whole + whole,
        "another-appended": whole + holding(b"abc"),
        "resumed-from-the-start": whole[:700] + whole,
        "bytes-lost": whole[:900] + whole[1000:],
        "text-mode": whole.replace(b"\n", b"\r\n"),
        "zip64-extensible-data": longer_end64 + whole[locator:],
        "zip64-sizes": with_wide_sizes(),
        "zip64-descriptors": repacked(file=_Pipe, zip64=True),
        "descriptors": repacked(file=_Pipe),
        "descriptor-changed": put(whole.find(b"PK\7\x08") + 4, b"xxxx"),
        "deflated": repacked(method=zipfile.ZIP_DEFLATED),
        "bzip2": repacked(method=zipfile.ZIP_BZIP2),
        "no-folder": repacked(lambda name: name.partition("/")[2]),
        "in-a-further-folder": repacked("x/{}".format),
        "folder-entry": repacked(before=["archive/"]),
        "by-macos": repacked(after=["__MACOSX/archive/._data.pkl"]),
        "no-version": repacked(lambda name: name.replace("/version", "/other")),
        "no-tensor": repacked(lambda name: name.replace("data/0", "data/7")),
        "encrypted": put(directory + 8, b"\x09"),
        "needs-a-later-version": put(directory + 6, b"\x7f"),
        "two-disks": put(locator + 16, b"\2"),
        "local-name-changed": put(33, b"X"),
        "local-header-lost": put(whole.find(b"PK\3\4", 9), b"Q"),
        "cut-after-an-inner-zip": holding(whole)[: len(whole) + 1500],
        "cut-after-an-end-mark": holding(b"PK\5\6" + bytes(40))[:2000],
    }
    return {f"{name}.pt": data for name, data in variants.items()}


def safetensors_variants():
    def file(header, size=8):
        return struct.pack("<Q", len(header)) + header + bytes(size)

    def header(others=None, **fields):
        tensor = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
        return json.dumps({"a": tensor | fields, **(others or {})}).encode()

    variants = {
        "space-before": file(b" \n" + header()),
        "space-after": file(header() + b"  "),
        "zero-after": file(header() + b"\0"),
        "byte-order-mark": file(b"\xef\xbb\xbf" + header()),
        "no-tensors": file(b"{}", 0),
        "scalar": file(header(shape=[], dtype="F64")),
        "half-bytes": file(header(shape=[16], dtype="F4")),
        "bool": file(header(shape=[8], dtype="BOOL")),
        "fp8": file(header(shape=[2, 4], dtype="F8_E4M3")),
        "empty-tensor": file(header({"b": {"dtype": "U8", "shape": [0], "data_offsets": [8, 8]}})),
        "further-field": file(header(note=1)),
        "wrong-shape": file(header(shape=[3])),
        "negative-shape": file(header(shape=[-1, -2])),
        "vast-shape": file(header(shape=[2**63] * 50)),
        "no-type": file(header(dtype=None)),
        "fraction": file(header(data_offsets=[0.0, 8])),
        "gap": file(header(data_offsets=[4, 12]), 12),
        "nan": file(header(note=float("nan"))),
        "null-metadata": file(header({"__metadata__": None})),
        "number-in-metadata": file(header({"__metadata__": {"epoch": 1}})),
    }
    return {f"{name}.safetensors": data for name, data in variants.items()}
