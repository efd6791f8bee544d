"""Diagnoses open logs on threads of their own, so that a slow log never holds up a script."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from trainlint.errors import InputError
from trainlint.findings import Finding
from trainlint.link.following import Follower
from trainlint.link.reports import Cancelled, Report
from trainlint.lsp.documents import Document
from trainlint.lsp.results import Result, Translator
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

logger = logging.getLogger(__name__)


class LogLane:
    """`publish` gets a log's result at once, with its findings for linking them to the project."""

    def __init__(
        self, publish: Callable[[Result, list[Finding]], None], complain: Callable[[InputError], None]
    ) -> None:
        self._publish = publish
        self._complain = complain
        self._threads = ThreadPoolExecutor(2, "logs")
        self._tasks: dict[Path, asyncio.Task[None]] = {}
        self._followers: dict[Path, Follower] = {}

    def check(self, document: Document, settings: Settings, delay: float) -> None:
        follower = self._followers.get(document.path) or Follower()
        self.cancel(document.path)
        self._followers[document.path] = follower
        self._tasks[document.path] = asyncio.create_task(self._run(document, follower, settings, delay))

    def cancel(self, path: Path) -> None:
        self._followers.pop(path, None)
        if (task := self._tasks.pop(path, None)) is not None:
            task.cancel()

    async def settled(self, path: Path) -> None:
        """Wait until the result is that of the log's present text."""
        while (task := self._tasks.get(path)) and not task.done():
            await asyncio.wait([task])

    async def _run(self, document: Document, follower: Follower, settings: Settings, delay: float) -> None:
        await asyncio.sleep(delay)
        stop = threading.Event()
        try:
            result, report = await asyncio.get_running_loop().run_in_executor(
                self._threads, _diagnose, document, follower, settings, stop
            )
        except Exception:
            logger.exception("diagnosing %s failed", document.path)
            return
        finally:
            stop.set()
        self._publish(result, report.findings)
        for problem in report.problems:
            self._complain(problem)


def _diagnose(
    document: Document, follower: Follower, settings: Settings, stop: threading.Event
) -> tuple[Result, Report]:
    def checkpoint() -> None:
        if stop.is_set():
            raise Cancelled

    workspace = Workspace()
    workspace.set_buffer(document.path, document.content)
    try:
        report = follower.check(workspace, document.path, settings, checkpoint)
    except Cancelled:
        return Result(document), Report()
    return Translator(workspace, {document.path: document}).result(document, report.findings), report
