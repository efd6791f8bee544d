"""`trainlint check`."""

import argparse
import os.path
import sys
from pathlib import Path

from trainlint.checking.catalog import all_rules
from trainlint.checking.check import check
from trainlint.checking.pool import collect_seldom
from trainlint.cli.inputs import STDIN, CommandInputs
from trainlint.cli.summary import summary
from trainlint.cli.terminal import complain, say, shown_path
from trainlint.errors import InputError
from trainlint.findings import Severity
from trainlint.messages import Message, about
from trainlint.reports import CheckReport
from trainlint.settings import Settings, known_rules
from trainlint.workspace.files import Workspace
from trainlint.workspace.installations import named_environment


def run_check(arguments: argparse.Namespace) -> int:
    names = arguments.paths or [STDIN if arguments.stdin_filename else "."]
    _refuse_contradictions(arguments, names)
    collect_seldom()
    workspace = Workspace()
    inputs = CommandInputs(workspace, _overrides(arguments), arguments.force_exclude)
    with inputs.bar:
        finished = check(list(inputs.paths(names, arguments.stdin_filename)), workspace, inputs)

    report, fixed = finished.report, 0
    if arguments.diff:
        from trainlint.cli.fixes import print_fixes

        report.problems += print_fixes(finished, inputs, arguments.unsafe_fixes)
    elif arguments.fix:
        from trainlint.cli.fixes import write_fixes

        result = write_fixes(finished, inputs, arguments.unsafe_fixes)
        report, fixed = result.remaining, result.applied
        report.problems += result.refusals

    checked = report.count_checked(finished.targets)
    report.problems[:0] = inputs.problems
    report.problems = report.distinct_problems()
    if not arguments.diff:
        _print_findings(report, arguments, workspace, inputs.stdin is not None)
    sys.stdout.flush()
    for problem in report.problems:
        complain(problem)
    if arguments.format in ("text", "github") and not arguments.diff and (checked > 0 or not report.problems):
        for path, words in report.notes:
            say(about(shown_path(path), words))
        if checked or not (inputs.left_out or report.unread):
            unsafe = arguments.fix and arguments.unsafe_fixes
            say(summary(report.findings, checked, fixed, safe_applied=arguments.fix, unsafe_applied=unsafe))
        elif not report.unread:
            say(Message("All the given paths are excluded."))
    if report.problems:
        return 2
    return int(any(finding.severity in (Severity.ERROR, Severity.WARNING) for finding in report.findings))


def _refuse_contradictions(arguments: argparse.Namespace, names: list[str]) -> None:
    if arguments.diff and arguments.format != "text":
        raise InputError(
            Message("--diff prints a patch, so it cannot be used with --format {format}", format=arguments.format)
        )
    if arguments.stdin_filename and STDIN not in names:
        raise InputError(Message("--stdin-filename names standard input, so - must be one of the paths"))
    if arguments.fix and not arguments.diff and STDIN in names and len(names) > 1:
        raise InputError(Message("--fix prints the fixed text of standard input, so - cannot be used with other paths"))


def _overrides(arguments: argparse.Namespace) -> Settings:
    return Settings(
        select=None if arguments.select is None else known_rules(arguments.select, "--select", all_rules),
        ignore=known_rules(arguments.ignore or (), "--ignore", all_rules),
        environment=None if arguments.environment is None else named_environment(arguments.environment, Path()),
    )


def _print_findings(report: CheckReport, arguments: argparse.Namespace, workspace: Workspace, has_stdin: bool) -> None:
    stream = sys.stderr if arguments.fix and has_stdin else sys.stdout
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
