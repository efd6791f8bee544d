"""The set-up that docs/editor.md gives, in the real Neovim. test.sh installs it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.samples import ROOT, TRAINLINT

NVIM = ROOT / ".tools/nvim/bin/nvim"


def test_the_documented_set_up_finds_fixes_and_checks(tmp_path):
    (set_up,) = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editor.md").read_text(), re.DOTALL)
    (tmp_path / "init.lua").write_text(set_up)
    project = shutil.copytree(ROOT / "examples", tmp_path / "project")
    (project / ".git").mkdir()
    shutil.copy(project / "train.log", project / "workerlog.0")
    done = subprocess.run(
        [NVIM, "--headless", "-n", "-u", tmp_path / "init.lua", "-l", Path(__file__).with_name("neovim_sitting.lua")],
        cwd=project,
        env={"HOME": str(tmp_path), "PATH": f"{Path(TRAINLINT).parent}:{os.defpath}", "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads((project / "seen.json").read_text())
    log = (project / "train.log").read_text().split("\n")
    assert log[seen["closed_log"]].startswith("AssertionError")
    assert seen["open_log"] == seen["closed_log"]
    assert "scaler.step" in (ROOT / "examples/train.py").read_text().split("\n")[seen["script"]]
    fixed = (project / "train.py").read_text()
    assert fixed.rindex("AdamW(") > fixed.index("model.head = ")
