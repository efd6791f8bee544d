"""A log that is diagnosed again and again while it is written."""

import copy
from collections.abc import Iterable
from pathlib import Path

from trainlint.findings import Finding


class GrowingLog:
    """A log in UTF-8 or GBK that has been read up to some point."""

    def __init__(self) -> None:
        from trainlint.logs.reader import LogReader

        self._reader = LogReader()

    def feed(self, block: bytes) -> None:
        self._reader.feed(block)

    def findings(self, path: Path, rest: Iterable[bytes]) -> list[Finding]:
        """As if the log ended after `rest`, which does not count as read."""
        from trainlint.logs.diagnosis.report import findings_of

        reader = copy.deepcopy(self._reader)
        for block in rest:
            reader.feed(block)
        return findings_of([(path, reader.finish())])
