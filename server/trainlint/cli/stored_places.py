"""Converts a span to a position in the stored file, for tools that know no cells.

In a notebook, that is in its JSON.
"""

import json
import re
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from trainlint.errors import InputError
from trainlint.findings import Edit, Span
from trainlint.places import place_of
from trainlint.text import LineIndex
from trainlint.workspace.files import Workspace
from trainlint.workspace.notebook_files import NotebookSource

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"(\s*+:)?')
_CHARACTER = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.")


class StoredPlaces:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._notebook = cache(self._read)

    def span(self, path: Path, span: Span) -> Span | None:
        """None where the stored file has no such place."""
        place = place_of(self._workspace, path, span)
        if place.cell is None:
            return span
        notebook = self._notebook(path)
        return None if notebook is None else notebook.span(place.cell - 1, place.span)

    def edit(self, edit: Edit) -> Edit | None:
        if (span := self.span(edit.path, edit.span)) is None:
            return None
        is_in_json = self._workspace.cells(edit.path) is not None
        return Edit(edit.path, span, json.dumps(edit.text, ensure_ascii=False)[1:-1] if is_in_json else edit.text)

    def _read(self, path: Path) -> "_NotebookJson | None":
        try:
            source = self._workspace.stored(path)
            if isinstance(source, NotebookSource):
                return _NotebookJson(source.json(self._workspace.text(path)), source)
        except InputError:  # it has changed since it was checked
            pass
        return None


class _NotebookJson:
    def __init__(self, text: str, source: NotebookSource) -> None:
        self._index = LineIndex(text)
        self._keys = source.keys
        # The same JSON, in which each string value says where it stands.
        self._layout = json.loads(_STRING.sub(lambda m: m[0] if m[2] else f'"{m.start(1)} {m.end(1)}"', text) or "0")

    def span(self, cell: int, span: Span) -> Span | None:
        pieces = self._pieces(cell)
        if not pieces:
            return None
        texts = [json.loads(f'"{self._index.text[start:end]}"') for start, end in pieces]
        first, last = LineIndex("".join(texts)).offsets(span)
        start = self._offset(pieces, texts, first, is_end=False)
        return self._index.span(start, start if first == last else self._offset(pieces, texts, last, is_end=True))

    def _pieces(self, cell: int) -> list[tuple[int, int]]:
        """Where the strings of a cell's source start and end."""
        value: Any = self._layout
        try:
            for step in self._keys[cell]:
                value = value[step]
        except LookupError:
            return []
        places = [item.split() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
        return [(int(start), int(end)) for start, end in places]

    def _offset(self, pieces: list[tuple[int, int]], texts: list[str], offset: int, is_end: bool) -> int:
        for (start, end), text in zip(pieces, texts, strict=True):
            if offset < len(text) + is_end:
                characters = islice(_CHARACTER.finditer(self._index.text, start, end), offset)
                return start + sum(len(character[0]) for character in characters)
            offset -= len(text)
        return pieces[-1][1]
