"""An open log and the scripts that it blames."""

from tests.samples import LOAD

SCRIPT = "import torch\n\nstate = torch.load(path)\n"
LOG = (
    "Traceback (most recent call last):\n"
    '  File "/job/train.py", line 3, in <module>\n'
    "    state = torch.load(path)\n"
    "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory\n"
)
ERROR, INFO = 1, 3


async def until(editor, name, wanted):
    """Results come in steps: the log's own first, then the link."""
    while not wanted(found := await editor.diagnostics(name)):
        pass
    return found


async def load_becomes(editor, severity):
    return await until(editor, "train.py", lambda found: [(d.code, d.severity) for d in found] == [(LOAD, severity)])


async def test_a_log_blames_its_line_while_the_line_stands(editor):
    await editor.start()
    editor.open("train.py", SCRIPT)
    await load_becomes(editor, INFO)
    editor.open("run.log", LOG, "log")
    (blamed,) = await load_becomes(editor, ERROR)
    assert blamed.related_information[0].location.uri == editor.uri("run.log")

    editor.change("train.py", "# moved\n" + SCRIPT)
    assert (await load_becomes(editor, ERROR))[0].range.start.line == 3
    editor.change("train.py", SCRIPT.replace("path", "other"))
    await load_becomes(editor, INFO)
    editor.change("train.py", SCRIPT)
    await load_becomes(editor, ERROR)
    await editor.command("clearFindings")
    await load_becomes(editor, INFO)


async def test_a_log_links_to_a_closed_script_and_offers_its_fix(editor):
    await editor.start()
    editor.write({"train.py": SCRIPT})
    editor.open("run.log", LOG, "log")
    (root,) = await until(editor, "run.log", lambda found: "train.py" in found[0].related_information[0].location.uri)
    assert root.related_information[0].location.range.start.line == 2
    action = (await editor.actions("run.log", 3))[0]
    assert [change.text_document.uri for change in action.edit.document_changes] == [editor.uri("train.py")]


async def test_a_load_follows_its_file_on_disk(editor):
    await editor.start()
    editor.open("train.py", SCRIPT.replace("path", "'a.pt'"))
    await load_becomes(editor, INFO)
    editor.write({"a.pt": ""})
    editor.save("train.py")
    assert "a.pt is empty" in (await load_becomes(editor, ERROR))[0].message
