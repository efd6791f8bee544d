"""Runs the rules on a shell script."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice

from trainlint.findings import Finding, folded
from trainlint.ignore_comments import Ignores
from trainlint.launch.checks import (
    broken_continuation,
    deepspeed_config,
    localhost_multinode,
    process_count,
    sbatch_ignored,
    tasks_times_processes,
    unknown_argument,
    workers_exceed_cpus,
)
from trainlint.launch.file import LaunchFile
from trainlint.launch.script_facts import ScriptFacts

MAX_FINDINGS = 1_000  # about directives, about continuations, and about launches

_REPEATED = (unknown_argument.RULE, workers_exceed_cpus.RULE)  # in a file that starts a script many times


def check_shell(file: LaunchFile, scripts: ScriptFacts) -> list[Finding]:
    if file.conflict_line is not None:
        return []
    ignores = Ignores(_comments(file))
    spans = [file.index.span(command.start, command.end) for command in file.commands]
    kept: dict[object, Finding] = {}
    for finding in _findings(file, scripts):
        first = last = finding.span.line
        position = bisect_right(spans, finding.span[:2], key=lambda span: span[:2])
        if position and spans[position - 1].end_line >= first:
            first, last = spans[position - 1].line, spans[position - 1].end_line
        if not ignores.covers(finding.rule, first, last):
            kept.setdefault((finding.rule, finding.span, finding.message), finding)
    ordered = sorted(kept.values(), key=lambda finding: (finding.span, finding.rule))
    return list(folded((one, one.rule in _REPEATED and not one.fixes and one.message) for one in ordered).values())


def _findings(file: LaunchFile, scripts: ScriptFacts) -> Iterator[Finding]:
    if unreadable := broken_continuation.one_line(file):
        yield unreadable
        return
    yield from islice(sbatch_ignored.check(file), MAX_FINDINGS)
    breaks, broken = broken_continuation.check(file)
    yield from breaks[:MAX_FINDINGS]
    yield from islice(_about_launches(file, broken, scripts), MAX_FINDINGS)


def _about_launches(file: LaunchFile, broken: set[int], scripts: ScriptFacts) -> Iterator[Finding]:
    for launch in file.launches:
        if launch.command.start not in broken:  # a broken command's other arguments are on later lines
            yield from process_count.check(file, launch, scripts)
            yield from tasks_times_processes.check(file, launch)
            yield from localhost_multinode.check(file, launch, scripts)
            yield from unknown_argument.check(file, launch, scripts)
            yield from deepspeed_config.check(file, launch, scripts)
            yield from workers_exceed_cpus.check(file, launch, scripts)


def _comments(file: LaunchFile) -> Iterator[tuple[int, str]]:
    """A comment on a line of its own is about the next line."""
    for start, end in file.syntax.comments:
        comment = file.text[start:end]
        if "trainlint" in comment:
            span = file.index.span(start, end)
            alone = not file.text[start - span.column + 1 : start].strip() and not comment.startswith("#SBATCH")
            yield span.line + alone, comment
