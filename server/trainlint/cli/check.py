"""`trainlint check`."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from trainlint.cli.progress import ProgressBar
from trainlint.cli.targets import STDIN, Targets
from trainlint.cli.terminal import complain, say, shown_path, write_source
from trainlint.errors import InputError
from trainlint.findings import Finding, Role, Severity
from trainlint.link.catalog import all_rules
from trainlint.link.checker import Report, ScriptChecker, check_checkpoint, check_job
from trainlint.link.fixing import Outcome, fix_scripts
from trainlint.link.sources import link_job, merged
from trainlint.settings import Settings, known_rules
from trainlint.wording import counted
from trainlint.workspace.files import Workspace
from trainlint.workspace.notebook_files import NotebookSource


def check(arguments: argparse.Namespace) -> int:
    names = arguments.paths or [STDIN if arguments.stdin_filename else "."]
    _refuse_contradictions(arguments, names)
    workspace = Workspace()
    targets = Targets(workspace, _overrides(arguments))
    targets.add(names, arguments.stdin_filename)

    checker = ScriptChecker(workspace)
    jobs = [(check_job(workspace, paths, settings), settings) for paths, settings in targets.jobs]

    def check_texts() -> Report:
        """All that a fix can change. The logs are read only once."""
        with ProgressBar("scripts") as bar:
            report = checker.check(targets.scripts, on_all_cores=bar)
        report.add(checker.check_launch_files(targets.launch_files))
        for job, settings in jobs:
            report.problems += job.problems
            report.add(link_job(checker, job.findings, settings))
        return replace(report, findings=merged(report.findings))

    report = check_texts()
    fixed = 0
    if arguments.diff:
        _print_patch(checker, check_texts, report, arguments.unsafe_fixes)
    elif arguments.fix:
        outcome = _fix(checker, check_texts, targets, report, arguments.unsafe_fixes)
        report, fixed = outcome.remaining, outcome.applied
        report.problems += outcome.refusals
    for path, settings in targets.checkpoints:
        with ProgressBar(path.name) as bar:
            report.add(check_checkpoint(workspace, path, settings, bar if path in targets.named_checkpoints else None))

    unchecked = {problem.path for problem in report.problems} - {finding.path for finding in report.findings}
    checked = len(targets) - len(unchecked)
    problems = {str(problem): problem for problem in (*targets.problems, *report.problems)}.values()
    if not arguments.diff:
        _print_findings(report.findings, arguments, workspace, targets)
    sys.stdout.flush()
    for problem in problems:
        complain(problem)
    if arguments.format == "text" and not arguments.diff and (checked > 0 or not problems):
        for path, words in report.notes:
            say(f"{shown_path(path)} {words}")
        _note_broken_syntax(checker, [path for path, _ in targets.scripts])
        _summarise(report.findings, checked, fixed, arguments)
    if problems:
        return 2
    return int(any(finding.severity in (Severity.ERROR, Severity.WARNING) for finding in report.findings))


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


def _fix(
    checker: ScriptChecker, check_texts: Callable[[], Report], targets: Targets, report: Report, unsafe: bool
) -> Outcome:
    from trainlint.workspace.writing import check_writable, replace_files

    workspace = checker.workspace

    def check_editable(path: Path) -> None:
        if path == targets.stdin:
            return
        if targets.stdin is not None:
            raise InputError("not fixed: only standard input is", path)
        if workspace.is_stream(path):
            raise InputError("not fixed: it is not a regular file", path)
        check_writable(path)

    outcome = fix_scripts(checker, check_texts, report, unsafe, check_editable)
    if targets.stdin is not None:
        _echo_stdin(workspace, targets.stdin, outcome.texts.get(targets.stdin))
        return outcome
    sources = {path: workspace.stored(path) for path in outcome.texts}
    try:
        replace_files({path: (s.encode(s.text), s.encode(outcome.texts[path])) for path, s in sources.items()})
    except InputError as error:
        for path in sources:
            checker.set_text(path, None)
            checker.reload(path)
        return Outcome(check_texts(), refusals=[*outcome.refusals, error])
    return outcome


def _echo_stdin(workspace: Workspace, path: Path, fixed: str | None) -> None:
    """What came in goes out again even where nothing was fixed: an editor replaces its buffer with it."""
    if fixed is not None:
        source = workspace.stored(path)
        write_source(source.encode(fixed), source.json(fixed) if isinstance(source, NotebookSource) else fixed)
    elif workspace.is_stream(path):
        for chunk in workspace.chunks(path):
            write_source(chunk, chunk.decode("utf-8", "replace"))


def _print_patch(checker: ScriptChecker, check_texts: Callable[[], Report], report: Report, unsafe: bool) -> None:
    from trainlint.cli.patch import print_patch

    outcome = fix_scripts(checker, check_texts, report, unsafe, lambda path: None)
    for path, text in sorted(outcome.texts.items()):
        print_patch(path, checker.workspace.stored(path), text)
    sys.stdout.flush()
    report.problems += outcome.refusals
    left = sum(bool(finding.fixes) for finding in outcome.remaining.findings)
    say(
        f"Would fix {counted(outcome.applied, 'finding')} in {counted(len(outcome.texts), 'file')}."
        + (f" --unsafe-fixes would fix {left:,} more." if left and not unsafe else "")
    )


def _print_findings(
    findings: list[Finding], arguments: argparse.Namespace, workspace: Workspace, targets: Targets
) -> None:
    stream = sys.stderr if arguments.fix and targets.stdin is not None else sys.stdout
    if arguments.format == "json":
        from trainlint.cli.json_output import print_json

        print_json(findings, workspace, stream)
    elif findings:
        from trainlint.cli.text_output import print_text

        print_text(findings, workspace, stream)


def _note_broken_syntax(checker: ScriptChecker, scripts: list[Path]) -> None:
    """Or "no findings" would be a false comfort."""
    for path in scripts:
        if broken := checker.broken_places(path):
            say(f"{shown_path(path)}: checked without {counted(broken, 'place')} that could not be parsed.")


def _summarise(findings: list[Finding], checked: int, fixed: int, arguments: argparse.Namespace) -> None:
    if not checked:
        say("No scripts or logs were found.")
        return
    counts = Counter(_noun(finding) for finding in findings)
    nouns = ("error", "warning", "note", "hint", "consequence")
    found = ", ".join(counted(counts[noun], noun) for noun in nouns if counts[noun])
    line = f"Checked {counted(checked, 'file')}: "
    line += f"fixed {fixed:,}; {found or 'nothing'} left." if fixed else f"{found or 'no findings'}."
    offered = {finding.fixes[0] for finding in findings if finding.fixes}  # a root and its source line share theirs
    safe = sum(fix.safe for fix in offered)
    unsafe = len(offered) - safe
    if safe and not arguments.fix:
        line += f" --fix would fix {safe:,}."
    if unsafe and not (arguments.fix and arguments.unsafe_fixes):
        line += f" --fix --unsafe-fixes would fix {unsafe:,}{' more' if safe or fixed else ''}."
    say(line)


def _noun(finding: Finding) -> str:
    if finding.log is not None and finding.log.role is Role.CONSEQUENCE:
        return "consequence"
    return "note" if finding.severity is Severity.INFO else finding.severity.value
