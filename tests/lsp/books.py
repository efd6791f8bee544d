"""The editor's side of a notebook."""

import re

from lsprotocol import types


class Book:
    """A notebook that is open in an editor. A source that starts with `md:` is a Markdown cell's."""

    def __init__(self, editor, name, *sources):
        self.editor, self.uri, self.version = editor, editor.uri(name), 1
        self.cells, self.texts, self._made = [], {}, 0
        cells, items = self._new(sources)
        self.cells = [cell.document for cell in cells]
        document = types.NotebookDocument(self.uri, "jupyter-notebook", 1, cells)
        editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(document, items))

    @property
    def sources(self):
        return [self.texts[uri] for uri in self.cells]

    def splice(self, start, count, *sources):
        cells, items = self._new(sources)
        closed = [types.TextDocumentIdentifier(uri) for uri in self.cells[start : start + count]]
        self.cells[start : start + count] = [cell.document for cell in cells]
        array = types.NotebookCellArrayChange(start, count, cells)
        self._send(structure=types.NotebookDocumentCellChangeStructure(array, items, closed))

    def move(self, start, to):
        self.cells.insert(to, self.cells.pop(start))
        array = types.NotebookCellArrayChange(0, len(self.cells), [self._cell(uri) for uri in self.cells])
        self._send(structure=types.NotebookDocumentCellChangeStructure(array))

    def edit(self, uri, place, text):
        self.texts[uri] = replaced(self.texts[uri], place, text)
        self.editor.versions[uri] += 1
        document = types.VersionedTextDocumentIdentifier(self.editor.versions[uri], uri)
        change = types.TextDocumentContentChangePartial(place, text)
        self._send(text_content=[types.NotebookDocumentCellContentChanges(document, [change])])

    def apply(self, action):
        for change in action.edit.document_changes:
            assert change.text_document.version == self.editor.versions[change.text_document.uri]
            for edit in sorted(change.edits, key=lambda edit: edit.range.start)[::-1]:
                self.edit(change.text_document.uri, edit.range, edit.new_text)

    def close(self):
        cells = [types.TextDocumentIdentifier(uri) for uri in self.cells]
        params = types.DidCloseNotebookDocumentParams(types.NotebookDocumentIdentifier(self.uri), cells)
        self.editor.client.notebook_document_did_close(params)

    def _new(self, sources):
        items = []
        for source in sources:
            self._made += 1
            uri = f"{self.uri.replace('file:', 'vscode-notebook-cell:')}#{self._made}"
            self.texts[uri], self.editor.versions[uri] = source, 1
            items.append(types.TextDocumentItem(uri, "markdown" if source.startswith("md:") else "python", 1, source))
        return [self._cell(item.uri) for item in items], items

    def _cell(self, uri):
        kinds = types.NotebookCellKind
        return types.NotebookCell(kinds.Markup if self.texts[uri].startswith("md:") else kinds.Code, uri)

    def _send(self, **changes):
        self.version += 1
        event = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**changes))
        document = types.VersionedNotebookDocumentIdentifier(self.version, self.uri)
        self.editor.client.notebook_document_did_change(types.DidChangeNotebookDocumentParams(document, event))


def offset_of(text, position):
    """As the specification words it."""
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|$)", text)
    within = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return len("".join(lines[: position.line]) + within)


def replaced(text, place, new):
    return text[: offset_of(text, place.start)] + new + text[offset_of(text, place.end) :]
