"""Turning a rule off for the project, and mistakes in the settings."""

import pytest
from lsprotocol import types

from tests.lsp.test_writing import edited
from tests.samples import LOAD, LOADER, LOADS, WORKERS


async def turn_off(editor, name):
    (action,) = [one for one in await editor.actions(name, 2) if one.title.startswith("Turn off")]
    return action


async def mistakes(editor, name):
    await editor.settled("train.py")
    return editor.latest.get(editor.uri(name), [])


async def test_without_git_the_project_is_the_opened_folder(editor):
    (editor.folder / ".git").rmdir()
    able = types.WorkspaceEditClientCapabilities(True, [types.ResourceOperationKind.Create])
    await editor.start(capabilities=types.ClientCapabilities(types.WorkspaceClientCapabilities(workspace_edit=able)))
    editor.open("src/deep/train.py", LOADER)
    action = await turn_off(editor, "src/deep/train.py")
    assert action.edit.document_changes[0].uri == editor.uri("trainlint.toml")


async def test_the_edit_fits_unsaved_changes_and_says_so(editor):
    await editor.start()
    editor.open("train.py", LOADER)
    editor.open("pyproject.toml", "[project]\n", "toml")
    assert (await turn_off(editor, "train.py")).title == f"Turn off {WORKERS} for the project"
    editor.change("pyproject.toml", unsaved := f'[tool.trainlint]\nignore = ["{LOAD}"]\n')
    action = await turn_off(editor, "train.py")
    assert action.title.endswith("(then save pyproject.toml)")
    editor.write({"pyproject.toml": edited(unsaved, action)})
    editor.save("pyproject.toml")
    assert await editor.settled("train.py") == []


async def test_no_file_is_edited_where_the_editors_select_overrides_it(editor):
    editor.settings[editor.uri("")] = {"select": [WORKERS]}
    await editor.start()
    editor.open("train.py", LOADER)
    action = await turn_off(editor, "train.py")
    assert action.edit is None and "trainlint.select" in action.disabled.reason


@pytest.mark.parametrize(
    ("text", "word", "rules"),
    [
        (f'ignore = ["{LOAD}", "no-such-rule"]', "no-such-rule", {WORKERS}),
        (f'select = ["no-such-rule", "{LOAD}"]', "no-such-rule", {LOAD}),
        ('select = ["no-such-rule"]', "no-such-rule", {LOAD, WORKERS}),
        ("# selct\nselct = []\nworker_threshold = 99", "selct", {LOAD}),
        (f'ignore = ["{LOAD}"]\nseverity.{WORKERS} = "warn"', "warn", {WORKERS}),
        ("exclude = ['old\\', 'train.py']", "old\\", set()),
        ("# a\nselect = = 1\n", "select = = 1", {LOAD, WORKERS}),
    ],
)
async def test_a_mistake_costs_only_itself_and_is_shown_until_it_is_mended(editor, text, word, rules):
    editor.write({"trainlint.toml": text})
    await editor.start()
    editor.open("train.py", LOADER + LOADS)
    assert {one.code for one in await editor.settled("train.py")} == rules
    (mistake,) = await mistakes(editor, "trainlint.toml")
    start, end = mistake.range.start, mistake.range.end
    line = text.split("\n")[start.line]
    assert line[start.character : end.character] == word and not line.startswith("#")
    editor.close("train.py")
    editor.save("other.py")
    await editor.command("checkText", text="x")
    assert await mistakes(editor, "trainlint.toml") == [mistake]
    editor.write({"trainlint.toml": ""}, tell=True)
    assert await mistakes(editor, "trainlint.toml") == []


@pytest.mark.parametrize("place", [".vscode/settings.json", ""])
async def test_a_mistake_in_the_editors_settings_is_shown_until_it_is_mended(editor, place):
    editor.write({place: '{"trainlint.ignore": ["no-such-rule"]}'} if place else {})
    editor.settings[editor.uri("")] = {"ignore": ["no-such-rule", LOAD]}
    await editor.start()
    editor.open("train.py", LOADER + LOADS)
    assert {one.code for one in await editor.settled("train.py")} == {WORKERS}
    assert "no-such-rule" in (await editor.next_publication(place)).diagnostics[0].message
    editor.settings.clear()
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(None))
    assert not (await editor.next_publication(place)).diagnostics
