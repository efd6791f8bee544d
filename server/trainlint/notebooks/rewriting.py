"""Puts new sources into a notebook's JSON, and leaves every other character of it as it is."""

import json
import re
from collections.abc import Iterator, Mapping

from trainlint.notebooks.reading import Key

_GAP = re.compile(r"[\s,:]*")
_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_DECODER = json.JSONDecoder()


def rewritten(text: str, sources: Mapping[Key, str]) -> str:
    """`text` is JSON that has all these keys."""
    pieces: list[str] = []
    done = 0
    for start, end, source in sorted(_found(text, _skip(text, 0), sources)):
        pieces += text[done:start], _spelled(source, text[start:end], text.isascii())
        done = end
    return "".join([*pieces, text[done:]])


def _found(text: str, start: int, wanted: Mapping[Key, str]) -> Iterator[tuple[int, int, str]]:
    # For a duplicate key, the last one counts.
    members = {name: (first, last) for name, first, last in _members(text, start)}
    for name in {key[0] for key in wanted}:
        inner = {key[1:]: source for key, source in wanted.items() if key[0] == name}
        yield from [(*members[name], inner[()])] if () in inner else _found(text, members[name][0], inner)


def _members(text: str, start: int) -> Iterator[tuple[str | int, int, int]]:
    """The name or index, the start and the end of each value in an object or a list."""
    at, index = _skip(text, start + 1), 0
    while text[at] not in "]}":
        name: str | int = index
        if text[start] == "{":
            name, end = _DECODER.raw_decode(text, at)
            at = _skip(text, end)
        end = _DECODER.raw_decode(text, at)[1]
        yield name, at, end
        at, index = _skip(text, end), index + 1


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _spelled(source: str, old: str, in_ascii: bool) -> str:
    """Writes the source as JSON in the same layout as the old value. Unchanged lines keep their escapes."""
    items = [(start, end) for _, start, end in _members(old, 0)] if old.startswith("[") else []
    if not items:
        return json.dumps(source, ensure_ascii=in_ascii)
    spellings = {json.loads(old[start:end]): old[start:end] for start, end in items}
    opening, closing = old[: items[0][0]], old[items[-1][1] :]
    between = old[items[0][1] : items[1][0]] if len(items) > 1 else "," + (opening[1:] or " ")
    lines = (spellings.get(line) or json.dumps(line, ensure_ascii=in_ascii) for line in _LINES.findall(source))
    return opening + between.join(lines) + closing
