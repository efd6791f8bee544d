"""`# trainlint: ignore[RULE]` about a line, and `# trainlint: ignore-file[RULE]` anywhere in a file."""

import re
from collections.abc import Iterable

_DIRECTIVE = re.compile(r"#\s*trainlint\s*[:：]\s*ignore(-file)?(?:\s*\[([^\]]{0,9999})\]|\s*(?=$|#))")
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
        named = (self._rules[line] for line in (_WHOLE_FILE, *range(first, last + 1)) if line in self._rules)
        return any(not names.isdisjoint((rule, _EVERY_RULE)) for names in named)
