"""The benchmark still runs. Nothing here looks at a time."""

import subprocess
import sys

from benchmarks import editor
from tests.samples import ROOT


def test_the_command_measures_a_log_beside_grep():
    command = [sys.executable, "-m", "benchmarks", "--only", "size", "--megabytes", "1"]
    assert " x grep " in subprocess.check_output(command, cwd=ROOT, text=True)


def test_typing_reaches_the_server_and_is_answered():
    [line] = editor.memory(ROOT / "examples" / "train.py", edits=60)
    assert line.count(",") == 5
