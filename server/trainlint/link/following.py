"""Diagnoses a log again and again as it grows, and reads each part of it once."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from trainlint.errors import InputError
from trainlint.findings import Finding
from trainlint.link.jobs import check_job
from trainlint.link.reports import Report, guarded
from trainlint.logs import GrowingLog
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

BLOCK = 1 << 18  # characters or bytes; the unfinished last block is read each time
SAMPLE = 1 << 12


class Follower:
    """For one open log, on any thread. A text that does not go on from the last one is read from its start."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._log: GrowingLog | None = None
        self._text = ""
        self._fed = 0

    def check(self, workspace: Workspace, path: Path, settings: Settings, checkpoint: Callable[[], None]) -> Report:
        """As `check_job`, for a log that has a buffer. What was read before `checkpoint` raised is kept."""
        text = workspace.text(path)
        if len(text) < BLOCK or "\0" in text[:BLOCK]:  # with those, it may be in an encoding that needs undoing
            return check_job(workspace, [path], settings, checkpoint)

        def analyse(paths: Sequence[Path]) -> list[Finding]:
            with self._lock:
                checkpoint()
                log = self._caught_up(text, checkpoint)
                return log.findings(path, [text[self._fed :].encode("utf-8", "replace")])

        return guarded(analyse, [path], settings)

    def _caught_up(self, text: str, checkpoint: Callable[[], None]) -> GrowingLog:
        log = self._log
        if log is None or not text.startswith(self._text):
            log, self._fed = GrowingLog(), 0
        self._log, self._text = log, text
        while self._fed + BLOCK <= len(text):
            checkpoint()
            self._log = None  # one that fails in the middle of a block is of no further use
            log.feed(text[self._fed : self._fed + BLOCK].encode("utf-8", "replace"))
            self._log, self._fed = log, self._fed + BLOCK
        return log


class FileFollower:
    """For one log on disk, on one thread at a time.

    It is taken to have grown where it starts as it did, and what was read last is still in its place.
    """

    def __init__(self) -> None:
        self.restarts = 0  # how often it has been read from its start
        self._log: GrowingLog | None = None
        self._fed = 0
        self._first = self._last = b""

    def check(self, workspace: Workspace, path: Path, settings: Settings, checkpoint: Callable[[], None]) -> Report:
        """As `check_job`. What was read before `checkpoint` raised is kept."""

        def analyse(paths: Sequence[Path]) -> list[Finding]:
            try:
                with workspace.open_stored(path) as file:
                    return self._read_on(file, path, checkpoint)
            except OSError as error:
                raise InputError.from_os(error, path) from error

        try:
            head = workspace.head(path, SAMPLE)
        except OSError as error:
            return Report(problems=[InputError.from_os(error, path)])
        if b"\0" in head or head.startswith((b"\x1f\x8b", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
            self._log, self.restarts = None, self.restarts + 1  # it is packed, or in an encoding that needs undoing
            return check_job(workspace, [path], settings, checkpoint)
        return guarded(analyse, [path], settings)

    def _read_on(self, file: IO[bytes], path: Path, checkpoint: Callable[[], None]) -> list[Finding]:
        log, first = self._log, file.read(SAMPLE)
        file.seek(self._fed - len(self._last))
        if log is None or not first.startswith(self._first) or file.read(len(self._last)) != self._last:
            log, self._fed, self._last = GrowingLog(), 0, b""
            self.restarts += 1
            file.seek(0)
        self._log, self._first = log, first
        while len(block := file.read(BLOCK)) == BLOCK:
            checkpoint()
            self._log = None
            log.feed(block)
            self._log, self._fed, self._last = log, self._fed + BLOCK, block[-SAMPLE:]
        return log.findings(path, [block])
