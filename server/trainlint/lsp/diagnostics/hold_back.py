"""Holds back new findings while the user types, since the rest of the block may make them go away.

A finding waits until the user edits another block, cell or file, saves, or pauses. A block is a top-level statement
with all that is indented under it; simple statements with no blank line between them are one block. Findings that
stood before stay, even while their line does not parse.

A paste, a quick fix and deleting whole lines are not typing. Accepting a completion is, and so is pasting one name,
which looks the same. A finding from a log never waits.
"""

import ast
import asyncio
import re
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from trainlint.checking.kinds import Kind
from trainlint.findings import Finding
from trainlint.import_lines import has_endless_name
from trainlint.lsp.diagnostics.results import DocumentResult, OfferedFix
from trainlint.lsp.documents.document import Document
from trainlint.lsp.documents.positions import BYTE_ORDER_MARK
from trainlint.text import LineIndex

PAUSE_SECONDS = 5.0
MAX_KEYS = 4  # in one change: an editor closes brackets, and may send several keys together
MAX_PARSED = 100_000  # characters of the block that is being typed

_COMPLETED_NAME = re.compile(r"\w+[^\w\s]{0,3}")
# The line break before an unindented statement that follows a blank line, an indented line or a cell's mark.
# `else` and its like, whole or half typed, go on with the statement above.
_BLOCK_START = re.compile(
    r"^(?:[ \t].*|#\0|\r?)\n(?:#[^\0\n]*\n)*+"
    r"(?=[\w@%!])(?!(?:else|elif|except|finally)\b|(?:e|el[is]?|exc?|excep?|fi?|fina?|finall?)\r?$)",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class TextChange:
    """`removed` was replaced by `added` at the offset `start`."""

    start: int
    removed: str
    added: str

    @classmethod
    def between(cls, old: str, new: str) -> "TextChange":
        shorter = range(min(len(old), len(new)))
        start = bisect_left(shorter, True, key=lambda n: not old.startswith(new[: n + 1]))
        tail = bisect_left(shorter[start:], True, key=lambda n: not old.endswith(new[start - n - 1 :]))
        return cls(start, old[start : len(old) - tail], new[start : len(new) - tail])

    @property
    def is_keystroke(self) -> bool:
        """Whether it deletes within one line, or adds a few characters or one name, apart from white space."""
        if not self.added and "\n" not in self.removed:
            return True
        text = (self.added or self.removed).strip()
        return len("".join(text.split())) <= MAX_KEYS or _COMPLETED_NAME.fullmatch(text) is not None

    def moved(self, offset: int) -> int:
        """Where an offset in the old text is in the new one."""
        return offset if offset < self.start else max(offset - len(self.removed), self.start) + len(self.added)


class PlacedFinding(NamedTuple):
    """A finding of an earlier result, with its offsets in the present text."""

    finding: Finding
    diagnostic: types.Diagnostic
    start: int
    end: int

    def after(self, change: TextChange) -> "PlacedFinding":
        return self._replace(start=change.moved(self.start), end=change.moved(self.end - 1) + 1)


@dataclass(slots=True)
class HeldFile:
    result: DocumentResult
    shown: DocumentResult
    found: list[PlacedFinding]  # those of `result`
    visible: list[PlacedFinding]  # those of `shown`
    standing: list[PlacedFinding]  # those that were found when the typing in the present block began


class HoldBack:
    """Takes every result, and passes on to `show` what the user is to see of it."""

    def __init__(self, documents: Mapping[Path, Document], show: Callable[[DocumentResult], None]) -> None:
        self._documents = documents
        self._show = show
        self._files: dict[Path, HeldFile] = {}
        self._block: tuple[Path, int] | None = None  # where the typing in the present block began
        self._keys = 0  # typed in that block
        self._timer: asyncio.TimerHandle | None = None

    def shown(self, path: Path) -> DocumentResult | None:
        return self._files[path].shown if path in self._files else None

    def take(self, result: DocumentResult) -> None:
        path, found = result.document.path, _placed(result)
        before = self._files.get(path)
        # One key may be a whole edit, such as a new value in a file of constants: other files follow it at once.
        if before is None or self._block is None or (self._keys == 1 and path != self._block[0]):
            self._files[path] = HeldFile(result, result, found, found, found)
        else:
            shown = self._while_typing(result, found, before, *self._block)
            self._files[path] = HeldFile(result, shown, found, _placed(shown), before.standing)
        self._show(self._files[path].shown)

    def forget(self, path: Path) -> None:
        self._files.pop(path, None)

    def edited(self, old: Document, new: Document) -> None:
        """Call this once `new` is among the documents."""
        if old.text == new.text:
            return
        change = TextChange.between(old.text, new.text)
        offers = (offer for file in self._files.values() for offer in file.shown.offers)
        if not change.is_keystroke or any(_text_after(offer, old) == new.text for offer in offers):
            self.release()
        else:
            self._typed(new, change)
        if (file := self._files.get(new.path)) is not None:
            file.found, file.visible, file.standing = (
                [one.after(change) for one in findings] for findings in (file.found, file.visible, file.standing)
            )

    def release(self) -> None:
        """The typing is over: show all that was held back."""
        self._block, self._keys = None, 0
        if self._timer is not None:
            self._timer.cancel()
        for path, file in self._files.items():
            file.standing = file.found
            if self._documents.get(path) is file.result.document and file.shown != file.result:
                self.take(file.result)

    def _typed(self, document: Document, change: TextChange) -> None:
        path, began = self._block or (None, 0)
        began = began if began <= change.start else change.moved(began)
        if path != document.path or _in_other_blocks(document.text, began, change.start):
            self.release()
            began = change.start
        self._block, self._keys = (document.path, began), self._keys + 1
        if self._timer is not None:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(PAUSE_SECONDS, self.release)

    def _while_typing(
        self, result: DocumentResult, found: list[PlacedFinding], before: HeldFile, typed_path: Path, typed_offset: int
    ) -> DocumentResult:
        """Without the new findings, and with those that only a syntax error hides. A log's findings never wait."""
        document = result.document
        standing = {_first_line(one, document) for one in before.standing}
        kept = [one for one in found if one.finding.is_from_log or not standing.isdisjoint(_lines(one))]
        diagnostics = [one.diagnostic for one in kept]
        offers = tuple(offer for offer in result.offers if offer.diagnostic in diagnostics)
        covered = {line for one in kept for line in _lines(one)}
        gone = [
            one
            for one in before.visible
            if not one.finding.is_from_log and one.start < one.end and _first_line(one, document) not in covered
        ]
        if gone and (typed := self._documents.get(typed_path)) and _has_syntax_error(typed, typed_offset):
            kept += _in_present_text(gone, document)
        return DocumentResult(
            document, tuple(one.diagnostic for one in kept), offers, tuple(one.finding for one in kept)
        )


def _placed(result: DocumentResult) -> list[PlacedFinding]:
    offset = result.document.ranges.offset_at
    pairs = zip(result.findings, result.diagnostics, strict=True)
    return [PlacedFinding(finding, one, offset(one.range.start), offset(one.range.end)) for finding, one in pairs]


def _first_line(one: PlacedFinding, document: Document) -> tuple[str, int]:
    """Two findings are the same if they have one rule, and the earlier starts on a line of the later."""
    return one.finding.rule, document.ranges.position(one.start).line


def _lines(one: PlacedFinding) -> Iterator[tuple[str, int]]:
    place = one.diagnostic.range
    return ((one.finding.rule, line) for line in range(place.start.line, place.end.line + 1))


def _in_present_text(findings: list[PlacedFinding], document: Document) -> Iterator[PlacedFinding]:
    index, mark = LineIndex(document.content), len(document.text) - len(document.content)
    for one in findings:
        diagnostic = copy(one.diagnostic)
        diagnostic.range = types.Range(*map(document.ranges.position, (one.start, one.end)))
        finding = replace(one.finding, span=index.span(one.start - mark, one.end - mark), fixes=())
        yield one._replace(finding=finding, diagnostic=diagnostic)


def _has_syntax_error(document: Document, offset: int) -> bool:
    """Whether the block of a script around this offset does not parse."""
    starts = [0, *(found.end() for found in _BLOCK_START.finditer(document.text)), len(document.text) + 1]
    after = bisect_left(starts, min(offset, len(document.text)) + 1)
    block = document.text[starts[after - 1] : starts[after]].replace("\0", "").removeprefix(BYTE_ORDER_MARK)
    if document.kind is not Kind.SCRIPT or len(block) > MAX_PARSED or has_endless_name(block):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(block)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    return False


def _in_other_blocks(text: str, one: int, other: int) -> bool:
    first, last = sorted((one, other))
    found = _BLOCK_START.search(text, text.rfind("\n", 0, first) + 1, last + len("finally:"))
    return found is not None and found.end() <= last


def _text_after(offer: OfferedFix, document: Document) -> str | None:
    """The document's text after a quick fix. None if the fix is not for this text."""
    text = document.text
    if offer.texts.get(document.path) != text:
        return None
    for edit in sorted(offer.edits[document.path], key=lambda edit: edit.range.start)[::-1]:
        start, end = map(document.ranges.offset_at, (edit.range.start, edit.range.end))
        text = text[:start] + edit.new_text + text[end:]
    return text
