"""Diagnoses a log again and again as it grows, and reads each part of it once."""

import copy
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from trainlint.findings import Finding
from trainlint.link.checker import Report, check_job, guarded
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

if TYPE_CHECKING:
    from trainlint.logs.reader import Reader

BLOCK = 1 << 18  # characters; the unfinished last block is read each time


class Follower:
    """For one log, on any thread. A text that does not go on from the last one is read from its start."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reader: Reader | None = None
        self._text = ""
        self._fed = 0

    def check(self, workspace: Workspace, path: Path, settings: Settings, checkpoint: Callable[[], None]) -> Report:
        """As `check_job`, for a log that has a buffer. What was read before `checkpoint` raised is kept."""
        text = workspace.text(path)
        if len(text) < BLOCK or "\0" in text[:BLOCK]:  # with those, it may be in an encoding that needs undoing
            return check_job(workspace, [path], settings, checkpoint)

        def analyse(paths: Sequence[Path]) -> list[Finding]:
            from trainlint.logs.report import findings_of

            with self._lock:
                checkpoint()
                reader = copy.deepcopy(self._caught_up(text, checkpoint))
                rest = text[self._fed :]
            reader.feed(rest.encode("utf-8", "replace"))
            return findings_of([(path, reader.finish())])

        return guarded(analyse, [path], settings)

    def _caught_up(self, text: str, checkpoint: Callable[[], None]) -> "Reader":
        from trainlint.logs.reader import Reader

        reader = self._reader
        if reader is None or not text.startswith(self._text):
            reader, self._fed = Reader(), 0
        self._reader, self._text = reader, text
        while self._fed + BLOCK <= len(text):
            checkpoint()
            self._reader = None  # one that fails in the middle of a block is of no further use
            reader.feed(text[self._fed : self._fed + BLOCK].encode("utf-8", "replace"))
            self._reader, self._fed = reader, self._fed + BLOCK
        return reader
