"""A failure stays until its line changes, its file goes, a newer run replaces it, or the user clears it."""

import pytest
from lsprotocol import types

from tests.lsp.books import Book
from tests.samples import CLEAN, LOADER, OOM, WORKERS, failed_run, notebook

SCRIPT = "def main():\n    first()\n    step()\n    second()\n    step()\n\n\nmain()\n"
PAGE = "trainlint:/page"
WAITED = failed_run("RuntimeError: Connection closed by peer [10.0.0.2]:4000")
ERROR = 1


def crash(line=3, error=OOM, name="train.py"):
    return (
        f'Traceback (most recent call last):\n  File "/job/{name}", line 8, in <module>\n    main()\n'
        f'  File "/job/{name}", line {line}, in main\n    {SCRIPT.splitlines()[line - 1].strip()}\n{error}\n'
    )


async def lines_become(editor, name, *lines):
    return await editor.until(name, lambda found: [one.range.start.line + 1 for one in found] == list(lines))


async def in_terminal(editor, text, script="train.py"):
    await editor.command("checkText", text=text, name="terminal", page=PAGE, programs=[editor.uri(script)], token="t")


@pytest.fixture(params=["terminal", "paste", "log", "workspace"])
async def failed(editor, request):
    """Line 3 of train.py has failed, and no file is open."""
    editor.write({"train.py": SCRIPT})
    await editor.start()
    if request.param == "terminal":
        await in_terminal(editor, crash())
    elif request.param == "paste":
        await editor.command("checkText", text=crash(), name="clipboard")
    elif request.param == "log":
        editor.open("run.log", crash(), "log")
        await editor.settled("run.log")
        editor.close("run.log")
    else:
        editor.write({"run.log": crash()})
        await editor.command("checkPaths")
    await lines_become(editor, "train.py", 3)
    return editor


async def test_it_follows_its_line_until_that_changes_and_a_newer_run_ends_it(failed):
    failed.open("train.py", SCRIPT)
    failed.change("train.py", "# two\n# more\n", (0, 0))
    assert [(one.code, one.range.start.line + 1) for one in await failed.settled("train.py")] == [("cuda-oom", 5)]
    failed.change("train.py", "1", (4, 9))
    assert await failed.settled("train.py") == []  # and its twin two lines below does not take its place
    await lines_become(failed, "run.log")
    failed.close("train.py")  # without saving
    await lines_become(failed, "train.py", 3)

    await failed.command("clearFindings", programs=[failed.uri("other.py")])
    assert failed.latest[failed.uri("train.py")]
    await failed.command("clearFindings", programs=[failed.uri("train.py")])
    assert not any(failed.latest.values())


async def test_it_is_copied_and_can_be_cleared_at_its_line(failed):
    failed.open("train.py", SCRIPT)
    assert OOM in (await failed.command("checkPaths", uris=[failed.uri("train.py")], report=True))["markdown"]
    assert (await failed.actions("train.py", 2))[0].title == "Clear this failure"
    await failed.command("clearFindings", uri=failed.uri("train.py"), line=2)
    assert not any(failed.latest.values())


async def test_a_cleared_log_that_is_opened_again_does_not_stay_again(editor):
    editor.write({"train.py": SCRIPT, "run.log": crash()})
    await editor.start()
    await editor.command("checkPaths")
    await editor.command("clearFindings")
    item = types.TextDocumentItem(editor.uri("run.log"), "log", 1, crash())
    editor.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await lines_become(editor, "train.py", 3)
    editor.close("run.log")
    await lines_become(editor, "train.py")


async def test_it_goes_with_its_script(editor):
    editor.write({"train.py": SCRIPT})
    await editor.start()
    await in_terminal(editor, crash())
    (mark,) = await lines_become(editor, "train.py", 3)
    assert mark.message.startswith("The run in the terminal failed here.")
    assert mark.related_information[0].location.uri == PAGE and PAGE not in editor.latest
    (editor.folder / "train.py").unlink()
    await lines_become(editor, "train.py")


