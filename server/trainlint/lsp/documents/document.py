"""The texts that are open in the editor."""

import os
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path

from trainlint.checking.kinds import Kind, kind_by_name
from trainlint.lsp.documents.positions import BYTE_ORDER_MARK, Ranges
from trainlint.notebooks.outputs import Output
from trainlint.notebooks.reading import SUFFIX

_KIND_OF_LANGUAGE = {"python": Kind.SCRIPT, "log": Kind.LOG, "shellscript": Kind.LAUNCH, "sh": Kind.LAUNCH}


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """One version of a text. It never changes, so a worker thread may hold it while the user types on.

    A notebook is one document, whose text is that of its joined cells. Each cell is a document too.
    """

    uri: str
    path: Path
    kind: Kind | None  # None for a text that scripts may read, such as their configuration
    version: int
    ranges: Ranges
    cells: tuple["Document", ...] | None = None
    first_lines: tuple[int, ...] = ()  # of the cells, as LSP counts in the joined text
    outputs: tuple[Output, ...] | None = None  # None where the editor does not send them

    @classmethod
    def opened(cls, item: types.TextDocumentItem) -> "Document":
        path = path_of(item.uri)
        # A notebook that is open as text is JSON, or else a script that a plug-in has made of it.
        kind = (None if path.suffix.lower() == SUFFIX else kind_by_name(path)) or _KIND_OF_LANGUAGE.get(
            item.language_id
        )
        kind = kind if kind is not Kind.CHECKPOINT else None
        return cls(item.uri, path, kind, item.version, Ranges(well_formed(item.text)))

    @property
    def text(self) -> str:
        return self.ranges.text

    @property
    def content(self) -> str:
        """What the analysers see."""
        return self.text.removeprefix(BYTE_ORDER_MARK)

    def changed(self, version: int, changes: Iterable[types.TextDocumentContentChangeEvent]) -> "Document":
        ranges = self.ranges
        for change in changes:
            new = well_formed(change.text)
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = sorted(map(ranges.offset_at, (change.range.start, change.range.end)))
                ranges = ranges.edited(start, end, new)
            else:
                ranges = Ranges(new)
        return replace(self, version=version, ranges=ranges)

    def shown(self, place: types.Range) -> tuple["Document", types.Range]:
        """The document and range that the editor shows for a range of this text. For a notebook, that is in a cell."""
        if not self.cells:
            return self, place
        index = max(bisect_right(self.first_lines, place.start.line) - 1, 0)
        cell, first = self.cells[index], self.first_lines[index]
        last = cell.ranges.position(len(cell.text))
        start, end = (min(types.Position(max(p.line - first, 0), p.character), last) for p in (place.start, place.end))
        return cell, types.Range(start, end)

    def joined(self, uri: str, place: types.Range) -> types.Range:
        """The opposite of `shown`: a range in the cell with this URI, as a range in this text."""
        for cell, first in zip(self.cells or (), self.first_lines, strict=True):
            if cell.uri == uri:
                last = cell.ranges.position(len(cell.text))
                ends = (min(position, last) for position in (place.start, place.end))
                return types.Range(*(types.Position(first + one.line, one.character) for one in ends))
        return place


def path_of(uri: str) -> Path:
    """A text that is no file, such as an unsaved one, gets a path in a folder of its own that does not exist."""
    path = to_fs_path(uri)
    if path is None:
        path = os.path.join(os.sep, "trainlint-unsaved", sha256(uri.encode(errors="replace")).hexdigest(), "untitled")
    return Path(os.path.abspath(path))


def uri_of(path: Path) -> str:
    try:
        return from_fs_path(str(path)) or path.as_uri()
    except UnicodeEncodeError:  # a name that is not UTF-8, as from an archive that was made on Windows
        return path.as_uri()


def well_formed(text: str) -> str:
    """JSON can carry half a surrogate pair, which no parser takes. Its replacement is as long in UTF-16."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
