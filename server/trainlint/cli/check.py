"""`trainlint check`."""

import argparse
import os.path
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from trainlint.cli.progress import ProgressBar
from trainlint.cli.summary import summary
from trainlint.cli.targets import STDIN, Targets
from trainlint.cli.terminal import complain, say, shown_path
from trainlint.errors import InputError
from trainlint.findings import Severity
from trainlint.link.catalog import all_rules
from trainlint.link.checker import ScriptChecker
from trainlint.link.reports import Report
from trainlint.link.sources import link_job, merged
from trainlint.link.verdicts import check_checkpoint
from trainlint.settings import Settings, known_rules
from trainlint.workspace.files import Workspace

_T = TypeVar("_T")


def check(arguments: argparse.Namespace) -> int:
    names = arguments.paths or [STDIN if arguments.stdin_filename else "."]
    _refuse_contradictions(arguments, names)
    workspace = Workspace()
    with ProgressBar("looking for files") as bar:
        targets = Targets(workspace, _overrides(arguments), arguments.force_exclude, bar.tick)
        targets.add(names, arguments.stdin_filename)

    checker = ScriptChecker(workspace, reports_syntax=True)
    jobs = list(zip(_check_logs(workspace, targets), (settings for _, settings in targets.jobs), strict=True))

    def check_texts() -> Report:
        """All that a fix can change. The logs are read only once."""
        with ProgressBar("scripts") as bar:
            report = checker.check(targets.scripts, on_all_cores=bar)
        with ProgressBar("launch files") as bar:
            report.add(checker.check_launch_files(_counting(targets.launch_files, bar)))
        with ProgressBar("from logs to scripts") as bar:
            for job, settings in _counting(jobs, bar):
                report.problems += job.problems
                report.add(link_job(checker, job.findings, settings))
        return replace(report, findings=merged(report.findings))

    report = check_texts()
    fixed = 0
    if arguments.diff:
        from trainlint.cli.fixes import print_fixes

        print_fixes(checker, check_texts, targets, report, arguments.unsafe_fixes)
    elif arguments.fix:
        from trainlint.cli.fixes import write_fixes

        outcome = write_fixes(checker, check_texts, targets, report, arguments.unsafe_fixes)
        report, fixed = outcome.remaining, outcome.applied
        report.problems += outcome.refusals
    report.add(_check_checkpoints(workspace, targets))

    checked = report.count_checked(targets.paths)
    report.problems[:0] = targets.problems
    report.problems = report.distinct_problems()
    report.notes += targets.notes
    if not arguments.diff:
        _print_findings(report, arguments, workspace, targets)
    sys.stdout.flush()
    for problem in report.problems:
        complain(problem)
    if arguments.format in ("text", "github") and not arguments.diff and (checked > 0 or not report.problems):
        for path, words in report.notes:
            say(f"{shown_path(path)} {words}")
        if checked or not targets.left_out:
            unsafe = arguments.fix and arguments.unsafe_fixes
            say(summary(report.findings, checked, fixed, safe_applied=arguments.fix, unsafe_applied=unsafe))
        else:
            say("All that was named is excluded.")
    if report.problems:
        return 2
    return int(any(finding.severity in (Severity.ERROR, Severity.WARNING) for finding in report.findings))


def _counting(items: Sequence[_T], bar: ProgressBar) -> Iterator[_T]:
    for done, item in enumerate(items):
        bar(done, len(items))
        yield item


def _check_logs(workspace: Workspace, targets: Targets) -> list[Report]:
    if not targets.jobs:
        return []
    from trainlint.link.many_jobs import check_jobs

    with ProgressBar("logs") as bar:
        return check_jobs(workspace, targets.jobs, bar)


def _check_checkpoints(workspace: Workspace, targets: Targets) -> Report:
    """Those that are named are read in full."""
    report = Report()
    with ProgressBar("checkpoints") as bar:
        for done, (path, settings) in enumerate(_counting(targets.checkpoints, bar)):

            def within(read: int, size: int, done: int = done) -> None:
                bar(done * size + read, len(targets.checkpoints) * size)

            in_full = within if path in targets.named_checkpoints else None
            report.add(check_checkpoint(workspace, path, settings, in_full))
    return report


def _refuse_contradictions(arguments: argparse.Namespace, names: list[str]) -> None:
    if arguments.diff and arguments.format != "text":
        raise InputError(f"--diff prints a patch, so it cannot go with --format {arguments.format}")
    if arguments.stdin_filename and STDIN not in names:
        raise InputError("--stdin-filename names standard input, so - must be among the paths")
    if arguments.fix and not arguments.diff and STDIN in names and len(names) > 1:
        raise InputError("--fix prints standard input's fixed text, so - cannot go with other paths")


def _overrides(arguments: argparse.Namespace) -> Settings:
    return Settings(
        select=None if arguments.select is None else known_rules(arguments.select, "--select", all_rules),
        ignore=known_rules(arguments.ignore or (), "--ignore", all_rules),
    )


def _print_findings(report: Report, arguments: argparse.Namespace, workspace: Workspace, targets: Targets) -> None:
    stream = sys.stderr if arguments.fix and targets.stdin is not None else sys.stdout
    if arguments.format == "json":
        from trainlint.cli.json_output import print_json

        print_json(report.findings, workspace, stream)
    elif arguments.format == "sarif":
        from trainlint.cli.sarif_output import print_sarif

        print_sarif(report, workspace, stream)
    elif arguments.format == "github":
        from trainlint.cli.github_output import print_github

        print_github(report, workspace, stream)
    elif report.findings:
        from trainlint.cli.text_output import print_text

        print_text(report.findings, workspace, stream, _named_files(arguments))


def _named_files(arguments: argparse.Namespace) -> set[Path] | None:
    """The files that were named one by one. None unless a folder was checked too."""
    paths = [Path(os.path.abspath(name)) for name in arguments.paths or [arguments.stdin_filename or "."]]
    return {path for path in paths if not path.is_dir()} if any(map(Path.is_dir, paths)) else None
