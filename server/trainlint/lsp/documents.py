"""The texts that are open in the editor."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from trainlint.link.kinds import Kind, kind_by_name
from trainlint.lsp.positions import BYTE_ORDER_MARK, offset_at

_KIND_OF_LANGUAGE = {"python": Kind.SCRIPT, "log": Kind.LOG, "shellscript": Kind.LAUNCH}


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """One version of a text. It never changes, so a worker thread may hold it while the user types on."""

    uri: str
    path: Path
    kind: Kind | None  # None for a text that scripts may read, such as their configuration
    version: int
    text: str

    @classmethod
    def opened(cls, item: types.TextDocumentItem) -> "Document":
        path = path_of(item.uri)
        kind = kind_by_name(path) or _KIND_OF_LANGUAGE.get(item.language_id)
        return cls(item.uri, path, kind if kind is not Kind.CHECKPOINT else None, item.version, _well_formed(item.text))

    @property
    def content(self) -> str:
        """What the analysers see."""
        return self.text.removeprefix(BYTE_ORDER_MARK)

    def changed(self, version: int, changes: Iterable[types.TextDocumentContentChangeEvent]) -> "Document":
        text = self.text
        for change in changes:
            new = _well_formed(change.text)
            if isinstance(change, types.TextDocumentContentChangePartial):
                text = text[: offset_at(text, change.range.start)] + new + text[offset_at(text, change.range.end) :]
            else:
                text = new
        return replace(self, version=version, text=text)


def path_of(uri: str) -> Path:
    """A text that is no file, such as an unsaved one, gets a path in a folder of its own that does not exist."""
    path = to_fs_path(uri)
    if path is None:
        path = os.path.join(os.sep, "trainlint-unsaved", sha256(uri.encode(errors="replace")).hexdigest(), "untitled")
    return Path(os.path.abspath(path))


def _well_formed(text: str) -> str:
    """JSON can carry half a surrogate pair, which no parser takes. Its replacement is as long in UTF-16."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
