"""The options for reading a checkpoint, and the verdict on it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from trainlint.findings import WHOLE_FILE, Finding, Severity

AGAIN = "Download or copy it again, or use an earlier checkpoint."


@dataclass(frozen=True)
class ReadOptions:
    """`opener` gives a seekable file, or raises OSError. Unless `thorough`, only headers and directories are read.

    `progress` is told the bytes done and the bytes in all.
    """

    opener: Callable[[Path], IO[bytes]]
    thorough: bool = False
    progress: Callable[[int, int], None] = lambda done, total: None


@dataclass(frozen=True)
class Verdict:
    """`words` continue a sentence that starts with the file's name. Without a `rule` nothing is wrong with it."""

    words: str
    rule: str | None = None
    severity: Severity = Severity.ERROR

    def findings(self, path: Path) -> list[Finding]:
        if self.rule is None:
            return []
        return [Finding(path, self.rule, self.severity, f"{path.name} {self.words}", WHOLE_FILE)]


UNKNOWN = Verdict("is in no format that trainlint can judge.")


def truncated(detail: str) -> Verdict:
    return Verdict(f"is cut short: {detail}. Its save or its download did not finish. {AGAIN}", "checkpoint-truncated")


def wrong_format(words: str, severity: Severity = Severity.ERROR) -> Verdict:
    return Verdict(words, "checkpoint-wrong-format", severity)


def damaged(detail: str) -> Verdict:
    return Verdict(f"is damaged: {detail}. {AGAIN}", "checkpoint-checksum")


def too_large(detail: str) -> Verdict:
    return Verdict(f"was not judged: {detail}.")


def shortfall(size: int, expected: int) -> Verdict:
    return truncated(f"it has {size:,} of {expected:,} bytes")
