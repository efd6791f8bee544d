"""Keeps the open logs joined to the source while either changes. Only the scripts' worker uses it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from trainlint.findings import Finding
from trainlint.link.checker import ScriptChecker
from trainlint.link.sources import link_job
from trainlint.lsp.documents import Document
from trainlint.settings import Settings


@dataclass(frozen=True, slots=True)
class Diagnosis:
    document: Document
    findings: list[Finding]
    settings: Settings


class Links:
    def __init__(self) -> None:
        self._logs: dict[Path, Diagnosis] = {}
        self._linked: dict[Path, list[Finding]] = {}

    @property
    def findings(self) -> list[Finding]:
        return [finding for findings in self._linked.values() for finding in findings]

    def update(self, checker: ScriptChecker, news: Mapping[Path, Diagnosis | None]) -> tuple[list[Document], set[Path]]:
        """Link anew. Returns the logs whose findings are not those last shown, and likewise the scripts."""
        before = {finding for finding in self.findings if finding.log is None}
        for path, diagnosis in news.items():
            self._logs.pop(path, None)
            self._linked.pop(path, None)
            if diagnosis is not None:
                self._logs[path], self._linked[path] = diagnosis, diagnosis.findings
        logs = []
        for path, log in self._logs.items():
            linked = link_job(checker, log.findings, log.settings).findings
            if set(linked) != set(self._linked[path]) or any(finding.fixes for finding in linked):
                logs.append(log.document)  # a fix is tied to the text that it was made for
            self._linked[path] = linked
        after = {finding for finding in self.findings if finding.log is None}
        return logs, {finding.path for finding in before ^ after}
