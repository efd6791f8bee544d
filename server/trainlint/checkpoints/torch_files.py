"""The two formats of `torch.save`, and TorchScript."""

import io
import re
import zipfile
import zlib
from typing import IO

from trainlint.checkpoints import pickles
from trainlint.checkpoints.verdict import AGAIN, UNKNOWN, Reading, Verdict, shortfall, truncated, wrong_format
from trainlint.findings import Severity

CHUNK_BYTES = 1 << 20
MAX_PICKLE_BYTES = 32 << 20
MAX_INFLATED_BYTES = 32 << 20  # over the file's own size: only TorchScript's code is compressed
QUICK_OPCODES, THOROUGH_OPCODES = 200_000, 5_000_000
MAX_NAMED_CLASSES = 5

# What `torch.load` builds by default, since 2.6. Some of these need a module of torch's to be imported first.
_LOADS_BY_DEFAULT = re.compile(
    r"collections\.(?:OrderedDict|Counter)|_codecs\.encode|(?:builtins|__builtin__)\.(?:set|bytearray|complex)"
    r"|torch\.(?:(?:cuda\.)?(?:sparse\.)?\w+|_utils\._rebuild\w+|_tensor\._rebuild\w+|nn\.parameter\.Parameter"
    r"|serialization\._get_layout|storage\.(?:Typed|Untyped)Storage|nested\..*|_dynamo\..*|distributed\..*)"
)
_ELEMENT_BYTES = {
    **dict.fromkeys(("Byte", "Char", "Bool", "QUInt8", "QInt8", "Untyped"), 1),
    **dict.fromkeys(("Short", "Half", "BFloat16"), 2),
    **dict.fromkeys(("Int", "Float", "QInt32"), 4),
    **dict.fromkeys(("Long", "Double", "ComplexFloat"), 8),
    "ComplexDouble": 16,
}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError, RuntimeError)


def opcode_limit(reading: Reading) -> int:
    return THOROUGH_OPCODES if reading.thorough else QUICK_OPCODES


def _damaged(detail: str) -> Verdict:
    return Verdict(f"is damaged: {detail}. {AGAIN}", "checkpoint-checksum")


def judge_zip(file: IO[bytes], size: int, reading: Reading) -> Verdict:
    try:
        if not zipfile.is_zipfile(file):
            return truncated(f"its {size:,} bytes end before the zip's directory")
        archive = zipfile.ZipFile(file)
    except _ZIP_ERRORS:
        return _damaged("its zip directory cannot be read")
    entries = archive.infolist()
    if sum(entry.compress_size for entry in entries) > size or any(not 0 <= e.header_offset < size for e in entries):
        return _damaged("its zip directory lists more than the file holds")
    records = {entry.filename.partition("/")[2]: entry for entry in entries}
    if "data.pkl" not in records and "model.json" not in records:
        return _other_zip(entries)
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        return wrong_format("was packed again with a compression that torch cannot read. Use the original file.")
    proof = _verify(archive, size, reading) if reading.thorough else "Its checksums were not read."
    if isinstance(proof, Verdict):
        return proof
    if "constants.pkl" in records or "data.pkl" not in records:
        return Verdict(f"is a whole TorchScript archive. {proof}")
    return _needs_pickle(_scan_record(archive, records["data.pkl"], size, reading)) or Verdict(
        f"is a whole PyTorch checkpoint. {proof}"
    )


def _other_zip(entries: list[zipfile.ZipInfo]) -> Verdict:
    names = [entry.filename for entry in entries]
    if any(re.search(r"/(?:\.data/|archive_format$)", name) for name in names):
        return UNKNOWN  # torch.package and torch.export
    if names and all(name.endswith(".npy") for name in names):
        return wrong_format("is a NumPy archive. Read it with `numpy.load`.", Severity.WARNING)
    return wrong_format("is a zip archive of other files, not a checkpoint. Unpack it first.", Severity.WARNING)


def _verify(archive: zipfile.ZipFile, size: int, reading: Reading) -> Verdict | str:
    """The damage, or else a sentence on what was verified."""
    entries = [entry for entry in archive.infolist() if entry.CRC]  # torch can be told to write 0 for every checksum
    total = sum(entry.file_size for entry in entries)
    if total > size + MAX_INFLATED_BYTES:
        return "Its checksums were not read: it unpacks to far more than its size."
    done = 0
    for entry in entries:
        try:
            with archive.open(entry) as record:
                while chunk := record.read(CHUNK_BYTES):
                    done += len(chunk)
                    reading.progress(done, total)
        except _ZIP_ERRORS:
            name = entry.filename.partition("/")[2][:80]
            return _damaged(f"the checksum of its record `{name}` is wrong, and torch may load it with wrong weights")
    return "Its checksums are right." if entries else "It was saved without checksums."


def _scan_record(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, size: int, reading: Reading) -> pickles.Summary:
    summary = pickles.Summary()
    try:
        with archive.open(entry) as record:
            data = record.read(min(MAX_PICKLE_BYTES if reading.thorough else CHUNK_BYTES, size))
        pickles.scan(io.BytesIO(data), len(data), opcode_limit(reading), summary)
    except (*_ZIP_ERRORS, pickles.CutShortError, pickles.NoPickleError):
        pass  # the names so far still hold, and damage is for the checksum to tell
    return summary


def _needs_pickle(summary: pickles.Summary) -> Verdict | None:
    names = [name for name in summary.names if not _LOADS_BY_DEFAULT.fullmatch(name)]
    if not names:
        return None
    listed = ", ".join(f"`{name[:80]}`" for name in names[:MAX_NAMED_CLASSES])
    more = f" and {len(names) - MAX_NAMED_CLASSES} more" if len(names) > MAX_NAMED_CLASSES else ""
    return Verdict(
        f"holds {listed}{more}, which `torch.load` refuses by default since 2.6. If you trust the file, allow them "
        "with `torch.serialization.safe_globals`, or pass `weights_only=False`.",
        "checkpoint-needs-pickle",
        Severity.INFO,
    )


def judge_old(file: IO[bytes], size: int, reading: Reading) -> Verdict:
    """Five pickles, then each storage as its length in 8 bytes and its elements."""
    summary = pickles.Summary()
    try:
        for _ in range(5):
            if not pickles.scan(file, size, opcode_limit(reading), summary).complete:
                return UNKNOWN
    except pickles.CutShortError:
        return truncated(f"its {size:,} bytes end inside its description of the tensors")
    except pickles.NoPickleError:
        return _damaged("its description of the tensors cannot be read")
    expected = file.tell()
    for kind, length in summary.storages.values():
        expected += 8 + length * _ELEMENT_BYTES.get(kind.rpartition(".")[2].removesuffix("Storage"), 0)
    if size < expected:
        return shortfall(size, expected)
    return _needs_pickle(summary) or Verdict("is a whole PyTorch checkpoint in the old format, which has no checksums.")
