"""Matches paths against `.gitignore` patterns. pathspec translates each pattern into a regular expression.

Unlike in git, `?` matches a character and not a byte, and classes such as `[[:upper:]]` are not supported.
"""

import os
import re
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from trainlint.messages import Message

MAX_PATTERN_BYTES = 4_096
MAX_SECONDS = 0.1  # to match one pattern against one path


class _IgnorePattern(NamedTuple):
    line: str
    search: Callable[[str], Any]
    ignores: bool  # False for a pattern that starts with `!`
    only_folders: bool


class Patterns:
    """A list of patterns. The last one that matches a path decides whether the path is ignored."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self.too_slow: list[str] = []  # patterns that ran out of time, and are not used any more
        written = [os.fsdecode(line) for line in lines if line.strip() and not line.startswith(b"#")]
        self._patterns = [pattern for pattern in map(_compiled, reversed(written)) if pattern]
        valid = {pattern.line for pattern in self._patterns}
        self._invalid = [line for line in written if line not in valid and line.strip("!/ ")]

    def invalid(self) -> list[str]:
        """The patterns with a syntax error, such as `[a`. They match nothing."""
        return self._invalid

    def verdict(self, path: bytes, is_folder: bool) -> bool | None:
        """Whether the relative path itself is ignored, or None if no pattern matches it. Its parents do not count."""
        name = os.fsdecode(path)
        for pattern in self._patterns:
            try:
                found = pattern.search(name)
            except TimeoutError:
                self._patterns = [other for other in self._patterns if other is not pattern]
                self.too_slow.append(pattern.line)
                continue
            # The only group in pathspec's expressions marks a match of a parent folder.
            if found and found.lastgroup is None and (is_folder or not pattern.only_folders):
                return pattern.ignores
        return None

    def covers(self, path: bytes, is_folder: bool) -> bool:
        """Whether the relative path, or a folder above it, is ignored."""
        folders = (path[: slash.start()] for slash in re.finditer(b"/", path))
        return any(self.verdict(folder, True) for folder in folders) or bool(self.verdict(path, is_folder))


def slowness(pattern: str) -> Message:
    """The message for a pattern that ran out of time."""
    return Message("the pattern {pattern} takes too long to match; use fewer stars in it", pattern=repr(pattern[:80]))


def _compiled(line: str) -> _IgnorePattern | None:
    """None for a pattern that is not valid. The libraries are imported late: many checks need no pattern."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    only_folders = line.rstrip().endswith("/")
    try:
        expression, ignores = GitIgnoreSpecPattern.pattern_to_regex(line.rstrip()[:-1] if only_folders else line)
        if expression is None or len(line) > MAX_PATTERN_BYTES:
            return None
        with warnings.catch_warnings(action="ignore"):  # `re` warns about `[[`
            search: Callable[[str], Any] = re.compile(expression).search
    except (ValueError, re.error):
        return None
    if line.count("*") > 3:  # matching may take very long, and only `regex` has a time-out
        import regex

        search = partial(regex.compile(expression).search, timeout=MAX_SECONDS, concurrent=False)
    return _IgnorePattern(line, search, bool(ignores), only_folders)
