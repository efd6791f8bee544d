"""What a check gives, and the guard that turns an analyser's findings and faults into that."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trainlint.errors import InputError
from trainlint.findings import Finding
from trainlint.settings import Settings

logger = logging.getLogger(__name__)


class Cancelled(BaseException):
    """For a `raise_if_cancelled` to raise. It is not an Exception, so that no guard on the way takes it for a fault."""


@dataclass(slots=True)
class CheckReport:
    """`problems` are the files that could not be checked. `notes` go on from a file's name, and are no findings."""

    findings: list[Finding] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    notes: list[tuple[Path, str]] = field(default_factory=list)

    def add(self, other: "CheckReport") -> None:
        self.findings += other.findings
        self.problems += other.problems
        self.notes += other.notes

    def distinct_problems(self) -> list[InputError]:
        return list({str(problem): problem for problem in self.problems}.values())

    def count_checked(self, paths: Iterable[Path]) -> int:
        """How many of these files were checked: a problem stands in the way only of one that has no findings."""
        unchecked = {problem.path for problem in self.problems} - {finding.path for finding in self.findings}
        return len(set(paths) - unchecked)


def guarded(
    analyse: Callable[[Sequence[Path]], list[Finding]], paths: Sequence[Path], settings: Settings
) -> CheckReport:
    """Where files fail together, try them one by one, so that only the one at fault goes unchecked."""
    try:
        findings = analyse(paths)
    except Exception as error:
        if len(paths) > 1:
            logger.info("checking %d files together failed; checking each alone", len(paths), exc_info=True)
            report = CheckReport()
            for path in paths:
                report.add(guarded(analyse, [path], settings))
            return report
        if isinstance(error, InputError):
            return CheckReport(problems=[error])
        logger.info("checking %s failed", paths[0], exc_info=True)
        reason = f"not checked, through a fault in trainlint: {type(error).__name__}: {error}"
        return CheckReport(problems=[InputError(reason, paths[0])])
    return CheckReport(
        [replace(f, severity=settings.severity.get(f.rule, f.severity)) for f in findings if f.rule in settings]
    )
