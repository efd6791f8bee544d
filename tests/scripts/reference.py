"""Writes docs/rules.md from the rules' own pages."""

import re
from pathlib import Path

from trainlint.scripts import rules

PATH = Path(__file__).parents[2] / "docs" / "rules.md"
HEAD = """\
# Script rules

`trainlint explain RULE` shows the same pages. They are written in the rules' source files.

| rule | what it finds | quick fix |
|---|---|---|
"""


def render():
    rows = [f"| [{r.name}](#{r.name}) | {r.summary} | {'yes' if r.fixable else ''} |\n" for r in rules()]
    pages = [f"\n## {r.name}\n\n{re.sub(r'(?m)^## ', '### ', r.page)}\n" for r in rules()]
    return "".join([HEAD, *rows, *pages])


if __name__ == "__main__":
    PATH.write_text(render(), encoding="utf-8")
