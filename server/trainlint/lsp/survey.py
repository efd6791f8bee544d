"""One check on request, of files, folders or a pasted text. It has its own analyser, and runs on any one thread."""

import os
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trainlint.errors import InputError
from trainlint.findings import Finding, Role
from trainlint.link.checker import ScriptChecker
from trainlint.link.folders import contents_of
from trainlint.link.jobs import check_job, jobs_of
from trainlint.link.kinds import Kind, is_python, kind_of
from trainlint.link.reports import Report
from trainlint.link.sources import link_job, located_stack, merged
from trainlint.link.verdicts import check_checkpoint
from trainlint.lsp.configuration import Configuration
from trainlint.lsp.diagnoses import Diagnosis, JobReader
from trainlint.lsp.documents import Document, uri_of
from trainlint.lsp.results import BINARY, MeasuredFile, Translator
from trainlint.lsp.stamps import UNKNOWN, stamps_of
from trainlint.lsp.store import CheckedFile
from trainlint.workspace.files import HEAD_BYTES, Workspace


@dataclass(slots=True)
class Outcome:
    findings: list[Finding]
    problems: list[InputError]
    notes: list[tuple[Path, str]]
    checked: int
    workspace: Workspace  # it knows the cells of the notebooks
    # For the store:
    diagnoses: list[Diagnosis] = field(default_factory=list)
    files: dict[Path, CheckedFile] = field(default_factory=dict)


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
        self._checker = ScriptChecker(self._workspace, checkpoint, reports_syntax=True)
        for path, document in documents.items():
            self._workspace.set_buffer(path, document.content)
            self._workspace.set_outputs(path, document.outputs)
        self._diagnoses: list[Diagnosis] = []
        self._checked_files: dict[Path, CheckedFile] = {}

    def of_text(self, text: str, path: Path) -> Outcome:
        """`path` names the text, and puts it in a project."""
        code, settings = textwrap.dedent(text), self._settings(path)
        self._progress(0, 1, path)
        if is_python(code[:HEAD_BYTES]):
            self._workspace.set_buffer(path, code)
            self._report.add(self._checker.check([(path, settings)]))
        else:
            self._workspace.set_buffer(path, text)
            job = check_job(self._workspace, [path], settings, self._checkpoint)
            roots = (one for one in job.findings if one.log and one.log.role is Role.ROOT)
            stacks = (located_stack(self._checker, settings, root) for root in roots)
            programs = frozenset(os.path.realpath(stack[0].path) for stack in stacks if stack)
            self._add_job(Diagnosis(job.findings, settings, {path: MeasuredFile(None)}, programs=programs), job)
            self._report.findings = [one for one in self._report.findings if one.log]  # the root names its source line
        return self._outcome([path])

    def of_paths(self, paths: Sequence[Path], readers: Mapping[Path, JobReader]) -> Outcome:
        """A log that has one of the `readers` is read on from where that one stopped."""
        kinds = {file: kind for path in paths for file, kind in self._files(path)}
        steps = [[path] for path, kind in kinds.items() if kind is not Kind.LOG]
        steps += jobs_of([path for path, kind in kinds.items() if kind is Kind.LOG])
        for done, step in enumerate(steps):
            self._checkpoint()
            self._progress(done, len(steps), step[0])
            if kinds[step[0]] is Kind.LOG:
                reader = next(filter(None, map(readers.get, step)), None) or JobReader(step)
                self._add_job(
                    *reader.read(self._documents, self._settings(step[0]), self._checkpoint, step[0] in paths)
                )
            else:
                self._check_file(step[0], kinds[step[0]], step[0] in paths)
        return self._outcome([*kinds, *(path for one in self._diagnoses for path in one.files)])

    def of_known_files(self, paths: Sequence[Path]) -> Outcome:
        """Files that had findings and have changed. Nobody waits for this, so no checkpoint is read in full."""
        kinds = {file: kind for path in paths if os.path.isfile(path) for file, kind in self._files(path)}
        for path, kind in kinds.items():
            if kind is not Kind.LOG and not self._settings(path).excludes(path):
                self._check_file(path, kind, False)
        return self._outcome(list(kinds))

    def _outcome(self, paths: Sequence[Path]) -> Outcome:
        report = self._report
        return Outcome(
            merged(report.findings),
            report.distinct_problems(),
            report.notes,
            report.count_checked(paths),
            self._workspace,
            self._diagnoses,
            self._checked_files,
        )

    def _add_job(self, diagnosis: Diagnosis, job: Report) -> None:
        self._diagnoses.append(replace(diagnosis, is_requested=True))
        self._report.add(replace(job, findings=[]))
        self._report.add(link_job(self._checker, job.findings, diagnosis.settings))

    def _check_file(self, path: Path, kind: Kind, in_full: bool) -> None:
        settings = self._settings(path)
        stamps = {} if path in self._documents else stamps_of([path])  # a buffer may never be saved
        if kind is Kind.CHECKPOINT:
            progress = (lambda done, total: self._checkpoint()) if in_full else None
            report = check_checkpoint(self._workspace, path, settings, progress)
        elif kind is Kind.LAUNCH:
            report = self._checker.check_launch_files([(path, settings)])
        else:
            report = self._checker.check([(path, settings)])
        self._report.add(report)
        measured = {path: MeasuredFile(uri_of(path), data=BINARY)} if kind is Kind.CHECKPOINT else {}
        for result in Translator(self._workspace, self._documents, measured).results_of_closed(merged(report.findings)):
            found = result.document
            file = CheckedFile(found.uri, result.diagnostics, stamps.get(found.path, UNKNOWN), settings)
            self._checked_files[found.path] = file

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
