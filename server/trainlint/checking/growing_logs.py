"""Diagnoses the logs of a job again and again as they grow, and reads each part of them once."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from trainlint.checking.jobs import check_job
from trainlint.checking.trainer_states import damage_of, is_state
from trainlint.errors import InputError
from trainlint.findings import Finding
from trainlint.logs import GrowingLog, Point, UnreadableLogError, diagnose_so_far
from trainlint.logs.reading.decoding import ascii_compatible
from trainlint.logs.reading.decompression import compression_of
from trainlint.messages import Message, reason_of
from trainlint.reports import CheckReport, guarded
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

BLOCK = 1 << 18  # characters or bytes; the unfinished last block is read each time
SAMPLE = 1 << 12


def is_transcoded(head: bytes) -> bool:
    """Whether a log is compressed or in UTF-16, so that offsets in the file are not offsets in its text."""
    return head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or compression_of(head) is not None


class JobFollower:
    """Remembers how far each log of a job has been read. Only one thread at a time may use it."""

    def __init__(self) -> None:
        self._buffers: dict[Path, _BufferFollower] = {}
        self._files: dict[Path, _FileFollower] = {}

    def restarts(self, path: Path) -> int | None:
        """How often a log on disk has been read from its start. None for one that is not followed."""
        return self._files[path].restarts if path in self._files else None

    def check(
        self,
        workspace: Workspace,
        paths: Sequence[Path],
        buffered: Collection[Path],
        settings: Settings,
        raise_if_cancelled: Callable[[], None],
    ) -> CheckReport:
        """As `check_job`. `buffered` are the logs that have a buffer. What was read before a cancel is kept."""
        self._buffers = {path: self._buffers.get(path) or _BufferFollower() for path in buffered}
        if not _can_be_followed(workspace, paths, buffered):
            self._files.clear()
            return check_job(workspace, paths, settings, raise_if_cancelled)

        def read_on(path: Path) -> tuple[GrowingLog, bytes]:
            raise_if_cancelled()
            if path in buffered:
                return self._buffers[path].read_on(workspace.text(path), raise_if_cancelled)
            try:
                return self._files.setdefault(path, _FileFollower()).read_on(workspace, path, raise_if_cancelled)
            except OSError as error:
                raise InputError.from_os(error, path) from error

        return guarded(lambda paths: diagnose_so_far([(path, *read_on(path)) for path in paths])[0], paths, settings)


class CurveFollower:
    """Reads the training steps of one log on disk, and its findings. Only one thread at a time may use it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = _FileFollower()

    def read(self, workspace: Workspace, settings: Settings) -> tuple[list[Point], CheckReport]:
        from trainlint.logs.curves.trends import main_series

        points: list[Point] = []
        damage: list[Message] = []

        def analyse(_: Sequence[Path]) -> list[Finding]:
            try:
                log, rest = self._read_on(workspace, damage.append)
            except OSError as error:
                raise InputError.from_os(error, self._path) from error
            except UnreadableLogError as error:
                raise InputError(reason_of(error), self._path) from error
            findings, steps = diagnose_so_far([(self._path, log, rest)])
            points.extend(main_series(steps))
            return findings

        report = guarded(analyse, [self._path], settings)
        reasons = damage or filter(None, [None if report.problems else damage_of(self._path, workspace)])
        report.problems += (InputError(reason, self._path) for reason in reasons)
        return points, report

    def _read_on(self, workspace: Workspace, on_damage: Callable[[Message], None]) -> tuple[GrowingLog, bytes]:
        if _can_be_followed(workspace, [self._path], ()):
            return self._file.read_on(workspace, self._path, lambda: None)
        log = GrowingLog()
        for block in ascii_compatible(workspace.chunks(self._path), on_damage):
            log.feed(block)
        return log, b""


def _can_be_followed(workspace: Workspace, paths: Sequence[Path], buffered: Collection[Path]) -> bool:
    """Short logs are not worth it. Only a reading from the start decodes gzip or UTF-16, and reports damage."""
    texts = [workspace.text(path) for path in buffered]
    stored = [path for path in paths if path not in buffered]
    if max([0, *map(len, texts), *map(workspace.size, stored)]) < BLOCK or any(map(is_state, paths)):
        return False
    if any("\0" in one[:BLOCK] or one.endswith("\0") for one in texts):
        return False
    try:
        return all(_is_plain(workspace, path) for path in stored)
    except OSError:
        return False


def _is_plain(workspace: Workspace, path: Path) -> bool:
    with workspace.open_stored(path) as file:
        head = file.read(SAMPLE)
        file.seek(max(0, workspace.size(path) - 1))
        return not (b"\0" in head + file.read(1) or head.startswith(BOM_UTF8) or is_transcoded(head))


class _BufferFollower:
    """Follows an editor's buffer. If the new text does not start with the old one, all of it is read again."""

    def __init__(self) -> None:
        self._log: GrowingLog | None = None
        self._text = ""
        self._fed = 0

    def read_on(self, text: str, raise_if_cancelled: Callable[[], None]) -> tuple[GrowingLog, bytes]:
        """Returns the log up to its last whole block, and the rest."""
        log = self._log
        if log is None or not text.startswith(self._text):
            log, self._fed = GrowingLog(), 0
        self._log, self._text = log, text
        while self._fed + BLOCK <= len(text):
            raise_if_cancelled()
            self._log = None  # if `feed` raises, the log must be read from its start
            log.feed(text[self._fed : self._fed + BLOCK].encode("utf-8", "replace"))
            self._log, self._fed = log, self._fed + BLOCK
        return log, text[self._fed :].encode("utf-8", "replace")


class _FileFollower:
    """Follows a file. It counts as grown if its first bytes and the bytes that were read last are unchanged."""

    def __init__(self) -> None:
        self.restarts = 0
        self._log: GrowingLog | None = None
        self._fed = 0
        self._first = self._last = b""

    def read_on(
        self, workspace: Workspace, path: Path, raise_if_cancelled: Callable[[], None]
    ) -> tuple[GrowingLog, bytes]:
        """Returns the log up to its last whole block, and the rest. Raises OSError."""
        with workspace.open_stored(path) as file:
            log, first = self._log, file.read(SAMPLE)
            file.seek(self._fed - len(self._last))
            if log is None or not first.startswith(self._first) or file.read(len(self._last)) != self._last:
                log, self._fed, self._last = GrowingLog(), 0, b""
                self.restarts += 1
                file.seek(0)
            self._log, self._first = log, first
            while len(block := file.read(BLOCK)) == BLOCK:
                raise_if_cancelled()
                self._log = None
                log.feed(block)
                self._log, self._fed, self._last = log, self._fed + BLOCK, block[-SAMPLE:]
        return log, block
