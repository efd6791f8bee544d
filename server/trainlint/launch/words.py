"""Expands a shell word into arguments."""

import re
from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from trainlint.launch.syntax import Word, WordPart

HOLE = "\0"  # stands in a text for a piece that is not known
FOLDER = "\1"  # stands for the folder of the launch file
MAX_VALUE = 10_000  # characters; a longer value is unknown

Variables = Mapping[str, tuple[str, ...]]  # a plain variable is an array of one

_OWN_FOLDER = r"""(?:\$\(|`) ?dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"? ?[)`]"""
_FOLDER = re.compile(rf"""{_OWN_FOLDER}|\$\( ?cd "?{_OWN_FOLDER}([/.]*)"?[^;()]{{0,20}}(?:;|&&) ?pwd ?\)""")
_REFERENCE = re.compile(r"(\w+)(\[[@*]\]|:?[-=].*)?", re.DOTALL)
_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")


class Argument(NamedTuple):
    """One argument. `start` and `end` are the offsets of its word. `verbatim` means that expansion changed nothing."""

    text: str
    start: int
    end: int
    verbatim: bool = False

    @property
    def known(self) -> bool:
        return HOLE not in self.text and FOLDER not in self.text

    @property
    def number(self) -> int | None:
        return int(self.text) if _NUMBER.fullmatch(self.text) else None

    def masked(self, mark: str) -> str:
        """The text with a mark for each piece that is not known."""
        return self.text.replace(FOLDER, mark).replace(HOLE, mark)

    def cut(self, start: int, end: int | None = None) -> "Argument":
        text = self.text[start:end]
        if not self.verbatim:
            return self._replace(text=text)
        return Argument(text, self.start + start, self.start + start + len(text), True)


def joined(word: Word, variables: Variables) -> str:
    """The word as the right side of an assignment, which is not split."""
    pieces, size = [], 0
    for part in word.parts:
        pieces.append(" ".join(_values(part, variables)))
        if (size := size + len(pieces[-1])) > MAX_VALUE:
            return pieces[0][: pieces[0].find("=") + 1] + HOLE
    return "".join(pieces)


def expand(word: Word, variables: Variables, source: str) -> list[Argument]:
    fields: list[str | None] = [None]
    size = 0
    for part in word.parts:
        values = _values(part, variables)
        if (size := size + sum(map(len, values)) + len(values)) > MAX_VALUE:
            return [Argument(HOLE, word.start, word.end)]
        if part.kind == "text" and not part.quoted:
            values = (re.sub(r"[*?{]|^~", HOLE, part.text),)  # patterns and braces may stand for anything
        elif not part.quoted:
            values = tuple(re.split(r"[ \t\r\n]+", " ".join(values)))
        for position, value in enumerate(values):
            if position:
                fields.append(None)
            if value or part.quoted:
                fields[-1] = (fields[-1] or "") + value
    texts = [text for text in fields if text is not None]
    written = source[word.start : word.end]
    if len(texts) == 1 and written[1:-1] == texts[0] and written[0] == written[-1] and written[0] in "'\"":
        return [Argument(texts[0], word.start + 1, word.end - 1, True)]
    return [Argument(text, word.start, word.end, text == written) for text in texts]


def _values(part: WordPart, variables: Variables) -> tuple[str, ...]:
    if part.kind == "text":
        return (part.text,)
    if part.kind == "command":
        return (_output(part.text, variables),)
    found = _REFERENCE.fullmatch(part.text)
    if not found or found[1] not in variables:
        return (HOLE,)
    value = variables[found[1]]
    if found[2] == "[@]":
        return value
    if found[2] == "[*]":
        return (" ".join(value),)
    return value[:1] if value and (value[0] or not found[2]) else (HOLE,)


def _output(command: str, variables: Variables) -> str:
    if len(command) > 200:
        return HOLE
    if re.fullmatch(r"`\s*#[^\n]*`", command):
        return ""
    if found := _FOLDER.fullmatch(command):
        return FOLDER + (found[1] or "")
    if command.startswith("$(("):
        return _arithmetic(command[3:-2], variables)
    return HOLE


def _arithmetic(expression: str, variables: Variables) -> str:
    """Evaluates a sum of products."""
    total = 0
    for term in expression.split("+"):
        names = [factor.strip().removeprefix("$").strip("{}") for factor in term.split("*")]
        factors = ["".join(variables.get(name, (name,))) for name in names]
        if not all(map(_NUMBER.fullmatch, factors)):
            return HOLE
        total += prod(map(int, factors))
    return str(total)
