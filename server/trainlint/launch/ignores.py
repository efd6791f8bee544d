"""Ignore comments. A command of several lines has room for a comment only above it and at its end."""

import re
from collections.abc import Iterable

_DIRECTIVE = re.compile(r"#\s*trainlint\s*[:：]\s*ignore(-file)?(?:\s*\[([^\]]{0,999})\]|\s*(?=$|#))")
_EVERY_RULE = "*"
_WHOLE_FILE = 0


class Ignores:
    def __init__(self, comments: Iterable[tuple[int, str]]) -> None:
        """Each comment with the line that it is about."""
        self._rules: dict[int, set[str]] = {}
        for line, comment in comments:
            for directive in _DIRECTIVE.finditer(comment):
                names = [_EVERY_RULE] if directive[2] is None else re.split(r"[\s,，]+", directive[2])
                self._rules.setdefault(_WHOLE_FILE if directive[1] else line, set()).update(names)

    def covers(self, rule: str, first: int, last: int) -> bool:
        lines = (line for line in self._rules if line == _WHOLE_FILE or first <= line <= last)
        return any(not self._rules[line].isdisjoint((rule, _EVERY_RULE)) for line in lines)
