"""The lens, links, outline, folding and hover of an open log."""

import re

from lsprotocol import types

from tests.samples import LOADER, OOM, failed_run
from trainlint.link.log_layout import MAX_LINES, Layout

SCRIPT = "# moved down\ndef main():\n    loss.backward()\n"
LIBRARY = '  File "/env/site-packages/torch/_tensor.py", line 5, in backward\n    run()\n    ^^^^^\n'
MARKUP = "[x](command:quit) <img src=x> **b** $(zap) \x1b]0;t\x07 http://a.example"
TWO_RUNS = failed_run("KeyError: 'a'") + "nohup: ignoring input\n" + failed_run()


async def ask(editor, feature, params, *more, name="run.log"):
    request = getattr(editor.client, f"text_document_{feature}_async")
    return await request(params(types.TextDocumentIdentifier(editor.uri(name)), *more))


async def test_the_lens_names_the_last_cause_and_jumps_to_it(editor):
    shown = []
    editor.client.feature(types.WINDOW_SHOW_DOCUMENT)(lambda p: shown.append(p) or types.ShowDocumentResult(True))
    await editor.start()
    editor.open("run.log", "epoch 1\n", "log")
    assert await ask(editor, "code_lens", types.CodeLensParams) is None
    editor.change("run.log", TWO_RUNS)
    (lens,) = await ask(editor, "code_lens", types.CodeLensParams)
    assert lens.range.start.line == 0 and re.match("Last run: .*memory", lens.command.title)
    jump = types.ExecuteCommandParams(lens.command.command, lens.command.arguments)
    await editor.client.workspace_execute_command_async(jump)
    assert [(one.uri, one.selection.start.line) for one in shown] == [(editor.uri("run.log"), 10)]


async def test_the_outline_lists_runs_and_their_failures(editor):
    await editor.start()
    editor.open("run.log", TWO_RUNS, "log")
    runs = await ask(editor, "document_symbol", types.DocumentSymbolParams)
    assert [(run.name, [one.range.start.line for one in run.children]) for run in runs] == [
        ("Run 1", [4]),
        ("Run 2", [10]),
    ]
    assert runs[1].detail == "cuda-oom"


async def test_a_plain_client_gets_a_flat_outline_and_plain_text(editor):
    await editor.start(capabilities=types.ClientCapabilities())
    editor.open("run.log", failed_run(), "log")
    symbols = await ask(editor, "document_symbol", types.DocumentSymbolParams)
    assert [one.container_name for one in symbols] == [None, "Run 1"]
    shown = (await ask(editor, "hover", types.HoverParams, types.Position(4, 9))).contents
    assert shown.kind == "plaintext" and "What to try:" in shown.value


async def test_frames_link_into_the_project_and_nowhere_else(editor, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "secret.py"
    outside.write_text(SCRIPT)
    (editor.folder / "secret.py").symlink_to(outside)
    editor.write({"src/train.py": SCRIPT})
    await editor.start()
    log = failed_run().replace("  File", "[rank0]:   File").replace("    loss", "[rank0]:     loss")
    editor.open(
        "run.log", "a\rb\r\n" + log + failed_run().replace("/home/user/train.py", str(outside)) + LIBRARY, "log"
    )
    (link,) = await ask(editor, "document_link", types.DocumentLinkParams)
    assert link.target == editor.uri("src/train.py") + "#L3"
    assert link.range == types.Range(types.Position(4, 17), types.Position(4, 17 + len("/home/user/train.py")))


async def test_progress_repeats_and_library_frames_fold(editor):
    await editor.start()
    bar = "".join(f" {n}0%|#  | {n}/10 [00:01<00:09]\r" for n in range(1, 5))
    editor.open("run.log", bar + "waiting\n" * 3 + failed_run(LIBRARY * 2 + OOM), "log")
    folds = await ask(editor, "folding_range", types.FoldingRangeParams)
    found = [(fold.start_line, fold.end_line, fold.collapsed_text) for fold in folds]
    assert found == [(0, 3, "progress"), (4, 6, "repeats"), (11, 16, "library frames")]


async def test_a_script_keeps_the_editors_own_folding_and_outline(editor):
    await editor.start()
    editor.open("train.py", LOADER)
    assert await ask(editor, "folding_range", types.FoldingRangeParams, name="train.py") is None
    assert await ask(editor, "document_symbol", types.DocumentSymbolParams, name="train.py") is None


async def test_hover_says_what_to_try(editor):
    await editor.start()
    editor.open("run.log", failed_run(), "log")
    shown = (await ask(editor, "hover", types.HoverParams, types.Position(4, 9))).contents.value
    assert shown.startswith("**cuda-oom**") and "**What to try**\n\n- " in shown


async def test_markup_in_a_log_shows_as_text(editor):
    await editor.start()
    editor.open("run.log", failed_run(f"ValueError: {MARKUP}"), "log")
    shown = (await ask(editor, "hover", types.HoverParams, types.Position(4, 3))).contents.value
    assert r"\[x\]\(command\:quit\) \<img src\=x\> \*\*b\*\* \$\(zap\)" in shown and "http://" not in shown
    (lens,) = await ask(editor, "code_lens", types.CodeLensParams)
    (run,) = await ask(editor, "document_symbol", types.DocumentSymbolParams)
    for text in (shown, lens.command.title, run.children[0].name):
        assert "quit" in text and not re.search(r"\]\(|\$\(|[\x1b\x07]", text)


def test_only_the_end_of_a_long_log_is_laid_out():
    layout = Layout(text := LIBRARY + "a\r\nb\n" * MAX_LINES + failed_run(), text.count("\n"))
    assert [(one.line, one.code) for one in layout.frames] == [(2 * MAX_LINES + 5, "loss.backward()")]


async def test_the_lens_is_refreshed_when_the_settings_change(editor):
    able = types.WorkspaceClientCapabilities(code_lens=types.CodeLensWorkspaceClientCapabilities(refresh_support=True))
    await editor.start(capabilities=types.ClientCapabilities(able))
    editor.open("run.log", failed_run(), "log")
    await editor.settled("run.log")
    before = editor.refreshes.qsize()
    editor.write({"trainlint.toml": 'ignore = ["cuda-oom"]\n'}, tell=True)
    params = types.CodeLensParams(types.TextDocumentIdentifier(editor.uri("run.log")))
    assert not await editor.client.text_document_code_lens_async(params)
    assert editor.refreshes.qsize() == before + 1


async def test_a_hover_does_not_repeat_a_diagnostic_that_is_shown_beside_it(editor):
    able = types.TextDocumentClientCapabilities(hover=types.HoverClientCapabilities(None, [types.MarkupKind.Markdown]))
    await editor.start(capabilities=types.ClientCapabilities(None, able, experimental={"diagnosticsInHover": True}))
    editor.open("run.log", failed_run(), "log")
    (found,) = await editor.settled("run.log")
    params = types.HoverParams(types.TextDocumentIdentifier(editor.uri("run.log")), found.range.start)
    shown = (await editor.client.text_document_hover_async(params)).contents.value
    assert "What to try" in found.message and "What to try" not in shown and "<https://" in shown
