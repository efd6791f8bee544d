"""`--diff`: a patch that `git apply` and `patch -p1` take."""

import difflib
import io
import os
from pathlib import Path

from trainlint.cli.terminal import shown_path, write_source
from trainlint.workspace.decoding import DecodedFile
from trainlint.workspace.notebook_files import NotebookSource


def print_patch(path: Path, source: DecodedFile | NotebookSource, fixed: str) -> None:
    if isinstance(source, NotebookSource):
        fixed = source.json(fixed)
        source = source.file
    name = Path(shown_path(Path(os.path.realpath(path)))).as_posix().lstrip("/")  # neither tool follows a link
    name += "\t" * (" " in name)  # a tab ends a name that has spaces
    data = _patch(os.fsencode(name), source.encode(source.text), source.encode(fixed))
    text = _patch(name.encode(errors="replace"), source.text.encode(), fixed.encode()).decode()
    write_source(data, text)


def _patch(name: bytes, old: bytes, new: bytes) -> bytes:
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name, b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
