"""LSP's notebook documents: keeps each one's cells, and makes one document of them after every change."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import Any

from lsprotocol import types

from trainlint.checking.kinds import Kind
from trainlint.lsp.documents.document import Document, path_of
from trainlint.lsp.documents.positions import Ranges, breaks_in
from trainlint.notebooks.cells import joined
from trainlint.notebooks.outputs import Output, output_of
from trainlint.notebooks.reading import belongs_to_kernel

CELL_SCHEME = "vscode-notebook-cell:"

# All cells are asked for, as a cell's number counts those of any kind.
SYNC = types.NotebookDocumentSyncOptions(
    [
        types.NotebookDocumentFilterWithNotebook(wanted)
        for scheme in ("file", "untitled")
        for wanted in (
            types.NotebookDocumentFilterNotebookType("jupyter-notebook", scheme),
            types.NotebookDocumentFilterPattern("**/*.ipynb", scheme=scheme),
        )
    ],
    save=True,
)


class Notebook:
    def __init__(self, params: types.DidOpenNotebookDocumentParams) -> None:
        self._uri = params.notebook_document.uri
        self._version = params.notebook_document.version
        self._cells = list(params.notebook_document.cells)
        self._texts: dict[str, Document] = {}
        self._languages: dict[str, str] = {}
        self._outputs: dict[str, Output] | None = None
        self._open(params.cell_text_documents)

    def change(self, params: types.DidChangeNotebookDocumentParams) -> None:
        self._version = params.notebook_document.version
        cells = params.change.cells or types.NotebookDocumentCellChanges()
        if (structure := cells.structure) is not None:
            array = structure.array
            self._cells[array.start : array.start + array.delete_count] = array.cells or []
            for closed in structure.did_close or ():
                self._texts.pop(closed.uri, None)
                self._languages.pop(closed.uri, None)
            self._open(structure.did_open or ())
        data = {cell.document: cell for cell in cells.data or ()}
        self._cells = [data.get(cell.document, cell) for cell in self._cells]
        for content in cells.text_content or ():
            if (text := self._texts.get(content.document.uri)) is not None:
                self._texts[text.uri] = text.changed(content.document.version, content.changes)

    def set_outputs(self, cells: Iterable[Mapping[str, Any]]) -> None:
        """Each has a cell's `uri`, the `source` that ran, and its `outputs` as nbformat has them."""
        self._outputs = self._outputs or {}
        for cell in cells:
            if isinstance(cell.get("uri"), str) and isinstance(cell.get("source"), str):
                self._outputs[cell["uri"]] = output_of(cell["source"], cell.get("outputs"))

    def document(self) -> Document:
        present = [cell for cell in self._cells if cell.document in self._texts]
        cells = tuple(self._texts[cell.document] for cell in present)
        sources = [self._source(cell) for cell in present]
        heights = (breaks_in(source + "\n", 0, len(source) + 1) + 1 for source in sources)
        first_lines = tuple(accumulate(heights, initial=1))[:-1]
        outputs = None
        if self._outputs is not None:
            sent = ((self._outputs.get(cell.uri), source) for cell, source in zip(cells, sources, strict=True))
            outputs = tuple(output if output and output.source == source else Output(source) for output, source in sent)
        text = Ranges(joined(sources))
        return Document(self._uri, path_of(self._uri), Kind.SCRIPT, self._version, text, cells, first_lines, outputs)

    def _source(self, cell: types.NotebookCell) -> str:
        text = self._texts[cell.document].text
        is_code = cell.kind == types.NotebookCellKind.Code and belongs_to_kernel(self._languages[cell.document], text)
        return text if is_code else ""

    def _open(self, items: Iterable[types.TextDocumentItem]) -> None:
        for item in items:
            self._texts[item.uri] = Document.opened(item)
            self._languages[item.uri] = item.language_id
