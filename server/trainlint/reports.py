"""The report of a check, and the guard that turns an analyser's findings and exceptions into a report."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from trainlint.errors import InputError
from trainlint.findings import Finding
from trainlint.messages import Message
from trainlint.settings import Settings

logger = logging.getLogger(__name__)


class Cancelled(BaseException):
    """Stops a check. It is not an Exception, so that no guard reports it as a fault."""


@dataclass(slots=True)
class CheckReport:
    """`problems` are the files that could not be checked. A note is a path and a message about `{this_file}`."""

    findings: list[Finding] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    notes: list[tuple[Path, Message]] = field(default_factory=list)
    unread: list[Path] = field(default_factory=list)  # left out with a note, which does not fail the check

    @classmethod
    def of_unread(cls, path: Path, cause: Message) -> "CheckReport":
        return cls(notes=[(path, Message("{this_file} was not checked: {detail}.", detail=cause))], unread=[path])

    def add(self, other: "CheckReport") -> None:
        self.findings += other.findings
        self.problems += other.problems
        self.notes += other.notes
        self.unread += other.unread

    def distinct_problems(self) -> list[InputError]:
        return list({problem.message: problem for problem in self.problems}.values())

    def count_checked(self, paths: Iterable[Path]) -> int:
        """How many of these files were checked. A file that has a problem and no findings does not count."""
        unchecked = {problem.path for problem in self.problems} - {finding.path for finding in self.findings}
        return len(set(paths).difference(unchecked, self.unread))


def guarded(
    analyse: Callable[[Sequence[Path]], list[Finding]], paths: Sequence[Path], settings: Settings
) -> CheckReport:
    """Run an analyser and apply the settings.

    If it fails on several files, each is tried alone, so only one is lost.
    """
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
        reason = Message(
            "not checked, because of a bug in trainlint: {kind}: {error}", kind=type(error).__name__, error=str(error)
        )
        return CheckReport(problems=[InputError(reason, paths[0])])
    return CheckReport(
        [replace(f, severity=settings.severity.get(f.rule, f.severity)) for f in findings if f.rule in settings]
    )
