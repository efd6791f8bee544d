"""One check that the user asks for, of files, folders or a pasted text. It calls `check`, on any one thread."""

import os
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trainlint.checking.caller import Caller, CheckStage
from trainlint.checking.check import FinishedCheck, check
from trainlint.checking.kinds import Kind, is_python
from trainlint.checking.targets import Targets
from trainlint.errors import InputError
from trainlint.findings import Finding, Role
from trainlint.link.failure_sources import located_stack, merged
from trainlint.lsp.configuration import Configuration
from trainlint.lsp.diagnostics.results import BINARY, FindingTranslator, MeasuredFile
from trainlint.lsp.documents.document import Document, uri_of
from trainlint.lsp.failures.diagnoses import Diagnosis, JobReader
from trainlint.lsp.failures.file_stamps import UNKNOWN, Stamp, stamps_of
from trainlint.lsp.failures.store import CheckedFile
from trainlint.messages import Message
from trainlint.reports import CheckReport
from trainlint.settings import Settings
from trainlint.workspace.files import HEAD_BYTES, Workspace


@dataclass(slots=True)
class RequestResult:
    findings: list[Finding]
    problems: list[InputError]
    notes: list[tuple[Path, Message]]
    checked: int
    unread: list[Path]
    workspace: Workspace  # it knows the cells of the notebooks
    # For the store:
    diagnoses: list[Diagnosis]
    files: dict[Path, CheckedFile] = field(default_factory=dict)


class RequestedCheck(Caller):
    def __init__(
        self,
        configuration: Configuration,
        documents: Mapping[Path, Document],
        raise_if_cancelled: Callable[[], None] = lambda: None,
        progress: Callable[[CheckStage, int, int], None] = lambda *_: None,
    ) -> None:
        self._problems: list[InputError] = []
        self._configuration = configuration.snapshot(self._problems.append)
        self._documents = documents
        self._raise_if_cancelled = raise_if_cancelled
        self._progress = progress
        self._workspace = Workspace()
        for path, document in documents.items():
            self._workspace.set_buffer(path, document.content)
            self._workspace.set_outputs(path, document.outputs)
        self._kinds = {path: document.kind for path, document in documents.items()}
        self._named_logs: Sequence[Path] = ()
        self._readers: Mapping[Path, JobReader] = {}
        self._stamps: dict[Path, Stamp | None] = {}
        self._diagnoses: dict[Path, Diagnosis] = {}  # by the first log of the job

    def of_text(self, text: str, path: Path) -> RequestResult:
        """`path` names the text, and places it in a project."""
        code = textwrap.dedent(text)
        self._kinds[path] = Kind.SCRIPT if is_python(code[:HEAD_BYTES]) else Kind.LOG
        self._workspace.set_buffer(path, code if self._kinds[path] is Kind.SCRIPT else text)
        finished, settings = check([path], self._workspace, self), self.settings_of(path)
        for job in finished.jobs:
            roots = (one for one in job.findings if one.log and one.log.role is Role.ROOT)
            stacks = (located_stack(finished.checker, settings, root) for root in roots)
            programs = frozenset(os.path.realpath(stack[0].path) for stack in stacks if stack)
            self._diagnoses[path] = Diagnosis(job.findings, settings, {path: MeasuredFile(None)}, programs=programs)
            finished.report.findings = [one for one in finished.report.findings if one.log]  # a root names its source
        return self._result(finished)

    def of_paths(self, paths: Sequence[Path], readers: Mapping[Path, JobReader]) -> RequestResult:
        """A log that has one of the `readers` is read from where that reader stopped."""
        self._named_logs, self._readers = paths, readers
        finished = check(paths, self._workspace, self)
        for (logs, settings), report in zip(finished.targets.jobs, finished.jobs, strict=True):
            if logs[0] not in self._diagnoses:
                stamps = {path: self._stamps[path] for path in logs}
                diagnosis = JobReader(logs).diagnosis(report, settings, stamps, self.raise_if_cancelled, {}, ())
                self._diagnoses[logs[0]] = diagnosis
        return replace(self._result(finished), files=self._checked_files(finished))

    def of_known_files(self, paths: Sequence[Path]) -> RequestResult:
        """Check files again that had findings and have changed."""
        self.reads_whole_checkpoints = False
        return self.of_paths(
            [one for one in paths if os.path.isfile(one) and not self.settings_of(one).excludes(one)], {}
        )

    def settings_of(self, path: Path) -> Settings:
        return self._configuration.for_file(path)

    def progress(self, stage: CheckStage, done: int, total: int) -> None:
        self._raise_if_cancelled()
        self._progress(stage, done, total)

    def raise_if_cancelled(self) -> None:
        self._raise_if_cancelled()

    def kind_of(self, path: Path) -> Kind | None:
        return self._kinds.get(path)

    def before_reading(self, targets: Targets) -> None:
        """With stamps from before the reading, a file that changes during the check is checked again later."""
        self._stamps = stamps_of(path for path in targets if path not in self._documents)  # a buffer may be unsaved

    def read_job(self, paths: list[Path], settings: Settings) -> CheckReport | None:
        """A log that is named or open needs a `JobReader`, which finds the other ranks' logs and follows them."""
        reader, is_named = next(filter(None, map(self._readers.get, paths)), None), paths[0] in self._named_logs
        if reader is None and not is_named and self._documents.keys().isdisjoint(paths):
            return None
        reader = reader or JobReader(paths)
        self._diagnoses[paths[0]], report = reader.read(self._documents, settings, self.raise_if_cancelled, is_named)
        return report

    def _result(self, finished: FinishedCheck) -> RequestResult:
        report = finished.report
        report.problems[:0] = self._problems
        diagnoses = [replace(self._diagnoses[logs[0]], is_requested=True) for logs, _ in finished.targets.jobs]
        checked = report.count_checked([*finished.targets, *(path for one in diagnoses for path in one.files)])
        return RequestResult(
            report.findings,
            report.distinct_problems(),
            report.notes,
            checked,
            report.unread,
            self._workspace,
            diagnoses,
        )

    def _checked_files(self, finished: FinishedCheck) -> dict[Path, CheckedFile]:
        binary = {path: MeasuredFile(uri_of(path), data=BINARY) for path, _ in finished.targets.checkpoints}
        translator, files = FindingTranslator(self._workspace, self._documents, binary), {}
        for result in translator.results_of_closed(merged(finished.files.findings)):
            uri, path = result.document.uri, result.document.path
            files[path] = CheckedFile(uri, result.diagnostics, self._stamps.get(path, UNKNOWN), self.settings_of(path))
        return files
