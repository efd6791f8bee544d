"""Reads the JSON of nbformat 3 and 4."""

import re
from typing import Any, NamedTuple

from trainlint.damage import parsed_json
from trainlint.errors import InputError
from trainlint.messages import Message
from trainlint.notebooks.outputs import Output, output_of, text_of

SUFFIX = ".ipynb"

_OPENING = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat|nbformat_minor|worksheets)"\s*:')
_SURE = re.compile(r'"(?:cell_type|nbformat|kernelspec)"\s*:')

Key = tuple[str | int, ...]


class NotebookContents(NamedTuple):
    """Each list has an entry for every cell."""

    sources: list[str]  # empty where a cell is not the Python kernel's
    keys: list[Key]  # the keys and indexes that lead to the source in the JSON
    outputs: list[Output]


def looks_like_notebook(head: str) -> bool:
    return bool(_OPENING.match(head) and _SURE.search(head))


def read_notebook(text: str) -> NotebookContents:
    """Raises InputError, without a path."""
    notebook = NotebookContents([], [], [])
    if not text or text.isspace():  # as an editor makes a new one
        return notebook
    try:
        document = parsed_json(text)
    except InputError as error:
        raise InputError(Message("is not a valid notebook: {cause}", cause=error.reason)) from None
    is_python = _is_python(_language(document))
    cells = _cells(document)
    last_count = max((_execution_count(cell) for _, cell in cells), default=0)
    # Without its Python extension, VS Code marks every cell as plain text. Jupyter runs them all the same.
    is_marked = any(_marked(cell) != "plaintext" for _, cell in cells if _at(cell, "cell_type") == "code")
    for key, cell in cells:
        number = len(notebook.sources) + 1
        if not isinstance(cell, dict) or not isinstance(cell.get("cell_type"), str):
            raise InputError(Message("is not a valid notebook: cell {number} has no cell_type", number=number))
        field = "input" if key[0] == "worksheets" else "source"
        language = _marked(cell) if is_marked else None
        source = text_of(cell.get(field, "")) if cell["cell_type"] == "code" and is_python else ""
        if source is None:
            raise InputError(
                Message("is not a valid notebook: the {field} of cell {number} is not text", field=field, number=number)
            )
        source = source if belongs_to_kernel(language, source) else ""
        notebook.sources.append(source)
        notebook.keys.append((*key, field))
        later_cell_ran = 0 < _execution_count(cell) < last_count
        notebook.outputs.append(output_of(source, cell.get("outputs") if source else None, later_cell_ran))
    return notebook


def belongs_to_kernel(language: object, source: str) -> bool:
    """An editor may give a cell such as `%%bash` the language of its body."""
    return _is_python(language) or source.startswith("%%")


def _cells(document: object) -> list[tuple[Key, object]]:
    version, cells, sheets = (_at(document, name) for name in ("nbformat", "cells", "worksheets"))
    if isinstance(version, int) and version not in (3, 4):
        raise InputError(Message("is in nbformat {version}, but trainlint reads only 3 and 4", version=str(version)))
    if isinstance(cells, list):
        return [(("cells", index), cell) for index, cell in enumerate(cells)]
    if isinstance(sheets, list) and all(isinstance(_at(sheet, "cells"), list) for sheet in sheets):
        return [
            (("worksheets", number, "cells", index), cell)
            for number, sheet in enumerate(sheets)
            for index, cell in enumerate(sheet["cells"])
        ]
    raise InputError(Message("is not a valid notebook: its JSON has no list of cells"))


def _execution_count(cell: object) -> int:
    """0 for a cell that has not run."""
    count = _at(cell, "execution_count") or _at(cell, "prompt_number")
    return count if isinstance(count, int) else 0


def _language(document: object) -> object:
    metadata = _at(document, "metadata")
    kernel = _at(metadata, "kernelspec", "name")
    by_kernel = kernel if isinstance(kernel, str) and re.match(r"ir$|julia|bash$", kernel) else None
    return _at(metadata, "kernelspec", "language") or _at(metadata, "language_info", "name") or by_kernel


def _marked(cell: object) -> object:
    """The language that a cell names for itself."""
    return _at(cell, "metadata", "vscode", "languageId") or _at(cell, "language")


def _is_python(language: object) -> bool:
    """A notebook that names no language is taken for Python's."""
    return not isinstance(language, str) or not language or re.search("python|pyspark", language.lower()) is not None


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value
