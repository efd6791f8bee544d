"""Parses a text, taking over from the tree of an earlier one the top-level statements that lie away from the edit.

The tree, or the error, is the one that a parse of the whole text gives.
"""

import ast
import warnings
from itertools import compress, count, pairwise
from operator import ne
from typing import NamedTuple


class Earlier(NamedTuple):
    lines: list[str]
    tree: ast.Module


class _Cut(NamedTuple):
    """A place between two top-level statements."""

    statements: int  # before it
    lines: int  # before it


def parse_lines(lines: list[str], earlier: Earlier | None = None) -> ast.Module:
    """Raises what `ast.parse` does."""
    if earlier is None:
        return _parse(lines)
    body, cuts = earlier.tree.body, _cuts(earlier)
    changed = list(compress(count(), map(ne, lines, earlier.lines))) or [min(len(lines), len(earlier.lines))]
    # The statement after the cut must start as it did: an `else` or an indented line would belong to the one before.
    start = max((cut for cut in cuts if body[cut.statements].lineno <= changed[0]), default=_Cut(0, 0))
    end = next((cut for cut in cuts if cut.lines > changed[-1]), None) if len(lines) == len(earlier.lines) else None
    before, padding = body[: start.statements], [""] * start.lines
    if end and _is_likely_whole(lines[changed[0] : changed[-1] + 1]):
        try:
            between = _parse(padding + lines[start.lines : end.lines]).body
            return ast.Module(before + between + body[end.statements :], [])
        except SyntaxError:  # what follows may mend it, or be blamed for it
            pass
    return ast.Module(before + _parse(padding + lines[start.lines :]).body, [])


def parses(*lines: str) -> bool:
    try:
        _parse(list(lines))
    except (SyntaxError, RecursionError, MemoryError):
        return False
    return True


def _cuts(earlier: Earlier) -> list[_Cut]:
    ends = ((one.end_lineno or one.lineno, following) for one, following in pairwise(earlier.tree.body))
    return [
        _Cut(statements, end)
        for statements, (end, following) in enumerate(ends, 1)
        if following.lineno > end and not earlier.lines[end - 1].endswith("\\")
    ]


def _is_likely_whole(edited: list[str]) -> bool:
    """Only a guess, which saves a parse that would fail."""
    code = edited[0].strip()
    return len(edited) > 1 or code.endswith((":", ",")) or parses(code)


def _parse(lines: list[str]) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse("\n".join(lines) + "\n")