async def test_a_newer_failure_replaces_that_of_the_same_script_only(editor):
    editor.write({"train.py": SCRIPT, "evaluate.py": SCRIPT})
    await editor.start()
    await in_terminal(editor, crash())
    await in_terminal(editor, crash(name="evaluate.py"), "evaluate.py")
    await in_terminal(editor, crash(4), "go.sh")
    await lines_become(editor, "train.py", 4)
    await lines_become(editor, "evaluate.py", 3)


async def test_a_failure_with_no_line_in_the_project_stands_on_its_page(editor):
    await editor.start()
    await in_terminal(editor, failed_run())
    assert [one.code for one in editor.latest[PAGE]] == ["cuda-oom"]
    await editor.command("clearFindings", programs=[editor.uri("train.py")])
    assert editor.latest[PAGE] == []


async def test_a_closed_log_and_a_checkpoint_are_followed_until_they_go(editor):
    editor.write({"train.py": SCRIPT, "run.log": crash(), "a.pt": b"", "b.pt": b""})
    await editor.start()
    await editor.command("checkPaths")
    assert [one.data for one in editor.latest[editor.uri("a.pt")]] == [{"binary": True}]
    editor.write({"run.log": crash() + "epoch 1 loss 0.5\n" + crash(4, "KeyError: 'a'")})
    (editor.folder / "a.pt").unlink()
    editor.write({"b.pt": b"PK\3\4" + bytes(99)})
    await lines_become(editor, "train.py", 4)
    await lines_become(editor, "a.pt")
    await editor.until("b.pt", lambda found: found and "empty" not in found[0].message)
    (editor.folder / "run.log").unlink()
    await lines_become(editor, "train.py")
    await lines_become(editor, "run.log")


async def test_a_checked_script_keeps_its_findings_when_its_tab_closes_unless_they_are_mended(editor):
    editor.write({"a.py": LOADER, "b.py": LOADER, "c.ipynb": notebook(LOADER)})
    await editor.start()
    await editor.command("checkPaths")
    for name, text in ("a.py", LOADER), ("b.py", CLEAN):
        editor.open(name, text)
        await editor.settled(name)
        editor.close(name)
    book = Book(editor, "c.ipynb", LOADER)
    assert await editor.settled(book.cells[0]) and editor.latest[book.uri] == []
    book.close()
    await editor.settled("a.py")
    assert {uri for uri, found in editor.latest.items() if found} == {editor.uri("a.py"), book.uri}
    editor.write({"trainlint.toml": f'ignore = ["{WORKERS}"]'}, tell=True)
    await lines_become(editor, "a.py")


async def test_a_ranks_log_is_read_with_the_other_ranks(editor):
    editor.write({"log/workerlog.1": failed_run(), "log/other.log": failed_run()})
    await editor.start()
    editor.open("log/workerlog.0", WAITED, "log")
    (consequence,) = await editor.settled("log/workerlog.0")
    assert consequence.severity != ERROR
    assert consequence.related_information[0].location.uri == editor.uri("log/workerlog.1")
    assert [one.code for one in await lines_become(editor, "log/workerlog.1", 5)] == ["cuda-oom"]
    assert editor.uri("log/other.log") not in editor.latest


async def test_an_open_log_is_followed_with_no_events(editor):
    editor.write({"train.py": SCRIPT})
    await editor.start()
    editor.open("run.log", "epoch 1\n", "log")
    assert await editor.settled("run.log") == []
    editor.write({"run.log": "epoch 1\n" + crash()})
    (root,) = await lines_become(editor, "run.log", 7)
    assert root.data == {"outdatedText": True}
    await lines_become(editor, "train.py", 3)
    editor.change("run.log", crash(), (1, 0))
    assert [one.data for one in await editor.settled("run.log")] == [None]
    (editor.folder / "run.log").unlink()
    await lines_become(editor, "run.log")


async def test_a_log_that_has_grown_before_the_editor_sends_it_is_read_from_disk(editor):
    await editor.start()
    editor.open("run.log", "epoch 1\n", "log")
    editor.write({"run.log": "epoch 1\nepoch 2\n" + failed_run()})
    editor.change("run.log", "epoch 2\n", (1, 0))
    await lines_become(editor, "run.log", 7)
