"""Parses a shell script into a flat list of simple commands and operators.

Nothing recurses, so deep nesting is safe.
"""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class WordPart(NamedTuple):
    """`text` is the characters themselves, the inside of `$name` or `${...}`, or a whole `$(...)`."""

    kind: Literal["text", "variable", "command"]
    text: str
    quoted: bool


@dataclass(slots=True)
class Word:
    start: int
    end: int
    parts: list[WordPart]
    items: list["Word"] | None = None  # of `name=(...)`


@dataclass(slots=True)
class SimpleCommand:
    """A command's words, without its redirections, which `end` includes."""

    start: int
    end: int
    words: list[Word] = field(default_factory=list)


@dataclass(slots=True)
class Syntax:
    row: list[SimpleCommand | str] = field(default_factory=list)
    comments: list[tuple[int, int]] = field(default_factory=list)


_BLANK = re.compile(r"(?:[ \t\r]|\\\r?\n)+")
_COMMENT = re.compile(r"#[^\r\n]*")
_OPERATOR = re.compile(r"\n|&&|\|\||;;&?|;&|\|&?|&(?!>)|;|\([ \t]*\)|\((?!\()|\)")
_REDIRECTION = re.compile(r"\d{0,3}(<<<|<<-?|&>>?|[<>]&|>>|>\||<>|[<>](?!\())")
_PLAIN = re.compile(r"[^ \t\r\n|&;()<>\\'\"$`]+")
_PLAIN_IN_QUOTES = re.compile(r"[^\\\"$`]+")
_ESCAPE = re.compile(r"\\(\r?\n|.|\Z)", re.DOTALL)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_NESTING = re.compile(r"\\.|\$[({]|[(){}'\"`]|(?<=\s)#", re.DOTALL)
_ANSI_STRING = re.compile(r"\$'(?:[^'\\]++|\\.)*'?", re.DOTALL)
_CLOSERS = {"(": ")", "$(": ")", "${": "}", '"': '"', "`": "`", "'": "'"}


def parse(text: str) -> Syntax:
    """Never fails: what is left open runs to the end of the text. `\\r\\n` is read as `\\n`."""
    syntax = Syntax()
    command: SimpleCommand | None = None
    array: list[Word] | None = None
    redirection = ""
    documents: deque[str] = deque()
    at = 0
    while at < len(text):
        if found := _BLANK.match(text, at):
            at = found.end()
        elif found := _COMMENT.match(text, at):
            syntax.comments.append(found.span())
            at = found.end()
        elif found := _OPERATOR.match(text, at):
            operator, at = "".join(found[0].split(" ")), found.end()
            last = command.words[-1] if command and command.words else None
            if array is not None:
                array = None if operator == ")" else array
            elif operator[0] == "(" and last and last.end == found.start() and text[last.end - 1] == "=":
                last.items = []
                array = last.items if operator == "(" else None
            else:
                syntax.row.append(operator)
                command, redirection = None, ""
                while operator == "\n" and documents:
                    at = _after_document(text, at, documents.popleft())
        else:
            if command is None:
                syntax.row.append(command := SimpleCommand(at, at))
            if found := _REDIRECTION.match(text, at):
                redirection, at = found[1], found.end()
            else:
                word = _word(text, at)
                if redirection in ("<<", "<<-"):
                    documents.append("".join(part.text for part in word.parts))
                elif not redirection:
                    (command.words if array is None else array).append(word)
                redirection, at = "", word.end
            command.end = at
    return syntax


def _after_document(text: str, at: int, delimiter: str) -> int:
    while at < len(text):
        end = text.find("\n", at) + 1 or len(text)
        line, at = text[at:end], end
        if line.strip() == delimiter:
            break
    return at


def _word(text: str, start: int) -> Word:
    parts: list[WordPart] = []
    at, quoted = start, False
    if text.startswith(("((", "<(", ">("), at):
        at = _after_nested(text, at if text[at] == "(" else at + 1, "(")
        return Word(start, at, [WordPart("command", text[start:at], True)])
    while at < len(text):
        character, end = text[at], at + 1
        if found := (_PLAIN_IN_QUOTES if quoted else _PLAIN).match(text, at):
            parts.append(WordPart("text", found[0], quoted))
            end = found.end()
        elif found := _ESCAPE.match(text, at):
            if not found[1].endswith("\n"):
                parts.append(WordPart("text", found[0] if quoted and found[1] not in '$`"\\' else found[1], True))
            end = found.end()
        elif character == '"':
            quoted = not quoted
            if text.startswith('""', at) and quoted:
                parts.append(WordPart("text", "", True))
        elif character == "'":
            end = text.find("'", end) + 1 or len(text)
            parts.append(WordPart("text", text[at + 1 : end].removesuffix("'"), True))
        elif character == "`" or text.startswith("$(", at):
            end = _after_nested(text, at, "`" if character == "`" else "$(")
            parts.append(WordPart("command", text[at:end], quoted))
        elif text.startswith("${", at):
            end = _after_nested(text, at, "${")
            parts.append(WordPart("variable", text[at + 2 : end - 1], quoted))
        elif character != "$":
            break
        elif not quoted and (found := _ANSI_STRING.match(text, at)):
            parts.append(WordPart("command", found[0], True))
            end = found.end()
        elif found := _NAME.match(text, end):
            parts.append(WordPart("variable", found[0], quoted))
            end = found.end()
        else:
            parts.append(WordPart("text", "$", quoted))
        at = end
    return Word(start, max(at, start + 1), parts)


def _after_nested(text: str, at: int, opener: str) -> int:
    closers = [_CLOSERS[opener]]
    at += len(opener)
    while closers and (found := _NESTING.search(text, at)):
        mark, at = found[0], found.end()
        if mark == "#" and closers[-1] == ")":
            at = text.find("\n", at) + 1 or len(text)
        elif mark == closers[-1]:
            closers.pop()
        elif closers[-1] == "`" or (closers[-1] == '"' and mark in ("(", "'")):
            continue
        elif mark == "'":
            at = text.find("'", at) + 1 or len(text)
        elif mark in _CLOSERS:
            closers.append(_CLOSERS[mark])
    return len(text) if closers else at
