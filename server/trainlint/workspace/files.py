"""Gives access to the user's files. The text of an open editor buffer replaces the file on disk."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from trainlint.errors import InputError
from trainlint.messages import Message
from trainlint.notebooks.cells import Cells, cells_of
from trainlint.notebooks.outputs import Output
from trainlint.notebooks.reading import SUFFIX, looks_like_notebook
from trainlint.workspace.decoding import DecodedFile, decode
from trainlint.workspace.notebook_files import NotebookSource
from trainlint.workspace.project_scripts import ProjectScripts
from trainlint.workspace.walking import SCRIPT_SUFFIXES, SHELL_SUFFIXES

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 1 << 16  # bytes that are read to detect the kind of a file
MAX_SOURCE_BYTES = 10 << 20

_Stamp = tuple[int, int, int] | None


class Workspace:
    """Caches each text that it reads, so that findings, fixes and output all use the same version of a file.

    The text of a notebook is its cells, joined. Paths are absolute. It is not thread-safe.
    """

    def __init__(self) -> None:
        self._buffers: dict[Path, str] = {}
        self._streams: dict[Path, IO[bytes]] = {}
        self._sources: dict[Path, DecodedFile | NotebookSource | InputError] = {}
        self._outputs: dict[Path, Sequence[Output]] = {}
        self._stamps: dict[Path, _Stamp] = {}
        self._listings: dict[Path, ProjectScripts] = {}
        self._outdated: set[Path] = set()  # roots whose listing is dropped at the next `forget` below them
        # In order; includes ignored scripts and notebooks, which listings lack.
        self._seen_scripts: dict[Path, None] = {}
        self._followed: dict[Path, int] = {}  # for each root, how many of `_seen_scripts` its listing has processed

    def set_buffer(self, path: Path, text: str | None) -> None:
        """Use this text instead of the file on disk. None removes it."""
        if text is None:
            self._buffers.pop(path, None)
        else:
            self._buffers[path] = text
            self._note_script(path)

    def set_outputs(self, path: Path, outputs: Sequence[Output] | None) -> None:
        """Use an editor's outputs instead of those saved in the notebook. None removes them."""
        if outputs is None:
            self._outputs.pop(path, None)
        else:
            self._outputs[path] = outputs

    def set_stream(self, path: Path, stream: IO[bytes]) -> None:
        """Use a seekable stream instead of the file, as for standard input."""
        self._streams[path] = stream

    def is_stream(self, path: Path) -> bool:
        return path in self._streams

    def forget(self, path: Path) -> bool:
        """Drops the cached text of a file that may have changed. Returns whether a script was added or removed."""
        self._sources.pop(path, None)
        self._stamps.pop(path, None)
        if not path.name.lower().endswith(SCRIPT_SUFFIXES + SHELL_SUFFIXES):
            return False
        exists = os.path.exists(path)
        stale = [
            root
            for root, listing in self._listings.items()
            if path.is_relative_to(root) and (root in self._outdated or (path in listing.paths) != exists)
        ]
        for root in stale:
            del self._listings[root]
            self._outdated.discard(root)
        return bool(stale)

    def changed_on_disk(self) -> set[Path]:
        """Files that differ from what was read or listed. File watchers miss changes on network file systems."""
        changed = {path for path, stamp in self._stamps.items() if _stamp(path) != stamp}
        for root, listing in self._listings.items():
            fresh = ProjectScripts(root, self.read_text)
            fresh.follow(self._seen_scripts)
            if difference := listing.paths ^ fresh.paths:
                changed |= difference
                self._outdated.add(root)
        return changed

    def watch(self, path: Path) -> None:
        """Makes `changed_on_disk` also check this file, which is not read as text."""
        self._stamps[path] = _stamp(path)

    def stored(self, path: Path) -> DecodedFile | NotebookSource:
        """The file on disk, even if it has a buffer. Raises InputError."""
        if path not in self._sources:
            self._stamps[path] = _stamp(path)
            self._sources[path] = self._read(path)
            self._note_script(path)
        source = self._sources[path]
        if isinstance(source, InputError):
            raise source.with_traceback(None)
        return source

    def unreadable_scripts(self) -> list[tuple[Path, Message]]:
        """Those that exist and could not be read, each with the reason."""
        errors = ((path, self._sources.get(path)) for path in self._seen_scripts)
        return [(path, error.reason) for path, error in errors if isinstance(error, InputError) and self._stamps[path]]

    def _note_script(self, path: Path) -> None:
        if path.name.lower().endswith((*SCRIPT_SUFFIXES, SUFFIX)):
            self._seen_scripts[path] = None

    def _read(self, path: Path) -> DecodedFile | NotebookSource | InputError:
        is_notebook = path.suffix.lower() == SUFFIX
        try:
            data = b"" if is_notebook else self.head(path, MAX_SOURCE_BYTES + 1)
            if is_notebook or (b"{" in data[:64] and looks_like_notebook(decode(data[:HEAD_BYTES]).text)):
                return NotebookSource(path, partial(self.head, path))
        except InputError as error:
            return error
        except OSError as error:
            return InputError.from_os(error, path)
        if len(data) > MAX_SOURCE_BYTES:
            return InputError(
                Message("too large for a script: the limit is {limit} MB", limit=MAX_SOURCE_BYTES >> 20), path
            )
        source = decode(data)
        return InputError(Message("is a binary file, not text"), path) if "\0" in source.text else source

    def text(self, path: Path) -> str:
        """Raises InputError."""
        return self._buffers[path] if path in self._buffers else self.stored(path).text

    def read_text(self, path: Path) -> str | None:
        try:
            return self.text(path)
        except InputError:
            return None

    def cells(self, path: Path) -> Cells | None:
        """The cells of a notebook that was already read, or None. It reads no file, so it is safe to call for a log."""
        source = self._sources.get(path)
        stored = source.text if isinstance(source, NotebookSource) else ""
        return cells_of(self._buffers.get(path, stored))

    def outputs(self, path: Path) -> Sequence[Output]:
        """The outputs of a notebook's cells: from the editor if it sent them, else from the file."""
        if path in self._outputs:
            return self._outputs[path]
        try:
            source = self.stored(path)
        except InputError:
            return ()
        return source.outputs if isinstance(source, NotebookSource) else ()

    def scripts_under(self, root: Path) -> Sequence[Path]:
        """The project's Python scripts. A script that git ignores is included only if another script imports it."""
        listing = self._listing(root)
        if (followed := self._followed[root]) < len(self._seen_scripts):
            self._followed[root] = len(self._seen_scripts)
            listing.follow(islice(self._seen_scripts, followed, None))
        return listing.python

    def names_in(self, folder: Path) -> list[str]:
        return names_in(folder)

    def shell_scripts_under(self, root: Path) -> Sequence[Path]:
        return self._listing(root).shell

    def search_notes(self) -> list[tuple[Path, Message]]:
        """Each project whose search for scripts stopped at a limit, with a note about it."""
        return [
            (
                root,
                Message(
                    "The search for related scripts in {this_file} stopped at {limit}, so an import or a traceback "
                    "frame may not be found.",
                    limit=listing.limit,
                ),
            )
            for root, listing in self._listings.items()
            if listing.limit
        ]

    def _listing(self, root: Path) -> ProjectScripts:
        if root not in self._listings:
            self._listings[root], self._followed[root] = ProjectScripts(root, self.read_text), 0
        return self._listings[root]

    def head(self, path: Path, size: int) -> bytes:
        """The first `size` bytes on disk. Raises OSError."""
        if (stream := self._streams.get(path)) is not None:
            stream.seek(0)
            return stream.read(size)
        with open_regular(path) as file:
            stored = os.fstat(file.fileno()).st_size  # `read` allocates as much memory as it is asked for
            return file.read(min(size, max(stored, CHUNK_BYTES)))

    def start_of(self, path: Path, size: int) -> str:
        """The first characters of the buffer, or else of the file, which may be of any size. Raises OSError."""
        return self._buffers[path][:size] if path in self._buffers else self.head(path, size).decode(errors="replace")

    def size(self, path: Path) -> int:
        """The size on disk in bytes, or 0 if it is unknown."""
        if (stream := self._streams.get(path)) is not None:
            return stream.seek(0, os.SEEK_END)
        stamp = _stamp(path)
        return stamp[1] if stamp else 0

    def open_stored(self, path: Path) -> IO[bytes]:
        """Opens the file on disk as a seekable stream. Standard input can be opened only once. Raises OSError."""
        return self._streams.get(path) or open_regular(path)

    def chunks(self, path: Path, raise_if_cancelled: Callable[[], None] = lambda: None) -> Iterator[bytes]:
        """A log's bytes, or its buffer in UTF-8, piece by piece."""
        for chunk in self._chunks(path):
            raise_if_cancelled()
            yield chunk

    def _chunks(self, path: Path) -> Iterator[bytes]:
        """Raises OSError."""
        if (text := self._buffers.get(path)) is not None:
            for start in range(0, len(text), CHUNK_BYTES):
                yield text[start : start + CHUNK_BYTES].encode("utf-8", "replace")
        elif (stream := self._streams.get(path)) is not None:
            offset = 0
            while chunk := (stream.seek(offset), stream.read(CHUNK_BYTES))[1]:  # two readers may take turns
                offset += len(chunk)
                yield chunk
        else:
            yield from _stored_chunks(path)


