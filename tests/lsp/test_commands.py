"""Checks on request, through a real server."""

import asyncio
import gzip
import os
import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcRequestCancelled

from tests.samples import LOADER, OOM, ROOT, WORKERS, failed_run

PATIENCE = 60
LINK = "[x](command:workbench.action.quit)"


async def ask(editor, command, **request):
    params = types.ExecuteCommandParams(f"trainlint.{command}", [{"token": "mine", **request}] if request else None)
    return await asyncio.wait_for(editor.client.workspace_execute_command_async(params), PATIENCE)


async def published(editor, name):
    return list((await editor.next_publication(name)).diagnostics)


@pytest.fixture
def progress(editor):
    told = asyncio.Queue()
    editor.client.feature(types.PROGRESS)(lambda params: told.put_nowait(params))
    editor.client.feature(types.WINDOW_WORK_DONE_PROGRESS_CREATE)(lambda params: None)
    return told


async def test_findings_are_counted_in_the_words_of_the_command_line(editor, progress):
    editor.write({"a.py": LOADER, "trainlint.toml": f'severity = {{ {WORKERS} = "hint" }}'})
    await editor.start()
    assert (await ask(editor, "checkPaths"))["summary"] == "Checked 1 file: 1 hint."


async def test_a_name_that_is_not_utf8_is_checked_with_the_rest(editor, progress):
    name = os.fsdecode("训练.py".encode("gbk"))
    editor.write({"a.py": LOADER, name: LOADER})
    await editor.start()
    assert (await ask(editor, "checkPaths"))["summary"] == "Checked 2 files: 2 warnings."
    assert [one.code for one in await published(editor, name)] == [WORKERS]


async def test_the_workspace_is_checked_under_the_editors_settings(editor, progress):
    editor.write({"a.py": LOADER, "old/b.py": LOADER, "logs/run.log": failed_run(), "a.out": b"\x7fELF\0\0\0\0" * 99})
    editor.settings[editor.uri("")] = {"exclude": ["old"], "terminal": {"enabled": False}}
    await editor.start()
    answer = await ask(editor, "checkPaths")
    assert answer["summary"] == "Checked 2 files: 1 error, 1 warning."
    assert answer["summary"] in await editor.message()
    assert [one.code for one in await published(editor, "a.py")] == [WORKERS]
    assert [one.code for one in await published(editor, "logs/run.log")] == ["cuda-oom"]
    told = [progress.get_nowait().value["kind"] for _ in range(progress.qsize())]
    assert told[:2] == ["begin", "report"] and told[-1] == "end"

    editor.write({"a.py": "\n" + LOADER}, tell=True)
    assert [one.range.start.line for one in await published(editor, "a.py")] == [3]
    await ask(editor, "clearFindings")
    assert await published(editor, "a.py") == []
    assert await published(editor, "logs/run.log") == []


async def test_an_open_file_is_checked_as_the_editor_has_it(editor, progress):
    await editor.start()
    editor.open("a.py", "")
    editor.change("a.py", LOADER)
    assert f"a.py:3: warning [{WORKERS}]" in (await ask(editor, "checkPaths", uris=[editor.uri("a.py")]))["markdown"]


async def test_a_stored_log_gets_the_lines_that_an_editor_shows(editor, progress):
    steps = 400_000  # more than a script may hold
    editor.write({"big.log": "step 1 of 2\rstep 2 of 2, fine\r\n" * steps + failed_run()})
    editor.write({"old.log.gz": gzip.compress(failed_run().encode())})
    await editor.start()
    answer = await ask(editor, "checkPaths", uris=[editor.uri("big.log"), editor.uri("old.log.gz")])
    (root,) = await published(editor, "big.log")
    assert root.range == types.Range(types.Position(2 * steps + 4, 0), types.Position(2 * steps + 4, len(OOM)))
    assert (await published(editor, "old.log.gz"))[0].range.start.line == 4
    assert OOM in answer["text"] and "loss.backward()" in answer["text"]


