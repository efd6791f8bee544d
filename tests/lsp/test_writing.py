"""Hover over a finding in a script, and the actions that silence it or fix all."""

import pytest
from lsprotocol import types

from tests.samples import LOAD, LOADER, LOADS, WORKERS
from trainlint.editing.comments import in_file, on_launch_line, on_script_line
from trainlint.editing.settings_files import turned_off
from trainlint.lsp.documents.positions import Ranges

SBATCH = "launch-sbatch-ignored"
JOB = "#!/bin/bash\nmodule load cuda\n#SBATCH --gres=gpu:2\npython train.py\n"


def edited(text, action):
    (edit,) = action.edit.document_changes[-1].edits
    return (
        text[: Ranges(text).offset_at(edit.range.start)]
        + edit.new_text
        + text[Ranges(text).offset_at(edit.range.end) :]
    )


def inserted(text, insertion):
    return insertion and text[: insertion.offset] + insertion.text + text[insertion.offset :]


async def titled(editor, name, line, title):
    (action,) = [action for action in await editor.actions(name, line) if action.title == title]
    return action


async def hover(editor, name, position):
    params = types.HoverParams(types.TextDocumentIdentifier(editor.uri(name)), position)
    return await editor.client.text_document_hover_async(params)


@pytest.mark.parametrize(("name", "text", "rule"), [("train.py", LOADER, WORKERS), ("job.sh", JOB, SBATCH)])
async def test_hover_explains_the_rule(editor, name, text, rule):
    await editor.start()
    editor.open(name, text)
    (found,) = await editor.diagnostics(name, rule)
    shown = (await hover(editor, name, found.range.start)).contents
    assert shown.kind == "markdown" and shown.value.startswith(f"**{rule}**") and "**Wrong**" in shown.value
    assert await hover(editor, name, types.Position(0, 0)) is None


@pytest.mark.parametrize("where", ["on this line", "in this file"])
@pytest.mark.parametrize(
    ("name", "text", "rule"),
    [
        ("train.py", "\ufeff" + LOADER.replace("loader", "名 = '😀'; loader").replace("\n", "\r\n"), WORKERS),
        ("job.sh", JOB, SBATCH),
    ],
)
async def test_ignoring_makes_the_finding_go(editor, name, text, rule, where):
    await editor.start()
    editor.open(name, text)
    assert await editor.diagnostics(name, rule)
    action = await titled(editor, name, 2, f"Ignore {rule} {where}")
    assert (action.is_preferred, action.edit.document_changes[0].text_document.version) == (False, 1)
    assert list(action.data["digests"]) == [editor.uri(name)]
    after = edited(text, action)
    assert after[0] == text[0] and after.count("\r") in (0, after.count("\n"))
    editor.change(name, after)
    assert await editor.diagnostics(name, rule) == []


async def test_turning_off_creates_the_settings_and_then_adds_to_them(editor):
    able = types.WorkspaceEditClientCapabilities(True, [types.ResourceOperationKind.Create])
    await editor.start(capabilities=types.ClientCapabilities(types.WorkspaceClientCapabilities(workspace_edit=able)))
    editor.open("src/train.py", LOADER + LOADS)
    await editor.diagnostics("src/train.py")
    action = await titled(editor, "src/train.py", 2, f"Turn off {WORKERS} for the project")
    create = action.edit.document_changes[0]
    assert (create.kind, create.uri, create.options) == ("create", editor.uri("trainlint.toml"), None)
    settings = "# ours\n" + edited("", action)
    editor.write({"trainlint.toml": settings}, tell=True)
    action = await titled(editor, "src/train.py", 5, f"Turn off {LOAD} for the project")
    assert edited(settings, action) == f'# ours\nignore = ["{LOAD}", "{WORKERS}"]\n'
    assert not [one for one in await editor.actions("src/train.py", 2) if WORKERS in one.title]


