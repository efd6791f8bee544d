"""Looks at the stored findings' files every few seconds, and has those that have changed checked again.

File events cannot do this. There are none under a symlinked folder, or for what another node writes.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from trainlint.lsp.commands.requested_check import RequestedCheck
from trainlint.lsp.configuration import Configuration
from trainlint.lsp.diagnostics.log_worker import LogWorker
from trainlint.lsp.diagnostics.script_worker import ScriptWorker
from trainlint.lsp.documents.document import Document
from trainlint.lsp.failures.file_stamps import stamps_of
from trainlint.lsp.failures.store import FindingStore
from trainlint.settings import Settings

logger = logging.getLogger(__name__)

POLL_SECONDS = 2.0
MAX_POLL_SECONDS = 30.0
REST_FACTOR = 10  # with many files on a slow disk, it rests this many times as long as it has looked


class Poller:
    def __init__(
        self,
        store: FindingStore,
        configuration: Configuration,
        documents: Mapping[Path, Document],
        logs: LogWorker,
        scripts: ScriptWorker,
    ) -> None:
        self._store = store
        self._configuration = configuration
        self._documents = documents
        self._logs = logs
        self._scripts = scripts
        self._woken = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._recheck: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._run())

    def wake(self) -> None:
        self._woken.set()

    async def _run(self) -> None:
        rest = POLL_SECONDS
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), rest)
            self._woken.clear()
            began = time.monotonic()
            try:
                await self._look()
            except Exception:
                logger.exception("looking for changed files failed")
            rest = min(max(POLL_SECONDS, REST_FACTOR * (time.monotonic() - began)), MAX_POLL_SECONDS)

    async def _look(self) -> None:
        if not (watched := self._store.watched()):
            return
        settings_in = cache(lambda folder: self._configuration.for_file(folder / "_"))

        def settings_of(path: Path) -> Settings:
            return settings_in(path.parent)

        jobs, files, sources = self._store.outdated(await asyncio.to_thread(stamps_of, watched), settings_of)
        for job in jobs:
            if not self._logs.is_reading(log := next(iter(job.files))):
                self._logs.check(log, settings_of(log), 0)
        for path in sources:
            self._scripts.reload(path, 0)
        if files and (self._recheck is None or self._recheck.done()):
            self._recheck = asyncio.create_task(self._check_again(files))

    async def _check_again(self, paths: list[Path]) -> None:
        requested = RequestedCheck(self._configuration, dict(self._documents))
        result = await asyncio.to_thread(requested.of_known_files, paths)
        still_stored = {path: file for path, file in result.files.items() if self._store.has_file(path)}
        self._store.add_files(set(paths).__contains__, still_stored)