async def test_a_text_leads_to_its_source_line(editor, progress):
    script = (ROOT / "examples/train.py").read_text()
    editor.write({"train.py": script})
    await editor.start()
    answer = await ask(editor, "checkText", text=(ROOT / "examples/train.log").read_text())
    assert answer["source"]["uri"] == editor.uri("train.py")
    assert "scaler.step" in script.split("\n")[answer["source"]["line"]]
    assert answer["markdown"].count("[amp-no-inf-checks]") == 1
    code = await ask(editor, "checkText", text="".join(f"    {line}\n" for line in LOADER.split("\n")))
    assert WORKERS in code["text"] and code["cause"] is None


async def test_what_a_log_holds_stays_text_and_secrets_stay_out_of_a_report(editor, progress):
    await editor.start()
    token = "hf_" + "a1B2" * 8
    answer = await ask(editor, "checkText", text=failed_run(f"ValueError: {LINK} ``` <b> \x07 {token}"))
    assert "command:workbench" in answer["cause"] and "](" not in answer["cause"]
    assert "\x07" not in answer["cause"] + answer["text"] + answer["markdown"]
    _, block = answer["markdown"].split("\n\n")
    assert block.startswith("````text\n") and block.endswith("\n````\n") and LINK in block
    assert token not in block and "/home/user" not in block and "~/train.py:12" in block


async def test_an_empty_list_of_arguments_checks_the_workspace(editor, progress):
    editor.write({"a.py": LOADER})
    await editor.start()
    params = types.ExecuteCommandParams("trainlint.checkPaths", [])
    assert (await editor.client.workspace_execute_command_async(params))["findings"] == 1


async def test_a_script_that_does_not_parse_gets_no_all_clear(editor, progress):
    editor.write({"a.py": "import torch\n\nx = (1,\n"})
    await editor.start()
    assert "[syntax-error]" in (await ask(editor, "checkPaths"))["text"]


async def test_a_missing_file_is_named(editor, progress):
    await editor.start()
    assert "gone.log: cannot be read" in (await ask(editor, "checkPaths", uris=[editor.uri("gone.log")]))["summary"]


@pytest.fixture
def endless_log(tmp_path):
    with open(tmp_path / "endless.log", "wb") as file:
        file.write(b"step 1\n" * 20_000)
        file.truncate(1 << 40)  # a hole, which takes no room
    yield
    (tmp_path / "endless.log").unlink()


@pytest.mark.parametrize("by_request", [False, True])
async def test_a_check_can_be_cancelled(editor, progress, endless_log, by_request):
    await editor.start()
    params = types.ExecuteCommandParams("trainlint.checkPaths", [{"token": "mine"}])
    asked = asyncio.wrap_future(
        editor.client.protocol.send_request(types.WORKSPACE_EXECUTE_COMMAND, params, msg_id="check")
    )
    while (await asyncio.wait_for(progress.get(), PATIENCE)).value["kind"] != "report":
        pass
    if by_request:
        editor.client.cancel_request(types.CancelParams("check"))
        with pytest.raises(JsonRpcRequestCancelled):
            await asyncio.wait_for(asked, PATIENCE)
    else:
        editor.client.window_work_done_progress_cancel(types.WorkDoneProgressCancelParams("mine"))
        assert await asyncio.wait_for(asked, PATIENCE) is None
    assert (await asyncio.wait_for(progress.get(), PATIENCE)).value["kind"] == "end"


async def test_a_large_workspace_is_checked_by_worker_processes(editor, progress):
    """The server's own analysers are broken here, so the findings can only come from other processes."""
    prepared = (
        "from trainlint import cli, logs; from trainlint.checking import pool; from trainlint.scripts import project; "
        "pool.core_count, pool.SPAWN_COST = lambda: 2, 1; project.analyse = logs.diagnose = None; cli.main()"
    )
    editor.write({f"{number}.py": LOADER for number in range(30)} | {f"{n}.log": failed_run() for n in range(50)})
    editor.write({"signal.py": "open('imported', 'w')\n"})
    await editor.start((sys.executable, "-P", "-c", prepared, "server"))
    editor.open("unsaved.py", "")
    editor.change("unsaved.py", LOADER)
    assert (await ask(editor, "checkPaths"))["summary"] == "Checked 82 files: 50 errors, 31 warnings."
    assert [one.range.start.line for one in await published(editor, "7.log")] == [4]
    assert not (editor.folder / "imported").exists()
