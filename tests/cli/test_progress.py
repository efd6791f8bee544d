import re
import subprocess
import zipfile

from tests.cli.prepared import command
from tests.cli.terminals import on_terminal
from tests.samples import LOADER, failed_run

AT_ONCE = "from trainlint.cli import progress; progress._SECONDS_BETWEEN_DRAWS = 0"


def shares(output, label):
    return [int(share) for share in re.findall(rf"\r{label} \[[#-]+\] +(\d+)%", output)]


def test_a_big_log_and_a_checkpoint_show_how_far_they_are_read(shell):
    shell.write({"run.log": "step 1 loss 0.5\n" * 300_000})
    with zipfile.ZipFile(shell.folder / "model.pt", "w") as archive:
        for name, data in {"data.pkl": b"\x80\2}.", "version": b"3\n", "data/0": bytes(20 << 20)}.items():
            archive.writestr(f"model/{name}", data)
    output = on_terminal(shell, command(AT_ONCE, "check", "run.log", "model.pt"), "stderr")
    for label in "logs", "checkpoints":
        shown = shares(output, label)
        assert shown == sorted(shown) and any(0 < share < 100 for share in shown)
    assert re.search(r"% *\r +\rmodel.pt ", output)  # wiped before anything is said


def test_each_stage_of_a_folder_check_has_a_bar_that_fits_the_terminal(shell):
    for number in range(4):
        shell.write({f"{number}.log": failed_run(), f"{number}.py": LOADER, f"{number}.sh": "", f"{number}.pt": ""})
    output = on_terminal(shell, command(AT_ONCE, "check"), "stderr", NO_COLOR="1")
    assert "\rlooking for files [" in output and "\x1b" not in output
    assert all(len(set(shares(output, label))) > 1 for label in ("logs", "scripts", "launch files", "checkpoints"))
    narrow = on_terminal(shell, command(AT_ONCE, "check", "--format=json"), "stderr", columns=20)
    assert max(map(len, narrow.split("\r"))) == 19


def test_there_is_no_bar_in_a_pipe_or_on_a_dumb_terminal(shell):
    shell.write({"run.log": failed_run()})
    check = command(AT_ONCE, "check", "--format=json")
    assert on_terminal(shell, check, "stderr", TERM="dumb") == ""
    piped = subprocess.run(check, cwd=shell.folder, env=shell.env | {"FORCE_COLOR": "1"}, capture_output=True)
    assert (piped.returncode, piped.stderr) == (1, b"")
