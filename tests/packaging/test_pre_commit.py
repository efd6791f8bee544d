import os
import re
import subprocess
import sys

from tests.samples import LOADER, ROOT, failed_run, notebook, write

(CONFIGURATION,) = re.findall(r"```yaml\n(repos:.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)


def test_the_documented_hook_checks_and_fixes_what_is_staged_and_not_excluded(repository, tmp_path):
    project = tmp_path / "project"
    configuration = CONFIGURATION.replace("URL", str(repository)).replace("REVISION", "v1")
    late = "echo\n#SBATCH --nodes=1\n"
    checked = {"训练 一/train.py": LOADER, "a.ipynb": notebook(LOADER), "job.sh": late, "job.sbatch": late}
    write(project, {**checked, ".pre-commit-config.yaml": configuration, "trainlint.toml": 'exclude = ["old/"]'})
    write(project, {"old/train.py": LOADER, "old/job.sh": late, "notes.txt": failed_run()})
    for arguments in ["init", "-q"], ["add", "."]:
        subprocess.run(["git", *arguments], cwd=project, check=True)

    def run(*arguments):
        env = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "home")}
        command = [sys.executable, "-m", "pre_commit", "run", *arguments]
        return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)

    done = run()
    assert (done.returncode, set(re.findall(r"--> (.*?):", done.stdout))) == (1, set(checked)), done.stdout
    assert run("--files", "old/train.py").returncode == 0

    write(project, {".pre-commit-config.yaml": configuration.replace("[--fix]", "[--fix, --unsafe-fixes]")})
    assert "files were modified by this hook" in run("--all-files").stdout
    assert run("--all-files").returncode == 0
    assert (project / "old/train.py").read_text() == LOADER
