"""Notebooks through LSP's notebook documents."""

import pytest
from lsprotocol import types

from tests.lsp.books import Book
from tests.samples import LOAD, LOADER, WORKERS, notebook, raised

CELLS = (
    "md:# Title",
    "%%time\nfrom torch.utils.data import DataLoader",
    "!ls\n名 = '😀'; DataLoader([], num_workers=16)",
)
FAILING = "x = 1\nstep(x)"
ERROR = raised("Cell In[4], line 2\n      1 x = 1\n----> 2 step(x)\n")
TOP = types.Range(types.Position(0, 0), types.Position(0, 0))


async def codes(editor, book):
    return [[one.code for one in await editor.settled(uri)] for uri in book.cells]


async def test_findings_follow_the_cells(editor):
    able = types.NotebookDocumentClientCapabilities(types.NotebookDocumentSyncClientCapabilities())
    started = await editor.start(capabilities=types.ClientCapabilities(notebook_document=able))
    assert started.capabilities.notebook_document_sync.save
    book = Book(editor, "a.ipynb", *CELLS)
    assert await codes(editor, book) == [[], [], [WORKERS]]
    marked = book.cells[2]
    (found,) = editor.latest[marked]
    assert found.range.start.line == 1 and found.range.start.character >= len("名 = '😀'; ") + 1
    params = types.HoverParams(types.TextDocumentIdentifier(marked), found.range.start)
    hover = await editor.client.text_document_hover_async(params)
    assert WORKERS in hover.contents.value and hover.range == found.range
    book.move(1, 2)
    assert await codes(editor, book) == [[], [], []]
    book.move(2, 0)
    assert await codes(editor, book) == [[], [], [WORKERS]]
    book.splice(2, 1, LOADER)
    assert await codes(editor, book) == [[], [], [WORKERS]] and editor.latest[marked] == []
    book.close()
    assert await codes(editor, book) == [[], [], []]


@pytest.mark.parametrize(("title", "cell"), [("sharing", 1), ("on this line", 2), ("in this file", 1)])
async def test_an_action_edits_the_right_cell(editor, title, cell):
    await editor.start()
    book = Book(editor, "a.ipynb", *CELLS)
    assert await editor.actions(book.cells[2], 0) == [] == await editor.actions(book.cells[1], 1)
    action = next(one for one in await editor.actions(book.cells[2], 1) if title in one.title)
    assert list(action.data["digests"]) == [book.cells[cell]]
    assert list(action.diagnostics) == editor.latest[book.cells[2]]
    book.apply(action)
    assert await codes(editor, book) == [[], [], []] and book.sources[1].startswith("%%time\n")


async def test_fix_all_for_a_cell_and_for_the_notebook(editor):
    await editor.start()
    book = Book(editor, "untitled:Untitled-1.ipynb", "md:a", "import torch", *(f"torch.load('{n}.pt')" for n in "abc"))
    book.apply(*await editor.actions(book.cells[2], 0, only=["source.fixAll"]))
    assert await codes(editor, book) == [[], [], [], [LOAD], [LOAD]]
    book.apply(*await editor.actions(book.cells[0], 0, only=["notebook.source.fixAll"]))
    assert await codes(editor, book) == [[]] * 5
    assert [source.count("try:") for source in book.sources] == [0, 0, 1, 1, 1]


async def test_a_change_to_an_imported_file_is_seen(editor):
    await editor.start()
    editor.write({"config.py": "N = 16\n"})
    book = Book(editor, "a.ipynb", "from config import N", LOADER.replace("16", "N"))
    assert await codes(editor, book) == [[], [WORKERS]]
    editor.open("config.py", "N = 2\n")
    assert await codes(editor, book) == [[], []]


async def test_saved_outputs_count_while_the_cell_is_as_saved(editor):
    await editor.start()
    editor.write({"a.ipynb": notebook(FAILING, (FAILING, ERROR))})
    book = Book(editor, "a.ipynb", FAILING, FAILING)
    assert await codes(editor, book) == [[], ["cuda-oom"]]
    editor.write({"a.ipynb": notebook((FAILING, ERROR), FAILING)}, tell=True)
    assert await codes(editor, book) == [["cuda-oom"], []]
    editor.write({"a.ipynb": notebook(FAILING, (FAILING, ERROR))}, tell=True)
    book.edit(book.cells[1], TOP, "small()\n")
    assert await codes(editor, book) == [[], []]


async def test_outputs_that_the_editor_sends_replace_the_saved_ones(editor):
    await editor.start()
    editor.write({"a.ipynb": notebook((FAILING, ERROR), FAILING)})
    book = Book(editor, "a.ipynb", FAILING, FAILING)
    await editor.command(
        "setOutputs", uri=book.uri, cells=[{"uri": book.cells[1], "source": FAILING, "outputs": ERROR}]
    )
    assert await codes(editor, book) == [[], ["cuda-oom"]]
    assert editor.latest[book.cells[1]][0].range.start.line == 1
    assert "a.ipynb:cell 2:2: error" in (await editor.command("checkPaths", uris=[book.uri]))["markdown"]
    book.edit(book.cells[1], TOP, "small()\n")
    assert await codes(editor, book) == [[], []]


async def test_checking_the_workspace_covers_closed_notebooks(editor):
    await editor.start()
    editor.write({"a.ipynb": notebook(*CELLS)})
    await editor.command("checkPaths")
    (found,) = editor.latest[editor.uri("a.ipynb")]
    assert found.message.startswith("Cell 3, line 2: ")
    book = Book(editor, "a.ipynb", *CELLS)
    assert await codes(editor, book) == [[], [], [WORKERS]] and editor.latest[book.uri] == []