def names_in(folder: Path) -> list[str]:
    """The entries of a folder. One that cannot be read has none."""
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def _stored_chunks(path: Path) -> Iterator[bytes]:
    """Reads only up to the size at opening, because a job may write faster than this reads. Raises OSError."""
    with open_regular(path) as file:
        opened = os.fstat(file.fileno())
        left = opened.st_size or MAX_SOURCE_BYTES  # the files of /proc have no size
        start = b""
        while chunk := file.read(min(left, CHUNK_BYTES)):
            start = start or chunk[:HEAD_BYTES]
            left -= len(chunk)
            yield chunk
        os.lseek(file.fileno(), 0, os.SEEK_SET)  # bypass the file object, whose buffer may hold old bytes
        if opened.st_size and (left or os.read(file.fileno(), len(start)) != start):
            raise OSError(Message("it was truncated while it was being read; check it again"))
        if not os.path.exists(path) or not os.path.samestat(opened, os.stat(path)):
            raise OSError(Message("it was rotated or removed while it was being read; check it again"))


def open_regular(path: Path) -> IO[bytes]:
    """Opens a regular file, and raises OSError for any other. Opening a pipe without a writer would block forever."""
    try:
        mode = os.stat(path).st_mode
    except ValueError as error:  # a name from the user's code, with a null character in it
        raise OSError(str(error)) from error
    if not stat.S_ISREG(mode):
        raise OSError(Message("not a regular file"))
    return open(path, "rb")


def _stamp(path: Path) -> _Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
