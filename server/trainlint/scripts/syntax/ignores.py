"""`# trainlint: ignore[RULE]` on a line, and `# trainlint: ignore-file[RULE]` anywhere in a file."""

import re

from trainlint.findings import Span
from trainlint.scripts.syntax.tokens import FLAGS, STRING_OR_COMMENT

_DIRECTIVE = re.compile(r"#\s*trainlint\s*[:：]\s*ignore(-file)?(?:\s*\[([^\]]*)\]|\s*(?=$|#))")
_EVERY_RULE = "*"
_WHOLE_FILE = 0


class Ignores:
    def __init__(self, text: str) -> None:
        self._rules: dict[int, set[str]] = {}
        if "trainlint" not in text:
            return
        line, counted = 1, 0
        for token in re.finditer(STRING_OR_COMMENT, text, FLAGS):
            for directive in _DIRECTIVE.finditer(token["comment"] or ""):
                line += text.count("\n", counted, token.start())
                counted = token.start()
                names = [_EVERY_RULE] if directive[2] is None else re.split(r"[\s,，]+", directive[2])
                self._rules.setdefault(_WHOLE_FILE if directive[1] else line, set()).update(names)

    def covers(self, rule: str, *spans: Span) -> bool:
        lines = [_WHOLE_FILE, *(line for span in spans for line in range(span.line, span.end_line + 1))]
        return any(not self._rules.get(line, set()).isdisjoint((rule, _EVERY_RULE)) for line in lines)
