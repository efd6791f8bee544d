"""Holds back new findings while the user types, since the rest of the block may yet cure them. See docs/typing.md."""

import asyncio
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from trainlint.lsp.documents import Document
from trainlint.lsp.results import Offer, Result

PAUSE_SECONDS = 5.0
MAX_KEYS = 4  # in one change: an editor closes brackets, and may send several keys together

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


class HoldBack:
    """Takes every result, and passes on to `show` the part of it that the user is to see."""

    def __init__(self, documents: Mapping[Path, Document], show: Callable[[Result], None]) -> None:
        self._documents = documents
        self._show = show
        self._results: dict[Path, Result] = {}
        self._shown: dict[Path, Result] = {}
        # The rule and the offset in the present text of each finding: of the latest result, and of those to show.
        self._latest: dict[Path, list[tuple[str, int]]] = {}
        self._standing: dict[Path, set[tuple[str, int]]] = {}
        self._block: tuple[Path, int] | None = None  # where the typing in the present block began
        self._keys = 0  # typed in that block
        self._timer: asyncio.TimerHandle | None = None

    def shown(self, path: Path) -> Result | None:
        return self._shown.get(path)

    def take(self, result: Result) -> None:
        path, ranges = result.document.path, result.document.ranges
        self._results[path] = result
        self._latest[path] = [(str(one.code), ranges.offset_at(one.range.start)) for one in result.diagnostics]
        # One key may be a whole edit, such as a new value in a file of constants: other files follow it at once.
        if self._block is None or path not in self._standing or (self._keys == 1 and path != self._block[0]):
            self._standing[path] = set(self._latest[path])
        else:
            result = self._without_new_findings(result)
        self._shown[path] = result
        self._show(result)

    def forget(self, path: Path) -> None:
        for table in (self._results, self._shown, self._latest, self._standing):
            table.pop(path, None)

    def edited(self, old: Document, new: Document) -> None:
        """Call this once `new` is among the documents."""
        if old.text == new.text:
            return
        path, change = new.path, TextChange.between(old.text, new.text)
        offers = (offer for result in self._results.values() for offer in result.offers)
        if not change.is_keystroke or any(_text_after(offer, old) == new.text for offer in offers):
            self.release()
        else:
            self._typed(new, change)
        if path in self._results:
            self._latest[path] = [(rule, change.moved(offset)) for rule, offset in self._latest[path]]
            self._standing[path] = {(rule, change.moved(offset)) for rule, offset in self._standing[path]}

    def release(self) -> None:
        """The typing is over: show all that was held back."""
        self._block, self._keys = None, 0
        if self._timer is not None:
            self._timer.cancel()
        for path, result in self._results.items():
            self._standing[path] = set(self._latest[path])
            if self._documents.get(path) is result.document and self._shown[path] != result:
                self.take(result)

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

    def _without_new_findings(self, result: Result) -> Result:
        """A finding is new unless one of its rule stood on its lines. A log's findings are facts, and never wait."""
        document = result.document
        standing = {(rule, document.ranges.position(offset).line) for rule, offset in self._standing[document.path]}
        keep = [
            finding.log is not None
            or any((finding.rule, line) in standing for line in range(one.range.start.line, one.range.end.line + 1))
            for finding, one in zip(result.findings, result.diagnostics, strict=True)
        ]
        diagnostics = tuple(compress(result.diagnostics, keep))
        offers = tuple(offer for offer in result.offers if offer.diagnostic in diagnostics)
        return Result(document, diagnostics, offers, tuple(compress(result.findings, keep)))


def _in_other_blocks(text: str, one: int, other: int) -> bool:
    first, last = sorted((one, other))
    found = _BLOCK_START.search(text, text.rfind("\n", 0, first) + 1, last + len("finally:"))
    return found is not None and found.end() <= last


def _text_after(offer: Offer, document: Document) -> str | None:
    """The document's text after a quick fix. None if the fix is not for this text."""
    text = document.text
    if offer.texts.get(document.path) != text:
        return None
    for edit in sorted(offer.edits[document.path], key=lambda edit: edit.range.start)[::-1]:
        start, end = map(document.ranges.offset_at, (edit.range.start, edit.range.end))
        text = text[:start] + edit.new_text + text[end:]
    return text
