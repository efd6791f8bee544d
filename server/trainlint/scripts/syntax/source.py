"""One script: its text, its tree, and the places of the tree's nodes in the text."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from trainlint.findings import Span
from trainlint.scripts.syntax import recovery
from trainlint.text import LineIndex

T = TypeVar("T")
Node = ast.expr | ast.stmt | ast.keyword | ast.arg
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

_LINE_END = re.compile(r"(\r\n|\r|\n)")
_UNPARSEABLE = re.compile("[\0\ud800-\udfff]")
_LONGEST_QUOTE = 60
_BRANCHING = frozenset(
    (ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.Match)
)
_COMPOUND = _BRANCHING | {ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef}


class Source:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        pieces = _LINE_END.split(_UNPARSEABLE.sub("?", text))
        self.lines = pieces[::2]  # as Python counts them: a lone `\r` ends a line too
        self.newline = pieces[1] if len(pieces) > 1 else "\n"
        self._starts = list(accumulate(map(len, pieces), initial=0))[::2]
        self._answers: dict[object, Any] = {}
        parsed = recovery.parse(self.lines)
        self.tree, self.holes, self.errors, self._parsed_lines = parsed.tree, parsed.holes, parsed.errors, parsed.lines
        self.refusal = parsed.refusal

    def remember(self, key: object, work_out: Callable[[], T]) -> T:
        """Keep an answer about this text for as long as the text stands."""
        if key not in self._answers:
            self._answers[key] = work_out()
        answer: T = self._answers[key]
        return answer

    @cached_property
    def index(self) -> LineIndex:
        return LineIndex(self.text)

    def line_start(self, line: int) -> int:
        return self._starts[line - 1] if line <= len(self.lines) else len(self.text)

    def _offset(self, line: int, byte: int) -> int:
        parsed = self._parsed_lines[line - 1]
        column = byte if parsed.isascii() else len(parsed.encode()[:byte].decode(errors="ignore"))
        return self._starts[line - 1] + min(column, len(self.lines[line - 1]))

    def start(self, node: Node) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Node) -> int:
        return self._offset(last_line(node), node.end_col_offset or 0)

    def span(self, node: Node) -> Span:
        """Of a compound statement, the first line only."""
        if isinstance(node, ast.stmt) and hasattr(node, "body"):
            return self.index.span(self.start(node), self.line_start(node.lineno) + len(self.lines[node.lineno - 1]))
        return self.index.span(self.start(node), self.end(node))

    def code(self, node: Node) -> str:
        return self.text[self.start(node) : self.end(node)]

    def quote(self, node: Node) -> str:
        """The node's code for a message: one short line in backticks."""
        code = " ".join(self.code(node).split())
        return f"`{code if len(code) <= _LONGEST_QUOTE else code[: _LONGEST_QUOTE - 1] + '…'}`"

    @cached_property
    def parents(self) -> dict[ast.stmt, ast.stmt | None]:
        """Every statement, in the order of the text, with the one that holds it."""
        found: dict[ast.stmt, ast.stmt | None] = {}
        pending: list[tuple[ast.stmt, ast.stmt | None]] = [(node, None) for node in reversed(self.tree.body)]
        while pending:
            node, found[node] = pending.pop()
            if type(node) in _COMPOUND:
                pending += [(child, node) for body in reversed(bodies(node)) for child in reversed(body)]
        return found

    @cached_property
    def functions(self) -> list[FunctionNode]:
        return [node for node in self.parents if isinstance(node, FunctionNode)]

    def ancestors(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        while (parent := self.parents.get(statement)) is not None:
            yield parent
            statement = parent

    def siblings(self, statement: ast.stmt) -> list[ast.stmt]:
        """The block that holds a statement."""
        parent = self.parents.get(statement)
        return next((body for body in bodies(parent) if statement in body), []) if parent else self.tree.body

    def assigned_in(self, loop: ast.For | ast.While) -> list[str]:
        """The variables that a loop's body assigns."""
        assigned = (target for inner in statements_in(loop.body) for target in targets(inner))
        return self.remember(loop, lambda: list(dict.fromkeys(one.id for one in assigned if type(one) is ast.Name)))

    @cached_property
    def changing_attributes(self) -> frozenset[str]:
        """Attribute names that the file assigns in several places, and its `global` and `nonlocal` names."""
        stores: Counter[str] = Counter()
        for node in self.parents:
            if isinstance(node, (ast.Global, ast.Nonlocal)):
                stores.update(node.names * 2)
            for target in targets(node):
                if isinstance(target, ast.Attribute):
                    stores[target.attr] += 2 if isinstance(node, ast.AugAssign) else 1
        return frozenset(name for name, count in stores.items() if count > 1)


class Place(NamedTuple):
    source: Source
    node: Node

    @property
    def code(self) -> str:
        return self.source.code(self.node)

    @property
    def quote(self) -> str:
        return self.source.quote(self.node)


def last_line(node: Node) -> int:
    return node.end_lineno or node.lineno


def bodies(node: ast.stmt) -> list[list[ast.stmt]]:
    if isinstance(node, ast.Match):
        return [case.body for case in node.cases]
    if isinstance(node, (ast.Try, ast.TryStar)):
        return [node.body, *(handler.body for handler in node.handlers), node.orelse, node.finalbody]
    if isinstance(node, (ast.If, ast.For, ast.AsyncFor, ast.While)):
        return [node.body, node.orelse]
    if isinstance(node, (ast.With, ast.AsyncWith, ast.ClassDef, FunctionNode)):
        return [node.body]
    return []


def statements_in(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of one scope, at any depth."""
    for node in body:
        yield node
        if type(node) in _BRANCHING:
            for inner in bodies(node):
                yield from statements_in(inner)


def targets(node: ast.stmt) -> list[ast.expr]:
    """What a statement assigns to, with tuples taken apart."""
    if isinstance(node, ast.Assign):
        found = list(node.targets)
    elif isinstance(node, (ast.AugAssign, ast.AnnAssign, ast.For)):
        found = [node.target]
    else:
        return []
    for target in found:
        if isinstance(target, (ast.Tuple, ast.List)):
            found += target.elts
    return found


def names_in(*nodes: ast.AST) -> set[str]:
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}
