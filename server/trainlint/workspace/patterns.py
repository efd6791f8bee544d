"""Patterns as `.gitignore` has them. As in git, they match the bytes of a path."""

import os
import re
import time
from collections.abc import Callable, Iterable
from functools import cached_property

MAX_PATTERN_BYTES = 4_096
MAX_PLAIN_STARS = 2  # up to here `re` takes at worst the square of a path's length
MAX_SECONDS = 0.5  # that a pattern with more stars may have in hand
SECONDS_FOR_A_PATH = 0.001  # that it gains with each path

_TOKEN = re.compile(rb"\\.|\*++|\[[!^]?+\]?+(?:\[:[a-z]++:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_MEMBER = re.compile(rb"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_WILD = re.compile(rb"[*?\[\\].*[*?\]\\]|[*?\[\\]", re.DOTALL)
_CLASSES = {
    b"alnum": rb"0-9A-Za-z",
    b"alpha": rb"A-Za-z",
    b"blank": rb" \t",
    b"cntrl": rb"\x00-\x1f\x7f",
    b"digit": rb"0-9",
    b"graph": rb"!-~",
    b"lower": rb"a-z",
    b"print": rb" -~",
    b"punct": rb"!-/:-@\[-`{-~",
    b"space": rb" \t\n\r",
    b"upper": rb"A-Z",
    b"xdigit": rb"0-9A-Fa-f",
}


class Patterns:
    """Of those that match, the last decides. One that runs out of time joins `too_slow`, and matches no more."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self.too_slow: list[str] = []
        self._all = [_Pattern(line, number) for number, line in enumerate(map(_trimmed, lines)) if line]
        self._by_name: dict[bytes, list[_Pattern]] = {}
        self._others: list[_Pattern] = []
        for pattern in self._all:
            if pattern.is_literal and not pattern.anchored:
                self._by_name.setdefault(pattern.glob, []).append(pattern)
            else:
                self._others.append(pattern)

    def invalid(self) -> list[str]:
        """Those that can match nothing, such as `[a`."""
        return [os.fsdecode(pattern.line) for pattern in self._all if _translated(pattern.glob) is None]

    def verdict(self, path: bytes, is_folder: bool) -> bool | None:
        """Whether the relative path is ignored, its folders aside. None where no pattern speaks of it."""
        name = path.rpartition(b"/")[2]
        likely = [one for one in self._others if (path if one.anchored else name).startswith(one.start)]
        likely = [one for one in likely if path.endswith(one.end)] + self._by_name.get(name, [])
        for pattern in sorted(likely, key=lambda pattern: -pattern.number):
            try:
                if (is_folder or not pattern.only_folders) and pattern.matches(path if pattern.anchored else name):
                    return not pattern.negated
            except TimeoutError:
                self._others = [other for other in self._others if other is not pattern]
                self.too_slow.append(os.fsdecode(pattern.line))
        return None

    def covers(self, path: bytes, is_folder: bool) -> bool:
        """Whether the relative path, or a folder above it, is ignored."""
        folders = (path[: slash.start()] for slash in re.finditer(b"/", path))
        return any(self.verdict(folder, True) for folder in folders) or bool(self.verdict(path, is_folder))


def slowness(pattern: str) -> str:
    return f"the pattern {pattern[:80]!r} takes too long to match; give it fewer stars"


class _Pattern:
    """It is compiled only when a path has its literal `start` and `end`."""

    def __init__(self, line: bytes, number: int) -> None:
        self.line = line
        self.number = number
        self.negated = line.startswith(b"!")
        self.only_folders = line.endswith(b"/")
        glob = line.removeprefix(b"!").removesuffix(b"/")
        self.anchored = b"/" in glob
        self.glob = glob = glob.removeprefix(b"/")
        wild = _WILD.search(glob[:MAX_PATTERN_BYTES])
        self.is_literal = wild is None
        self.start, self.end = (glob[: wild.start()], glob[wild.end() :].lstrip(b"/")) if wild else (glob, glob)
        self._seconds = MAX_SECONDS

    def matches(self, path: bytes) -> bool:
        """Raises TimeoutError."""
        return path == self.glob if self.is_literal else bool(self._match(path))

    @cached_property
    def _match(self) -> Callable[[bytes], object]:
        expression = _translated(self.glob)
        if expression is None:
            return lambda path: False
        if len(re.findall(rb"\*+", self.glob)) <= MAX_PLAIN_STARS:
            return re.compile(expression).fullmatch
        import regex

        compiled = regex.compile(expression)

        def match_in_time(path: bytes) -> object:
            self._seconds = min(self._seconds + SECONDS_FOR_A_PATH, MAX_SECONDS)
            if self._seconds <= 0:
                raise TimeoutError
            started = time.thread_time()
            found = compiled.fullmatch(path, timeout=self._seconds)
            self._seconds -= time.thread_time() - started
            return found

        return match_in_time


def _trimmed(line: bytes) -> bytes:
    """Empty for a comment. A space at the end counts only behind a backslash."""
    if line.startswith(b"#"):
        return b""
    bare = line.rstrip(b" ")
    is_escaped = (len(bare) - len(bare.rstrip(b"\\"))) % 2
    return line[: len(bare) + is_escaped]


def _translated(glob: bytes) -> bytes | None:
    """The regular expression, or None for a pattern that is not valid."""
    if len(glob) > MAX_PATTERN_BYTES:
        return None
    tokens: list[bytes] = _TOKEN.findall(glob)
    pieces = [b"(?s)"]
    for before, token, after in zip([b"/", *tokens], tokens, [*tokens[1:], b""], strict=False):
        if token in (b"[", b"\\"):
            return None
        if token.startswith(b"**") and before == b"/" and after in (b"/", b""):
            pieces.append(b"(?:.*/)?" if after else b".*")
        elif token == b"/" and before.startswith(b"**") and pieces[-1] == b"(?:.*/)?":
            continue
        elif token.startswith(b"["):
            if (members := _set(token[1:-1])) is None:
                return None
            pieces.append(members)
        else:
            pieces.append(b"[^/]*" if token.startswith(b"*") else b"[^/]" if token == b"?" else _literal(token[-1:]))
    return b"".join(pieces)


def _set(inside: bytes) -> bytes | None:
    negated = inside.startswith((b"!", b"^"))
    members = b""
    for name, first, last in _MEMBER.findall(inside[negated:]):
        if name and name not in _CLASSES:
            return None
        members += _CLASSES[name] if name else _literal(first) + (b"-" + _literal(last) if last > first else b"")
    return b"(?!/)[" + b"^" * negated + members + b"]"


def _literal(byte: bytes) -> bytes:
    return b"\\x%02x" % byte[0]
