"""The format of `torch.save` since 1.6, and TorchScript's: a zip with all its records in one folder."""

import io
import zlib
from contextlib import suppress
from itertools import islice
from typing import IO

from trainlint.checkpoints import pickles, zips
from trainlint.checkpoints.classes import needs_pickle
from trainlint.checkpoints.verdict import UNKNOWN, ReadOptions, Verdict, damaged, too_large, truncated, wrong_format
from trainlint.findings import Severity
from trainlint.messages import Message, reason_of, sentences

MAX_PICKLE_CHUNKS = 32
MAX_INFLATED_BYTES = 32 << 20  # over the file's own size: only TorchScript's code is compressed


def judge_zip(file: IO[bytes], size: int, reading: ReadOptions, *, is_exported: bool = False) -> Verdict:
    """The records of `torch.export` differ between releases, so only the zip itself is judged."""
    try:
        entries = zips.entries_of(file, size)
    except zips.NoDirectoryError:
        return _no_directory(size)
    except zips.DamagedError as error:
        return damaged(reason_of(error))
    except zips.TooManyEntriesError:
        return too_large(
            Message(
                "its zip directory has over {max_entries:,} entries or {megabytes} MB",
                max_entries=zips.MAX_ENTRIES,
                megabytes=zips.MAX_DIRECTORY_BYTES >> 20,
            )
        )
    records = {entry.name.partition("/")[2]: entry for entry in entries}
    if "data.pkl" not in records and "model.json" not in records and not is_exported:
        return _other_zip(entries)
    is_script = "constants.pkl" in records or "data.pkl" not in records
    if repacked := _repacked(entries, is_script):
        return repacked
    proof = _verify(file, entries, size, reading) if reading.thorough else Message("Its checksums were not verified.")
    if isinstance(proof, Verdict):
        return proof
    if is_exported:
        return Verdict(sentences(Message("{this_file} is {kind}.", kind=Message("a complete zip archive")), proof))
    summary = pickles.PickleSummary() if is_script else _scan_record(file, records["data.pkl"], reading)
    version = ".data/version" if ".data/version" in records else "version"
    for name in (version, *(f"data/{key}" for key in summary.storages)):
        if name not in records:
            return damaged(Message("its record `{name}` is missing", name=name[:80]))
    kind = Message("a complete TorchScript archive") if is_script else Message("a complete PyTorch checkpoint")
    return needs_pickle(summary) or Verdict(sentences(Message("{this_file} is {kind}.", kind=kind), proof))


def judge_zips(file: IO[bytes], size: int) -> Verdict:
    """`torch.distributed.checkpoint` writes one zip for each tensor, end to end."""
    if not zips.ends_with_directory(file, size):
        return _no_directory(size)
    return Verdict(Message("{this_file} is a part of a distributed checkpoint. Only its end was checked."))


def _no_directory(size: int) -> Verdict:
    return truncated(Message("it ends after {size:,} bytes, before its zip directory", size=size))


def _other_zip(entries: list[zips.Entry]) -> Verdict:
    if any(entry.name.partition("/")[2].startswith((".data/", "archive_format")) for entry in entries):
        return UNKNOWN  # torch.package and torch.export
    if all(entry.name.endswith(".npy") for entry in entries):
        return wrong_format(Message("{this_file} is a NumPy archive. Read it with `numpy.load`."), Severity.WARNING)
    return wrong_format(
        Message("{this_file} is a zip archive of other files, not a checkpoint. Unpack it first."), Severity.WARNING
    )


def _repacked(entries: list[zips.Entry], is_script: bool) -> Verdict | None:
    """Detects a checkpoint that an archiver has unpacked and packed again."""
    if any(entry.is_encrypted for entry in entries):
        return wrong_format(
            Message("{this_file} was zipped again with a password, so PyTorch cannot read it. Use the original file.")
        )
    if any(entry.method not in (zips.STORED, zips.DEFLATED) for entry in entries):
        return wrong_format(
            Message(
                "{this_file} was zipped again with a compression method that PyTorch cannot read. Use the original "
                "file."
            )
        )
    folder = entries[0].name.partition("/")[0] + "/"
    if not is_script and not all(entry.name.startswith(folder) for entry in entries):
        words = Message(
            "{this_file} was zipped again with files outside its top folder, so `torch.load` refuses it. Use the "
            "original file."
        )
        return wrong_format(words, Severity.WARNING)
    return None


def _verify(file: IO[bytes], entries: list[zips.Entry], size: int, reading: ReadOptions) -> Verdict | Message:
    """Check the checksums. Returns the damage, or a sentence that says what was verified."""
    entries = [entry for entry in entries if entry.crc]  # torch can be told to write 0 for every checksum
    total = sum(entry.size for entry in entries)
    if total > size + MAX_INFLATED_BYTES:
        return Message("Its checksums were not verified, because it is far larger when unpacked.")
    done = 0
    for entry in entries:
        crc, name = 0, entry.name.partition("/")[2][:80]
        try:
            for chunk in zips.content(file, entry):
                crc, done = zlib.crc32(chunk, crc), done + len(chunk)
                reading.progress(min(done, total), total or 1)
        except zips.DamagedError:
            return damaged(Message("its record `{name}` cannot be read", name=name))
        if crc != entry.crc:
            return damaged(
                Message(
                    "the checksum of its record `{name}` is wrong, and PyTorch may load wrong weights from it",
                    name=name,
                )
            )
    return Message("Its checksums are correct.") if entries else Message("It was saved without checksums.")


def _scan_record(file: IO[bytes], entry: zips.Entry, reading: ReadOptions) -> pickles.PickleSummary:
    summary = pickles.PickleSummary()
    # The names found so far are valid. The checksum reports any damage.
    with suppress(zips.DamagedError, pickles.CutShortError, pickles.NoPickleError):
        data = b"".join(islice(zips.content(file, entry), MAX_PICKLE_CHUNKS if reading.thorough else 1))
        pickles.scan(io.BytesIO(data), len(data), reading.thorough, summary)
    return summary
