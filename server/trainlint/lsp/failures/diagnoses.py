"""Reads the logs of one job, from the editor's buffers or from disk, into a diagnosis."""

import os
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from trainlint.checking.growing_logs import JobFollower
from trainlint.checking.jobs import check_job, jobs_of
from trainlint.checking.kinds import Kind, kind_by_name
from trainlint.findings import Finding, Span
from trainlint.lsp.diagnostics.results import BINARY, OUTDATED_TEXT, MeasuredFile
from trainlint.lsp.documents.document import Document, uri_of
from trainlint.lsp.documents.positions import START, LineMark
from trainlint.lsp.failures.file_stamps import Stamp, stamps_of
from trainlint.lsp.failures.log_ranges import ranges_in
from trainlint.reports import CheckReport
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

MAX_FOLDER_ENTRIES = 20_000
MAX_OTHER_LOGS_BYTES = 1 << 30  # with more, opening one rank's log would take too long

_PACKED = (".gz", ".xz", ".bz2")


@dataclass(frozen=True, slots=True, eq=False)
class Diagnosis:
    """The findings in the logs of one job, or in the output of one run, before they are linked to the source."""

    findings: Sequence[Finding]
    settings: Settings
    files: Mapping[Path, MeasuredFile]
    reader: "JobReader | None" = None  # None for an output, which has no file to read again
    stamps: Mapping[Path, Stamp | None] = field(default_factory=dict)
    documents: Mapping[Path, Document] = field(default_factory=dict)  # the logs that were open
    programs: frozenset[str] = frozenset()  # what the run started, where that is known
    is_requested: bool = False
    is_cleared: bool = False


class JobReader:
    """Reads one job's logs, from any thread. From the second time on, it reads only what was appended."""

    def __init__(self, paths: Sequence[Path], follow: bool = False) -> None:
        self.paths = list(paths)
        self._lock = threading.Lock()
        self._follower = JobFollower() if follow else None
        self._marks: dict[Path, tuple[int | None, list[LineMark]]] = {}
        # For each open log: the text that was last seen, and the file's stamp when the editor last had all of it.
        self._loaded: dict[Path, tuple[Document, Stamp | None]] = {}

    def covers(self, path: Path) -> bool:
        return path in self.paths or len(jobs_of([self.paths[0], path])) == 1

    def read(
        self,
        documents: Mapping[Path, Document],
        settings: Settings,
        raise_if_cancelled: Callable[[], None],
        whole_job: bool,
    ) -> tuple[Diagnosis, CheckReport]:
        """With `whole_job`, the other ranks' logs are looked for. Only they can tell a root from a consequence."""
        with self._lock:
            logs = [path for path, one in documents.items() if one.kind is Kind.LOG and self.covers(path)]
            others = _other_logs(self.paths, settings) if whole_job else []
            self.paths = jobs_of(list(dict.fromkeys([*self.paths, *logs, *others])))[0]
            opened = {path: documents[path] for path in self.paths if path in documents}
            stamps = stamps_of(self.paths)
            self._loaded = {path: self._loaded_state(one, stamps[path]) for path, one in opened.items()}
            buffered = {path: one for path, one in opened.items() if self._loaded[path][1] == stamps[path]}
            present = [path for path in self.paths if path in buffered or stamps[path] is not None]
            workspace = Workspace()
            for path, document in buffered.items():
                workspace.set_buffer(path, document.content)
            if not present:
                report = CheckReport()
            elif self._follower is None:
                report = check_job(workspace, present, settings, raise_if_cancelled)
            else:
                report = self._follower.check(workspace, present, buffered, settings, raise_if_cancelled)
            return self.diagnosis(report, settings, stamps, raise_if_cancelled, opened, buffered), report

    def diagnosis(
        self,
        report: CheckReport,
        settings: Settings,
        stamps: Mapping[Path, Stamp | None],
        raise_if_cancelled: Callable[[], None],
        opened: Mapping[Path, Document],
        buffered: Collection[Path],
    ) -> Diagnosis:
        """Add the editor's ranges to a report on this job. `buffered` are the `opened` logs whose buffer was read."""
        files = {}
        for path in self.paths:
            spans = spans_in(path, report.findings)
            if path in buffered:
                ranges = opened[path].ranges
                files[path] = MeasuredFile(opened[path].uri, {span: ranges.of(span) for span in spans})
            else:
                files[path] = self._measure(path, spans, opened.get(path), raise_if_cancelled)
        self._follower = self._follower or JobFollower()
        return Diagnosis(report.findings, settings, files, self, stamps, opened)

    def _loaded_state(self, document: Document, stamp: Stamp | None) -> tuple[Document, Stamp | None]:
        """The stamp of the file when the editor last had all of it.

        Without file events, an editor keeps an old text.
        """
        before, loaded = self._loaded.get(document.path, (document, None))
        if before is document and document.path in self._loaded:
            return document, loaded
        has_all = stamp in (None, loaded) or any(
            stamp and stamp.size <= len(one.text.encode()) for one in (document, before)
        )
        return document, stamp if has_all else loaded

    def _measure(
        self, path: Path, spans: set[Span], document: Document | None, raise_if_cancelled: Callable[[], None]
    ) -> MeasuredFile:
        restarts = self._follower.restarts(path) if self._follower else None
        if restarts is None or self._marks.get(path, (None,))[0] != restarts:
            self._marks[path] = restarts, [START]
        ranges = {}
        with suppress(OSError), Workspace().open_stored(path) as file:
            ranges = ranges_in(file, spans, self._marks[path][1], raise_if_cancelled)
        if document is not None:
            return MeasuredFile(document.uri, ranges, OUTDATED_TEXT)
        return MeasuredFile(uri_of(path), ranges, BINARY if path.suffix in _PACKED else None)


def spans_in(path: Path, findings: Sequence[Finding]) -> set[Span]:
    spans = {finding.span for finding in findings if finding.path == path}
    return spans | {place.span for finding in findings for place in finding.related if place.path == path}


def _other_logs(known: Sequence[Path], settings: Settings) -> list[Path]:
    folders = [known[0].parent]
    if known[0].parent.name.isdecimal():  # torchrun gives each rank a folder
        folders = [one for one in _entries(known[0].parent.parent) if one.name.isdecimal()]
    job = jobs_of([known[0], *(one for folder in folders for one in _entries(folder))])[0]
    others = [one for one in job if one not in known and kind_by_name(one) is Kind.LOG and not settings.excludes(one)]
    sizes = {path: stamp.size for path, stamp in stamps_of(others).items() if stamp is not None}
    return list(sizes) if sum(sizes.values()) <= MAX_OTHER_LOGS_BYTES else []


def _entries(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (folder / entry.name for entry in islice(entries, MAX_FOLDER_ENTRIES))
