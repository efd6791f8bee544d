"""A log that grows while it is open."""

from tests.samples import failed_run
from trainlint.link.checker import check_job
from trainlint.link.following import BLOCK, Follower
from trainlint.logs.reader import Reader
from trainlint.settings import Settings
from trainlint.workspace.files import Workspace

LINES = 60_000
STEPS = "".join(f"step {n} loss 0.5\n" for n in range(LINES))


def buffered(path, text):
    workspace = Workspace()
    workspace.set_buffer(path, text)
    return workspace


def test_following_finds_what_a_fresh_reading_does(tmp_path):
    path, follower = tmp_path / "run.log", Follower()
    failed = STEPS + failed_run()
    for text in failed[:-30], failed, failed + STEPS + failed_run("KeyError: '键'"), failed_run() + STEPS + failed:
        workspace = buffered(path, text)
        report = follower.check(workspace, path, Settings(), lambda: None)
        assert report.findings and report == check_job(workspace, [path], Settings())


def test_old_text_is_not_read_again(tmp_path, monkeypatch):
    path, follower, fed, feed = tmp_path / "run.log", Follower(), [], Reader.feed
    follower.check(buffered(path, STEPS), path, Settings(), lambda: None)
    monkeypatch.setattr(Reader, "feed", lambda self, block: (fed.append(len(block)), feed(self, block)))
    assert follower.check(buffered(path, STEPS + failed_run()), path, Settings(), lambda: None).findings
    assert sum(fed) < BLOCK + len(failed_run()) < len(STEPS) / 4


async def test_a_failure_appears_as_it_is_appended_and_goes_when_the_log_is_rewritten(editor):
    await editor.start()
    editor.open("run.log", STEPS, "log")
    assert await editor.diagnostics("run.log") == []
    editor.change("run.log", failed_run(), (LINES, 0))
    assert [one.range.start.line for one in await editor.diagnostics("run.log", "cuda-oom")] == [LINES + 4]
    editor.change("run.log", "restarted\n" + STEPS)
    assert await editor.diagnostics("run.log") == []
