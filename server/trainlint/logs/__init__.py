"""Finds the root cause in the logs of one job: bytes -> passages -> lines -> streams -> events -> runs -> findings."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from trainlint.findings import Finding, LogDetails, Role, RuleInfo, Severity, Span
from trainlint.logs.decoding import Charset, UnreadableLogError, ascii_compatible, looks_like_text
from trainlint.logs.jobs import group_jobs, is_log_name

__all__ = ["LogFile", "UnreadableLogError", "diagnose", "group_jobs", "is_log_name", "looks_like_text", "rules"]


@dataclass(frozen=True)
class LogFile:
    """`chunks` yields the bytes as they are stored."""

    path: Path
    chunks: Callable[[], Iterator[bytes]]


def diagnose(files: Sequence[LogFile]) -> list[Finding]:
    """The findings for the files of one job: the last exception in each."""
    findings = []
    for file in files:
        lines = Charset().decode(b"".join(ascii_compatible(file.chunks()))).split("\n")
        for number, line in reversed(list(enumerate(lines, 1))):
            if found := re.match(r"[\w.]{1,80}Error: [ -~]{1,300}", line):
                span = Span(number, 1, number, found.end() + 1)
                details = LogDetails(Role.ROOT, excerpt=found[0])
                findings.append(Finding(file.path, "uncaught-exception", Severity.ERROR, found[0], span, log=details))
                break
    return findings


def rules() -> list[RuleInfo]:
    summary = "An exception that nothing caught ended the run."
    return [RuleInfo("uncaught-exception", "log", summary, False, f"# uncaught-exception\n\n{summary}\n")]
