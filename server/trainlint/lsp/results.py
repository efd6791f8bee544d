"""Findings in LSP's terms: diagnostics and their quick fixes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path

from trainlint.findings import Finding, Fix, Severity, Span
from trainlint.lsp.documents import Document
from trainlint.lsp.positions import BYTE_ORDER_MARK, Ranges
from trainlint.wording import advice_lines, describe_frame, describe_repeats, printable
from trainlint.workspace.files import Workspace

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFO: types.DiagnosticSeverity.Information,
    Severity.HINT: types.DiagnosticSeverity.Hint,
}


@dataclass(frozen=True, slots=True)
class Offer:
    """A fix, with the text of each file that its edits were made for."""

    diagnostic: types.Diagnostic
    title: str
    preferred: bool
    edits: Mapping[Path, list[types.TextEdit]]
    texts: Mapping[Path, str]


@dataclass(frozen=True, slots=True)
class Result:
    document: Document
    diagnostics: tuple[types.Diagnostic, ...] = ()
    offers: tuple[Offer, ...] = ()
    findings: tuple[Finding, ...] = ()  # one for each diagnostic


class Translator:
    """Good for one state of the workspace and of the open documents."""

    def __init__(self, workspace: Workspace, documents: Mapping[Path, Document]) -> None:
        self._workspace = workspace
        self._documents = documents
        self._ranges: dict[Path, Ranges] = {}

    def result(self, document: Document, findings: Iterable[Finding]) -> Result:
        diagnostics: list[types.Diagnostic] = []
        offers: list[Offer] = []
        own: list[Finding] = []
        for finding in findings:
            if finding.path == document.path:
                own.append(finding)
                diagnostics.append(diagnostic := self._diagnostic(finding))
                offers += (self._offer(diagnostic, fix, n == 0) for n, fix in enumerate(finding.fixes))
        return Result(document, tuple(diagnostics), tuple(offers), tuple(own))

    def _diagnostic(self, finding: Finding) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(_uri(place.path, self._documents), self._range(place.path, place.span)),
                printable(place.message),
            )
            for place in finding.related
        ]
        return types.Diagnostic(
            range=self._range(finding.path, finding.span),
            message=printable(_message(finding)),
            severity=_SEVERITIES[finding.severity],
            code=finding.rule,
            source="trainlint",
            related_information=related or None,
        )

    def _offer(self, diagnostic: types.Diagnostic, fix: Fix, preferred: bool) -> Offer:
        edits: dict[Path, list[types.TextEdit]] = {}
        for edit in fix.edits:
            edits.setdefault(edit.path, []).append(types.TextEdit(self._range(edit.path, edit.span), edit.text))
        return Offer(diagnostic, printable(fix.title), preferred, edits, {path: self._text(path) for path in edits})

    def _range(self, path: Path, span: Span) -> types.Range:
        if path not in self._ranges:
            self._ranges[path] = Ranges(self._text(path))
        return self._ranges[path].of(span)

    def _text(self, path: Path) -> str:
        return self._documents[path].text if path in self._documents else self._workspace.read_text(path) or ""


def quick_fixes(
    result: Result, wanted: types.Range, documents: Mapping[Path, Document], versioned: bool
) -> list[types.CodeAction]:
    """The fixes for the findings on these lines, less those made for a text that has changed since."""
    disk = Workspace()

    def unchanged(path: Path, text: str) -> bool:
        return text == (documents[path].text if path in documents else disk.read_text(path))

    return [
        code_action(offer, documents, versioned)
        for offer in result.offers
        if offer.diagnostic.range.start.line <= wanted.end.line
        and wanted.start.line <= offer.diagnostic.range.end.line
        and all(unchanged(path, text) for path, text in offer.texts.items())
    ]


def code_action(offer: Offer, documents: Mapping[Path, Document], versioned: bool) -> types.CodeAction:
    edit = types.WorkspaceEdit()
    if versioned:
        versions = {path: documents[path].version if path in documents else None for path in offer.edits}
        edit.document_changes = [
            types.TextDocumentEdit(
                types.OptionalVersionedTextDocumentIdentifier(uri=_uri(path, documents), version=versions[path]), edits
            )
            for path, edits in offer.edits.items()
        ]
    else:
        edit.changes = {_uri(path, documents): edits for path, edits in offer.edits.items()}
    return types.CodeAction(
        title=offer.title,
        kind=types.CodeActionKind.QuickFix,
        diagnostics=[offer.diagnostic],
        is_preferred=offer.preferred,
        edit=edit,
        # VS Code drops the versions of a code action's edits, and a closed file has none: our client checks these.
        data={"digests": {_uri(path, documents): _digest(text) for path, text in offer.texts.items()}},
    )


def _digest(text: str) -> str:
    """Blind to line ends, which an editor may make uniform on opening a file."""
    return sha256(re.sub(r"\r\n?", "\n", text.removeprefix(BYTE_ORDER_MARK)).encode()).hexdigest()


def _message(finding: Finding) -> str:
    lines = [finding.message]
    if (log := finding.log) is not None:
        if log.frame is not None:
            lines.append(f"Your code: {describe_frame(log.frame)}")
        if repeats := describe_repeats(log):
            lines.append(f"Printed: {repeats}")
        lines += advice_lines(log)
    return "\n".join(lines)


def _uri(path: Path, documents: Mapping[Path, Document]) -> str:
    return documents[path].uri if path in documents else from_fs_path(str(path)) or path.as_uri()
