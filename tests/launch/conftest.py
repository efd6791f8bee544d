import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import write
from trainlint.link.script_checker import ScriptChecker
from trainlint.settings import Settings
from trainlint.text import apply_edits
from trainlint.workspace.files import Workspace


class Folder:
    """A project, to check and to run."""

    def __init__(self, path):
        self.path = path
        (path / ".git").mkdir()

    def check(self, files, name="run.sh"):
        write(self.path, files)
        checker = ScriptChecker(Workspace())
        check = checker.check if name.endswith(".py") else checker.check_launch_files
        report = check([(self.path / name, Settings())])
        assert not report.problems
        return report.findings

    def apply(self, fix):
        (path,) = {edit.path for edit in fix.edits}
        path.write_bytes(apply_edits(path.read_bytes().decode(), fix.edits).encode())

    def bash(self, name="run.sh"):
        programs = os.pathsep.join((str(self.path), str(Path(sys.executable).parent), os.environ["PATH"]))
        options = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(["bash", name], cwd=self.path, env=os.environ | {"PATH": programs}, **options)

    def marked(self, place):
        line = place.path.read_text().split("\n")[place.span.line - 1]
        return line[place.span.column - 1 : place.span.end_column - 1]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
