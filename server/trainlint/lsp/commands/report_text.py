"""The result of a requested check as text: one line for a notice, a page to read, and Markdown for a bug report."""

import re
from collections.abc import Sequence
from pathlib import Path

from trainlint import __version__
from trainlint.findings import Finding, Role, Severity
from trainlint.link.verdicts import UNVALIDATED
from trainlint.lsp.commands.masking import masked
from trainlint.lsp.commands.requested_check import RequestResult
from trainlint.lsp.escaping import for_notice
from trainlint.messages import Plural, in_words, sentences, worded
from trainlint.places import place_of, place_of_line
from trainlint.wording import (
    advice_lines,
    checked_line,
    colourless,
    describe_frame,
    describe_repeats,
    noun_of,
    printable,
)

MAX_NOTICE_CHARACTERS = 300
MAX_PAGE_FINDINGS = 500
MAX_SHARED_FINDINGS = 3
MAX_FRAMES = 5


def cause_of(findings: Sequence[Finding]) -> Finding | None:
    """The root cause of the last run that failed."""
    roots = [(f.log.run, f) for f in findings if f.log and f.log.role is Role.ROOT and f.severity is Severity.ERROR]
    return max(roots, key=lambda root: root[0])[1] if roots else None


def headline(cause: Finding) -> str:
    text = in_words(cause.message)
    return for_notice(text if len(text) <= MAX_NOTICE_CHARACTERS else _cut(text))


def summary(result: RequestResult) -> str:
    if not result.checked:
        causes = [in_words(problem.message) for problem in result.problems]
        causes += (in_words(words, path.name) for path, words in result.notes if path in result.unread)
        return for_notice(causes[0]) if causes else worded("No scripts, logs or checkpoints were found.")
    count = len(result.problems) + len(result.unread)
    problems = (
        Plural("{count:,} problem with the input.", "{count:,} problems with the input.", count=count)
        if count
        else None
    )
    return in_words(sentences(checked_line(result.checked, result.findings), problems))


def page(result: RequestResult, folder: Path) -> str:
    """The whole result as plain text."""
    findings = _ranked(result.findings)
    parts = [summary(result), *(_entry(finding, result, folder) for finding in findings[:MAX_PAGE_FINDINGS])]
    parts += _rest(len(findings) - MAX_PAGE_FINDINGS)
    parts += (in_words(words, relative_name(path, folder)) for path, words in result.notes)
    parts += (in_words(problem.message) for problem in result.problems)
    return printable("\n\n".join(parts)) + "\n"


def markdown(result: RequestResult, folder: Path) -> str:
    """The text of Copy diagnosis. Text from the user's files is in code blocks, which it cannot close."""
    findings = _ranked(result.findings)
    roots = [finding for finding in findings if finding.log and finding.log.role is Role.ROOT]
    # A damaged checkpoint is often why the run failed, so it comes right after the first root.
    checkpoints = [finding for finding in findings if finding.log is None and _is_about_a_checkpoint(finding)]
    shared = [roots[0], *checkpoints[:1], *roots[1:], *checkpoints[1:]] if roots else findings
    parts = [f"**trainlint {__version__}**"]
    for finding in shared[:MAX_SHARED_FINDINGS]:
        parts.append(_fenced(_entry(finding, result, folder)))
    parts += _rest(len(shared) - MAX_SHARED_FINDINGS) if shared else [_fenced(summary(result))]
    return "\n\n".join(parts) + "\n"


def _is_about_a_checkpoint(finding: Finding) -> bool:
    """The verdict on a file, or on the call that loads a damaged one."""
    is_failing_load = finding.rule == UNVALIDATED and finding.severity is Severity.ERROR
    return is_failing_load or finding.rule.startswith("checkpoint-")


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(masked(text))}\n{fence}"


def _ranked(findings: Sequence[Finding]) -> list[Finding]:
    """Roots first, the latest run's on top, and consequences last."""

    def rank(finding: Finding) -> tuple[int, int, int]:
        role, run = (finding.log.role, finding.log.run) if finding.log else (Role.WARNING, 0)
        return (Role.ROOT, Role.WARNING, Role.CONSEQUENCE).index(role), list(Severity).index(finding.severity), -run

    return sorted(findings, key=rank)


def _entry(finding: Finding, result: RequestResult, folder: Path) -> str:
    lines = [in_words(finding.message)]
    if (log := finding.log) is not None:
        lines.append(worded("In the log:"))
        for frame, code in log.stack[-MAX_FRAMES:]:
            lines += [f"  {describe_frame(frame)}", *([f"    {code}"] if code else [])]
        lines.append(f"  {colourless(log.excerpt).strip()}")
        if log.source is not None:
            line = place_of_line(result.workspace, log.source).line
            frame_name = f"{relative_name(log.source.path, folder)}:{line}"
            lines.append(worded("Your code: {frame}", frame=frame_name))
        if repeats := describe_repeats(log):
            lines.append(worded("Printed: {repeats}", repeats=repeats))
        lines += advice_lines(log)
    line = place_of(result.workspace, finding.path, finding.span).line
    title = f"{relative_name(finding.path, folder)}:{line}: {in_words(noun_of(finding))} [{finding.rule}]"
    return "\n  ".join([title, *lines])


def relative_name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)


def _rest(count: int) -> list[str]:
    return [worded("And {count:,} more.", count=count)] if count > 0 else []


def _cut(text: str) -> str:
    """Shorten a text, at the end of a sentence if that keeps enough of it."""
    end = max(text.rfind(stop, MAX_NOTICE_CHARACTERS // 3, MAX_NOTICE_CHARACTERS) for stop in (". ", "。"))
    return text[: end + 1] if end > 0 else text[: MAX_NOTICE_CHARACTERS - 1] + "…"
