"""The lines of docs/ci.md, run as Slurm runs a batch script."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import ROOT, TRAINLINT, failed_run
from trainlint.logs.reading.own_output import MARK, OwnLines

(LAST_LINES,) = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
SRUN = """#!/bin/sh
echo "step 1 loss 0.5"
[ "$STEP_STATUS" = 0 ] || { cat .failure; echo "srun: error: node1: task 0: Exited with exit code $STEP_STATUS"; } >&2
exit "$STEP_STATUS"
"""


def sbatch(shell, status, out, err, path=str(Path(TRAINLINT).parent)):
    shell.write(
        {".bin/srun": SRUN, ".failure": failed_run(), "job.sbatch": f"#!/bin/bash\nset -euo pipefail\n{LAST_LINES}"}
    )
    (shell.folder / ".bin/srun").chmod(0o755)
    env = {"PATH": f"{shell.folder}/.bin:{path}:{os.defpath}", "SLURM_JOB_ID": "77", "STEP_STATUS": str(status)}
    with open(shell.folder / out, "ab") as stdout, open(shell.folder / err, "ab") as stderr:
        job = subprocess.run(
            ["bash", "job.sbatch"], cwd=shell.folder, env=shell.env | env, stdout=stdout, stderr=stderr
        )
    return job.returncode, shell.read(out).decode()


@pytest.mark.parametrize(("out", "err"), [("slurm-77.out",) * 2, ("训练 77.out", "训练 77.err")], ids=["one", "two"])
def test_a_failed_job_ends_with_its_diagnosis_which_is_no_new_failure(shell, out, err):
    status, log = sbatch(shell, 3, out, err)
    assert status == 3 and "trainlint> error[cuda-oom]" in log
    with_diagnosis = shell.findings()
    shell.write({out: log[: log.index("trainlint> ")]})
    assert with_diagnosis == shell.findings()
    assert [(f["rule"], f["count"]) for f in with_diagnosis if f["role"] == "root"] == [("cuda-oom", 1)]


def test_a_job_that_succeeds_does_so_even_without_trainlint(shell):
    assert sbatch(shell, 0, "a.out", "a.out") == (0, "step 1 loss 0.5\ntrainlint> Checked 1 file: no findings.\n")
    status, log = sbatch(shell, 0, "b.out", "b.out", path="/nowhere")
    assert status == 0 and "command not found" in log


@given(st.lists(st.sampled_from([MARK, MARK[:4], MARK[4:], b"\n", b"x", b"\n" + MARK])), st.integers(1, 30))
def test_marked_lines_are_emptied_wherever_the_chunks_end(pieces, size):
    log = b"".join(pieces)
    first, *others = log.split(b"\n")
    chunks = (log[start : start + size] for start in range(0, len(log), size))
    expected = [first, *(b"" if line.startswith(MARK) else line for line in others)]
    own_lines = OwnLines()
    assert b"".join([*map(own_lines.feed, chunks), own_lines.finish()]).split(b"\n") == expected
