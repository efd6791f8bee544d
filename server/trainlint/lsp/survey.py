"""One check on request, of files, folders or a pasted text. It has its own analyser, and runs on any one thread."""

import os
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lsprotocol import types

from trainlint.errors import InputError
from trainlint.findings import Finding, Span
from trainlint.link.checker import ScriptChecker
from trainlint.link.folders import contents_of
from trainlint.link.jobs import check_job, jobs_of
from trainlint.link.kinds import Kind, is_python, kind_of
from trainlint.link.reports import Report
from trainlint.link.sources import link_job, merged
from trainlint.link.verdicts import check_checkpoint
from trainlint.lsp.configuration import Configuration
from trainlint.lsp.documents import Document
from trainlint.lsp.positions import START, Landmark, Ranges
from trainlint.lsp.results import Translator
from trainlint.lsp.stored_logs import FollowedLog, ranges_in
from trainlint.workspace.files import HEAD_BYTES, Workspace


@dataclass(slots=True)
class Outcome:
    findings: list[Finding]
    problems: list[InputError]
    notes: list[tuple[Path, str]]
    checked: int
    workspace: Workspace  # it knows the cells of the notebooks
    diagnostics: dict[Path, list[types.Diagnostic]] = field(default_factory=dict)


class Survey:
    """`checkpoint` may raise `Cancelled`. `progress` is told how many steps are done, of how many, and the next."""

    def __init__(
        self,
        configuration: Configuration,
        documents: Mapping[Path, Document],
        checkpoint: Callable[[], None],
        progress: Callable[[int, int, Path], None],
    ) -> None:
        self._report = Report()
        self._settings = configuration.snapshot(self._report.problems.append).for_file
        self._documents = documents
        self._checkpoint = checkpoint
        self._progress = progress
        self._workspace = Workspace()
        self._checker = ScriptChecker(self._workspace, checkpoint)
        for path, document in documents.items():
            self._workspace.set_buffer(path, document.content)
            self._workspace.set_outputs(path, document.outputs)
        self._followed: FollowedLog | None = None

    def of_text(self, text: str, path: Path) -> Outcome:
        """`path` names the text, and puts it in a project."""
        code = textwrap.dedent(text)
        kind = Kind.SCRIPT if is_python(code[:HEAD_BYTES]) else Kind.LOG
        self._workspace.set_buffer(path, code if kind is Kind.SCRIPT else text)
        return self._check({path: kind}, ())

    def of_growing_log(self, path: Path, followed: FollowedLog) -> Outcome:
        """Reads only what the file has gained since the last survey with this `followed`."""
        with followed.lock:
            self._followed = None if path in self._documents else followed
            return self.of_paths([path])

    def of_paths(self, paths: Sequence[Path]) -> Outcome:
        kinds = {file: kind for path in paths for file, kind in self._files(path)}
        outcome = self._check(kinds, paths)
        stored = {path for path, kind in kinds.items() if kind is Kind.LOG and path not in self._documents}
        translator = _StoredTranslator(self._workspace, self._documents)
        for path in stored:
            marks = self._followed.marks if self._followed else [START]
            translator.measure(path, outcome.findings, marks, self._checkpoint)
        for path in dict.fromkeys(finding.path for finding in outcome.findings):
            result = translator.result(Document("", path, None, 0, Ranges("")), outcome.findings)
            outcome.diagnostics[path] = list(result.diagnostics)
        return outcome

    def _check(self, kinds: Mapping[Path, Kind], named: Sequence[Path]) -> Outcome:
        steps = [[path] for path, kind in kinds.items() if kind is not Kind.LOG]
        steps += jobs_of([path for path, kind in kinds.items() if kind is Kind.LOG])
        report = self._report
        for done, paths in enumerate(steps):
            self._checkpoint()
            self._progress(done, len(steps), paths[0])
            report.add(self._step(kinds[paths[0]], paths, paths[0] in named))
        checked = report.count_checked(kinds)
        return Outcome(merged(report.findings), report.distinct_problems(), report.notes, checked, self._workspace)

    def _step(self, kind: Kind, paths: list[Path], named: bool) -> Report:
        settings = self._settings(paths[0])
        if kind is Kind.LOG:
            if self._followed is None:
                job = check_job(self._workspace, paths, settings, self._checkpoint)
            else:
                job = self._followed.follower.check(self._workspace, paths[0], settings, self._checkpoint)
            report = link_job(self._checker, job.findings, settings)
            report.problems += job.problems
            return report
        if kind is Kind.CHECKPOINT:
            in_full = (lambda done, total: self._checkpoint()) if named else None
            return check_checkpoint(self._workspace, paths[0], settings, in_full)
        if kind is Kind.LAUNCH:
            return self._checker.check_launch_files([(paths[0], settings)])
        return self._checker.check([(paths[0], settings)])

    def _files(self, path: Path) -> Iterator[tuple[Path, Kind]]:
        if os.path.isdir(path):
            contents = contents_of(path, self._workspace, self._settings, self._checkpoint)
            self._report.add(Report([], contents.problems, contents.notes))
            yield from contents.files.items()
            return
        self._checkpoint()
        document = self._documents.get(path)
        try:
            yield path, (document and document.kind) or kind_of(path, self._workspace.head(path, HEAD_BYTES))
        except OSError as error:
            self._report.problems.append(InputError.from_os(error, path))
        except InputError as error:
            self._report.problems.append(error)


class _StoredTranslator(Translator):
    """Never holds the text of a log that is not open."""

    def __init__(self, workspace: Workspace, documents: Mapping[Path, Document]) -> None:
        super().__init__(workspace, documents)
        self._measured: dict[Path, dict[Span, types.Range]] = {}

    def measure(
        self, path: Path, findings: Sequence[Finding], marks: list[Landmark], checkpoint: Callable[[], None]
    ) -> None:
        spans = {finding.span for finding in findings if finding.path == path}
        spans |= {place.span for finding in findings for place in finding.related if place.path == path}
        try:
            with self._workspace.open_stored(path) as file:
                self._measured[path] = ranges_in(file, spans, marks, checkpoint)
        except OSError:  # it has gone since it was read, and its findings go to its first line
            return

    def _range(self, path: Path, span: Span) -> types.Range:
        return self._measured[path][span] if path in self._measured else super()._range(path, span)
