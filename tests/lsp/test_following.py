"""A log that grows while it is open."""

import bz2
import gzip
import io
import lzma

import pytest
from lsprotocol import types

from tests.samples import failed_run
from trainlint.checking.growing_logs import BLOCK, GrowingLog, JobFollower
from trainlint.checking.jobs import check_job
from trainlint.findings import Span
from trainlint.logs.reader import LogReader
from trainlint.lsp.documents import positions
from trainlint.lsp.documents.document import Document
from trainlint.lsp.failures.log_ranges import ranges_in
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

LINES = 60_000
STEPS = "".join(f"step {n} loss 0.5\n" for n in range(LINES))


def buffered(path, text):
    workspace = Workspace()
    workspace.set_buffer(path, text)
    return workspace


def test_following_finds_what_a_fresh_reading_does(tmp_path):
    path, follower = tmp_path / "run.log", JobFollower()
    failed = STEPS + failed_run()
    for text in failed[:-30], failed, failed + STEPS + failed_run("KeyError: '键'"), failed_run() + STEPS + failed:
        workspace = buffered(path, text)
        report = follower.check(workspace, [path], [path], Settings(), lambda: None)
        assert report.findings and report == check_job(workspace, [path], Settings())


def test_old_text_is_not_read_again(tmp_path, monkeypatch):
    path, follower, fed, feed = tmp_path / "run.log", JobFollower(), [], LogReader.feed
    follower.check(buffered(path, STEPS), [path], [path], Settings(), lambda: None)
    monkeypatch.setattr(LogReader, "feed", lambda self, block: (fed.append(len(block)), feed(self, block)))
    assert follower.check(buffered(path, STEPS + failed_run()), [path], [path], Settings(), lambda: None).findings
    assert sum(fed) < BLOCK + len(failed_run()) < len(STEPS) / 4


async def test_a_failure_appears_as_it_is_appended_and_goes_when_the_log_is_rewritten(editor):
    await editor.start()
    editor.open("run.log", STEPS, "log")
    assert await editor.diagnostics("run.log") == []
    editor.change("run.log", failed_run(), (LINES, 0))
    assert [one.range.start.line for one in await editor.diagnostics("run.log", "cuda-oom")] == [LINES + 4]
    editor.change("run.log", "restarted\n" + STEPS)
    assert await editor.diagnostics("run.log") == []


def test_a_file_is_read_on_from_where_it_was(tmp_path, monkeypatch):
    path, follower, fed, feed = tmp_path / "run.log", JobFollower(), [], GrowingLog.feed
    monkeypatch.setattr(GrowingLog, "feed", lambda self, block: (fed.append(len(block)), feed(self, block)))
    failed = STEPS + failed_run()
    for text, restarts in (failed, 1), (failed * 2, 1), (failed, 2), ("new\n" + failed, 3):
        path.write_text(text)
        report = follower.check(Workspace(), [path], [], Settings(), lambda: None)
        assert report.findings and report == check_job(Workspace(), [path], Settings())
        assert follower.restarts(path) == restarts
    assert sum(fed) <= 4 * len(failed)


def test_the_logs_of_a_job_are_followed_together(tmp_path):
    paths, follower = [tmp_path / "workerlog.0", tmp_path / "workerlog.1"], JobFollower()
    waited = STEPS + failed_run("RuntimeError: Connection closed by peer [10.0.0.2]:4000")
    for other in STEPS, STEPS + failed_run():
        paths[1].write_text(other)
        workspace = buffered(paths[0], waited)
        report = follower.check(workspace, paths, paths[:1], Settings(), lambda: None)
        assert report.findings and report == check_job(workspace, paths, Settings())


async def test_a_log_on_disk_is_followed_on_request(editor):
    await editor.start()
    bars = "1%|\r2%|\r\n" + STEPS * 2
    for text, lines in (bars, []), (bars + failed_run(), [2 * LINES + 6]), (STEPS * 2 + failed_run(), [2 * LINES + 4]):
        editor.write({"run.log": text})
        await editor.command("checkPaths", uris=[editor.uri("run.log")], follow=True)
        assert [one.range.start.line for one in editor.latest.get(editor.uri("run.log"), [])] == lines


def test_positions_in_the_old_text_are_not_counted_again(monkeypatch):
    document = Document.opened(types.TextDocumentItem("file:///run.log", "log", 1, STEPS))
    counted, count = [], positions.breaks_in
    monkeypatch.setattr(positions, "breaks_in", lambda text, a, b: (counted.append(b - a), count(text, a, b))[1])
    end = types.Position(LINES, 0)
    grown = document.changed(2, [types.TextDocumentContentChangePartial(types.Range(end, end), failed_run())])
    assert grown.ranges.of(Span(LINES + 5, 1, LINES + 5, 2)).start == types.Position(LINES + 4, 0)
    assert sum(counted) < 4 * positions.BLOCK


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_lines_are_not_counted_in_compressed_bytes(library):
    stored, span = io.BytesIO(library.compress(b"text") + b"\r \n" * 9), Span(5, 1, 5, 2)
    assert ranges_in(stored, [span], [positions.START], lambda: None)[span].start.line == 4
