"""`source.fixAll`: what `trainlint check --fix` would do to one open file. It has its own analyser."""

from collections.abc import Mapping
from pathlib import Path

from lsprotocol import types

from trainlint.errors import InputError
from trainlint.link.checker import Report, ScriptChecker
from trainlint.link.fixing import first_fix, fix_scripts
from trainlint.link.kinds import Kind
from trainlint.lsp.documents import Document
from trainlint.lsp.positions import Ranges
from trainlint.lsp.results import Offer, Result, code_action
from trainlint.settings import Settings
from trainlint.text import LineIndex
from trainlint.workspace.decoding import Source, decode
from trainlint.workspace.files import Workspace

FIX_ALL = "source.fixAll.trainlint"


def fix_all(
    result: Result, settings: Settings, documents: Mapping[Path, Document], versioned: bool
) -> list[types.CodeAction]:
    document = result.document
    fixable = [d for f, d in zip(result.findings, result.diagnostics, strict=True) if first_fix(f, unsafe=False)]
    fixed = _fixed(document, settings, documents) if fixable else None
    if fixed is None:
        return []
    edits, texts = {document.path: [_difference(document, fixed)]}, {document.path: document.text}
    action = code_action(Offer(fixable[0], "Apply all safe trainlint fixes", False, edits, texts), documents, versioned)
    action.kind, action.diagnostics = FIX_ALL, fixable
    return [action]


class _EditorsWorkspace(Workspace):
    """The editor stores the file, which need not be on disk yet."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document

    def stored(self, path: Path) -> Source:
        return decode(b"") if path == self._document.path else super().stored(path)


def _fixed(document: Document, settings: Settings, documents: Mapping[Path, Document]) -> str | None:
    checker = ScriptChecker(_EditorsWorkspace(document))
    for path, other in documents.items():
        checker.workspace.set_buffer(path, other.content)

    def check() -> Report:
        run = checker.check_launch_files if document.kind is Kind.LAUNCH else checker.check
        return run([(document.path, settings)])

    def check_editable(path: Path) -> None:
        if path != document.path:
            raise InputError("not fixed: it is another file", path)

    return fix_scripts(checker, check, check(), False, check_editable).texts.get(document.path)


def _difference(document: Document, new: str) -> types.TextEdit:
    """The lines from the first that differs to the last."""
    before, after = (text.splitlines(keepends=True) for text in (document.content, new))
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    start, end = (sum(map(len, before[:count])) for count in (head, len(before) - tail))
    place = Ranges(document.text).of(LineIndex(document.content).span(start, end))
    return types.TextEdit(place, "".join(after[head : len(after) - tail]))


def _shared(one: list[str], other: list[str]) -> int:
    """How many lines both start with."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
