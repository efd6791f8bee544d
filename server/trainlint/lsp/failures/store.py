"""All that has been found and outlasts its tab: failures of runs, and the findings of a check on request.

A failure goes in four ways, however it was found:
- its source line changes, which `source_links` sees;
- its file goes or changes, which `outdated` tells from the stamps;
- a newer run replaces it: `add` for a log, `end_run` for a program;
- the user clears it: `clear`.

Only the event loop runs this.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types

from trainlint.findings import Finding, Severity
from trainlint.lsp.diagnostics.results import DocumentResult
from trainlint.lsp.failures.diagnoses import Diagnosis, JobReader
from trainlint.lsp.failures.file_stamps import UNKNOWN, Stamp
from trainlint.lsp.failures.source_links import LinkedDiagnosis
from trainlint.settings import Settings

MAX_OUTPUTS = 20  # the latest


@dataclass(frozen=True, slots=True)
class CheckedFile:
    """A script, launch file, notebook or checkpoint that has findings."""

    uri: str
    diagnostics: Sequence[types.Diagnostic]
    stamp: Stamp | None
    settings: Settings


class FindingStore:
    """It publishes for the files that are not `is_live`. `relink` is told the diagnoses whenever they change."""

    def __init__(
        self,
        publish: Callable[[types.PublishDiagnosticsParams], None],
        is_live: Callable[[Path], bool],
        relink: Callable[[Sequence[Diagnosis]], None],
    ) -> None:
        self._publish = publish
        self._is_live = is_live
        self._relink = relink
        self._diagnoses: list[Diagnosis] = []  # oldest first
        self._linked: Sequence[LinkedDiagnosis] = ()
        self._files: dict[Path, CheckedFile] = {}
        self._cleared_logs: dict[Path, Stamp | None] = {}
        self._source_stamps: dict[Path, Stamp | None] = {}
        self._published: dict[Path, types.PublishDiagnosticsParams] = {}

    def diagnosis_of(self, log: Path) -> Diagnosis | None:
        return next((one for one in self._diagnoses if log in one.files), None)

    def open_readers(self) -> dict[Path, JobReader]:
        """The reader for each log of the jobs that have an open log."""
        return {path: one.reader for one in self._diagnoses if one.reader and one.documents for path in one.files}

    def failures_in(self, scripts: Collection[Path]) -> list[Finding]:
        """The failures with a frame in one of these files, or else the latest from a terminal or a paste."""
        standing = [one for one in self._linked if one.failures]
        here = [one for one in standing if not one.sources.isdisjoint(scripts)]
        outputs = [one for one in standing if one.diagnosis.reader is None]
        return [root for linked in reversed(here or outputs[-1:]) for root in linked.failures]

    def add(self, diagnoses: Iterable[Diagnosis]) -> None:
        """Add diagnoses. Each replaces the earlier one for the same logs."""
        known = {path: one for one in self._diagnoses for path in one.files}
        for new in diagnoses:
            olds = [known[path] for path in new.files if path in known]
            if not new.is_requested:
                is_cleared = any(old.is_cleared and old.stamps == new.stamps for old in olds)
                new = replace(new, is_requested=any(old.is_requested for old in olds), is_cleared=is_cleared)
            self._diagnoses = [one for one in self._diagnoses if one not in olds] if olds else self._diagnoses
            self._diagnoses.append(new)
        self._keep(self._diagnoses)

    def add_files(self, checked: Callable[[Path], bool], files: Mapping[Path, CheckedFile]) -> None:
        """Store a check's results. `checked` says whether the check covered a file, with or without findings."""
        self._files = {path: one for path, one in self._files.items() if not checked(path)} | dict(files)
        self.show()

    def end_run(self, programs: Collection[str], logs_too: bool) -> None:
        """Clear the failures of these programs, since a newer run has ended."""
        started = {linked.diagnosis: linked.programs for linked in self._linked}
        self._clear(
            one
            for one in self._diagnoses
            if (logs_too or one.reader is None) and not one.programs.union(started.get(one, ())).isdisjoint(programs)
        )

    def reword(self) -> None:
        """After a change of language: has the files checked again, and the diagnoses linked again as new ones."""
        self._files = {path: replace(file, stamp=UNKNOWN) for path, file in self._files.items()}
        self._keep([replace(one) for one in self._diagnoses])

    def clear(self) -> None:
        self._files.clear()
        self._clear(self._diagnoses)

    def clear_line(self, path: Path, line: int) -> None:
        def is_there(linked: LinkedDiagnosis) -> bool:
            return any(mark.path == path and mark.span.line <= line <= mark.span.end_line for mark in linked.marks)

        self._clear(linked.diagnosis for linked in self._linked if is_there(linked))

    def _clear(self, diagnoses: Iterable[Diagnosis]) -> None:
        """An open log keeps its own findings, but marks no source line until it changes."""
        cleared = set(diagnoses)
        self._cleared_logs.update(log for one in cleared for log in one.stamps.items())
        self._keep([replace(one, is_cleared=True) if one in cleared else one for one in self._diagnoses])

    def _keep(self, diagnoses: Sequence[Diagnosis]) -> None:
        def is_wanted(one: Diagnosis) -> bool:
            if one.documents or one.is_cleared:
                return bool(one.documents)
            if one.is_requested:
                return bool(one.findings)
            # VS Code may open a file for a moment with no tab. That must not bring back what was cleared.
            was_cleared = one.stamps.items() <= self._cleared_logs.items()
            return not was_cleared and any(finding.severity is Severity.ERROR for finding in one.findings)

        wanted = list(filter(is_wanted, diagnoses))
        oldest = [one for one in wanted if one.reader is None][:-MAX_OUTPUTS]
        self._diagnoses = [one for one in wanted if one not in oldest]
        self._relink(tuple(self._diagnoses))

    def set_linked(self, linked: Sequence[LinkedDiagnosis]) -> None:
        if linked != self._linked:
            self._linked = linked
            self.show()

    def watched(self) -> list[Path]:
        """The files whose stamps `outdated` needs."""
        logs = (path for one in self._diagnoses for path in one.stamps)
        sources = (path for one in self._linked for path in one.sources)
        return list({*logs, *self._files, *sources})

    def outdated(
        self, stamps: Mapping[Path, Stamp | None], settings_of: Callable[[Path], Settings]
    ) -> tuple[list[Diagnosis], list[Path], list[Path]]:
        """The jobs to read again, the closed files to check again, and the failures' source files that have changed."""

        def is_old(path: Path, stamp: Stamp | None, settings: Settings, rules: Iterable[str]) -> bool:
            return stamps.get(path, stamp) != stamp or _changes_findings(settings, settings_of(path), path, rules)

        jobs = [
            one
            for one in self._diagnoses
            if any(is_old(*log, one.settings, (f.rule for f in one.findings)) for log in one.stamps.items())
        ]
        files = [
            path
            for path, one in self._files.items()
            if not self._is_live(path) and is_old(path, one.stamp, one.settings, (str(d.code) for d in one.diagnostics))
        ]
        before = self._source_stamps
        self._source_stamps = {path: stamps[path] for one in self._linked for path in one.sources if path in stamps}
        return jobs, files, [path for path, stamp in self._source_stamps.items() if before.get(path, UNKNOWN) != stamp]

    def has_file(self, path: Path) -> bool:
        return path in self._files

    def closed(self, path: Path, last: DocumentResult | None) -> bool:
        """Takes over from a file's last result while it was open. Returns whether anything was published for it."""
        file, live = self._files.get(path), [(one.code, one.range) for one in (last.diagnostics if last else ())]
        if last and file and any((one.code, one.range) not in live for one in file.diagnostics):
            still = [one for one in file.diagnostics if any(one.code == code for code, _ in live)]
            self._files[path] = replace(file, diagnostics=still, stamp=UNKNOWN)
        if last is not None:  # the editor has that one, and not what was published here before
            self._published.pop(path, None)
        self.show()
        return path in self._published

    def withdraw(self, path: Path) -> None:
        """Remove the stored diagnostics of a notebook that was opened, since its cells have their own URIs."""
        if (published := self._published.pop(path, None)) is not None:
            self._publish(types.PublishDiagnosticsParams(published.uri, []))

    def show(self) -> None:
        """Publish what has changed. A failure replaces a finding that has the same rule and range."""
        found = [(path, file.uri, file.diagnostics) for path, file in self._files.items()]
        found += ((r.document.path, r.document.uri, r.diagnostics) for one in self._linked for r in one.results)
        before, self._published = self._published, {}
        for path, uri, diagnostics in found:
            if diagnostics and not self._is_live(path):
                earlier = self._published[path].diagnostics if path in self._published else ()
                kept = [a for a in earlier if all((a.code, a.range) != (b.code, b.range) for b in diagnostics)]
                self._published[path] = types.PublishDiagnosticsParams(uri, [*kept, *diagnostics])
        for path, old in before.items():
            if self._is_live(path):  # keep it until the open file has its own result
                self._published[path] = old
            elif path not in self._published:
                self._publish(types.PublishDiagnosticsParams(old.uri, []))
        for path, new in self._published.items():
            if new != before.get(path):
                self._publish(new)


def _changes_findings(old: Settings, new: Settings, path: Path, rules: Iterable[str]) -> bool:
    """Whether the new settings drop or alter a finding of these rules."""
    if old == new:
        return False
    return (
        old.worker_threshold != new.worker_threshold
        or old.excludes(path) != new.excludes(path)
        or any(rule not in new or old.severity.get(rule) != new.severity.get(rule) for rule in rules)
    )
