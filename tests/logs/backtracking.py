"""Counts the steps that a backtracking matcher takes, on texts made to keep each repeat of a pattern busy."""

import re
from collections.abc import Iterator
from functools import cache
from re import _compiler, _parser
from re import _constants as op

_CHARACTER = (op.LITERAL, op.NOT_LITERAL, op.IN, op.ANY)
_REPEAT = (op.MAX_REPEAT, op.MIN_REPEAT, op.POSSESSIVE_REPEAT)
_SAMPLES = 'a1 A_.-/:"\t\n\\(x#=,[]'
_SLACK = 4  # a bounded repeat costs a constant. Cut to this many turns over its least, it does so in a short text too
_MOST_STEPS = 400_000


class _TooLongError(Exception):
    pass


class Pattern:
    def __init__(self, source: str, flags: int, *, searched: bool) -> None:
        self._tree = _parser.parse(source, flags)
        self._searched = searched
        self._leaf = cache(self._compiled)
        self._nodes: dict[int, tuple] = {}

    def slow_text(self) -> str | None:
        """One for which twice the length takes over three times the steps."""
        for before, turn in dict.fromkeys(self._pumps(self._tree, "")):
            for start, unit in {(before, turn), ("", before + turn)} if self._searched else {(before, turn)}:
                short, long = (start + unit * count + "\1" for count in ((16, 32) if len(unit) < 9 else (6, 12)))
                try:
                    if self._steps(long) > 3 * self._steps(short):
                        return short
                except _TooLongError:
                    return short
        return None

    def _compiled(self, key: int) -> re.Pattern[str]:
        return _compiler.compile(_parser.SubPattern(self._tree.state, [self._nodes[key]]))

    def _test(self, node: tuple, text: str, at: int) -> re.Match[str] | None:
        self._nodes[id(node)] = node
        return self._leaf(id(node)).match(text, at)

    def _samples(self, node: tuple) -> list[str]:
        """Shortest texts that the node matches, the likeliest first."""
        kind, value = node
        if kind is op.LITERAL:
            return [chr(value)]
        if kind in _CHARACTER:
            own = (
                [chr(v if k is op.LITERAL else v[0]) for k, v in value if k in (op.LITERAL, op.RANGE)]
                if kind is op.IN
                else []
            )
            return [c for c in dict.fromkeys([*_SAMPLES, *own]) if self._test(node, c, 0)] or ["训"]
        if kind in _REPEAT:
            return [self._sample(value[2]) * value[0]]
        return [self._sample(inner) for inner in _inside(node) if kind not in (op.ASSERT, op.ASSERT_NOT)] or [""]

    def _sample(self, nodes) -> str:
        return "".join(self._samples(node)[0] for node in nodes)

    def _pumps(self, nodes, before: str) -> Iterator[tuple[str, str]]:
        """For each unbounded repeat, a text that leads to it and one that it takes a turn on."""
        for node in nodes:
            if node[0] in _REPEAT and node[1][1] == op.MAXREPEAT:
                body = node[1][2]
                turns = self._samples(body[0])[:3] if len(body) == 1 else [self._sample(body)]
                yield from ((before, turn) for turn in turns if turn)
            for inner in _inside(node):
                yield from self._pumps(inner, before)
            before += self._samples(node)[0]

    def _steps(self, text: str) -> int:
        self._text, self._count, at = text, 0, 0
        while at <= len(text):
            end = next(self._ends(self._tree.data, 0, at), at)
            at = max(end, at + 1) if self._searched else len(text) + 1
        return self._count

    def _ends(self, nodes: list, index: int, at: int) -> Iterator[int]:
        while index < len(nodes) and nodes[index][0] in (*_CHARACTER, op.AT):
            self._count += 1
            if (found := self._test(nodes[index], self._text, at)) is None:
                return
            index, at = index + 1, found.end()
        if self._count > _MOST_STEPS:
            raise _TooLongError
        if index == len(nodes):
            yield at
        else:
            for end in self._node_ends(nodes[index], at):
                yield from self._ends(nodes, index + 1, end)

    def _node_ends(self, node: tuple, at: int) -> Iterator[int]:
        kind, value = node
        if kind in (op.ASSERT, op.ASSERT_NOT):
            start = at if value[0] > 0 else at - value[1].getwidth()[0]
            holds = start >= 0 and next(self._ends(value[1].data, 0, start), None) is not None
            ends = iter([at] if holds == (kind is op.ASSERT) else [])
        elif kind in _REPEAT:
            most = value[1] if value[1] == op.MAXREPEAT else min(value[1], value[0] + _SLACK)
            ends = self._turns(value[2].data, value[0], most, at, kind is op.MIN_REPEAT)
        else:  # a reference to a group has nothing inside, and is taken not to match
            ends = (end for inner in _inside(node) for end in self._ends(inner.data, 0, at))
        for end in ends:
            yield end
            if kind in (op.POSSESSIVE_REPEAT, op.ATOMIC_GROUP):
                return

    def _turns(self, body: list, least: int, most: int, at: int, lazy: bool) -> Iterator[int]:
        if lazy and least <= 0:
            yield at
        for end in self._ends(body, 0, at) if most else ():
            if end > at or least > 0:
                yield from self._turns(body, least - 1, most - 1, end, lazy)
        if not lazy and least <= 0:
            yield at


def _inside(node: tuple) -> list:
    kind, value = node
    if kind is op.BRANCH:
        return value[1]
    if kind is op.ATOMIC_GROUP:
        return [value]
    return [value[-1]] if kind in (*_REPEAT, op.SUBPATTERN, op.ASSERT, op.ASSERT_NOT) else []
