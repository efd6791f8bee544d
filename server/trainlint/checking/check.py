"""`check()`, the one entry behind `trainlint check` and the editor's checks on request."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from trainlint.checking import unread
from trainlint.checking.caller import Caller, CheckStage
from trainlint.checking.checkpoint_files import check_checkpoint
from trainlint.checking.parallel import analyse_ahead, check_jobs
from trainlint.checking.targets import Targets
from trainlint.link.failure_sources import link_job, merged
from trainlint.link.script_checker import ScriptChecker
from trainlint.reports import CheckReport
from trainlint.workspace.files import Workspace

T = TypeVar("T")


def check(paths: Sequence[Path], workspace: Workspace, caller: Caller) -> "FinishedCheck":
    """Check files and folders. `workspace` has their texts, and `caller` has their settings."""
    targets = Targets(paths, workspace, caller)
    caller.before_reading(targets)
    return FinishedCheck(targets, workspace, caller, frozenset(paths))


class FinishedCheck:
    """`report` is the whole result. `jobs` and `files` are its parts, from before the logs are linked to the source."""

    def __init__(self, targets: Targets, workspace: Workspace, caller: Caller, named: frozenset[Path]) -> None:
        self.targets = targets
        self.checker = ScriptChecker(workspace, caller.raise_if_cancelled, reports_syntax=True)
        self._caller = caller
        self.jobs = self._read_logs()  # one report for each of `targets.jobs`
        self.files = self._check_texts()  # scripts, notebooks and launch files, and then checkpoints too
        self._note_unread(named)
        links = self._link_logs()
        self._checkpoints = self._check_checkpoints(named)
        self.report = self._joined(self.files, links)
        self.files.add(self._checkpoints)

    def again(self) -> CheckReport:
        """The report after fixes have changed the workspace's buffers. Logs and checkpoints are not read again."""
        return self._joined(self._check_texts(), self._link_logs())

    def _joined(self, texts: CheckReport, links: CheckReport) -> CheckReport:
        report = CheckReport()
        for part in self.targets.report, texts, links, self._checkpoints:
            report.add(part)
        notes = report.notes + self.checker.workspace.search_notes()
        return replace(report, findings=merged(report.findings), problems=report.distinct_problems(), notes=notes)

    def _read_logs(self) -> list[CheckReport]:
        jobs, progress = self.targets.jobs, partial(self._caller.progress, CheckStage.LOGS)
        if jobs:
            progress(0, len(jobs))
        own = [self._caller.read_job(*job) for job in jobs]
        others = [job for job, report in zip(jobs, own, strict=True) if report is None]
        reports = iter(check_jobs(self.checker.workspace, others, progress))
        return [report or next(reports) for report in own]

    def _check_texts(self) -> CheckReport:
        if len(self.targets.scripts) > 1:
            analyse_ahead(self.checker, self.targets.scripts, partial(self._caller.progress, CheckStage.SCRIPTS))
        report = self.checker.check(self.targets.scripts)
        in_folders = {path.parent: path for path, _ in self.targets.scripts}.values()
        notes = dict.fromkeys(note for path in in_folders for note in self.checker.environment_notes(path))
        report.notes += [(note.path, note.words) for note in notes]
        report.add(self.checker.check_launch_files(self._counting(CheckStage.LAUNCH_FILES, self.targets.launch_files)))
        return report

    def _note_unread(self, named: frozenset[Path]) -> None:
        for job, (paths, _) in zip(self.jobs, self.targets.jobs, strict=True):
            if not job.findings and not job.problems:
                self.files.add(unread.of_logs(paths, self.checker.workspace, named))
        refused = {problem.path for problem in self.files.problems}
        scripts = (path for path, _ in self.targets.scripts if path in named and path not in refused)
        self.files.add(unread.of_scripts(scripts, self.checker, set(self.targets)))

    def _link_logs(self) -> CheckReport:
        report = CheckReport()
        for job, (_, settings) in zip(self._counting(CheckStage.LINKS, self.jobs), self.targets.jobs, strict=True):
            report.add(replace(job, findings=[]))
            report.add(link_job(self.checker, job.findings, settings))
        return report

    def _check_checkpoints(self, named: frozenset[Path]) -> CheckReport:
        report, files = CheckReport(), self.targets.checkpoints

        def progress(done: int, read: int, size: int) -> None:
            self._caller.progress(CheckStage.CHECKPOINTS, done * size + read, len(files) * size)

        for done, (path, settings) in enumerate(self._counting(CheckStage.CHECKPOINTS, files)):
            is_whole = path in named and self._caller.reads_whole_checkpoints
            reading = partial(progress, done) if is_whole else None
            report.add(check_checkpoint(self.checker.workspace, path, settings, reading))
        return report

    def _counting(self, stage: CheckStage, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            self._caller.progress(stage, done, len(items))
            yield item