async def test_turning_off_uses_the_projects_pyproject(editor):
    await editor.start()
    editor.write({"pyproject.toml": "[tool.ruff]\nignore = []\n"})
    editor.open("train.py", LOADER)
    await editor.diagnostics("train.py")
    action = await titled(editor, "train.py", 2, f"Turn off {WORKERS} for the project")
    assert list(action.data["digests"]) == [editor.uri("pyproject.toml")]
    assert edited("[tool.ruff]\nignore = []\n", action).endswith(f'[]\n\n[tool.trainlint]\nignore = ["{WORKERS}"]\n')


@pytest.mark.parametrize("name", ["train.py", "untitled:Untitled-1"])
async def test_fix_all_applies_the_safe_fixes_to_the_present_text(editor, name):
    await editor.start()
    editor.open(name, LOADS)
    await editor.diagnostics(name)
    editor.change(name, text := "# typed just now\n" + LOADS)
    (action,) = await editor.actions(name, 0, only=["source.fixAll"])
    assert (action.kind, action.edit.document_changes[0].text_document.version) == ("source.fixAll.trainlint", 2)
    editor.change(name, after := edited(text, action))
    assert await editor.diagnostics(name) == []
    assert after.startswith("# typed just now\n") and after.count("\ntry:") == 2
    assert await editor.actions(name, 0, only=["source.fixAll"]) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f()", "f()  # trainlint: ignore[r]"),
        ("f()  # why \\\n", "f()  # why \\  # trainlint: ignore[r]\n"),
        ("f()  # trainlint: ignore[a]\n", "f()  # trainlint: ignore[a, r]\n"),
        ("x = f() + \\\n  1\n", "x = f() + \\\n  1  # trainlint: ignore[r]\n"),
        ("f('''a\n# b\n''')\n", "f('''a\n# b\n''')  # trainlint: ignore[r]\n"),
        ("f() \\", None),
    ],
)
def test_a_comment_never_changes_a_script(before, after):
    assert inserted(before, on_script_line(before, 1, "r")) == after


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.sh", "  python a.py \\\n --x\n", "  # trainlint: ignore[r]\n  python a.py \\\n --x\n"),
        ("a.sh", "cd a && \\\npython a.py\n", "cd a && \\\npython a.py  # trainlint: ignore[r]\n"),
        ("a.sh", "# trainlint: ignore[a]\npython a.py\n", "# trainlint: ignore[a, r]\npython a.py\n"),
        ("backend.yaml", "a: 1\nb: 2\n", "a: 1\nb: 2  # trainlint: ignore[r]\n"),
    ],
)
def test_a_comment_never_breaks_a_command(tmp_path, name, before, after):
    assert inserted(before, on_launch_line(tmp_path / name, before, 2, "r")) == after


@pytest.mark.parametrize("top", ["", "#!/bin/python\n", "# coding: gbk\n", "#!/bin/python\n# -*- coding: gbk -*-\n"])
def test_the_first_lines_stay_first(top):
    assert inserted(top + "x = 1\n", in_file(top + "x = 1\n", "r")) == top + "# trainlint: ignore-file[r]\nx = 1\n"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("trainlint.toml", "# a\n[severity]\nb = 'hint'\n", "# a\nignore = [\"r\"]\n[severity]\nb = 'hint'\n"),
        ("trainlint.toml", "# ignore = []\nignore = []\n", '# ignore = []\nignore = ["r"]\n'),
        ("trainlint.toml", "ignore = [ # a\n  'b', # c\n]\n", "ignore = [ # a\n  \"r\",\n  'b', # c\n]\n"),
        ("trainlint.toml", "[tool.trainlint] # a\r\n", '[tool.trainlint] # a\r\nignore = ["r"]\r\n'),
        ("pyproject.toml", "[tool]\ntrainlint.ignore = ['a']\n", "[tool]\ntrainlint.ignore = [\"r\", 'a']\n"),
        ("pyproject.toml", "[broken", None),
        ("trainlint.toml", "ignore = 'a'", None),
    ],
)
def test_settings_keep_their_comments_and_their_meaning(tmp_path, name, before, after):
    assert inserted(before, turned_off(tmp_path / name, before, "r")) == after
