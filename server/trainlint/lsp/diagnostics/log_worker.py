"""Reads open logs, and stored ones that have changed, on threads of their own: a slow log never holds up a script."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from trainlint.errors import InputError
from trainlint.lsp.documents.document import Document
from trainlint.lsp.failures.diagnoses import Diagnosis, JobReader
from trainlint.lsp.failures.store import FindingStore
from trainlint.reports import Cancelled, CheckReport
from trainlint.settings import Settings

logger = logging.getLogger(__name__)


class LogWorker:
    """`documents` and `checked`, the open logs to report on, are the session's live tables.

    A change does not stop a reading, or a log that never stops growing would get no result.
    """

    def __init__(
        self,
        documents: Mapping[Path, Document],
        checked: Mapping[Path, Settings],
        store: FindingStore,
        publish: Callable[[Diagnosis], None],
        warn: Callable[[InputError], None],
    ) -> None:
        self._documents = documents
        self._checked = checked
        self._store = store
        self._publish = publish
        self._warn = warn
        self._threads = ThreadPoolExecutor(2, "logs")
        self._tasks: dict[JobReader, asyncio.Task[None]] = {}
        self._due: dict[JobReader, Settings] = {}

    def check(self, path: Path, settings: Settings, delay: float) -> None:
        """Read the job that has this log."""
        stored = self._store.diagnosis_of(path)
        reader = self._busy_reader(path) or (stored and stored.reader) or JobReader([path])
        self._due[reader] = settings
        if reader not in self._tasks:
            self._tasks[reader] = asyncio.create_task(self._run(reader, delay))

    def is_reading(self, path: Path) -> bool:
        return any(path in reader.paths for reader in self._tasks)

    def closed(self, path: Path, settings: Settings) -> None:
        """A log was closed, so its file is read instead of its buffer."""
        if self._store.diagnosis_of(path) is not None:
            self.check(path, settings, 0)
        elif (reader := self._busy_reader(path)) and not self._is_wanted(reader):
            self._due.pop(reader, None)
            self._tasks.pop(reader).cancel()

    async def settled(self, path: Path) -> None:
        """Wait until the result is that of the log's present text."""
        while reader := self._busy_reader(path):
            await asyncio.wait([self._tasks[reader]])

    def _busy_reader(self, path: Path) -> JobReader | None:
        return next((reader for reader in self._tasks if reader.covers(path)), None)

    def _is_wanted(self, reader: JobReader) -> bool:
        return any(map(reader.covers, self._checked)) or any(map(self._store.diagnosis_of, reader.paths))

    async def _run(self, reader: JobReader, delay: float) -> None:
        stop = threading.Event()
        try:
            while reader in self._due:
                await asyncio.sleep(delay)
                opened = {path: self._documents[path] for path in self._checked}
                read = await asyncio.get_running_loop().run_in_executor(
                    self._threads, _read, reader, opened, self._due.pop(reader), stop
                )
                if read is not None and self._is_wanted(reader):
                    diagnosis, report = read
                    self._publish(diagnosis)
                    for problem in report.problems if diagnosis.documents else ():
                        self._warn(problem)
        except Exception:
            logger.exception("diagnosing %s failed", reader.paths[0])
        finally:
            stop.set()
            self._tasks.pop(reader, None)


def _read(
    reader: JobReader, documents: Mapping[Path, Document], settings: Settings, stop: threading.Event
) -> tuple[Diagnosis, CheckReport] | None:
    def raise_if_cancelled() -> None:
        if stop.is_set():
            raise Cancelled

    with suppress(Cancelled):
        return reader.read(documents, settings, raise_if_cancelled, whole_job=any(map(reader.covers, documents)))
    return None
